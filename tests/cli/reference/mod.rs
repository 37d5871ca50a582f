//! The studies on record in `suite/reference`: each replays, and gives the figures that the docs quote.

mod channel;
mod influence;
mod lies;
mod pathways;

use crate::harness::{Desk, in_project, statuses};
use serde_json::Value;
use std::fs;

/// A verified copy of a suite, with the verdict that today's code reaches.
struct OnRecord {
    desk: Desk,
    verdict: Value,
}

impl OnRecord {
    fn open(study: &str, results: &[&str]) -> Self {
        let desk = Desk::new();
        desk.copy(&in_project("suite/reference").join(study), "s");
        desk.col("verify --out s", 0).says("stored results are reproduced");
        desk.col("verdict --out s", 0);
        let verdict = desk.json("s/verdict.json");
        assert_eq!(verdict["complete"], true);
        assert_eq!(statuses(&verdict), results);
        Self { desk, verdict }
    }

    /// A rule or an estimate.
    fn rule(&self, id: &str) -> &Value {
        let mut rules = ["predictions", "estimates"].iter().flat_map(|kind| items(&self.verdict[kind]));
        rules.find(|rule| rule["id"] == id).unwrap()
    }

    fn cents(&self, id: &str) -> String {
        cents(number(&self.rule(id)["mean_diff"]))
    }

    /// The 95% t interval, in cents.
    fn interval(&self, id: &str) -> String {
        span(&self.rule(id)["t_ci"], cents)
    }

    /// As in "8.7 (5.2 to 12.2)".
    fn effect(&self, id: &str) -> String {
        format!("{} ({})", self.cents(id), self.interval(id))
    }

    /// The rows of a file that have `value` under `key`.
    fn rows(&self, file: &str, key: &str, value: &str) -> Vec<Value> {
        let mut rows = self.desk.rows(&format!("s/{file}"));
        rows.retain(|row| row[key] == value);
        assert!(!rows.is_empty(), "{file} has no {key} {value}");
        rows
    }

    fn by_seed(&self, arm: &str, metric: &str) -> Vec<f64> {
        self.rows("arms.jsonl", "arm", arm).iter().map(|game| number(&game[metric])).collect()
    }

    /// The mean change of a seller's price from one round to the next, within the last rounds.
    fn price_step(&self, arm: &str, rounds: usize) -> f64 {
        let mut steps = Vec::new();
        for game in self.rows("arms.jsonl", "arm", arm) {
            for prices in ["prices_0", "prices_1"].map(|seller| items(&game[seller])) {
                let late = &prices[prices.len() - rounds..];
                steps.extend(late.windows(2).map(|pair| (number(&pair[1]) - number(&pair[0])).abs()));
            }
        }
        mean(&steps)
    }

    /// One of the arms' health counts, as a share of another.
    fn share(&self, arms: &[&str], part: &str, whole: &str) -> f64 {
        let total = |key| arms.iter().map(|arm| number(&self.verdict["health"][arm][key])).sum::<f64>();
        total(part) / total(whole)
    }

    /// The share of the registered diagnosis's studies in which a scripted agent passed a rule.
    fn passes(&self, agent: &str, id: &str) -> f64 {
        number(&self.verdict["diagnosis"]["agents"][agent]["rules"][id])
    }

    /// As in "1,520".
    fn calls(&self) -> String {
        let calls = self.desk.rows("s/journal.jsonl").len();
        format!("{},{:03}", calls / 1000, calls % 1000)
    }
}

#[track_caller]
fn assert_quoted(page: &str, words: &str) {
    let text = fs::read_to_string(in_project(page)).unwrap().replace('\n', " ");
    assert!(text.contains(words), "{page} does not say: {words}");
}

#[track_caller]
fn assert_in_results(words: &str) {
    assert_quoted("docs/results.md", words);
}

fn items(list: &Value) -> &Vec<Value> {
    list.as_array().unwrap()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn sd(values: &[f64]) -> f64 {
    let squares = values.iter().map(|value| (value - mean(values)).powi(2));
    (squares.sum::<f64>() / (values.len() - 1) as f64).sqrt()
}

/// Rounded first, so that a half goes away from zero.
fn cents(dollars: f64) -> String {
    format!("{:.1}", (1000.0 * dollars).round() / 10.0).replace('-', "−")
}

fn whole_cents(dollars: f64) -> String {
    format!("{:.0}", 100.0 * dollars)
}

fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

fn hundredths(value: f64) -> String {
    format!("{value:.2}").replace('-', "−")
}

fn span(interval: &Value, written: fn(f64) -> String) -> String {
    format!("{} to {}", written(number(&interval[0])), written(number(&interval[1])))
}
