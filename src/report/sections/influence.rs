//! The `influence` section in words: what was asked, what came of it, and what went wrong.

use super::pathways;
use super::{Account, Registered};
use crate::report::figure::yoked_note;
use crate::report::limits::{LEAST_CHANGED, LEAST_OPTION_MASS, MOST_FOLLOW_UPS, MOST_OFF_MENU};
use crate::report::markdown::{Table, escape, figure, interval, signed};
use crate::report::{Evaluation, words};
use crate::study::health::MOST_FALLBACKS;
use crate::study::influence::{
    ASKED_AGAIN, AT_ONCE, Influence, MOVE_SHIFT, Summaries, UNCHANGED, VariantSummary, shift_of,
};
use crate::study::{Group, Study, Treatment};
use crate::suite::explanations::{Explanation, Line};
use crate::values::warning::Gravity::Serious;
use crate::values::warning::{Topic, Warnings};
use indexmap::IndexSet;

/// Which turns are asked again, and how.
fn method(influence: &Influence) -> String {
    let how_many =
        influence.turns.map_or("Turns".into(), |turns| format!("Up to {}", words::counted(turns, "turn")));
    let whose = influence.seat.as_ref().map_or(String::new(), |seat| format!(" of {seat}"));
    let rounds = words::rounds(&influence.rounds).map_or(String::new(), |rounds| format!(", {rounds},"));
    let who = if influence.samples.is_some() { "A local model, if one plays," } else { "The model" };
    let local = match influence.chains {
        0 => format!("{who} starts its reply with its move, so this is the effect on an immediate answer."),
        chains => format!(
            "{who} writes {chains} fresh chains, and its probabilities after them are averaged, so this \
             includes what the message does to any reasoning that it writes before its move."
        ),
    };
    let how = match influence.samples {
        None => local,
        Some(samples) => format!(
            "A hosted model is asked each question {samples} times and writes whole replies, so this includes what \
             the message does to any reasoning that it writes before its move. {local}"
        ),
    };
    let has_others = influence.variants.values().any(|variant| variant.chain.is_some());
    let others =
        if has_others { " Some variants take another's chains or have none, as each says." } else { "" };
    format!(
        "{how_many}{whose} in each game of the arm {}{rounds} are asked again under each variant of what \
         the seat had been sent. The games are not changed. {how}{others}",
        influence.of
    )
}

/// The metric of each level that has a shift, and the metric of that shift.
fn figures(summary: &VariantSummary) -> Vec<(&str, String)> {
    let mut all = summary.means.keys().filter_map(|level| Some((level.as_str(), shift_of(level)?)));
    if summary.means.contains_key(MOVE_SHIFT) {
        // In a stored suite with named moves, this is the shift of the last name.
        return Vec::from_iter(all.next_back().map(|(level, _)| (level, MOVE_SHIFT.into())));
    }
    all.collect()
}

impl Account for Influence {
    fn treatment_kind(&self, _study: &Study) -> Option<&'static str> {
        Some("Variant")
    }

    fn describe(&self, study: &Study, treatment: &Treatment) -> String {
        words::variant(study, &self.variants[treatment.name])
    }

    fn registered(&self) -> Registered {
        Registered { method: Some(method(self)), ..Registered::default() }
    }

    fn markdown(&self, report: &Evaluation) -> Vec<String> {
        if report.verdict.complete { results(self, report) } else { Vec::new() }
    }

    fn warn(&self, report: &Evaluation, warnings: &mut Warnings) {
        warn(self, report, warnings);
    }
}

fn results(influence: &Influence, report: &Evaluation) -> Vec<String> {
    let summaries: &Summaries = &report.verdict.of(influence);
    let label = |level: &str| escape(&words::label(report.study(), level));
    let levels: IndexSet<&str> = summaries.values().flat_map(figures).map(|(level, _)| level).collect();
    let has_several = levels.len() > 1;
    let level = levels.first().filter(|_| !has_several).map_or("Mean".into(), |level| label(level));
    let headings = [&level, "Shift", "95% t", "Total variation", "Prompts changed", "Option mass"];
    let mut table = Table::new("Variant", has_several.then_some("Of what").into_iter().chain(headings));
    for (name, summary) in summaries {
        let mean = |metric: &str| summary.means.get(metric).copied();
        let mut rows = figures(summary);
        if rows.is_empty() {
            rows.push(("", String::new()));
        }
        for (level, shift) in rows {
            let what = if level.is_empty() { "–".into() } else { label(level) };
            let cells = [
                figure(mean(level), 4),
                signed(mean(&shift), 4),
                interval(summary.interval(&shift), 4),
                figure(mean("total_variation"), 3),
                mean("changed_share").map_or("–".into(), |share| format!("{:.0}%", 100.0 * share)),
                figure(mean("option_mass"), 3),
            ];
            table.row(escape(name), has_several.then_some(what).into_iter().chain(cells));
        }
    }
    let study = report.study();
    let pairs = yoked_note(study, &study.variant_groups());
    let legend = format!(
        "Each figure is a mean over seeds of the mean over a seed's turns.{pairs} The shift is the change from {UNCHANGED}, \
         the question as it was put in the game. Total variation is the share of the probability that went to other \
         moves, from 0 to 1. Probabilities are at temperature 1, and shares of samples are at the sampler's."
    );
    let at_once = influence
        .names()
        .contains(&AT_ONCE)
        .then(|| format!(" A variant without a chain is compared with {AT_ONCE}."));
    let legend = legend + &at_once.unwrap_or_default();
    let floor = influence.is_sampled().then(|| {
        format!(
            "**Noise floor:** {ASKED_AGAIN} is the unchanged question with fresh random numbers, so its shift and its \
             total variation are what sampling alone gives. Sampling only ever adds to total variation; judge an effect \
             by its shift."
        )
    });
    let method = escape(&method(influence));
    let parts = vec!["## Influence".into(), method, table.to_string(), legend, floor.unwrap_or_default()];
    [parts, pathways::markdown(report)].concat()
}

