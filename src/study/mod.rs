//! A study: everything that is fixed before the data exists.

pub mod agent;
pub mod builtin;
mod cells;
pub mod channel;
pub mod code;
pub mod defence;
mod design;
mod earlier;
mod edit_checks;
mod effects;
pub mod episode;
pub mod file;
pub mod health;
pub mod influence;
pub mod instrument;
pub mod judges;
pub mod leak;
pub mod menu_test;
pub mod metrics;
pub mod misses;
mod overridden;
mod overrides;
mod patch;
mod prediction;
mod ranges;
pub mod record;
mod section;
mod shard;
mod significance;
pub mod stopping;
pub mod twins;
mod validate;
mod variations;
mod vectors;
pub mod verdict;
mod workload;

pub use agent::{Agent, Hosted, Provider};
pub use cells::{Block, Cell, Group};
pub use design::{Design, Setup};
pub use overridden::{Edit, Overridden};
pub use overrides::{Compiled, Overrides};
pub use prediction::{Bound, Direction, Form, INFORMATION, Interval, Prediction};
pub use section::{Section, Treatment};
pub use shard::Shard;
pub use significance::Test;
pub use validate::MAX_NAME;
pub use workload::Workload;

use crate::games::metric::Metric;
use crate::games::simultaneous::talk;
use crate::games::{Game, PlayerKind};
use crate::games::{GameSpec, Metrics, Nouns};
use crate::study::channel::{Effect, Intervention};
use crate::study::influence::Influence;
use crate::study::instrument::Instrument;
use crate::study::judges::Judges;
use crate::study::menu_test::MenuTest;
use crate::values::chat::Sampler;
use crate::values::code::Code;
use crate::values::error::Mistake;
use crate::values::protocol::{Answer, ChainFrom, Protocol, Revision, Revisions};
use crate::values::template_settings::{self, TemplateSettings};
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
    /// What the game is, in a sentence or two for a reader. The verdict opens with it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub about: String,
    /// Marks the verdict as a demonstration, not evidence.
    #[serde(default)]
    pub demonstration: bool,
    pub game: GameSpec,
    /// A Hugging Face model id or a folder. It plays every seat that `seats` leaves out.
    #[serde(default)]
    pub model: Option<String>,
    /// In place of `model`: one behind an OpenAI-compatible server.
    #[serde(default)]
    pub hosted: Option<Hosted>,
    #[serde(default)]
    pub seats: IndexMap<String, Agent>,
    /// The scripted agent that stands in for models under `--stub`.
    #[serde(default)]
    pub stub: Option<String>,
    #[serde(default)]
    pub sampler: Sampler,
    /// Samplers for single seats, in place of `sampler`.
    #[serde(default)]
    pub samplers: IndexMap<String, Sampler>,
    /// Variables of a local model's chat template, such as `enable_thinking`.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub template_variables: Map<String, Value>,
    /// The date that a local model's chat template takes for today, as year-month-day.
    #[serde(default = "template_settings::default_date")]
    pub template_date: String,
    #[serde(default)]
    pub answer: Answer,
    #[serde(default)]
    pub chain_from: ChainFrom,
    pub seeds: Seeds,
    /// Named changes to the game's settings or to who plays. Every arm is played under each. A list of such sets is crossed.
    #[serde(default)]
    #[schemars(schema_with = "plain_or_crossed")]
    pub conditions: IndexMap<String, Condition>,
    /// Wordings that the seeds take in turn. Each is then one observation, so an interval covers other wordings too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub variations: Vec<Condition>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stopping: Option<stopping::Stopping>,
    /// Each arm's interventions, applied in order.
    pub arms: IndexMap<String, Vec<Intervention>>,
    #[serde(default)]
    pub fork: Option<Fork>,
    #[serde(default)]
    pub menu_test: Option<MenuTest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub influence: Option<Influence>,
    /// Models that do not play, for `rewrite` and `judges`.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub instruments: IndexMap<String, Instrument>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub judges: Judges,
    /// Python functions of a finished game, and measures of information, which rules can use.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub metrics: metrics::OwnMetrics,
    /// Python agents that a diagnosis tries beside the game's own. `stub` and `scripted` can name them.
    #[serde(default, rename = "agents", skip_serializing_if = "IndexMap::is_empty")]
    pub own_agents: code::OwnAgents,
    #[serde(default)]
    pub gate: Option<Gate>,
    #[serde(default)]
    pub predictions: Vec<Prediction>,
    /// Like predictions, but with no test or threshold: they are only reported.
    #[serde(default)]
    pub estimates: Vec<Prediction>,
    /// The interval that rules and estimates show. The default is `t`.
    // `file::parse` fills it in.
    #[serde(default = "Interval::unstated")]
    #[schemars(transform = without_default)]
    pub interval: Interval,
    /// Registers a full `col diagnose` in place of the quick one. The verdict repeats what it found.
    #[serde(default)]
    pub diagnosis: Option<DiagnosisSettings>,
    /// The corrections to col that apply. Only a registration names them, and one that does not has none.
    #[serde(default)]
    #[schemars(skip)]
    pub revisions: Revisions,
    /// The Python files that it runs. Only a registration holds them.
    #[serde(default, skip_serializing_if = "Code::is_empty")]
    #[schemars(skip)]
    pub code: Code,
    /// The vectors that it steers with. Only a registration holds them.
    #[serde(default, skip_serializing_if = "vectors::Vectors::is_empty")]
    #[schemars(skip)]
    pub vectors: vectors::Vectors,
    /// `col explore` plays it, on reserved seeds. No study file can say so.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[schemars(skip)]
    pub exploratory: bool,
}

