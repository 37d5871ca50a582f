//! How often known kinds of agent pass a study's rules.

use crate::games::PlayerKind;
use crate::study::Study;
use crate::study::health::MOST_FALLBACKS;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// An explanation counts as ruled out when its agent passes no more often than this.
pub const RULED_OUT_UP_TO: f64 = 0.05;

/// With fewer, a rate of zero still has an interval that reaches far above that.
pub const FEWEST_REPLICATIONS: u32 = 20;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Diagnosis {
    pub seeds: u32,
    pub replications: u32,
    pub agents: IndexMap<String, AgentRates>,
    pub conclusions: Vec<String>,
    /// Those of the conclusions that say what could not be found out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cannot_tell: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AgentRates {
    pub explanation: String,
    pub colludes: bool,
    #[serde(flatten)]
    pub rates: Rates,
    /// The same simulated games, regrouped into studies of other sizes.
    pub by_seeds: Vec<Rates>,
    /// The same kind of agent with other settings.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub spread: IndexMap<String, Rates>,
    /// The lowest and the highest share of passes, over these and its usual settings.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub range: Option<[f64; 2]>,
    /// The share of its moves that were fallbacks, in the worst group, if that was many.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fallbacks: Option<f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Rates {
    pub seeds: u32,
    pub replications: u32,
    /// The share of simulated studies in which every prediction passed.
    pub all: f64,
    /// Its Monte Carlo error, as Wilson's 95% interval.
    pub all_ci: [f64; 2],
    /// The share in which none failed, but one could not be decided, as when a validity condition did not hold.
    pub undecided: f64,
    pub rules: IndexMap<String, f64>,
    pub rules_ci: IndexMap<String, [f64; 2]>,
}

impl Rates {
    /// Whether the rule passes more often than by chance, beyond Monte Carlo error.
    pub fn surely_passes(&self, id: &str) -> bool {
        self.rules_ci.get(id).is_some_and(|[low, _]| *low > RULED_OUT_UP_TO)
    }
}

/// A diagnosis, and the study that it simulated.
pub struct Diagnosed<'a> {
    pub diagnosis: &'a Diagnosis,
    pub study: &'a Study,
}

impl Diagnosed<'_> {
    /// Whether the study `now` differs in what a diagnosis plays or decides.
    pub fn is_outdated(&self, now: &Study) -> bool {
        let Study { title, about, demonstration, estimates, interval, diagnosis, gate, menu_test, .. } =
            now.clone();
        let then = self.study.clone();
        *now != Study { title, about, demonstration, estimates, interval, diagnosis, gate, menu_test, ..then }
    }
}

pub fn percent(rate: f64) -> String {
    format!("{}%", (rate * 1000.0).round() / 10.0)
}

impl Diagnosis {
    /// `unknown` says what the simulation could not find out, and `remarks` how it was made.
    pub fn new(
        study: &Study,
        replications: u32,
        agents: IndexMap<String, AgentRates>,
        unknown: Vec<String>,
        remarks: Vec<String>,
    ) -> Self {
        let unable = agents.iter().filter_map(|(name, agent)| {
            let (explanation, share) = (&agent.explanation, percent(agent.fallbacks?));
            Some(format!(
                "The diagnosis cannot tell about {explanation}: {name} could not play these prompts, and {share} of its moves were fallbacks."
            ))
        });
        let too_few = (replications < FEWEST_REPLICATIONS).then(|| {
            format!("The diagnosis cannot tell what a pass would rule out: fewer than {FEWEST_REPLICATIONS} replications are too few.")
        });
        let cannot_tell = Vec::from_iter(too_few.into_iter().chain(unable).chain(unknown));
        let conclusions = [conclusions(study, &agents, replications), cannot_tell.clone(), remarks].concat();
        Self { seeds: study.seeds.count, replications, agents, conclusions, cannot_tell }
    }

    /// Of a study that could not be simulated.
    pub fn without_simulation(seeds: u32, cause: &str) -> Self {
        let cannot_tell = vec![format!("The diagnosis cannot tell what a pass would rule out: {cause}.")];
        Self { seeds, conclusions: cannot_tell.clone(), cannot_tell, ..Self::default() }
    }

    /// The explanations whose agents pass too.
    pub fn not_ruled_out(&self) -> impl Iterator<Item = &str> {
        let doubted = self.agents.iter().filter(|(name, agent)| agent.doubt(name).is_some());
        doubted.map(|(_, agent)| agent.explanation.as_str())
    }

