//! The verdict's table of all that did not go as planned.

use super::Report;
use super::markdown::{Table, escape};
use crate::health::Health;
use crate::stats;

const EXPLANATION: &str = "A reply without a readable move gets one follow-up. If that fails too, the registered \
    fallback moves for the seat, and that move is left out of the metrics that describe choices. A chain or message \
    counts as changed when it arrived altered or not at all; those of the last turn, which nobody sees, are not \
    counted. Targets are all the events and moves that the arm's interventions selected.";

type Column = (&'static str, fn(&Health) -> String);

fn of(count: usize, whole: usize) -> String {
    match stats::share(count, whole) {
        Some(share) if count > 0 => format!("{count} ({:.1}%)", 100.0 * share),
        _ => "0".into(),
    }
}

fn columns(total: &Health) -> Vec<Column> {
    let mut columns: Vec<Column> = vec![
        ("Turns", |health| health.turns.to_string()),
        ("Follow-ups", |health| of(health.recovered + health.fallbacks(), health.turns)),
        ("Fallbacks", |health| of(health.fallbacks(), health.turns)),
        ("Off menu", |health| of(health.off_menu, health.turns)),
        ("Truncated", |health| of(health.truncated, health.turns)),
        ("Empty chains", |health| of(health.empty_chains, health.turns)),
        ("Texts changed", |health| of(health.chains_changed, health.chains)),
        ("Targets changed", |health| format!("{} of {}", health.changed, health.targeted)),
    ];
    if total.out_of_range > 0 {
        columns.push(("Out of range", |health| of(health.out_of_range, health.turns)));
    }
    columns
}

pub fn section(report: &Report) -> Vec<String> {
    if report.verdict.health.is_empty() {
        return Vec::new();
    }
    let columns = columns(&report.verdict.total_health());
    let mut table = Table::new(["Arm"].into_iter().chain(columns.iter().map(|(heading, _)| *heading)));
    for (group, health) in &report.verdict.health {
        table.row([escape(group)].into_iter().chain(columns.iter().map(|(_, cell)| cell(health))));
    }
    vec!["## Health".into(), EXPLANATION.into(), table.to_string()]
}
