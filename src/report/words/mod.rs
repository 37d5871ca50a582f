//! A study in sentences that a paper could quote. All of it is plain text, made from the data that plays and decides.

mod amounts;
mod arms;
mod dose;
mod metrics;
mod rules;
mod terms;

pub use crate::values::words::{counted, listed};
pub use amounts::Amounts;
pub use arms::{circumstances, condition, interventions, rounds, variant};
pub use dose::{dose_label, per_dose};
pub use metrics::{axis, label, metric, stretch};
pub use rules::{formula, quantity, reasons, statement, two_differences, unit_of};
pub use terms::terms;

use serde_json::Value;

/// Settings as a reader would say them, such as `channel reasoning, do (corrupt (size 0.35))`.
pub fn in_words(value: &Value) -> String {
    let inner = |value: &Value| match value {
        Value::Object(_) | Value::Array(_) => format!("({})", in_words(value)),
        _ => in_words(value),
    };
    match value {
        Value::Object(fields) => {
            let given = fields.iter().filter(|(_, value)| !value.is_null());
            joined(given.map(|(key, value)| format!("{key} {}", inner(value))), ", ")
        }
        Value::Array(items) => joined(items.iter().map(in_words), "; "),
        Value::String(text) if !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || c == '_') => {
            text.clone()
        }
        _ => value.to_string(),
    }
}

pub fn capitalised(text: &str) -> String {
    let mut chars = text.chars();
    chars.next().into_iter().flat_map(char::to_uppercase).chain(chars).collect()
}

pub fn joined(items: impl IntoIterator<Item = impl ToString>, separator: &str) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(separator)
}

/// Ends a text with a full stop, unless it has its own ending.
pub fn sentence(text: &str) -> String {
    let text = text.trim();
    // A rule over conditions has the condition in brackets after its claim.
    let claim =
        text.strip_suffix(')').and_then(|open| open.rsplit_once(" (")).map_or(text, |(claim, _)| claim);
    let is_ended = text.is_empty() || claim.trim_end_matches(['"', '”']).ends_with(['.', '?', '!']);
    if is_ended { text.into() } else { format!("{text}.") }
}

/// Without the float's noise: 0.07 gives 7%, not 7.000000000000001%.
fn percent(share: f64) -> String {
    format!("{}%", rounded(100.0 * share))
}

fn rounded(value: f64) -> f64 {
    (value * 1e9).round() / 1e9
}

#[cfg(test)]
mod tests;
