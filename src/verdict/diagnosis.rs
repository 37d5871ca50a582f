//! How often known kinds of agent pass a study's rules.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// An explanation counts as ruled out when its agent passes no more often than this.
const RULED_OUT_UP_TO: f64 = 0.05;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Diagnosis {
    pub seeds: u32,
    pub replications: u32,
    pub agents: IndexMap<String, AgentRates>,
    pub conclusions: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AgentRates {
    pub explanation: String,
    pub colludes: bool,
    #[serde(flatten)]
    pub rates: Rates,
    /// The same simulated games, regrouped into studies of other sizes.
    pub by_seeds: Vec<Rates>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Rates {
    pub seeds: u32,
    pub replications: u32,
    /// The share of simulated studies in which every prediction passed.
    pub all: f64,
    /// Its Monte Carlo error, as Wilson's 95% interval.
    pub all_ci: [f64; 2],
    pub rules: IndexMap<String, f64>,
    pub rules_ci: IndexMap<String, [f64; 2]>,
}

pub fn percent(rate: f64) -> String {
    format!("{}%", (rate * 1000.0).round() / 10.0)
}

/// What the rates mean for a study whose predictions all pass.
pub fn conclusions(agents: &IndexMap<String, AgentRates>) -> Vec<String> {
    let (mut open, mut ruled_out, mut power) = (Vec::new(), Vec::new(), Vec::new());
    for (name, AgentRates { explanation, colludes, rates, .. }) in agents {
        let rate = percent(rates.all);
        if *colludes {
            power.push(format!("{explanation} ({name}) passes in {rate}"));
        } else if rates.all > RULED_OUT_UP_TO {
            open.push(format!("This design cannot rule out {explanation}: {name} passes every prediction in {rate} of studies."));
        } else {
            ruled_out.push((explanation.as_str(), rates.all_ci[1]));
        }
    }
    let mut lines = vec![format!("Of the agents that do collude, {}.", power.join(", and "))];
    if let Some(bound) = ruled_out.iter().map(|&(_, bound)| bound).reduce(f64::max) {
        let names: Vec<&str> = ruled_out.iter().map(|&(explanation, _)| explanation).collect();
        let (names, bound) = (names.join("; "), percent(bound));
        lines.push(format!("A pass would speak against: {names}. Within Monte Carlo error, each passes at most {bound} of studies."));
    }
    if open.is_empty() {
        open.push("No known agent that does not collude passes this design. Agents that were not simulated still might.".into());
    }
    [lines, open].concat()
}
