//! The local engine as a back end.

use super::Backend;
use crate::engine::Engine;
use crate::values::chat::{Reply, Request, Ticket};
use crate::values::error::Result;
use std::time::Duration;

impl Backend for Engine {
    fn serves(&self, request: &Request) -> bool {
        Engine::serves(self, request)
    }

    fn submit(&mut self, ticket: Ticket, request: &Request) -> Result<()> {
        Engine::submit(self, ticket, request)
    }

    fn poll(&mut self, patience: Duration) -> Result<Vec<(Ticket, Reply)>> {
        Engine::poll(self, patience)
    }

    fn batch(&self) -> usize {
        Engine::batch(self)
    }
}
