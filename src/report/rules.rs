//! The predictions, their figures and their outcomes.

use super::effect::{Digits, seeds_used};
use super::markdown::{Table, escape, figure, look_level, p_value};
use super::{Evaluation, words};
use crate::study::verdict::{Finding, Status, Verdict, unreachable_alpha};
use crate::study::{Interval, Prediction, Study};

pub fn label(id: &str, primary: bool, post_hoc: bool) -> String {
    format!("{id}{}{}", if primary { " (primary)" } else { "" }, if post_hoc { " (post hoc)" } else { "" })
}

/// A figure has no column of results, so its label says when the values decide nothing.
pub fn figure_label(finding: &Finding) -> String {
    let doubt = if finding.status == Status::Uninterpretable { " (UNINTERPRETABLE)" } else { "" };
    label(&finding.id, false, finding.post_hoc) + doubt
}

/// A p means nothing if the rule, or any rule that it combines, is uninterpretable.
pub fn has_p(study: &Study, rule: &Prediction, verdict: &Verdict) -> bool {
    let own = verdict.predictions.iter().find(|finding| finding.id == rule.id);
    let mut parts = study.predictions.iter().filter(|part| rule.combines(&part.id));
    own.is_some_and(|own| own.status != Status::Uninterpretable)
        && parts.all(|part| has_p(study, part, verdict))
}

/// As in "p = 0.031". A p that decides nothing would only invite a second verdict.
pub fn deciding_p(report: &Evaluation, rule: &Prediction, finding: &Finding) -> Option<String> {
    let decides =
        (rule.alpha.is_some() || rule.is_conjunction()) && has_p(report.study(), rule, &report.verdict);
    let p = finding.p_holm.or(finding.p).filter(|_| decides)?;
    let holm = if finding.p_holm.is_some() { " (Holm)" } else { "" };
    Some(match finding.nominal_alpha {
        // Read against the usual 0.05, a look's p would mislead.
        Some(limit) if p >= 1e-5 => {
            format!("p = {p:.5}{holm} where this look needs {}", look_level(limit))
        }
        _ if p < 0.001 => format!("p < 0.001{holm}"),
        _ => format!("p = {p:.3}{holm}"),
    })
}

/// Why too few seeds keep the rule, or one that it combines, from ever passing.
pub fn cannot_pass(study: &Study, rule: &Prediction) -> Option<String> {
    let mut parts = study.predictions.iter().filter(|part| rule.combines(&part.id));
    unreachable_alpha(study, rule).or_else(|| {
        let part = parts.find(|part| cannot_pass(study, part).is_some())?;
        Some(format!("{} cannot pass with {} seeds, because {} cannot", rule.id, study.seeds.count, part.id))
    })
}

/// A rule without a claim of its own speaks for itself.
pub fn claim(study: &Study, rule: &Prediction) -> String {
    if rule.claim.is_empty() {
        words::capitalised(&words::statement(study, rule))
    } else {
        rule.claim.clone()
    }
}

/// How the intervals of rules and estimates are made.
pub fn interval_method(study: &Study) -> &'static str {
    match study.interval {
        Interval::T if study.stopping.is_some() => {
            "The interval of a rule or an estimate is the 95% repeated t interval, which holds at whichever look the study ends."
        }
        Interval::T => "The interval of a mean is the 95% t interval.",
        Interval::Bootstrap => {
            "The interval of a mean is the percentile bootstrap from 2.5% to 97.5%. It is labelled with how often it \
             really covers the mean of normal values, and has the 95% t interval beside it."
        }
    }
}

fn interval_headings(study: &Study) -> impl Iterator<Item = &'static str> {
    (study.interval == Interval::Bootstrap)
        .then_some("Bootstrap")
        .into_iter()
        .chain([if study.stopping.is_some() { "95% repeated t" } else { "95% t" }])
}

fn interval_cells(study: &Study, finding: &Finding) -> impl Iterator<Item = String> {
    let digits = Digits::of(finding, 4);
    let bootstrap = (study.interval == Interval::Bootstrap).then(|| digits.bootstrap(finding));
    bootstrap.into_iter().chain([digits.interval(finding.t_ci)])
}

