//! Scripted agents as a back end.

use super::{Backend, Ticket};
use crate::chat::{Reply, Request};
use crate::digest::Stream;
use crate::error::Result;
use std::time::Duration;

#[derive(Default)]
pub struct Scripted {
    ready: Vec<(Ticket, Reply)>,
}

pub fn reply(request: &Request) -> Reply {
    let script = request.script.as_ref().expect("only scripted seats are served");
    let mut random = Stream::new("script", &[request.call_seed.into()]);
    Reply::scripted(script.player.reply(&script.cues, &mut random))
}

impl Backend for Scripted {
    fn serves(&self, request: &Request) -> bool {
        request.script.is_some()
    }

    fn submit(&mut self, ticket: Ticket, request: &Request) -> Result<()> {
        self.ready.push((ticket, reply(request)));
        Ok(())
    }

    fn poll(&mut self, _patience: Duration) -> Result<Vec<(Ticket, Reply)>> {
        Ok(std::mem::take(&mut self.ready))
    }

    fn batch(&self) -> usize {
        128
    }
}