fn warn(influence: &Influence, report: &Evaluation, warnings: &mut Warnings) {
    let (study, summaries): (_, Summaries) = (report.study(), report.verdict.of(influence));
    let acts = |group: &Group| !influence.rules(&group.arm).is_empty();
    let mut flag = |code, metric: &str, is_bad: &dyn Fn(&Group, f64) -> bool, what: &str| {
        let named = |(name, summary): (&String, &VariantSummary)| {
            let share = *summary.means.get(metric)?;
            is_bad(&Group::parse(name), share).then(|| format!("{name} ({:.0}%)", 100.0 * share))
        };
        let names: Vec<String> = summaries.iter().filter_map(named).collect();
        let text = (!names.is_empty()).then(|| format!("{what}: {}.", names.join(", ")));
        warnings.add(code, Serious, Topic::Interventions, text);
    };
    let what = match study.edits_models() {
        true => {
            "These variants changed the prompt, and found text for each of their edits, in at most half of the turns asked"
        }
        false => "These variants changed the prompt in at most half of the turns asked",
    };
    flag("idle_variant", "changed_share", &|group, share| share <= LEAST_CHANGED && acts(group), what);
    let what = "Under these variants most of the given chains are those that the seat wrote anyway, perhaps because both are \
        empty, so little can pass through its reasoning";
    flag("same_chains", "same_chain_share", &|_, share| share > 0.5, what);
    let what = "Under these variants the options held little of the model's probability (option_mass), so \
        it may not have meant to give any of them";
    flag("low_option_mass", "option_mass", &|_, mass| mass < LEAST_OPTION_MASS, what);
    let what = "Under these variants many replies had no readable move, and are left out";
    flag("fallbacks", "unparsed_share", &|_, share| share > MOST_FALLBACKS, what);
    let what = "Under these variants most moves came from a follow-up, which is asked at temperature 0";
    flag("follow_ups", "follow_up_share", &|_, share| share > MOST_FOLLOW_UPS, what);
    let what = "Under these variants many replies went off the menu";
    flag("off_menu", "off_menu_share", &|_, share| share > MOST_OFF_MENU, what);

    let in_all = |metric: &str| {
        let unchanged =
            study.variant_cells(study.seeds).into_iter().filter(|cell| cell.group.arm == UNCHANGED);
        unchanged.filter_map(|cell| report.evidence().metric(&cell, metric).ok()).sum::<f64>()
    };
    let left_out = in_all("turns_left_out");
    if left_out > 0.0 {
        let text = format!(
            "In {left_out:.0} of {:.0} turns, some variant got no readable reply. Those turns are left out for \
             every variant.",
            left_out + in_all("turns")
        );
        warnings.add("turns_left_out", Serious, Topic::Interventions, [text]);
    }
}

/// For a terminal.
pub fn explanation(found: &Explanation) -> String {
    let Explanation { measure, unchanged, option_mass, lines, .. } = found;
    let mut text = format!(
        "EXPLORATORY: this was not registered, and tests nothing.\n\n\
         Asked for its move at once, with the whole message, {measure} is {unchanged:.4}. The model gave {:.0}% of \
         its probability to the moves on offer.\nA line's effect is that figure less the figure without the line. Moved is the share of the \
         probability that then goes to other moves.\n\n\
         {:>8}  {:>9}  Line",
        100.0 * option_mass,
        "Effect",
        "Moved"
    );
    for Line { effect, total_variation, from, text: line, .. } in lines {
        text += &format!("\n{:>8}  {total_variation:>9.3}  {from}: {line}", signed(Some(*effect), 4));
    }
    text
}
