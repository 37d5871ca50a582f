//! What every layer shares: events, chats, digests, errors and statistics.

pub mod chat;
pub mod code;
pub mod decode;
pub mod digest;
mod earlier;
pub mod edit;
pub mod error;
pub mod event;
pub mod notify;
pub mod numbers;
mod prompt_cuts;
pub mod protocol;
pub mod retry;
pub mod scoring;
pub mod stats;
pub mod template_settings;
pub mod text;
pub mod thinking;
pub mod usage;
pub mod warning;
pub mod words;
