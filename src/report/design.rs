//! The design in words: the arms, conditions and variants, and the terms that describe them.

use super::markdown::escape;
use super::sections;
use super::words::{self, joined};
use crate::study::{Prediction, Study};
use indexmap::IndexSet;
use serde::Serialize;

#[derive(Serialize)]
pub struct Treatment {
    pub kind: &'static str,
    pub name: String,
    pub text: String,
}

impl Treatment {
    pub fn sentence(&self) -> String {
        format!("{} {}: {}", self.kind, self.name, self.text)
    }
}

pub fn treatments(study: &Study) -> Vec<Treatment> {
    let treatment = |kind, name: &str, text| Treatment { kind, name: name.into(), text };
    let acting = |kind, name: &str, rules| treatment(kind, name, words::interventions(study, rules));
    let mut all = Vec::from_iter(
        study.conditions.iter().map(|(name, own)| treatment("Condition", name, words::condition(own))),
    );
    all.extend(study.arms.iter().map(|(name, rules)| acting("Arm", name, rules.as_slice())));
    for section in sections::of(study) {
        let Some(kind) = section.treatment_kind(study) else { continue };
        all.extend(
            section.treatments().iter().map(|own| treatment(kind, own.name, section.describe(study, own))),
        );
    }
    all
}

/// Those that the seeds reach.
pub fn variations(study: &Study) -> Vec<Treatment> {
    let played = study.variations.iter().take(study.wordings_played());
    let described = |(own, number): (_, u32)| Treatment {
        kind: "Variation",
        name: number.to_string(),
        text: words::condition(own),
    };
    played.zip(1..).map(described).collect()
}

pub fn list(treatments: impl IntoIterator<Item = Treatment>) -> String {
    let line = |Treatment { kind, name, text }| format!("- {kind} **{}**: {}", escape(&name), escape(&text));
    joined(treatments.into_iter().map(line), "\n")
}

/// Ties the words to the names that data files use.
pub fn metrics_list(study: &Study) -> String {
    let headline = study.game.summary().headline;
    let of_rules = study.predictions.iter().chain(&study.estimates).flat_map(Prediction::metrics);
    let keys: IndexSet<&str> =
        headline.iter().map(|column| &*column.metric).chain(of_rules.map(String::as_str)).collect();
    let line = |key| format!("- {}: the {}.", escape(key), escape(&words::metric(study, key).to_string()));
    joined(keys.into_iter().map(line), "\n")
}

pub fn terms_list(study: &Study) -> String {
    joined(words::terms(study).into_iter().map(|(term, meaning)| format!("- **{term}**: {meaning}")), "\n")
}
