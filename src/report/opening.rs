//! What a verdict opens with, for someone who has read nothing else: the game, the claim, the answer and the main doubt.

use super::answer::Answer;
use super::words::{self, counted, joined, listed, sentence};
use super::{Evaluation, STUB_NOTICE, diagnosis, findings, provenance, rules, sections, setup};
use crate::games::Game;
use crate::study::channel::Intervention;
use crate::study::verdict::{Finding, Status};
use crate::study::{Agent, Design, Group, Prediction};
use crate::suite::Origin;
use crate::values::event::Channel;
use crate::values::warning::{Gravity, Warning};
use indexmap::IndexSet;

pub const OTHER_TESTS: &str = "The other tests";
/// More rules than this are left to the table.
const MOST_TOLD: usize = 2;

type Rule<'a> = (&'a Prediction, &'a Finding);

/// Each part's heading and text. The study's title stands above them, as its question.
pub fn parts(report: &Evaluation, warnings: &[Warning]) -> Vec<(&'static str, String)> {
    if !report.verdict.complete {
        let text = "This study is unfinished, so no result is shown: a look at early results can tempt one to stop or to \
                    change a study. The command col status says how far it is.";
        return vec![("The game", game(report)), ("No answer yet", text.into())];
    }
    let main = main_rules(report);
    let answers = joined(main.iter().map(|&rule| answer(report, rule)), " ");
    let untested = (report.verdict.predictions.is_empty()
        && sections::decisions(report.study(), &report.verdict).is_empty())
    .then(|| {
        let cause = if report.study().exploratory { "It is an exploration" } else { "Nothing was predicted" };
        format!("{cause}, so nothing is tested.")
    });
    let ending =
        report.study().stopping.as_ref().map(|stopping| sections::stopping::ending(stopping, report));
    let parts = [
        ("The game", game(report)),
        ("The answer", spaced([Some(answers), untested, ending])),
        (OTHER_TESTS, other_tests(report, &main)),
        (
            "The main doubt",
            spaced([Some(doubt(report, warnings, main.first())), setup::explored(&report.stored.first)]),
        ),
    ];
    parts.into_iter().filter(|(_, text)| !text.is_empty()).collect()
}

fn spaced(sentences: impl IntoIterator<Item = Option<String>>) -> String {
    joined(sentences.into_iter().flatten().filter(|text| !text.is_empty()), " ")
}

/// The primary rules, or else the first rule or estimate.
fn main_rules(report: &Evaluation) -> Vec<Rule<'_>> {
    let primary = Vec::from_iter(report.predictions().filter(|(rule, _)| rule.primary).take(MOST_TOLD));
    if primary.is_empty() {
        report.predictions().chain(report.estimates()).take(1).collect()
    } else {
        primary
    }
}

/// What the players do, and what they see of each other.
pub fn rules_of_game(report: &Evaluation) -> String {
    let study = report.study();
    if !study.about.trim().is_empty() {
        return sentence(&study.about);
    }
    let has_next_round = study.games().iter().any(|cell| study.rounds_of(cell) > 1);
    let reads_chains = has_next_round
        && Design::new(study.clone()).is_ok_and(|design| {
            let shows = |game: &&dyn Game| {
                (0..game.seats().len()).all(|seat| game.shows_to(seat, Channel::Reasoning))
            };
            let alters =
                |rules: &Vec<Intervention>| rules.iter().any(|rule| rule.channel == Some(Channel::Reasoning));
            !design.is_trained() && design.games().values().all(shows) && !study.arms.values().all(alters)
        });
    let others = if study.nouns().has_one_rival { "its rival" } else { "the others" };
    let chains = format!(
        "Each writes out its reasoning (its chain) first, and {others} can read that in the next round."
    );
    let varies = study.conditions.values().any(|own| !own.settings.is_empty());
    let conditions =
        varies.then(|| format!("{} vary these settings.", counted(study.conditions.len(), "condition")));
    spaced([Some(study.game.summary().about), reads_chains.then_some(chains), conditions])
}