    /// What a reader of a pass must know.
    pub fn doubts(&self) -> impl Iterator<Item = String> {
        let of_agents = self.agents.iter().filter_map(|(name, agent)| agent.doubt(name));
        of_agents.chain(self.cannot_tell.iter().cloned())
    }
}

impl AgentRates {
    pub fn new(
        kind: &PlayerKind,
        by_seeds: Vec<Rates>,
        seeds: u32,
        spread: IndexMap<String, Rates>,
        fallbacks: f64,
    ) -> Self {
        let rates =
            by_seeds.iter().find(|rates| rates.seeds == seeds).expect("the registered size is shown").clone();
        let widen = |[low, high]: [f64; 2], other: &Rates| [low.min(other.all), high.max(other.all)];
        Self {
            explanation: kind.explanation.into(),
            colludes: kind.colludes,
            range: (!spread.is_empty()).then(|| spread.values().fold([rates.all; 2], widen)),
            fallbacks: (fallbacks > MOST_FALLBACKS).then_some(fallbacks),
            rates,
            by_seeds,
            spread,
        }
    }

    fn shows_an_effect(&self, study: &Study) -> bool {
        study.predictions.iter().any(|rule| rule.within.is_none() && self.rates.surely_passes(&rule.id))
    }

    /// Why a pass would not speak against this agent's explanation, if it would not.
    fn doubt(&self, name: &str) -> Option<String> {
        let (Rates { all, undecided, .. }, explanation) = (&self.rates, &self.explanation);
        // The best of several rates is too high by chance, so it counts only beyond its error.
        let best = self.spread.iter().max_by(|a, b| a.1.all.total_cmp(&b.1.all));
        let cause = match best.filter(|(_, rates)| rates.all_ci[0] > RULED_OUT_UP_TO) {
            _ if self.colludes || self.fallbacks.is_some() => return None,
            _ if *all > RULED_OUT_UP_TO => {
                let range = self.range.map_or(String::new(), |[low, high]| {
                    format!(", and in {} to {} as its settings vary", percent(low), percent(high))
                });
                format!("{name} passes every prediction in {} of studies{range}", percent(*all))
            }
            Some((variation, rates)) => {
                format!("{variation} passes every prediction in {} of studies", percent(rates.all))
            }
            None if all + undecided > RULED_OUT_UP_TO => format!(
                "{name} leaves a rule undecided in {} of studies, and a model that does the same might pass",
                percent(*undecided)
            ),
            None => return None,
        };
        Some(format!("This design cannot rule out {explanation}: {cause}."))
    }
}

/// What the rates mean for a study whose predictions all pass.
fn conclusions(study: &Study, all: &IndexMap<String, AgentRates>, replications: u32) -> Vec<String> {
    let mut agents = all.clone();
    agents.retain(|_, agent| agent.fallbacks.is_none());
    if agents.is_empty() {
        return Vec::new();
    }
    let colluders = agents.iter().filter(|(_, agent)| agent.colludes);
    let power: Vec<String> = colluders
        .map(|(name, agent)| format!("{} ({name}) passes in {}", agent.explanation, percent(agent.rates.all)))
        .collect();
    let mut lines = vec![if power.is_empty() {
        "No scripted agent of this game heeds talk, so none shows how often a real effect of talk would pass."
            .into()
    } else {
        format!("Among agents that really have the effect under study, {}.", power.join(", and "))
    }];
    let none_passes = agents.values().all(|agent| agent.rates.all <= RULED_OUT_UP_TO);
    if none_passes {
        let line = "No known agent passes every rule of this design, so nothing here shows that all can be passed together.";
        lines.push(line.into());
    }
    let cleared = agents.iter().filter(|(name, agent)| !agent.colludes && agent.doubt(name).is_none());
    // An agent that shows an effect may then fail only for a rule that no script can pass.
    let cleared = cleared.filter(|(_, agent)| !(none_passes && agent.shows_an_effect(study)));
    let (explanations, rates): (Vec<&str>, Vec<&Rates>) =
        cleared.map(|(_, agent)| (agent.explanation.as_str(), &agent.rates)).unzip();
    let bound = rates.iter().map(|rates| rates.all_ci[1]).reduce(f64::max);
    if let Some(bound) = bound.filter(|_| replications >= FEWEST_REPLICATIONS) {
        lines.push(format!(
            "A pass would speak against: {}. Within Monte Carlo error, each passes at most {} of studies. Agents that \
             were not simulated might still pass.",
            explanations.join("; "),
            percent(bound)
        ));
    }
    lines.extend(agents.iter().filter_map(|(name, agent)| agent.doubt(name)));
    lines
}