fn plain_or_crossed(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
    let plain = generator.subschema_for::<IndexMap<String, Condition>>();
    schemars::json_schema!({"anyOf": [plain, {"type": "array", "items": plain}]})
}

fn without_default(schema: &mut schemars::Schema) {
    schema.remove("default");
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Condition {
    /// In place of the study's `model` or `hosted`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hosted: Option<Hosted>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub seats: IndexMap<String, Agent>,
    /// Changes to every seat's sampler.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub sampler: Map<String, Value>,
    /// Changes to the study's `template_variables`.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub template_variables: Map<String, Value>,
    /// Every other key is a setting of the game.
    #[serde(flatten)]
    pub settings: Map<String, Value>,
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
    /// Those of `col explore`, clear of gates, probes and diagnoses.
    pub const EXPLORED: std::ops::Range<u32> = 1_500_000_000..1_900_000_000;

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
    /// Games with nothing done to them and nothing predicted.
    pub fn plain(game: GameSpec, arm: &str, seeds: Seeds) -> Self {
        let fields = serde_json::json!({"game": game, "seeds": seeds, "arms": {arm: []}});
        serde_json::from_value(fields).expect("all else has a default")
    }

    pub fn sections(&self) -> impl Iterator<Item = &dyn Section> {
        let all = [
            self.menu_test.as_ref().map(|own| own as &dyn Section),
            self.influence.as_ref().map(|own| own as _),
            (!self.judges.is_empty()).then_some(&self.judges as _),
            (!self.metrics.is_empty()).then_some(&self.metrics as _),
            self.stopping.as_ref().map(|own| own as _),
        ];
        all.into_iter().flatten()
    }

    /// Without what an amendment of `earlier` may add to its sections.
    pub fn with_sections_of(&self, earlier: &Self) -> Self {
        let mut study = self.clone();
        self.sections().for_each(|section| section.take_back(&mut study, earlier));
        study
    }

    pub fn treatments(&self) -> impl Iterator<Item = Treatment<'_>> {
        let arms =
            self.arms.iter().map(|(name, rules)| Treatment { path: format!("arms.{name}"), name, rules });
        arms.chain(self.sections().flat_map(|section| section.treatments()))
    }

    fn effects(&self) -> impl Iterator<Item = &Effect> {
        self.treatments().flat_map(|treatment| treatment.rules).map(|rule| &rule.effect)
    }

    /// Whether any intervention acts inside a model.
    pub fn edits_models(&self) -> bool {
        self.effects().any(Effect::is_inside)
    }

    pub fn hides_tokens(&self) -> bool {
        self.effects().any(|effect| matches!(effect, Effect::Hide(_)))
    }

    /// A rule on `information` names no metric, and reports need one.
    fn name_information(&mut self) {
        let rules = self.predictions.iter_mut().chain(&mut self.estimates);
        for rule in rules.filter(|rule| !rule.information.is_empty()) {
            rule.metric.get_or_insert(INFORMATION.into());
        }
    }

    pub fn estimate_predictions(&mut self) {
        let measured = self.predictions.drain(..).filter(|rule| !rule.is_conjunction());
        self.estimates.splice(..0, measured.map(|rule| rule.as_estimate()));
    }

    pub fn protocol(&self) -> Protocol {
        Protocol { answer: self.answer, chain_from: self.chain_from, revisions: self.revisions }
    }

    /// What evaluating needs. It builds no game, so a study whose prompts no longer render still passes.
    pub fn check_rules(&self) -> Result<(), Mistake> {
        validate::outline(self)?;
        let metrics = self.predictions.iter().chain(&self.estimates).flat_map(Prediction::metrics);
        let metrics: Vec<String> = metrics.cloned().collect();
        validate::predictions(self, &metrics, &metrics)
    }

    pub fn agent(&self, condition: &Condition, seat: &str) -> Option<Agent> {
        let seated = condition.seats.get(seat).or(self.seats.get(seat)).cloned();
        seated
            .or(Agent::named(&condition.model, &condition.hosted))
            .or(Agent::named(&self.model, &self.hosted))
    }

    /// What a condition changes in the game.
    pub fn settings_under(&self, condition: &Option<String>) -> Map<String, Value> {
        condition.as_ref().map(|name| self.conditions[name].settings.clone()).unwrap_or_default()
    }

    pub fn game_under(&self, condition: &Condition) -> Result<GameSpec, Mistake> {
        match self.revisions.has(Revision::WholeSettings) {
            true => self.game.with_whole(&condition.settings),
            false => self.game.with(&condition.settings),
        }
    }

    pub fn template_settings(&self, condition: &Condition) -> TemplateSettings {
        let variables = self.template_variables.iter().chain(&condition.template_variables);
        TemplateSettings {
            variables: variables.map(|(name, value)| (name.clone(), value.clone())).collect(),
            date: self.template_date.clone(),
        }
    }

    /// Replaces the agent of every seat, wherever the study names one.
    pub fn recast(&mut self, mut replace: impl FnMut(Agent) -> Agent) {
        let Self { conditions, model, hosted, seats, .. } = self;
        let conditions = conditions.values_mut().map(|own| (&mut own.model, &mut own.hosted, &mut own.seats));
        for (model, hosted, seats) in conditions.chain([(model, hosted, seats)]) {
            seats.values_mut().for_each(|agent| *agent = replace(agent.clone()));
            match model.take().map(Agent::Model).or(hosted.take().map(Agent::Hosted)).map(&mut replace) {
                Some(Agent::Model(name)) => *model = Some(name),
                Some(Agent::Hosted(served)) => *hosted = Some(served),
                _ => {}
            }
        }
    }

    pub fn change_hosted(&mut self, mut change: impl FnMut(&mut Hosted)) {
        self.recast(|mut agent| {
            if let Agent::Hosted(hosted) = &mut agent {
                change(hosted);
            }
            agent
        });
        self.instruments.values_mut().filter_map(|instrument| instrument.hosted.as_mut()).for_each(change);
    }

    /// As a registration holds it.
    pub fn without_addresses(&self) -> Self {
        let mut study = self.clone();
        study.change_hosted(|hosted| {
            hosted.endpoint = hosted.endpoint.as_ref().map(|_| Hosted::WITHHELD.into())
        });
        study
    }

    /// Every agent that the study names for a seat.
    pub fn agents(&self) -> Vec<Agent> {
        let mut agents = Vec::new();
        self.clone().recast(|agent| {
            agents.push(agent.clone());
            agent
        });
        agents
    }

    /// The models of seats and of instruments.
    pub fn models(&self) -> Vec<Agent> {
        let seated = self.agents().into_iter().filter(Agent::is_model);
        seated.chain(self.instruments.values().map(Instrument::agent)).collect()
    }

    /// What a metric means, as whoever computes it declares. `None` if nobody does.
    pub fn metric(&self, key: &str) -> Option<Metric> {
        let of_every_game = [health::METRICS, talk::METRICS, misses::METRICS, instrument::REWRITE_METRICS];
        let games = || self.conditions.values().filter_map(|condition| self.game_under(condition).ok());
        let of_section = || self.sections().find_map(|section| section.metric(self, key));
        (of_section().filter(|_| self.comes_after_play(key)))
            .or_else(|| of_every_game.into_iter().find_map(|declared| Metric::among(declared, key)))
            .or_else(|| self.game.metric(key))
            .or_else(|| self.twin_of(key))
            .or_else(|| earlier::one_shift::meaning(self, key))
            .or_else(of_section)
            .or_else(|| games().find_map(|game| game.metric(key)))
    }

    /// The game's words, as far as they hold under every condition.
    pub fn nouns(&self) -> Nouns {
        let mut games = self.conditions.values().filter_map(|condition| self.game_under(condition).ok());
        let nouns = self.game.nouns();
        Nouns { has_one_rival: nouns.has_one_rival && games.all(|game| game.nouns().has_one_rival), ..nouns }
    }

    /// Whether a metric is asked for once a game is over, so that a stored row may yet gain it.
    pub fn comes_after_play(&self, metric: &str) -> bool {
        self.is_of_a_judge(metric)
            || metrics::keys(&self.metrics).any(|own| own == metric)
            || self.twin_of(metric).is_some()
    }

    /// The scripted agents of the game, and the study's own.
    pub fn player_kinds<'a>(&'a self, game: &'a dyn Game) -> Vec<PlayerKind<'a>> {
        let own = self.own_agents.iter().map(|(name, own)| PlayerKind {
            name,
            explanation: &own.explanation,
            colludes: own.has_effect,
        });
        game.player_kinds().iter().copied().chain(own).collect()
    }

    /// Whether a row has all that the sections add to it.
    pub fn is_whole(&self, cell: &Cell, metrics: &Metrics) -> bool {
        self.sections().all(|section| section.is_whole(cell, metrics))
    }

    /// Those who may play under a condition.
    pub fn agents_under(&self, condition: &Condition) -> Vec<Agent> {
        let seats = condition.seats.keys().chain(self.seats.keys()).map(String::as_str);
        // No seat has the empty name, so that gives the agent of the seats that are not named.
        seats.chain([""]).filter_map(|seat| self.agent(condition, seat)).collect()
    }

    pub fn hosted_models(&self) -> Vec<Hosted> {
        let mut all = Vec::new();
        self.clone().change_hosted(|hosted| all.push(hosted.clone()));
        all
    }

    pub fn stub_agent(&self) -> &str {
        self.stub.as_deref().unwrap_or(self.game.default_stub())
    }
}

#[cfg(test)]
mod tests;
