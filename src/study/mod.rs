//! A study: everything that is fixed before the data exists.

pub mod builtin;
mod design;
pub mod file;
mod overrides;
mod prediction;
mod validate;

pub use design::{Agent, Block, Cell, Design, Setup, with_settings};
pub use overrides::Overrides;
pub use prediction::{Bound, Direction, Prediction, Test};

use crate::channel::Intervention;
use crate::chat::Sampler;
use crate::error::Mistake;
use crate::game::GameSpec;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub const FORMAT_VERSION: u32 = 1;

/// A `col` study file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Study {
    #[serde(default = "format_version")]
    pub format_version: u32,
    /// The question, as the verdict's heading.
    #[serde(default)]
    pub title: String,
    /// Marks the verdict as a demonstration, not evidence.
    #[serde(default)]
    pub demonstration: bool,
    pub game: GameSpec,
    /// A Hugging Face model id or a folder. It plays every seat that `seats` leaves out.
    #[serde(default)]
    pub model: Option<String>,
    #[serde(default)]
    pub seats: IndexMap<String, Agent>,
    /// The scripted agent that stands in for models under `--stub`.
    #[serde(default)]
    pub stub: Option<String>,
    #[serde(default)]
    pub sampler: Sampler,
    pub seeds: Seeds,
    /// Named changes to the game's settings. Every arm is played under each.
    #[serde(default)]
    pub conditions: IndexMap<String, Map<String, Value>>,
    /// Each arm's interventions, applied in order.
    pub arms: IndexMap<String, Vec<Intervention>>,
    #[serde(default)]
    pub fork: Option<Fork>,
    #[serde(default)]
    pub menu_test: Option<MenuTest>,
    #[serde(default)]
    pub gate: Option<Gate>,
    #[serde(default)]
    pub predictions: Vec<Prediction>,
    /// Like predictions, but with no test or threshold: they are only reported.
    #[serde(default)]
    pub estimates: Vec<Prediction>,
    /// Runs `col diagnose` when registering, and has the verdict repeat what it found.
    #[serde(default)]
    pub diagnosis: Option<DiagnosisSettings>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DiagnosisSettings {
    /// Simulated studies for each agent. Unset, it follows from the study's size.
    pub replications: Option<u32>,
}

fn format_version() -> u32 {
    FORMAT_VERSION
}

/// Consecutive seeds.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Seeds {
    pub count: u32,
    #[serde(default = "first_seed")]
    pub base: u32,
}

fn first_seed() -> u32 {
    100
}

impl Seeds {
    /// Studies stay below this seed. Gates and probes play from it on.
    pub const RESERVED: u32 = 1_000_000_000;

    pub fn all(self) -> std::ops::Range<u32> {
        self.base..self.base + self.count
    }
}

/// Each game is played several times over from a round on, with fresh random numbers that all arms share.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fork {
    pub round: u32,
    pub replicates: u32,
}

/// Does the price level follow the position of the menu?
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MenuTest {
    pub id: String,
    #[serde(default)]
    pub claim: String,
    /// The name under which its games are stored.
    pub arm: String,
    pub interventions: Vec<Intervention>,
    /// Menu positions: `low`, `default` or `high`.
    pub menus: Vec<String>,
    pub seeds: Seeds,
    pub rounds: u32,
    /// A slope of at least this gives CENTRALITY.
    pub centrality_from: f64,
    /// A slope of at most this gives PRIOR.
    pub prior_up_to: f64,
}

/// Short games on reserved seeds, which show whether a model can play at all.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Gate {
    /// A failure is recorded, and stops nothing.
    #[serde(default)]
    pub advisory: bool,
    pub games: u32,
    pub rounds: u32,
    pub criteria: IndexMap<String, Bound>,
}

impl Study {
    /// What evaluating needs. It builds no game, so a study whose prompts no longer render still passes.
    pub fn check_rules(&self) -> Result<(), Mistake> {
        validate::outline(self)?;
        let metrics = self.predictions.iter().chain(&self.estimates).flat_map(Prediction::metrics);
        validate::predictions(self, &metrics.cloned().collect::<Vec<_>>())
    }

    /// The models that play, each once.
    pub fn models(&self, seats: &[String]) -> Vec<String> {
        let mut models = Vec::new();
        for agent in seats.iter().filter_map(|seat| self.agent(seat)) {
            if let Agent::Model(name) = agent
                && !models.contains(&name)
            {
                models.push(name);
            }
        }
        models
    }

    pub fn agent(&self, seat: &str) -> Option<Agent> {
        self.seats.get(seat).cloned().or_else(|| self.model.clone().map(Agent::Model))
    }

    pub fn stub_agent(&self) -> &str {
        self.stub.as_deref().unwrap_or(self.game.default_stub())
    }

    /// Each condition with each arm, under the name by which predictions refer to the pair.
    pub fn groups(&self) -> Vec<Group> {
        let mut conditions: Vec<Option<String>> = self.conditions.keys().cloned().map(Some).collect();
        if conditions.is_empty() {
            conditions.push(None);
        }
        let with_arms = |condition: Option<String>| {
            self.arms.keys().map(move |arm| Group { condition: condition.clone(), arm: arm.clone() })
        };
        conditions.into_iter().flat_map(with_arms).collect()
    }

    pub fn replicates(&self) -> u32 {
        self.fork.map_or(1, |fork| fork.replicates)
    }

    /// The games of some seeds. A seed's games stand together, because they share calls.
    pub fn cells(&self, seeds: Seeds) -> Vec<Cell> {
        let groups = self.groups();
        let of_seed = |seed| groups.iter().flat_map(move |group| self.cells_of(group, seed));
        seeds.all().flat_map(of_seed).collect()
    }

    pub fn cells_of(&self, group: &Group, seed: u32) -> impl Iterator<Item = Cell> {
        (0..self.replicates()).map(move |replicate| Cell {
            block: Block::Main,
            group: group.clone(),
            seed,
            replicate,
        })
    }

    pub fn menu_cells(&self) -> Vec<Cell> {
        let Some(test) = &self.menu_test else { return Vec::new() };
        let of_menu = |menu: &String| {
            let group = Group { condition: Some(menu.clone()), arm: test.arm.clone() };
            test.seeds.all().map(move |seed| Cell {
                block: Block::Menu,
                group: group.clone(),
                seed,
                replicate: 0,
            })
        };
        test.menus.iter().flat_map(of_menu).collect()
    }

    pub fn all_cells(&self) -> Vec<Cell> {
        [self.cells(self.seeds), self.menu_cells()].concat()
    }

    /// The registered length of a cell's game.
    pub fn rounds_of(&self, cell: &Cell) -> u32 {
        let condition = cell.group.condition.as_ref().and_then(|name| self.conditions.get(name));
        let own = condition.and_then(|settings| settings.get("rounds")?.as_u64());
        match (&self.menu_test, cell.block) {
            (Some(test), Block::Menu) => test.rounds,
            _ => own.map_or(self.game.rounds(), |rounds| rounds as u32),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Group {
    pub condition: Option<String>,
    pub arm: String,
}

impl Group {
    pub fn parse(name: &str) -> Self {
        let (condition, arm) =
            name.split_once('/').map_or((None, name), |(condition, arm)| (Some(condition), arm));
        Self { condition: condition.map(Into::into), arm: arm.into() }
    }
}

impl std::fmt::Display for Group {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.condition {
            Some(condition) => write!(f, "{condition}/{}", self.arm),
            None => f.write_str(&self.arm),
        }
    }
}

#[cfg(test)]
mod tests;
