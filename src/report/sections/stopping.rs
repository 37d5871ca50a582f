//! Early stopping in words: the plan, each look, and why the study ended.

use super::{Account, Registered};
use crate::report::Evaluation;
use crate::report::markdown::{Table, escape, look_level, p_value};
use crate::report::words::{joined, listed};
use crate::study::Study;
use crate::study::stopping::{Boundary, Reason, Stopping, Summary};

pub fn rule(stopping: &Stopping, study: &Study) -> String {
    let questions =
        listed(stopping.questions().into_iter().map(|ids| format!("{} passes", joined(ids, " or "))));
    let futility = stopping.futility.map_or(String::new(), |p| {
        format!(" A question is given up once its rules have p > {p}, and is then no longer waited for.")
    });
    let has_family = study.predictions.iter().any(|rule| rule.family.is_some());
    let holm = if has_family { " In a family, p is Holm's." } else { "" };
    format!(
        "The study is looked at after {} seeds, and stops at the first look at which {questions}.{futility} Each rule's alpha is \
         spent over the looks by the Lan–DeMets function of O'Brien–Fleming type.{holm}",
        listed(&stopping.looks)
    )
}

/// For the registration.
pub fn plan(stopping: &Stopping, study: &Study) -> Vec<String> {
    let of_rule = |(id, boundaries): (String, Vec<Boundary>)| {
        let looks = boundaries
            .iter()
            .map(|own| format!("p ≤ {} at {} seeds (z = {:.4})", look_level(own.alpha), own.seeds, own.z));
        format!("{id} needs {}.", listed(looks))
    };
    [rule(stopping, study)].into_iter().chain(stopping.boundaries(study).into_iter().map(of_rule)).collect()
}

/// Of a finished study.
pub fn ending(stopping: &Stopping, report: &Evaluation) -> String {
    let (Summary { reason, .. }, seeds) = (report.verdict.of(stopping), report.study().seeds.count);
    let most = stopping.looks[stopping.looks.len() - 1];
    if seeds == most {
        return format!("The study went on to its last look, at {most} seeds.");
    }
    let (cause, converse) = match reason {
        Some(Reason::Futility) => (" for futility", ", and one that was given up too small"),
        _ if stopping.rules(report.study()).iter().any(|rule| rule.is_equivalence()) => {
            ("", ", and one that passed as equivalent too small")
        }
        _ => ("", ""),
    };
    format!(
        "The study stopped early{cause}, after {seeds} of {most} seeds. An effect that passed early tends to be too large{converse}."
    )
}

impl Account for Stopping {
    fn registered(&self) -> Registered {
        Registered::default()
    }

    fn markdown(&self, report: &Evaluation) -> Vec<String> {
        let (boundaries, summary) = (self.boundaries(report.study()), report.verdict.of::<Summary>(self));
        let headings = boundaries
            .keys()
            .flat_map(|id| [format!("{} needs p ≤", escape(id)), format!("p of {}", escape(id))]);
        let mut table = Table::new("Look, in seeds", headings);
        for (index, look) in summary.looks.iter().enumerate() {
            let cells = boundaries.iter().flat_map(|(id, own)| {
                [look_level(own[index].alpha), p_value(look.p.get(id).copied().flatten())]
            });
            table.row(look.boundary.seeds.to_string(), cells);
        }
        let ending = if report.verdict.complete { ending(self, report) } else { String::new() };
        vec!["## Stopping".into(), escape(&rule(self, report.study())), table.to_string(), ending]
    }
}
