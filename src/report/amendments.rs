//! What was changed after registering, and what the first rules give.

use super::markdown::escape;
use super::{Evaluation, rules};
use crate::suite::Amendment;
use serde_json::{Value, json};

pub fn json(report: &Evaluation) -> Value {
    let brief = |amendment: &Amendment| {
        let Amendment { amended_utc, reason, changes, data, .. } = amendment;
        json!({
            "amended_utc": amended_utc,
            "reason": reason,
            "changes": changes,
            "data": data,
            "post_hoc": amendment.is_post_hoc(),
        })
    };
    report.stored.amendments.iter().map(brief).collect()
}

pub fn section(report: &Evaluation) -> Vec<String> {
    let entry = |(amendment, number): (&Amendment, u32)| {
        let timing = amendment.timing();
        let changes: String =
            amendment.changes.iter().map(|change| format!("\n   - {}", escape(change))).collect();
        format!(
            "{number}. {}, {timing}: {}{changes}",
            escape(&amendment.amended_utc),
            escape(&amendment.reason)
        )
    };
    let entries: Vec<String> = report.stored.amendments.iter().zip(1..).map(entry).collect();
    if entries.is_empty() {
        return Vec::new();
    }
    let blind = report
        .as_registered
        .as_ref()
        .and_then(|verdict| rules::outcomes(report.stored.blind_study(), verdict));
    let blind =
        blind.map(|table| format!("With the rules and seeds as they stood before any data:\n\n{table}"));
    ["## Amendments".into(), entries.join("\n")].into_iter().chain(blind).collect()
}
