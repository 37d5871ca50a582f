//! Registered rules over stored results.

pub mod diagnosis;
mod menu;
mod rule;

pub use menu::MenuFinding;
pub use rule::Finding;

use crate::game::Metrics;
use crate::health::Health;
use crate::stats;
use crate::study::{Cell, Group, Seeds, Study};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq)]
pub struct Outcome {
    pub rounds: u32,
    pub metrics: Metrics,
}

impl Outcome {
    /// Equal but for the last digits, which differ between the maths libraries of two systems.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let agrees = |(name, value): (&String, &serde_json::Value)| {
            let other = other.metrics.get(name);
            let numbers = value.as_f64().zip(other.and_then(|other| other.as_f64()));
            numbers.map_or(other == Some(value), |(a, b)| (a - b).abs() <= stats::TIE)
        };
        self.rounds == other.rounds
            && self.metrics.len() == other.metrics.len()
            && self.metrics.iter().all(agrees)
    }
}

pub type Results = IndexMap<Cell, Outcome>;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Status {
    Pass,
    Fail,
    #[default]
    Incomplete,
    Uninterpretable,
    /// An estimate, on which no verdict hangs.
    Reported,
    Centrality,
    Prior,
    Inconclusive,
}

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&format!("{self:?}").to_uppercase())
    }
}

#[derive(Debug, Serialize)]
pub struct Verdict {
    pub complete: bool,
    pub games_registered: usize,
    pub games_played: usize,
    /// Stored games that the registration does not list, or that have another length. No rule uses them.
    pub games_ignored: Vec<String>,
    pub predictions: Vec<Finding>,
    pub estimates: Vec<Finding>,
    pub menu: Option<MenuFinding>,
    /// Empty for results that hold no such counts.
    pub health: IndexMap<String, Health>,
}

/// Why a rule has no figures.
#[derive(Debug, Clone)]
pub struct Lack {
    status: Status,
    reason: String,
}

impl Lack {
    fn incomplete(reason: String) -> Self {
        Self { status: Status::Incomplete, reason }
    }
}

/// The results that a study's rules may use.
#[derive(Clone, Copy)]
pub struct Evidence<'a> {
    pub study: &'a Study,
    pub results: &'a Results,
}

impl<'a> Evidence<'a> {
    pub fn game(self, cell: &Cell) -> Option<&'a Metrics> {
        let outcome = self
            .results
            .get(cell)
            .filter(|outcome| [0, outcome.rounds].contains(&self.study.rounds_of(cell)));
        outcome.map(|outcome| &outcome.metrics)
    }

    pub fn metric(self, cell: &Cell, metric: &str) -> Result<f64, Lack> {
        let metrics =
            self.game(cell).ok_or_else(|| Lack::incomplete(format!("{cell} has not been played")))?;
        let reason = || format!("{cell} has no value for {metric}");
        match metrics.get(metric) {
            // Our own row, so the game was played out, and playing on would not help.
            Some(serde_json::Value::Null) if metrics.contains_key("turns") => {
                Err(Lack { status: Status::Uninterpretable, reason: reason() })
            }
            value => value.and_then(|value| value.as_f64()).ok_or_else(|| Lack::incomplete(reason())),
        }
    }

    /// A seed's metric, averaged over its fork replicates, which are not independent of each other.
    pub fn value(self, group: &Group, seed: u32, metric: &str) -> Result<f64, Lack> {
        let replicates = self.study.cells_of(group, seed).map(|cell| self.metric(&cell, metric));
        Ok(stats::mean(&replicates.collect::<Result<Vec<_>, _>>()?))
    }

    pub fn values(self, group: &Group, seeds: Seeds, metric: &str) -> Result<Vec<f64>, Lack> {
        seeds.all().map(|seed| self.value(group, seed, metric)).collect()
    }

    /// Each prediction's status on these seeds, without intervals.
    pub fn decide(self, seeds: Seeds) -> Vec<Finding> {
        rule::decide_all(self, seeds)
    }

    pub fn verdict(self) -> Verdict {
        let cells = self.study.all_cells();
        let played: Vec<(&Cell, &Metrics)> =
            cells.iter().filter_map(|cell| Some((cell, self.game(cell)?))).collect();
        let mut health: IndexMap<String, Health> = IndexMap::new();
        for (cell, metrics) in &played {
            if let Ok(counts) = Health::deserialize(*metrics) {
                let group = match cell.block {
                    crate::study::Block::Main => cell.group.to_string(),
                    crate::study::Block::Menu => "menu test".into(),
                };
                health.entry(group).or_default().add(&counts);
            }
        }
        let used: std::collections::HashSet<&Cell> = played.iter().map(|&(cell, _)| cell).collect();
        let mut predictions = self.decide(self.study.seeds);
        for (finding, prediction) in predictions.iter_mut().zip(&self.study.predictions) {
            finding.add_intervals(prediction);
        }
        Verdict {
            complete: played.len() == cells.len(),
            games_registered: cells.len(),
            games_played: played.len(),
            games_ignored: self
                .results
                .keys()
                .filter(|cell| !used.contains(cell))
                .map(Cell::to_string)
                .collect(),
            menu: self.study.menu_test.as_ref().map(|test| menu::decide(self, test)),
            estimates: self.study.estimates.iter().map(|estimate| rule::estimate(self, estimate)).collect(),
            predictions,
            health,
        }
    }
}

/// A warning for each prediction that too few seeds keep from ever passing.
pub fn unreachable_alphas(study: &Study) -> Vec<String> {
    study.predictions.iter().filter_map(|prediction| rule::unreachable_alpha(study, prediction)).collect()
}

#[cfg(test)]
mod tests;
