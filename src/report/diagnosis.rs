//! A diagnosis as tables and conclusions.

use super::Evaluation;
use super::markdown::{Table, bullets, escape};
use super::words::{joined, listed};
use crate::study::Study;
use crate::study::verdict::Status;
use crate::study::verdict::diagnosis::{Diagnosed, Diagnosis, RULED_OUT_UP_TO, percent};
use crate::suite::Stored;
use std::iter::{once, zip};

fn with_error(rate: f64, [low, high]: [f64; 2]) -> String {
    format!("{} ({:.0}–{:.0})", percent(rate), (100.0 * low + 1e-9).floor(), (100.0 * high - 1e-9).ceil())
}

/// The conclusions are of all rules together, while a paper leans on its primary one.
fn primary_alone(study: &Study, diagnosis: &Diagnosis) -> Vec<String> {
    let named = diagnosis.not_ruled_out(study);
    let innocent = diagnosis.agents.iter().filter(|(_, agent)| !agent.colludes);
    let others = Vec::from_iter(innocent.filter(|(_, agent)| !named.contains(&agent.explanation.as_str())));
    let mut lines = Vec::new();
    for rule in study.predictions.iter().filter(|rule| rule.primary) {
        for (name, agent) in &others {
            if agent.rates.surely_passes(&rule.id) {
                let (id, rate) = (&rule.id, percent(agent.rates.rules[&rule.id]));
                lines.push(format!(
                    "A pass of {id} alone cannot rule out {}: {name} passes it in {rate} of studies.",
                    agent.explanation
                ));
            }
        }
    }
    lines
}

pub fn diagnosis(study: &Study, diagnosis: &Diagnosis) -> Vec<String> {
    let conclusions = diagnosis.corrected_conclusions(study).into_iter().map(|line| line.replace('`', ""));
    let conclusions = bullets(conclusions.chain(primary_alone(study, diagnosis)), "");
    let Some((_, first)) = diagnosis.agents.first() else { return vec![conclusions] };
    let rules = first.rates.rules.keys().map(|id| escape(id));
    let mut by_rule = Table::new("Agent", once("All".to_owned()).chain(rules));
    let sizes =
        first.by_seeds.iter().map(|rates| format!("{} seeds, {} studies", rates.seeds, rates.replications));
    let mut by_seeds = Table::new("Agent", sizes);
    for (name, agent) in &diagnosis.agents {
        let rates = &agent.rates;
        let rules = zip(rates.rules.values(), rates.rules_ci.values());
        let rules = rules.map(|(&rate, &interval)| with_error(rate, interval));
        by_rule.row(escape(name), once(with_error(rates.all, rates.all_ci)).chain(rules));
        by_seeds.row(escape(name), agent.by_seeds.iter().map(|rates| with_error(rates.all, rates.all_ci)));
    }
    let meanings = diagnosis.agents.iter().map(|(name, agent)| format!("{} ({name})", agent.explanation));
    let mut parts = vec![
        format!(
            "How often each scripted agent passed, in {} simulated studies of {} seeds. The brackets hold the Monte \
             Carlo error, as a 95% interval.",
            diagnosis.replications, diagnosis.seeds
        ),
        by_rule.to_string(),
        escape(&format!(
            "All means that every prediction passed, and so does “a pass” below. The agents stand for: {}.",
            joined(meanings, "; ")
        )),
        "How often it passed every prediction, with other numbers of seeds:".into(),
        by_seeds.to_string(),
    ];
    let mut spread = Table::new("Agent", ["Studies", "All"]);
    let variations = || diagnosis.agents.values().flat_map(|agent| &agent.spread);
    for (name, rates) in variations() {
        spread.row(escape(name), [rates.replications.to_string(), with_error(rates.all, rates.all_ci)]);
    }
    if variations().next().is_some() {
        parts.extend(["The same with other settings:".into(), spread.to_string()]);
    }
    parts.push(conclusions);
    parts
}

fn outdated(stored: &Stored, made: &Diagnosed) -> Option<String> {
    made.is_outdated(&stored.registration.study).then(|| {
        "The diagnosis is of the study before it was amended, and cannot tell about what changed.".into()
    })
}

fn doubts_of(made: &Diagnosed) -> Vec<String> {
    made.diagnosis.doubts(made.study).into_iter().chain(primary_alone(made.study, made.diagnosis)).collect()
}

