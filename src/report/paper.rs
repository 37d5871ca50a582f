//! What a paper takes: the results as a LaTeX table, and a draft of its methods.

use super::answer::Answer;
use super::effect::t_name;
use super::sections::Decision;
use super::terminal::is_unprintable;
use super::words::{self, joined, listed};
use super::{Evaluation, methods, notices, rules, sections};
use crate::study::Prediction;
use crate::study::verdict::{Finding, Status};
use indexmap::IndexSet;

pub const FILES: [&str; 2] = ["tables/results.tex", "methods.md"];
pub const TEX_MARK: &str = "% col writes this file anew with each report.";

/// After `\begin{document}`, LaTeX has made `\@nodocument` do nothing.
const PREAMBLE: &str = r"% It compiles alone, and a paper can \input it. It needs no package, but letters beyond Latin need LuaLaTeX and a font.
\expandafter\ifx\csname @nodocument\endcsname\relax\def\colend{}\else
\documentclass{article}\def\colend{\end{document}}\begin{document}\fi";

/// LaTeX cannot break a table across pages, and prints nothing of what falls off one.
const ROWS_ON_A_PAGE: usize = 7;

type Cells = [String; 5];

/// What each cell of a row starts with.
const ALIGNED: [&str; 5] = [RAGGED, RAGGED, RAGGED, "", RAGGED];
const RAGGED: &str = r"\raggedright ";

/// Text from a study file, kept from acting as LaTeX.
fn tex(text: &str) -> String {
    let one = |c: char| match c {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{c}"),
        '[' | ']' | '*' => format!("{{{c}}}"),
        '<' | '>' | '|' => format!("${c}$"),
        '\\' => r"\textbackslash{}".into(),
        '~' => r"\textasciitilde{}".into(),
        '^' => r"\textasciicircum{}".into(),
        '"' => "''".into(),
        '−' => "$-$".into(),
        '≤' => r"$\le$".into(),
        '≥' => r"$\ge$".into(),
        _ if is_unprintable(c) => String::new(),
        _ => c.into(),
    };
    joined(text.split_whitespace(), " ").chars().map(one).collect()
}

fn rule_row(report: &Evaluation, claim: &str, (rule, finding): (&Prediction, &Finding)) -> Cells {
    let answer = Answer::new(report, rule, finding);
    let measured = answer.as_ref().map(|own| {
        let metric = words::metric(report.study(), rule.metric.as_deref().unwrap_or_default()).words;
        format!(
            " {}{}: {}{}{}.",
            words::capitalised(&metric),
            own.unit(),
            words::formula(rule),
            own.per_dose(),
            own.bound()
        )
    });
    let label = rules::label(&rule.id, rule.primary, finding.post_hoc);
    let status = (finding.status != Status::Reported).then(|| finding.status.to_string());
    let agreeing = finding.k.zip(rule.min_share).map(|(k, _)| format!("{k} of {} agree", finding.n));
    [
        format!("{label}: {}{}", words::sentence(claim), measured.unwrap_or_default()),
        answer.as_ref().map(|own| own.amounts.one(own.mean)).unwrap_or_default(),
        answer.as_ref().zip(finding.t_ci).map(|(own, ends)| own.amounts.range(ends)).unwrap_or_default(),
        answer.as_ref().map(|_| finding.n.to_string()).unwrap_or_default(),
        joined([status, rules::deciding_p(report, rule, finding), agreeing].into_iter().flatten(), ", "),
    ]
}

fn section_row(own: Decision) -> Cells {
    let claim = format!("{}: {}", rules::label(&own.id, false, own.post_hoc), words::sentence(&own.claim));
    let figures = own.estimate.map(|_| format!(" {}.", words::capitalised(&own.figures.join("; "))));
    let mean = own.estimate.map(|value| format!("{value:.3}").replace('-', "−"));
    [
        claim + &figures.unwrap_or_default(),
        mean.unwrap_or_default(),
        String::new(),
        String::new(),
        own.status.to_string(),
    ]
}

fn caption(report: &Evaluation) -> String {
    let findings = || report.predictions().chain(report.estimates()).map(|(_, finding)| finding);
    let interval = findings().find(|own| own.t_ci.is_some()).map_or("95% t", t_name);
    let units = listed(IndexSet::<&str>::from_iter(findings().map(Finding::units)));
    let notices: String = notices(report).iter().map(|notice| format!("{notice}. ")).collect();
    let method = format!(
        " Each mean is over n {units}, with its {interval} interval in the same unit. Tests are one-sided."
    );
    let ending =
        report.study().stopping.as_ref().map(|own| format!(" {}", sections::stopping::ending(own, report)));
    let method = if units.is_empty() { "" } else { &method };
    format!("{notices}{}{method}{}", words::sentence(report.title()), ending.unwrap_or_default())
}

fn float(caption: &str, number: usize, rows: &[Cells]) -> String {
    let line = |cells: &Cells| {
        let cells = cells.iter().zip(ALIGNED).map(|(cell, aligned)| format!("{aligned}{}", tex(cell)));
        joined(cells, " & ") + " \\tabularnewline\\noalign{\\smallskip}\n"
    };
    let (caption, rows) = (tex(caption), rows.iter().map(line).collect::<String>());
    format!(
        r"\begin{{table}}[htbp]
\centering\footnotesize
\caption{{{caption}}}\label{{tab:results-{number}}}\medskip
\setlength{{\tabcolsep}}{{3pt}}
\begin{{tabular}}{{p{{0.42\linewidth}}p{{0.13\linewidth}}p{{0.16\linewidth}}rp{{0.17\linewidth}}}}
\hline\noalign{{\smallskip}}
Rule or estimate & Mean & Interval & $n$ & Result \tabularnewline
\hline\noalign{{\smallskip}}
{rows}\hline
\end{{tabular}}
\end{{table}}
"
    )
}

fn table(report: &Evaluation) -> Option<String> {
    let (claims, findings) = (report.claims(), report.predictions().chain(report.estimates()));
    let of_rules =
        findings.map(|(rule, finding)| rule_row(report, &claims[rule.id.as_str()], (rule, finding)));
    let rows = Vec::from_iter(
        of_rules.chain(sections::decisions(report.study(), &report.verdict).into_iter().map(section_row)),
    );
    let first = caption(report);
    let floats = rows.chunks(ROWS_ON_A_PAGE).zip(1..).map(|(rows, number)| {
        float(&if number == 1 { first.clone() } else { format!("Continued. {first}") }, number, rows)
    });
    (!rows.is_empty()).then(|| format!("{TEX_MARK}\n{PREAMBLE}\n{}\\colend\n", floats.collect::<String>()))
}

/// Each file that this suite has the makings of, with its text.
pub fn texts(report: &Evaluation) -> Vec<(&'static str, String)> {
    if !report.verdict.complete {
        return Vec::new();
    }
    let texts = [table(report), report.stored.is_ours().then(|| methods::draft(report))];
    FILES.into_iter().zip(texts).filter_map(|(file, text)| Some((file, text?))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_act_as_latex() {
        assert_eq!(tex("[a_b] 5% & \\input{x}\n\n−1"), r"{[}a\_b{]} 5\% \& \textbackslash{}input\{x\} $-$1");
    }
}