pub fn section(report: &Evaluation) -> Vec<String> {
    let (study, verdict) = (report.study(), &report.verdict);
    if verdict.predictions.is_empty() {
        return Vec::new();
    }
    let statement = |(rule, finding): (&Prediction, &Finding)| {
        let mut line =
            format!("- **{}** passes if {}", escape(&rule.id), escape(&words::statement(study, rule)));
        if verdict.complete && finding.equivalence_ci.is_some() {
            let interval = Digits::of(finding, 4).interval(finding.equivalence_ci);
            line += &format!(" The interval that the test compares with its bounds is {interval}.");
        }
        if verdict.complete && !finding.reasons.is_empty() {
            line += &format!(" {}: {}.", finding.status, escape(&words::reasons(study, rule, finding)));
        }
        line
    };
    let statements = words::joined(report.predictions().map(statement), "\n");
    if !verdict.complete {
        return vec!["## Predictions".into(), statements];
    }
    let over = if study.wordings() > 0 { "variations" } else { "seeds" };
    let method = format!(
        "Seeds counts those on the predicted side, where a tie counts against the claim. Mean is over \
         {over}, of the value that the rule names, in the unit of its metric. Ratio is the first arm's mean divided by the second's. {}",
        interval_method(study)
    );
    vec!["## Predictions".into(), statements, figures_table(report), method]
}

fn figures_table(report: &Evaluation) -> String {
    let study = report.study();
    let headings = ["Result", "Seeds", "p", "Mean"].into_iter().chain(interval_headings(study));
    let mut table = Table::new("Rule", headings.chain(["Ratio"]));
    for (rule, finding) in report.predictions() {
        let unit = match finding.units() {
            _ if rule.is_conjunction() => " parts".into(),
            "seeds" => String::new(),
            other => format!(" {other}"),
        };
        let adjusted = finding.p_holm.map_or(String::new(), |p| format!(" (Holm {})", p_value(Some(p))));
        let first = [
            finding.status.to_string(),
            finding.k.map_or("–".into(), |k| format!("{k}/{}{unit}", finding.n)),
            if has_p(study, rule, &report.verdict) { p_value(finding.p) + &adjusted } else { p_value(None) },
            Digits::of(finding, 4).signed(finding.mean_diff),
        ];
        let last = [figure(finding.ratio, 2)];
        let cells = first.into_iter().chain(interval_cells(study, finding)).chain(last);
        table.row(escape(&label(&finding.id, false, finding.post_hoc)), cells);
    }
    table.to_string()
}

/// What follows "E1 is", with its full stop.
pub fn estimated(study: &Study, estimate: &Prediction) -> String {
    format!("{}.{}", words::quantity(study, estimate).trim_end_matches(','), words::unit_of(study, estimate))
}

pub fn estimates(report: &Evaluation) -> Vec<String> {
    let study = report.study();
    if study.estimates.is_empty() || !report.verdict.complete {
        return Vec::new();
    }
    let mut table =
        Table::new("Estimate", ["Of what", "Seeds", "Mean"].into_iter().chain(interval_headings(study)));
    let mut lines = Vec::new();
    for (estimate, finding) in report.estimates() {
        let what =
            if estimate.claim.is_empty() { words::quantity(study, estimate) } else { estimate.claim.clone() };
        let cells = [escape(&what), seeds_used(finding), Digits::of(finding, 4).signed(finding.mean_diff)];
        let cells = cells.into_iter().chain(interval_cells(study, finding));
        table.row(escape(&label(&estimate.id, false, finding.post_hoc)), cells);
        let mut line = format!("- **{}** is {}", escape(&estimate.id), escape(&estimated(study, estimate)));
        if finding.is_constant() {
            line += " Every seed gave the same value, so there is no interval.";
        }
        if !finding.reasons.is_empty() {
            line += &format!(" {}: {}.", finding.status, escape(&words::reasons(study, estimate, finding)));
        }
        lines.push(line);
    }
    let standing =
        if study.exploratory { "These are exploratory" } else { "These were registered to be reported" };
    let method = format!("{standing}, and not tested. Each uses the seeds that have a value.");
    vec!["## Estimates".into(), method, lines.join("\n"), table.to_string()]
}

pub fn by_variation(report: &Evaluation) -> Vec<String> {
    let all = report.predictions().chain(report.estimates()).map(|(_, finding)| finding);
    let findings = Vec::from_iter(all.filter(|finding| !finding.by_variation.is_empty()));
    let Some(first) = findings.first() else { return Vec::new() };
    let mut table = Table::new("Variation", findings.iter().map(|finding| escape(&finding.id)));
    for index in 0..first.by_variation.len() {
        table.row(
            (index + 1).to_string(),
            findings.iter().map(|own| Digits::of(own, 4).signed(own.by_variation[index])),
        );
    }
    let method =
        "The effect under each variation. These are the observations that the tests and intervals take.";
    vec!["## Variations".into(), method.into(), table.to_string()]
}
