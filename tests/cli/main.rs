//! The `col` binary, as a user runs it. Nothing here needs a network, unless it is marked as ignored.

mod harness;
mod models;
mod published;
mod registration;
mod resume;
mod studies;
