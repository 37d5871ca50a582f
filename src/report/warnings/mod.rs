//! What a reader must know before any result.

mod misses;
mod replies;

use super::limits::LEAST_CHANGED;
use super::provenance::{gate, played};
use super::words::joined;
use super::{Evaluation, STUB_NOTICE, rewrites, sections, servers, setup};
use crate::study::Group;
use crate::study::health::Health;
use crate::study::verdict::Verdict;
use crate::suite::provenance::Code;
use crate::suite::{Origin, Run};
use crate::values::warning::Gravity::{NoEvidence, Note, Serious};
use crate::values::warning::{Topic, Warnings};
use std::collections::BTreeSet;

pub fn all(report: &Evaluation) -> Warnings {
    let mut warnings = Warnings::default();
    add_standing(report, &mut warnings);
    warnings.add("data_in_doubt", Serious, Topic::Data, &report.doubts);
    servers::warn(report, &mut warnings);
    add_provenance(report, &mut warnings);
    replies::warn(report, &mut warnings);
    for group in report.study().groups() {
        warnings.add("idle_arm", Serious, Topic::Interventions, idle_arm(report, &group));
    }
    rewrites::warn(report, &mut warnings);
    misses::warn(report, &mut warnings);
    sections::of(report.study()).for_each(|section| section.warn(report, &mut warnings));
    warnings.add("equal_seeds", Serious, Topic::Data, copied_seeds(report));
    let cautions = report.stored.registration.cautions.iter().map(|caution| format!("{caution}."));
    warnings.add("design", Serious, Topic::Design, cautions);
    warnings
}

/// What kind of study this is, and whether all of it is there.
fn add_standing(report: &Evaluation, warnings: &mut Warnings) {
    let Verdict { games_played, games_registered, games_ignored, complete, .. } = &report.verdict;
    warnings.add("stub", NoEvidence, Topic::Agents, report.stored.registration.stub.then_some(STUB_NOTICE));
    if matches!(report.stored.origin, Origin::Imported(_)) {
        let text = "UNREGISTERED: these games were imported, and nothing was predicted. They are a description, not a test.";
        warnings.add("unregistered", NoEvidence, Topic::Registration, [text]);
    }
    if report.study().exploratory {
        let text = "EXPLORATORY: nothing was registered, and these seeds are reserved. To test an effect, register the study and run it.";
        warnings.add("exploratory", NoEvidence, Topic::Registration, [text]);
    }
    if !complete {
        let text = format!(
            "INCOMPLETE: {games_played} of {games_registered} registered games are finished. {}",
            missing(report)
        );
        warnings.add("incomplete", NoEvidence, Topic::Data, [text]);
    }
    if report.study().demonstration {
        let text = "This study is a demonstration of the tool, too small to be evidence.";
        warnings.add("demonstration", NoEvidence, Topic::Design, [text]);
    }
    if let Some(first) = games_ignored.first() {
        let count = games_ignored.len();
        let text = format!(
            "Stored games that are not registered, or have another length, are ignored: {count}, the first being {first}."
        );
        warnings.add("games_ignored", Serious, Topic::Data, [text]);
    }
    for (cell, outcome) in &report.results {
        if outcome.metrics.get("partial") == Some(&true.into()) {
            let text = format!("{} was stopped before its last round.", cell.group);
            warnings.add("partial_game", Serious, Topic::Data, [text]);
        }
    }
    warnings.add("replaces", Note, Topic::Deviations, setup::replaced(&report.stored.first));
    let thoughts_cut: u64 = report.journal.usage.values().map(|usage| usage.thinking_cut).sum();
    if thoughts_cut > 0 {
        let calls = report.journal.calls();
        let text =
            format!("In {thoughts_cut} of {calls} calls, the model's thinking was ended at its budget.");
        warnings.add("thinking_cut", Note, Topic::Replies, [text]);
    }
}

fn missing(report: &Evaluation) -> String {
    const SHOWN: usize = 12;
    let (study, evidence) = (report.study(), report.evidence());
    let mut lacking = study.all_cells();
    lacking.retain(|cell| !evidence.game(cell).is_some_and(|metrics| study.is_whole(cell, metrics)));
    let seeds: BTreeSet<u32> = lacking.iter().map(|cell| cell.seed).collect();
    let listed = joined(seeds.iter().take(SHOWN), ", ");
    let more = if seeds.len() > SHOWN { format!(" and {} more", seeds.len() - SHOWN) } else { String::new() };
    let Verdict { games_played, games_registered, .. } = &report.verdict;
    let what = if games_played < games_registered { "Games" } else { "Answers or scores" };
    format!("{what} are missing for seeds {listed}{more}.")
}

