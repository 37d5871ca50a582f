//! News for the user, from code that does not print.

use std::sync::Arc;

/// Passes a line of news to whoever shows it.
pub type Notify = Arc<dyn Fn(&str) + Send + Sync>;
