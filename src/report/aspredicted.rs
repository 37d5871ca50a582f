//! A registration under AsPredicted's headings, from the same data that the verdict reads.

use super::markdown::escape;
use super::{STUB_NOTICE, rules};
use crate::study::Prediction;
use crate::suite::Registration;
use serde_json::{Value, json};

/// Settings as a reader would say them, such as `channel reasoning, do (corrupt (size 0.35))`.
fn in_words(value: &Value) -> String {
    let inner = |value: &Value| match value {
        Value::Object(_) | Value::Array(_) => format!("({})", in_words(value)),
        _ => in_words(value),
    };
    match value {
        Value::Object(fields) => {
            let given = fields.iter().filter(|(_, value)| !value.is_null());
            given.map(|(key, value)| format!("{key} {}", inner(value))).collect::<Vec<_>>().join(", ")
        }
        Value::Array(items) => items.iter().map(in_words).collect::<Vec<_>>().join("; "),
        Value::String(text) if !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || c == '_') => {
            text.clone()
        }
        _ => value.to_string(),
    }
}

pub fn aspredicted(registration: &Registration) -> String {
    let study = &registration.study;
    let list = |lines: Vec<String>| {
        lines.iter().map(|line| format!("- {}", escape(line))).collect::<Vec<_>>().join("\n")
    };
    let name = |rule: &Prediction| rules::label(&rule.id, rule.primary, false);
    let menu = study.menu_test.iter();

    let claims = study.predictions.iter().map(|rule| format!("{}: {}", name(rule), rule.claim));
    let claims = claims.chain(menu.clone().map(|test| format!("{}: {}", test.id, test.claim)));
    let metrics: indexmap::IndexSet<&str> = study
        .predictions
        .iter()
        .chain(&study.estimates)
        .flat_map(Prediction::metrics)
        .map(String::as_str)
        .collect();
    let conditions = study
        .conditions
        .iter()
        .map(|(name, condition)| format!("Condition {name}: {}", in_words(&json!(condition))));
    let arms = study.arms.iter().map(|(name, rules)| {
        format!(
            "Arm {name}: {}",
            if rules.is_empty() { "nothing is changed".into() } else { in_words(&json!(rules)) }
        )
    });
    let tests =
        study.predictions.iter().map(|rule| format!("{} passes if {}.", name(rule), rules::statement(rule)));
    let estimates = study.estimates.iter().map(|rule| {
        format!("{} is reported and not tested: {}.", rule.id, rules::quantity(rule).trim_end_matches(','))
    });
    let slopes = menu.clone().map(|test| {
        format!(
            "{}: the slope of LEVEL on the menu's midpoint gives CENTRALITY from {}, and PRIOR up to {}.",
            test.id, test.centrality_from, test.prior_up_to
        )
    });
    let gate = study.gate.iter().map(|gate| {
        let criteria: Vec<String> =
            gate.criteria.iter().map(|(measure, bound)| format!("{measure} {bound}")).collect();
        format!(
            "Before play, each model faces a gate on reserved seeds{}: {}.",
            if gate.advisory { ", which is advisory" } else { "" },
            criteria.join(", ")
        )
    });
    let exclusions = [
        "No game is left out, and a missing one makes its rules INCOMPLETE.".to_owned(),
        "A move that cannot be read is asked for once more. If that fails, a fallback is played, counted, and \
         left out of the metrics that describe choices.".into(),
    ];
    let size = format!(
        "Seeds for each condition and arm: {}, from {}. Replicates of each: {}. Games in all: {}{}. The seed is the \
         unit of analysis.",
        study.seeds.count,
        study.seeds.base,
        study.replicates(),
        study.all_cells().len(),
        menu.map(|_| ", those of the menu test included").collect::<String>()
    );
    let agents = study
        .agents()
        .into_iter()
        .map(|agent| format!("{} {agent}.", if registration.stub { "Rehearsed for" } else { "Played by" }));
    let other = [
        format!("Sampler: {}.", in_words(&json!(study.sampler))),
        format!(
            "Registered {} with col {}. The full study, prompts included, is in prereg.json.",
            registration.registered_utc, registration.col_version
        ),
        format!("SHA-256 of the registration: {}", registration.registration_sha256),
        format!("SHA-256 of the code: {}", registration.code_sha256),
    ];
    let sections = [
        (
            "Data collection",
            "The study's folder held no data when this was registered. Gates and probes, on \
            reserved seeds, may have come first."
                .into(),
        ),
        ("Hypothesis", list(claims.collect())),
        (
            "Dependent variable",
            format!(
                "{} The rules use: {}.",
                study.game.summary().description(),
                escape(&Vec::from_iter(metrics).join(", "))
            ),
        ),
        ("Conditions", list(conditions.chain(arms).collect())),
        ("Analyses", list(tests.chain(slopes).chain(estimates).collect())),
        ("Outliers and exclusions", list(exclusions.into_iter().chain(gate).collect())),
        ("Sample size", size),
        ("Other", list(agents.chain(other).collect())),
    ];
    let title = if study.title.is_empty() { &registration.name } else { &study.title };
    let notice = if registration.stub { format!("\n> **{STUB_NOTICE}**\n") } else { String::new() };
    let section = |((heading, text), number): ((&str, String), u32)| {
        format!("\n## {number}) {heading}\n\n{}\n", if text.is_empty() { "None." } else { &text })
    };
    format!("# {}\n{notice}{}", escape(title), sections.into_iter().zip(1..).map(section).collect::<String>())
}
