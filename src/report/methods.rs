//! `methods.md`: a draft of a paper's methods, for a finished study that col played.

use super::design::Treatment;
use super::markdown::escape;
use super::words::{self, counted, joined, listed, sentence};
use super::{Evaluation, design, diagnosis, opening, provenance, rules, sections, setup};
use indexmap::IndexSet;

pub const MARK: &str = "*A draft for a paper. col writes this file anew with each report, so edit a copy.*";

pub fn draft(report: &Evaluation) -> String {
    let paragraphs = [
        ("Game", game(report)),
        ("Design", design(report)),
        ("Models and sampling", models(report)),
        ("Tests", tests(report)),
        ("Registration", registration(report)),
        ("Diagnosis", diagnosis::doubts_about_result(report)),
        ("Warnings of the verdict", report.warnings()),
        ("Variations", design::variations(report.study()).iter().map(Treatment::sentence).collect()),
    ];
    let paragraphs = paragraphs.into_iter().filter(|(_, sentences)| !sentences.is_empty());
    format!(
        "# Methods: {}\n\n{MARK}\n\n{}\n",
        escape(report.title()),
        joined(
            paragraphs.map(|(heading, sentences)| format!("**{heading}.** {}", escape(&sentences.join(" ")))),
            "\n\n"
        )
    )
}

fn game(report: &Evaluation) -> Vec<String> {
    let study = report.study();
    vec![opening::rules_of_game(report), study.game.summary().legend.replace('`', ""), setup::game(study)]
}

fn design(report: &Evaluation) -> Vec<String> {
    let study = report.study();
    let mut sentences = vec![format!(
        "Each treatment was played on the same {}, which fix the random draws, for {} in all. {}",
        counted(study.seeds.count, "seed"),
        counted(study.cells(study.seeds).len(), "game"),
        setup::seeds(study)
    )];
    sentences.extend(study.fork.map(|fork| {
        format!(
            "From round {} on, each game was played {} with fresh random draws (the fork), and a seed's value is their mean.",
            fork.round,
            counted(fork.replicates, "time")
        )
    }));
    sentences.extend(design::treatments(study).iter().map(Treatment::sentence));
    sentences.extend(sections::registered(study).filter_map(|own| own.method));
    sentences
}

fn models(report: &Evaluation) -> Vec<String> {
    let (study, mut sentences) = (report.study(), IndexSet::new());
    let players =
        listed(IndexSet::<String>::from_iter(provenance::players(report).iter().map(ToString::to_string)));
    sentences.extend(report.stored.registration.stub.then(|| provenance::stand_ins(report)));
    sentences.extend(
        (sentences.is_empty() && !players.is_empty()).then(|| format!("The games were played by {players}.")),
    );
    for run in provenance::played(report) {
        let pinned = run.models.iter().filter_map(|(name, pin)| Some((name, pin.revision.as_ref()?)));
        sentences.extend(pinned.map(|(name, revision)| format!("The revision of {name} was {revision}.")));
        sentences.extend(run.hardware.iter().map(|own| format!("Local weights were held in {}.", own.dtype)));
    }
    sentences
        .into_iter()
        .chain(setup::answering(study))
        .chain(setup::samplers(study))
        .chain(setup::instruments(study))
        .collect()
}

fn tests(report: &Evaluation) -> Vec<String> {
    let (study, mut sentences) = (report.study(), Vec::new());
    for (rule, finding) in report.predictions() {
        let label = rules::label(&rule.id, rule.primary, finding.post_hoc);
        sentences.push(format!("{label} passes if {}", words::statement(study, rule)));
    }
    for (rule, finding) in report.estimates() {
        let label = rules::label(&rule.id, false, finding.post_hoc);
        sentences.push(format!("The estimate {label} is {}", rules::estimated(study, rule)));
    }
    if !sentences.is_empty() {
        sentences.push(format!("Groups are compared within each seed. {}", rules::interval_method(study)));
    }
    sentences.extend(sections::registered(study).filter_map(|own| own.analysis));
    if let Some(stopping) = &study.stopping {
        sentences.extend([
            sections::stopping::rule(stopping, study),
            sections::stopping::ending(stopping, report),
        ]);
    }
    sentences
}

fn registration(report: &Evaluation) -> Vec<String> {
    let first = &report.stored.first;
    let (version, sha256) = (&first.col_version, &first.registration_sha256);
    if report.study().exploratory {
        return vec![format!(
            "This is an exploration with col {version}, on reserved seeds. Nothing was registered."
        )];
    }
    let day = first.registered_utc.split('T').next().unwrap_or_default();
    let made = format!(
        "The design, the prompts and the tests were registered with col {version} on {day}, before play (SHA-256 {sha256})."
    );
    let amendments = report.stored.amendments.iter().map(|own| {
        let changes = if own.changes.is_empty() { "nothing".into() } else { own.changes.join("; ") };
        format!(
            "An amendment was made {}. It changed: {} Its reason: {}",
            own.timing(),
            sentence(&changes),
            sentence(&own.reason)
        )
    });
    [made].into_iter().chain(setup::explored(first)).chain(setup::replaced(first)).chain(amendments).collect()
}
