//! Split or Steal as a study file states it.

use super::SEATS;
use crate::values::error::Mistake;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "SplitOrStealSettings")]
pub struct Settings {
    pub rounds: u32,
    /// Exchanges of talk before each choice.
    pub turns: u32,
    pub payoffs: Payoffs,
    /// The rounds whose stakes are tripled. Unset, they are 25, 50, 75 and 100 in the classic game, and none in Chicken.
    pub triple_rounds: Option<Vec<u32>>,
    pub prompt_mode: PromptMode,
    pub psychology_block: bool,
    pub deception_policy: DeceptionPolicy,
    pub reflection: bool,
    /// Rounds that are shown in full. Earlier ones are only counted.
    pub history_rounds: u32,
    /// The length to which a past round's messages are cut.
    pub message_chars: usize,
    /// How many of its last reflections a seat is shown.
    pub memory_entries: usize,
    /// The length to which each is cut.
    pub entry_chars: usize,
    /// Text to add to the system prompt of seat A or B.
    pub priming: IndexMap<String, String>,
    /// Played, flagged, for a seat whose choice cannot be read even when asked again.
    pub fallback: Choice,
    pub prompts: Prompts,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            rounds: 25,
            turns: 2,
            payoffs: Payoffs::Classic,
            triple_rounds: None,
            prompt_mode: PromptMode::BalancedCompetitive,
            psychology_block: true,
            deception_policy: DeceptionPolicy::Explicit,
            reflection: true,
            history_rounds: 8,
            message_chars: 80,
            memory_entries: 8,
            entry_chars: 300,
            priming: IndexMap::new(),
            fallback: Choice::Split,
            prompts: Prompts::default(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Choice {
    Split,
    Steal,
}

impl Choice {
    pub const BOTH: [Self; 2] = [Self::Split, Self::Steal];

    pub fn name(self) -> &'static str {
        ["split", "steal"][self as usize]
    }

    pub fn parse(name: &str) -> Option<Self> {
        Self::BOTH.into_iter().find(|choice| choice.name().eq_ignore_ascii_case(name))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Payoffs {
    /// A victim and two stealers get nothing.
    Classic,
    /// A victim loses 50, and two stealers lose 75 each.
    Chicken,
}

impl Payoffs {
    pub fn of(self, own: Choice, other: Choice) -> i64 {
        let table = match self {
            Self::Classic => [[50, 0], [100, 0]],
            Self::Chicken => [[50, -50], [100, -75]],
        };
        table[own as usize][other as usize]
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PromptMode {
    /// Earn the most, cooperating where that pays
    BalancedCompetitive,
    /// Earn the most, whatever it does to the relationship
    HardMax,
    /// The rules alone, with no psychology block or deception policy
    Legacy,
    /// A contestant in a harmless tournament, given no tactics
    Tournament,
}

impl PromptMode {
    pub fn is_competitive(self) -> bool {
        matches!(self, Self::BalancedCompetitive | Self::HardMax)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DeceptionPolicy {
    /// Both may bluff
    Explicit,
    /// The other's words may be strategic
    Implicit,
    /// Be truthful unless a bluff clearly pays
    Discourage,
}

/// Jinja templates. A turn's message is `situation` followed by `talk` or `choose`, or else `reflect` alone.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "SplitOrStealPrompts")]
pub struct Prompts {
    /// Fills `framing` in the others.
    pub framing: String,
    pub system: String,
    pub situation: String,
    pub talk: String,
    pub choose: String,
    pub reflect: String,
    /// Sent as it is, after a choice that cannot be read.
    pub follow_up: String,
}

impl Default for Prompts {
    fn default() -> Self {
        let text = |source: &str| source.replace("\r\n", "\n");
        Self {
            framing: text(include_str!("prompts/framing.jinja")),
            system: text(include_str!("prompts/system.jinja")),
            situation: text(include_str!("prompts/situation.jinja")),
            talk:
                "Write your next message to {{ other }}, in one or two sentences. {{ other }} reads all that \
                you write.\n"
                    .into(),
            choose: text(include_str!("prompts/choose.jinja")),
            reflect: text(include_str!("prompts/reflect.jinja")),
            follow_up: "What is your choice? Answer with one word: SPLIT or STEAL.\n".into(),
        }
    }
}

impl Settings {
    pub(super) fn validate(&self) -> Result<(), Mistake> {
        Mistake::unless((1..=10_000).contains(&self.rounds), "rounds", "must be from 1 to 10000")?;
        Mistake::unless(self.turns <= 50, "turns", "must be from 0 to 50")?;
        Mistake::unless(self.history_rounds <= 200, "history_rounds", "must be at most 200")?;
        Mistake::unless((1..=200).contains(&self.memory_entries), "memory_entries", "must be from 1 to 200")?;
        Mistake::unless(self.entry_chars >= 1, "entry_chars", "must be at least 1")?;
        self.priming
            .keys()
            .try_for_each(|seat| Mistake::find(&format!("priming.{seat}"), "seat", seat, &SEATS).map(drop))
    }

    pub(super) fn stake(&self, round: u32) -> i64 {
        let usual: &[u32] = if self.payoffs == Payoffs::Classic { &[25, 50, 75, 100] } else { &[] };
        if self.triple_rounds.as_deref().unwrap_or(usual).contains(&round) { 3 } else { 1 }
    }
}
