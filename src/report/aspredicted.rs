//! A registration under AsPredicted's headings, from the same data that the verdict reads.

use super::markdown::escape;
use super::{STUB_NOTICE, design, rules, sections, setup, words};
use crate::study::Prediction;
use crate::study::verdict::Units;
use crate::suite::Registration;

fn list(lines: impl Iterator<Item = String>) -> String {
    words::joined(lines.map(|line| format!("- {}", escape(&line))), "\n")
}

pub fn aspredicted(registration: &Registration) -> String {
    let study = &registration.study;
    let name = |rule: &Prediction| rules::label(&rule.id, rule.primary, false);
    let of_sections = || sections::registered(study);

    let claims =
        study.predictions.iter().map(|rule| format!("{}: {}", name(rule), rules::claim(study, rule)));
    let claims = claims.chain(of_sections().filter_map(|own| own.claim));
    let method = of_sections().filter_map(|own| own.method);
    let test = |rule| format!("{} passes if {}", name(rule), words::statement(study, rule));
    let tests = study.predictions.iter().map(test);
    let estimates = study.estimates.iter().map(|rule| {
        format!("{} is reported and not tested. It is {}", rule.id, rules::estimated(study, rule))
    });
    let stopping = study.stopping.iter().flat_map(|own| sections::stopping::plan(own, study));
    let analyses = of_sections().filter_map(|own| own.analysis).chain(stopping);
    let has_means = !study.predictions.is_empty() || !study.estimates.is_empty();
    let interval = has_means.then(|| rules::interval_method(study).to_owned());
    let gate = study.gate.iter().map(|gate| {
        let criteria = gate.criteria.iter().map(|(measure, bound)| format!("{measure} {bound}"));
        let criteria = words::joined(criteria, ", ");
        let advisory = if gate.advisory { ", whose failure is recorded and stops nothing" } else { "" };
        format!("Before play, each model faces a gate{advisory}. It passes with: {criteria}.")
    });
    let fate = match study.game.function() {
        Some(_) => " and counted. A game has no value if more than half of a seat's moves are fallbacks.",
        None => ", counted, and left out of the metrics that describe choices.",
    };
    let exclusions = [
        "No game is left out of a prediction, and a missing one makes its rules INCOMPLETE. An estimate uses the seeds \
         that have a value.".to_owned(),
        format!("A move that is not scored and cannot be read is asked for once more. If that fails, a fallback is played{fate}"),
    ];
    let is_yoked = Units::of(study, &[study.groups(), study.variant_groups()].concat()).yoked;
    let pairs =
        ", but seeds that are yoked to each other are one unit: a pair, or for an odd count the last three";
    let other_games = of_sections().filter_map(|own| own.games);
    let included: String = other_games.map(|(name, _)| format!(", those of the {name} included")).collect();
    let unit = match study.wordings() {
        0 => format!("The seed is the unit of analysis{}.", if is_yoked { pairs } else { "" }),
        count => format!(
            "The seeds take {count} variations in turn{}. The variation is the unit of analysis.",
            if is_yoked { ", in yoked pairs" } else { "" }
        ),
    };
    let at_most = if study.stopping.is_some() { ", unless it stops early" } else { "" };
    let size = format!(
        "{} Every arm plays each seed under each condition. Replicates of each: {}. Games in all: {}{included}{at_most}. {unit}",
        setup::seeds(study),
        study.replicates(),
        study.games().len(),
    );
    let earlier = setup::replaced(registration).map_or(String::new(), |said| format!(" {}", escape(&said)));
    let explored = setup::explored(registration).map_or(String::new(), |said| format!(" {said}"));
    let collection = format!(
        "The study's folder held no data when this was registered. Gates and probes, on reserved seeds, may \
         have come first.{explored}{earlier}"
    );
    let treatments = design::treatments(study).into_iter().chain(design::variations(study));
    let (game, terms) = (study.game.summary().description(), design::terms_list(study));
    let sections = [
        ("Data collection", collection),
        ("Hypothesis", list(claims)),
        ("Dependent variable", format!("{game}\n\n{}", design::metrics_list(study))),
        ("Conditions", design::list(treatments) + "\n" + &list(method.chain([setup::game(study)]))),
        ("Analyses", list(tests.chain(analyses).chain(estimates).chain(interval))),
        ("Outliers and exclusions", list(exclusions.into_iter().chain(gate))),
        ("Sample size", size),
        ("Other", format!("{}\n\nThe terms above mean the following.\n\n{terms}", other(registration))),
    ];
    let title = if study.title.is_empty() { &registration.name } else { &study.title };
    let notice = if registration.stub { format!("\n> **{STUB_NOTICE}**\n") } else { String::new() };
    let section = |((heading, text), number): ((&str, String), u32)| {
        format!("\n## {number}) {heading}\n\n{}\n", if text.is_empty() { "None." } else { &text })
    };
    format!("# {}\n{notice}{}", escape(title), sections.into_iter().zip(1..).map(section).collect::<String>())
}

/// Who plays and how, and what identifies the registration.
fn other(registration: &Registration) -> String {
    let Registration { study, code, registered_utc, col_version, .. } = registration;
    let role = if registration.stub { "Rehearsed for" } else { "Played by" };
    let mut lines = Vec::from_iter(study.agents().iter().map(|agent| format!("{role} {agent}.")));
    lines.extend(setup::instruments(study));
    lines.extend(setup::protocol(study));
    lines.extend(setup::samplers(study));
    lines.push(format!(
        "Registered {registered_utc} with col {col_version}. The full study, prompts included, is in \
         prereg.json."
    ));
    lines.push(format!("SHA-256 of the registration: {}", registration.registration_sha256));
    lines.push(format!("SHA-256 of the code: {}", code.code_sha256));
    lines.extend(code.instrument_sha256.iter().map(|sha256| format!("SHA-256 of the instrument: {sha256}")));
    list(lines.into_iter())
}
