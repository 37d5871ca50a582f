//! Who answers a request.

use crate::values::chat::{Reply, Request, Ticket};
use crate::values::error::Result;
use std::time::Duration;

/// Takes many requests, and yields replies as they finish.
pub trait Backend {
    fn serves(&self, request: &Request) -> bool;
    fn submit(&mut self, ticket: Ticket, request: &Request) -> Result<()>;
    /// The replies that are ready, after waiting up to `patience` for the first. A fault is an error,
    /// never a reply.
    fn poll(&mut self, patience: Duration) -> Result<Vec<(Ticket, Reply)>>;
    /// How many requests it works on at once.
    fn batch(&self) -> usize;
    /// After a stop: starts nothing new, and gives more replies for as long as some are worth waiting for.
    fn wind_down(&mut self) -> Option<Vec<(Ticket, Reply)>> {
        None
    }
}