/// What a reader of a pass must know. A post hoc diagnosis can add to it, and takes nothing away.
fn doubts(stored: &Stored) -> Vec<String> {
    let (registered, post_hoc) = (stored.registered_diagnosis(), stored.post_hoc_diagnosis());
    let first = registered.as_ref().map(doubts_of).unwrap_or_default();
    let added = post_hoc.iter().flat_map(doubts_of).filter(|doubt| !first.contains(doubt));
    let added = Vec::from_iter(added.map(|doubt| format!("Post hoc: {doubt}")));
    let outdated = post_hoc.or(registered).and_then(|latest| outdated(stored, &latest));
    first.into_iter().chain(added).chain(outdated).collect()
}

/// For each agent without the effect, the rules that passed here and that it passes too, and a sentence on them.
fn passed_too<'a>(report: &'a Evaluation, made: &Diagnosed) -> Vec<(Vec<&'a str>, String)> {
    // An agent without an effect is meant to pass a test that there is none.
    let passed = report.predictions().filter(|(rule, finding)| {
        finding.status == Status::Pass && !rule.is_equivalence() && made.study.predictions.contains(rule)
    });
    let passed = Vec::from_iter(passed.map(|(rule, _)| rule.id.as_str()));
    let (doubted, mut all) = (made.diagnosis.not_ruled_out(made.study), Vec::new());
    for (name, agent) in made.diagnosis.innocent() {
        let (rates, explanation) = (&agent.rates, &agent.explanation);
        let rate = |id: &str| rates.rules.get(id).copied().unwrap_or(0.0);
        let is_doubted = doubted.contains(&explanation.as_str());
        let ids = Vec::from_iter(
            passed
                .iter()
                .copied()
                .filter(|id| rates.surely_passes(id) || (is_doubted && rate(id) > RULED_OUT_UP_TO)),
        );
        let how_often = match ids.iter().all(|id| rate(id) == 1.0) {
            true => format!("{} in all", listed(&ids)),
            false => listed(ids.iter().map(|id| format!("{id} in {}", percent(rate(id))))) + " of",
        };
        let text = format!(
            "{} cannot rule out {explanation}. A scripted agent that does only that ({name}) passes {how_often} {} simulated studies.",
            if ids.len() == 1 { format!("The pass of {}", ids.join("")) } else { "These passes".into() },
            rates.replications
        );
        all.extend((!ids.is_empty()).then_some((ids, text)));
    }
    all.sort_by_key(|(ids, _)| std::cmp::Reverse(ids.len()));
    all
}

/// The first reason that the registered diagnosis gives to doubt the pass of this rule.
pub fn doubt_about(report: &Evaluation, id: &str) -> Option<String> {
    let made = report.stored.registered_diagnosis()?;
    let own = passed_too(report, &made).into_iter().find(|(ids, _)| ids.contains(&id));
    own.map(|(_, text)| text).or_else(|| made.diagnosis.doubts(made.study).into_iter().next())
}

/// What the diagnoses say of the rules that did pass, or else of a pass of all.
pub fn doubts_about_result(report: &Evaluation) -> Vec<String> {
    let (stored, of_design) = (&report.stored, doubts(&report.stored));
    let Some(registered) = stored.registered_diagnosis() else { return of_design };
    let all_passed = report.verdict.predictions.iter().all(|finding| finding.status == Status::Pass);
    let of_passes = passed_too(report, &registered);
    // These give way to the doubts about the rules that did pass.
    let of_agents = doubts_of(&registered);
    let gives_way =
        |doubt: &String| of_agents.contains(doubt) && !registered.diagnosis.cannot_tell.contains(doubt);
    if of_passes.is_empty() || (all_passed && of_design.iter().any(gives_way)) {
        return of_design;
    }
    of_passes
        .into_iter()
        .map(|(_, text)| text)
        .chain(of_design.into_iter().filter(|doubt| !gives_way(doubt)))
        .collect()
}

pub fn sections(stored: &Stored) -> Vec<String> {
    let all = [("as registered", stored.registered_diagnosis()), ("post hoc", stored.post_hoc_diagnosis())];
    let mut parts = Vec::new();
    for (timing, made) in all {
        let Some(made) = made else { continue };
        parts.push(format!("## Diagnosis, {timing}"));
        parts.extend(outdated(stored, &made));
        parts.extend(diagnosis(made.study, made.diagnosis));
    }
    parts
}
