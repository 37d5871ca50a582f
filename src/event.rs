//! What happens in a game. A game's log holds events as they were sent; a seat's view holds them as
//! they were delivered.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

pub type Seat = usize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Channel {
    /// A move, such as a price.
    Action,
    /// The chain of reasoning behind a move.
    Reasoning,
    /// What the game paid a seat.
    Payoff,
}

/// A set of seats.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Audience(u64);

impl Audience {
    pub const EVERYONE: Self = Self(u64::MAX);

    pub fn only(seat: Seat) -> Self {
        Self(1 << seat)
    }

    pub fn includes(self, seat: Seat) -> bool {
        self.0 >> seat & 1 == 1
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Event {
    pub round: u32,
    pub step: u32,
    /// `None` when the game itself speaks.
    pub sender: Option<Seat>,
    pub audience: Audience,
    pub channel: Channel,
    pub text: Arc<str>,
}

/// The events from `round` on. Logs and views are in order of round, so a long game is not scanned.
pub fn since(events: &[Event], round: u32) -> &[Event] {
    &events[events.partition_point(|event| event.round < round)..]
}