fn dependencies(report: &Evaluation) -> Option<String> {
    const SHOWN: usize = 5;
    let changes: BTreeSet<&String> = played(report).flat_map(|run| &run.dependency_changes).collect();
    let listed = joined(changes.iter().take(SHOWN), "; ");
    let more = if changes.len() > SHOWN { "; runs.jsonl has the rest" } else { "" };
    let text = format!("Games were played with other dependencies than were registered: {listed}{more}.");
    (!changes.is_empty()).then_some(text)
}

fn add_provenance(report: &Evaluation, warnings: &mut Warnings) {
    let stored = &report.stored;
    if !stored.edits.is_empty() {
        let text =
            "prereg.json was edited after it was written, so its rules may not be the registered ones.";
        warnings.add("registration_edited", NoEvidence, Topic::Registration, [text]);
    }
    let has_other_code =
        |run: &Run| stored.code_after(run.amendments).is_none_or(|code| !run.code.has_instrument_of(code));
    if played(report).any(has_other_code) {
        let text = "Games were played with other code than the registered.";
        warnings.add("played_with_other_code", Serious, Topic::Code, [text]);
    }
    if stored.is_ours() && !Code::now().has_instrument_of(&stored.first.code) {
        let text = "Evaluated with other code than was first registered. Another version of col worked out these figures from the stored games.";
        warnings.add("evaluated_with_other_code", Note, Topic::Code, [text]);
    }
    if stored.amendments.iter().any(|amendment| amendment.is_post_hoc()) {
        let text = "The registration was amended after there was data. What that changed is post hoc; see Amendments.";
        warnings.add("post_hoc", Serious, Topic::Deviations, [text]);
    }
    if report.has_original {
        let text = "The verdict that was first reached is kept in verdict.original.md.";
        warnings.add("has_original", Note, Topic::Deviations, [text]);
    }
    let dtypes = BTreeSet::from_iter(played(report).filter_map(|run| Some(&run.hardware.as_ref()?.dtype)));
    if dtypes.len() > 1 {
        warnings.add("mixed_dtypes", Note, Topic::Code, ["The runs did not all use the same dtype."]);
    }
    if report.gate_overridden() {
        let text = "The gate failed, and the games were played with --override.";
        warnings.add("gate_overridden", Serious, Topic::Gate, [text]);
    }
    if gate(report).is_some_and(|gate| gate.advisory && !gate.passed) {
        let text = "The gate failed. It is advisory in this study, and stops nothing.";
        warnings.add("gate_failed", Serious, Topic::Gate, [text]);
    }
    warnings.add("other_dependencies", Note, Topic::Code, dependencies(report));
}

fn idle_arm(report: &Evaluation, group: &Group) -> Option<String> {
    let rules = &report.study().arms[&group.arm];
    let acts = rules.iter().any(|rule| !rule.is_control());
    let &Health { changed, targeted, .. } = report.verdict.health.get(&group.to_string()).filter(|_| acts)?;
    if changed == 0 {
        return Some(format!("The interventions of {group} changed nothing."));
    }
    // A control has targets too, and is meant to change none.
    let least = if rules.iter().any(|rule| rule.is_control()) { 0.0 } else { LEAST_CHANGED };
    ((changed as f64) < least * targeted as f64)
        .then(|| format!("The interventions of {group} changed only {changed} of their {targeted} targets."))
}

fn copied_seeds(report: &Evaluation) -> Option<String> {
    // An edit can have an exact answer, which an equivalence rule then checks.
    let may_be_exact = report.study().edits_models();
    let constant = report
        .predictions()
        .filter(|(rule, finding)| finding.is_constant() && !(may_be_exact && rule.is_equivalence()));
    let constant = Vec::from_iter(constant.map(|(rule, _)| rule.id.as_str()));
    (!constant.is_empty()).then(|| {
        format!(
            "Every seed gave the same value for {}, so there is no interval, and the p is the sign test's. Check that \
             the seeds are not copies of one game.",
            constant.join(", ")
        )
    })
}
