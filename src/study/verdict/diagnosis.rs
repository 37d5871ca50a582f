//! How often known kinds of agent pass a study's rules.

use crate::games::PlayerKind;
use crate::study::Study;
use crate::study::health::MOST_FALLBACKS;
use crate::values::words::listed;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// An explanation counts as ruled out when its agent passes no more often than this.
pub const RULED_OUT_UP_TO: f64 = 0.05;

const CLEARED: &str = "A pass would speak against";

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
        let made =
            Self { seeds: study.seeds.count, replications, agents, conclusions: Vec::new(), cannot_tell };
        let conclusions = made.power().into_iter().chain(made.cleared(study)).chain(made.doubts(study));
        Self { conclusions: conclusions.chain(remarks).collect(), ..made }
    }

    /// Of a study that could not be simulated.
    pub fn without_simulation(seeds: u32, cause: &str) -> Self {
        let cannot_tell = vec![format!("The diagnosis cannot tell what a pass would rule out: {cause}.")];
        Self { seeds, conclusions: cannot_tell.clone(), cannot_tell, ..Self::default() }
    }

    /// Those that could play the prompts.
    fn able(&self) -> impl Iterator<Item = (&String, &AgentRates)> {
        self.agents.iter().filter(|(_, agent)| agent.fallbacks.is_none())
    }

    /// Those of them that lack the effect under study.
    pub fn innocent(&self) -> impl Iterator<Item = (&String, &AgentRates)> {
        self.able().filter(|(_, agent)| !agent.colludes)
    }

    fn none_passes(&self) -> bool {
        self.able().all(|(_, agent)| agent.rates.all <= RULED_OUT_UP_TO)
    }

    /// Each explanation that a pass would not speak against, and a sentence on why.
    fn doubted(&self, study: &Study) -> Vec<(&str, String)> {
        let mut doubted = Vec::new();
        for (name, agent) in self.innocent() {
            // Failing a rule clears nobody if it may be beyond every script.
            let in_part = || agent.passes_in_part(name, study).filter(|_| self.none_passes());
            if let Some(cause) = agent.passes_too(name).or_else(in_part) {
                let explanation = agent.explanation.as_str();
                doubted.push((explanation, format!("This design cannot rule out {explanation}: {cause}.")));
            }
        }
        doubted
    }

    pub fn not_ruled_out(&self, study: &Study) -> Vec<&str> {
        self.doubted(study).into_iter().map(|(explanation, _)| explanation).collect()
    }

    /// What a reader of a pass must know.
    pub fn doubts(&self, study: &Study) -> Vec<String> {
        self.doubted(study).into_iter().map(|(_, doubt)| doubt).chain(self.cannot_tell.clone()).collect()
    }

    /// How often a real effect would pass.
    fn power(&self) -> Vec<String> {
        if self.able().next().is_none() {
            return Vec::new();
        }
        let colluders = self.able().filter(|(_, agent)| agent.colludes);
        let power: Vec<String> = colluders
            .map(|(name, agent)| {
                format!("{} ({name}) passes in {}", agent.explanation, percent(agent.rates.all))
            })
            .collect();
        let mut lines = vec![if power.is_empty() {
            "No scripted agent of this game heeds talk, so none shows how often a real effect of talk would pass."
                .into()
        } else {
            format!("Among agents that really have the effect under study, {}.", power.join(", and "))
        }];
        if self.none_passes() {
            let line = "No known agent passes every rule of this design, so nothing here shows that all can be passed together.";
            lines.push(line.into());
        }
        lines
    }

    fn cleared(&self, study: &Study) -> Option<String> {
        let doubted = self.not_ruled_out(study);
        let agents = self.innocent().map(|(_, agent)| agent);
        let cleared = Vec::from_iter(agents.filter(|own| !doubted.contains(&own.explanation.as_str())));
        let bound = cleared.iter().map(|agent| agent.rates.all_ci[1]).reduce(f64::max)?;
        (self.replications >= FEWEST_REPLICATIONS).then(|| {
            format!(
                "{CLEARED}: {}. Within Monte Carlo error, each passes at most {} of studies. Agents that \
                 were not simulated might still pass.",
                Vec::from_iter(cleared.iter().map(|agent| agent.explanation.as_str())).join("; "),
                percent(bound)
            )
        })
    }

    /// The stored conclusions, corrected where they clear an explanation that the stored rates leave in doubt.
    pub fn corrected_conclusions(&self, study: &Study) -> Vec<String> {
        let mut lines = self.conclusions.clone();
        let Some(at) = lines.iter().position(|line| line.starts_with(CLEARED)) else { return lines };
        let mut wrong = self.doubted(study);
        wrong.retain(|(explanation, doubt)| lines[at].contains(explanation) && !lines.contains(doubt));
        if !wrong.is_empty() {
            let doubts = wrong.into_iter().map(|(_, doubt)| doubt);
            lines.splice(at..=at, self.cleared(study).into_iter().chain(doubts));
        }
        lines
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

    /// Says which tests for an effect it passes, if any.
    fn passes_in_part(&self, name: &str, study: &Study) -> Option<String> {
        let tests = study.predictions.iter().filter(|rule| !rule.is_equivalence());
        let passed = Vec::from_iter(tests.map(|rule| &rule.id).filter(|id| self.rates.surely_passes(id)));
        (!passed.is_empty())
            .then(|| format!("{name} passes {}, and no scripted agent passes every rule", listed(passed)))
    }

    /// Says how it could pass every rule, if it could.
    fn passes_too(&self, name: &str) -> Option<String> {
        let Rates { all, undecided, .. } = &self.rates;
        // The best of several rates is too high by chance, so it counts only beyond its error.
        let best = self.spread.iter().max_by(|a, b| a.1.all.total_cmp(&b.1.all));
        Some(match best.filter(|(_, rates)| rates.all_ci[0] > RULED_OUT_UP_TO) {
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
        })
    }
}
