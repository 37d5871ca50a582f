//! The design in words: the arms, conditions and variants, and the terms that describe them.

use super::markdown::escape;
use super::words;
use crate::study::{Prediction, Study};
use indexmap::IndexSet;
use serde::Serialize;

#[derive(Serialize)]
pub struct Treatment {
    pub kind: &'static str,
    pub name: String,
    pub text: String,
}

pub fn treatments(study: &Study) -> Vec<Treatment> {
    let treatment = |kind, name: &String, text| Treatment { kind, name: name.clone(), text };
    let conditions =
        study.conditions.iter().map(|(name, own)| treatment("Condition", name, words::condition(own)));
    let arms = study.arms.iter().map(|(name, rules)| ("Arm", name, rules));
    let of_menu_test =
        study.menu_test.iter().filter(|test| study.arms.get(&test.arm) != Some(&test.interventions));
    let variants = study.influence.iter().flat_map(|influence| &influence.variants);
    let interventions = arms
        .chain(of_menu_test.map(|test| ("Menu test's arm", &test.arm, &test.interventions)))
        .chain(variants.map(|(name, rules)| ("Variant", name, rules)))
        .map(|(kind, name, rules)| treatment(kind, name, words::interventions(study, rules)));
    conditions.chain(interventions).collect()
}

pub fn treatments_list(study: &Study) -> String {
    let line = |Treatment { kind, name, text }| format!("- {kind} **{}**: {}", escape(&name), escape(&text));
    Vec::from_iter(treatments(study).into_iter().map(line)).join("\n")
}

/// Ties the words to the names that data files use.
pub fn metrics_list(study: &Study) -> String {
    let headline = study.game.summary().headline;
    let of_rules = study.predictions.iter().chain(&study.estimates).flat_map(Prediction::metrics);
    let keys: IndexSet<&str> =
        headline.iter().map(|column| &*column.metric).chain(of_rules.map(String::as_str)).collect();
    let line = |key| format!("- {}: the {}.", escape(key), escape(&words::metric(study, key).to_string()));
    Vec::from_iter(keys.into_iter().map(line)).join("\n")
}

pub fn terms_list(study: &Study) -> String {
    Vec::from_iter(words::terms(study).into_iter().map(|(term, meaning)| format!("- **{term}**: {meaning}")))
        .join("\n")
}
