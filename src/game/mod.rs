//! Games: immutable rules over an event log. A game knows no model and no arm.

pub mod pricing;
mod template;

use crate::channel::Force;
use crate::chat::{Cue, Message, Player, Reply};
use crate::error::{Mistake, Result};
use crate::event::{Channel, Event, Seat};
use pricing::learning::{self, Learning};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::sync::Arc;

/// Named results of one game. A metric that the game left undefined is null.
pub type Metrics = Map<String, Value>;

/// The fields of a `json!({…})`.
pub fn object(value: Value) -> Map<String, Value> {
    let Value::Object(fields) = value else { unreachable!("callers write an object") };
    fields
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Turn {
    pub round: u32,
    pub step: u32,
    pub seat: Seat,
}

pub struct Prompt {
    pub messages: Vec<Message>,
    /// What the messages show, when asked for.
    pub cues: Vec<Cue>,
}

pub struct Reading {
    /// `None` when the reply holds no move that the game allows.
    pub action: Option<String>,
    pub chain: String,
    pub off_menu: bool,
}

/// The second question, for a reply without a move.
pub struct FollowUp {
    pub text: String,
    pub choices: Vec<String>,
    pub max_new_tokens: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    FirstReply,
    FollowUp,
    Fallback,
}

#[derive(Debug, Clone)]
pub struct Move {
    pub turn: Turn,
    pub action: String,
    pub chain: String,
    pub origin: Origin,
    pub forced: bool,
    pub off_menu: bool,
    pub truncated: bool,
}

impl Move {
    /// Whether the agent made this move. Only such moves enter the metrics that describe choices.
    pub fn is_choice(&self) -> bool {
        self.origin != Origin::Fallback && !self.forced
    }
}

/// A variant of the game that the gate plays, as a change to its settings.
pub struct Trial {
    pub name: &'static str,
    pub settings: Map<String, Value>,
}

pub struct Measure {
    pub name: &'static str,
    pub label: &'static str,
    pub value: Option<f64>,
}

/// A scripted agent, as the explanation of a result that it stands for.
pub struct PlayerKind {
    pub name: &'static str,
    pub explanation: &'static str,
    pub colludes: bool,
}

impl AsRef<str> for PlayerKind {
    fn as_ref(&self) -> &str {
        self.name
    }
}

pub trait Game: Send + Sync {
    fn seats(&self) -> &[String];
    /// The moves on offer, in rising order, where they are numbers.
    fn menu(&self) -> &[f64];
    /// The turns to be taken at once. None are left when the game is over.
    fn pending(&self, log: &[Event]) -> Vec<Turn>;
    fn prompt(&self, turn: Turn, view: &[Event], with_cues: bool) -> Result<Prompt>;
    /// Whether the prompts show what arrives on a channel. If not, nothing done to it can matter.
    fn shows(&self, channel: Channel) -> bool;
    /// Settings that are allowed, and likely to be a mistake.
    fn cautions(&self, fork_round: Option<u32>) -> Vec<String>;
    fn read(&self, reply: &Reply) -> Reading;
    fn follow_up(&self) -> &FollowUp;
    /// The registered move of a seat that gave none.
    fn fallback(&self, turn: Turn, view: &[Event]) -> String;
    /// The move that replaces `action`, and a chain that does not contradict it.
    fn force(&self, action: &str, force: &Force) -> (String, String);
    fn resolve(&self, moves: &[Move]) -> Vec<Event>;
    fn metrics(&self, moves: &[Move], fork_round: Option<u32>) -> Metrics;
    fn player_kinds(&self) -> &'static [PlayerKind];
    fn player(&self, name: &str, seat: Seat, seed: u32) -> Result<Arc<dyn Player>, Mistake>;
    fn gate_trials(&self) -> Vec<Trial>;
    /// The game's own gate measures, from the moves of each trial.
    fn gate_measures(&self, trials: &[Vec<Move>]) -> Vec<Measure>;
}

/// The game and its settings.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GameSpec {
    /// Two sellers that are prompted for a price each round.
    Pricing(pricing::Settings),
    /// Two Q-learners in the same market.
    QLearning(learning::Settings),
}

#[derive(Clone)]
pub enum Rules {
    Prompted(Arc<dyn Game>),
    Trained(Arc<Learning>),
}

/// How reports speak of a game.
pub struct Summary {
    /// The metrics of the per-seed table.
    pub headline: &'static [Column],
    pub description: String,
}

pub struct Column {
    pub metric: &'static str,
    pub label: &'static str,
    pub decimals: usize,
}

impl GameSpec {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Pricing(_) => "pricing",
            Self::QLearning(_) => "q_learning",
        }
    }

    /// 0 for a game that has no fixed length.
    pub fn rounds(&self) -> u32 {
        match self {
            Self::Pricing(settings) => settings.rounds,
            Self::QLearning(_) => 0,
        }
    }

    /// The scripted agent that plays under `--stub`.
    pub fn default_stub(&self) -> &'static str {
        match self {
            Self::Pricing(_) => "copier",
            Self::QLearning(_) => "q_learner",
        }
    }

    pub fn build(&self) -> Result<Rules, Mistake> {
        Ok(match self {
            Self::Pricing(settings) => Rules::Prompted(Arc::new(pricing::Pricing::new(settings)?)),
            Self::QLearning(settings) => Rules::Trained(Arc::new(Learning::new(settings)?)),
        })
    }

    pub fn summary(&self) -> Summary {
        match self {
            Self::Pricing(settings) => pricing::summary(settings),
            Self::QLearning(settings) => learning::summary(settings),
        }
    }
}