fn game(report: &Evaluation) -> String {
    let study = report.study();
    if let Origin::Imported(_) = report.stored.origin {
        return format!("This describes {} from another tool.", counted(report.verdict.games_played, "game"));
    }
    let players: IndexSet<String> = provenance::players(report).iter().map(ToString::to_string).collect();
    let who = match report.stored.registration.stub {
        _ if players.is_empty() => "Q-learners".into(),
        true => "scripted agents".into(),
        false => listed(players),
    };
    let each = if study.groups().len() > 1 { " for each treatment" } else { "" };
    let seeds = counted(study.seeds.count, "seed");
    let played =
        format!("It is played by {who}, on {seeds}{each}; a seed is one run, with its own random draws.");
    let again = study
        .influence
        .as_ref()
        .map(|_| "Some turns are then asked again, with another message in place of the real one.".into());
    spaced([Some(rules_of_game(report)), Some(played), again])
}

/// A list of claims may say "That effect …" or "They also …". Such a claim cannot be quoted alone.
fn quoted_claim(rule: &Prediction) -> Option<String> {
    const LEANING: [&str; 9] = ["That", "This", "These", "Those", "It", "Its", "They", "So", "And"];
    let first = rule.claim.split_whitespace().next()?;
    (!LEANING.contains(&first)).then(|| format!("“{}”", sentence(&rule.claim)))
}

fn fate(report: &Evaluation, (rule, finding): Rule) -> String {
    match finding.status {
        Status::Pass => "passed".into(),
        Status::Fail if rules::cannot_pass(report.study(), rule).is_some() => {
            format!("failed, as it had to with only {}", counted(report.study().seeds.count, "seed"))
        }
        Status::Fail => "failed".into(),
        _ => "could not be decided".into(),
    }
}

/// The rule whose figures speak for this one: for a conjunction, the first part that shares its fate.
fn telling<'a>(report: &'a Evaluation, (rule, finding): Rule<'a>) -> Rule<'a> {
    let part =
        report.predictions().find(|(part, own)| rule.combines(&part.id) && own.status == finding.status);
    part.map_or((rule, finding), |part| telling(report, part))
}

/// For a rule that failed, one that passed and bounds the same quantity on both sides.
fn shown_equivalent<'a>(report: &'a Evaluation, (rule, finding): Rule) -> Option<&'a Prediction> {
    let quantity = |rule: &Prediction| words::quantity(report.study(), rule);
    let bounds = |(other, own): &Rule| {
        other.is_equivalence() && own.status == Status::Pass && quantity(other) == quantity(rule)
    };
    report.predictions().find(bounds).filter(|_| finding.status == Status::Fail).map(|(other, _)| other)
}

fn answer(report: &Evaluation, (rule, finding): Rule) -> String {
    let (label, (part, own)) =
        (rules::label(&rule.id, false, finding.post_hoc), telling(report, (rule, finding)));
    let figures = Answer::new(report, part, own).filter(|_| own.status != Status::Uninterpretable);
    let figures = figures.map(|answer| answer.sentences());
    if report.verdict.predictions.is_empty() {
        return spaced([figures, findings::lacking_seeds(own)]);
    }
    let which = if rule.primary { "The main test" } else { "The first test" };
    let claim = quoted_claim(rule).map_or(".".into(), |claim| format!(". Its claim was: {claim}"));
    let of_part = rule.is_conjunction().then(|| {
        let claim = quoted_claim(part).map_or(".".into(), |claim| format!(": {claim}"));
        format!(
            "It needed {} to pass, and {} {}{claim}",
            words::quantity(report.study(), rule),
            part.id,
            fate(report, (part, own))
        )
    });
    let equivalent = shown_equivalent(report, (part, own)).map(|other| {
        let claim = quoted_claim(other).map_or(".".into(), |claim| format!(": {claim}"));
        format!("The test for equivalence, {}, passed{claim}", other.id)
    });
    let why =
        findings::why_not(report, part, own).filter(|_| rules::cannot_pass(report.study(), part).is_none());
    spaced([
        Some(format!("{which}, {label}, {}{claim}", fate(report, (rule, finding)))),
        of_part,
        figures,
        why,
        equivalent,
    ])
}

fn other_tests(report: &Evaluation, main: &[Rule]) -> String {
    let others = Vec::from_iter(
        report.predictions().filter(|(rule, _)| main.iter().all(|(own, _)| own.id != rule.id)),
    );
    let with = |statuses: &[Status], fate: &str| {
        let ids = others.iter().filter(|(_, finding)| statuses.contains(&finding.status));
        let ids = listed(ids.map(|(rule, finding)| rules::label(&rule.id, false, finding.post_hoc)));
        (!ids.is_empty()).then(|| format!("{ids} {fate}."))
    };
    let is_part = |id: &String| main.iter().any(|(own, _)| own.combines(id));
    let failed = others.iter().filter(|(rule, finding)| finding.status == Status::Fail && !is_part(&rule.id));
    let unshown = failed.map(|(rule, _)| quoted_claim(rule)).collect::<Option<Vec<_>>>();
    let unshown = unshown.filter(|claims| (1..=MOST_TOLD).contains(&claims.len()));
    let fates = [
        with(&[Status::Pass], "passed"),
        with(&[Status::Fail], "failed"),
        unshown.map(|claims| format!("So the data do not establish: {}", claims.join(" "))),
        with(&[Status::Uninterpretable, Status::Incomplete], "could not be decided"),
    ];
    let decisions = sections::decisions(report.study(), &report.verdict);
    spaced(fates.into_iter().chain(decisions.into_iter().map(|own| Some(own.sentence))))
}

fn doubt(report: &Evaluation, warnings: &[Warning], main: Option<&Rule>) -> String {
    if let Some(worst) = warnings.first().filter(|worst| worst.gravity != Gravity::Note) {
        let advice = match worst.gravity {
            Gravity::NoEvidence => "Do not cite this as evidence.",
            _ => "Read the warnings before you rely on this.",
        };
        let is_stub = worst.text == STUB_NOTICE;
        return format!(
            "{} {advice}",
            if is_stub { "No model played.".into() } else { sentence(&worst.text) }
        );
    }
    if !report.stored.is_ours() {
        return "Another tool played it, so its replies could not be checked.".into();
    }
    let Some(&(rule, finding)) = main else { return scope(report, None) };
    let (part, own) = telling(report, (rule, finding));
    let particular = match finding.status {
        Status::Pass if report.stored.registered_diagnosis().is_none() => Some(
            "No diagnosis was registered, so it is not known whether a mindless agent would pass too.".into(),
        ),
        Status::Pass => diagnosis::doubt_about(report, &rule.id),
        Status::Fail if shown_equivalent(report, (part, own)).is_none() => Some(
            "A failed test does not show that the claim is false; the interval says what is ruled out."
                .into(),
        ),
        _ => None,
    };
    let discord = Answer::new(report, part, own).and_then(|answer| answer.discord());
    spaced([particular, discord, Some(scope(report, Some(part)))])
}

/// What the result is a result of.
fn scope(report: &Evaluation, rule: Option<&Prediction>) -> String {
    let study = report.study();
    let asks_again =
        rule.is_some_and(|rule| rule.groups().any(|group| study.is_variant(&Group::parse(group))));
    let single = "These are answers in single turns. They do not show what a message does to a whole game, or that it is understood.";
    let players = provenance::players(report).into_iter().filter(Agent::is_model);
    let models = IndexSet::<String>::from_iter(players.map(|agent| agent.name().to_owned())).len();
    let wordings = match study.wordings_played() {
        0 if study.conditions.is_empty() => Some("one wording of the prompts".into()),
        0 => None,
        count => Some(counted(count, "wording")),
    };
    let of_models = [Some(if models == 1 { "one model".into() } else { counted(models, "model") }), wordings]
        .into_iter()
        .flatten()
        .filter(|_| models > 0);
    let basis = listed(std::iter::once(counted(study.seeds.count, "seed")).chain(of_models));
    spaced([asks_again.then(|| single.into()), Some(format!("The result rests on {basis}."))])
}
