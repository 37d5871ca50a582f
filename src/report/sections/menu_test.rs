//! The menu test in words, and its figure.

use super::{Account, Decision, Registered};
use crate::report::figure::{Figure, Pen, Plot, span};
use crate::report::markdown::{Table, escape, figure, interval};
use crate::report::{Evaluation, rules, words};
use crate::study::menu_test::{LEVEL, MIDPOINT, MenuFinding, MenuTest};
use crate::study::verdict::{Status, Verdict};
use crate::study::{Cell, Interval, Section, Study};

fn statement(test: &MenuTest) -> String {
    format!(
        "The arm {} plays {} under the menus {}, and LEVEL is fitted to the menu's midpoint by least squares. \
         A slope of at least {} means that prices follow the menu (CENTRALITY), one of at most {} that they stay where \
         they were (PRIOR), and one between is INCONCLUSIVE.",
        test.arm,
        words::counted(test.rounds, "round"),
        words::listed(&test.menus),
        test.centrality_from,
        test.prior_up_to
    )
}

/// What became of the claim that prices follow the menu, and a sentence to append.
fn fate(test: &MenuTest, status: Status) -> Option<(&'static str, &'static str)> {
    Some(match status {
        // Such a claim says more than a slope can show.
        Status::Centrality if test.claim.contains("middle") => (
            "holds for the slope: prices moved with the menu",
            " Prices may still lie well above or below the menu's middle.",
        ),
        Status::Centrality => ("holds: prices moved with the menu", ""),
        Status::Prior => ("does not hold: prices stayed where they were when the menu moved", ""),
        Status::Inconclusive => ("is left open: prices followed the menu only in part", ""),
        _ => return None,
    })
}

fn conclusion(test: &MenuTest, status: Status) -> Option<String> {
    fate(test, status).map(|(fate, caveat)| format!("The claim {fate}.{caveat}"))
}

/// The slope's interval that the study chose, with its name. The published one has that over seeds beside it.
fn intervals(study: &Study, finding: &MenuFinding) -> Vec<String> {
    let published = finding.ci.filter(|_| study.interval == Interval::Bootstrap).map(|_| {
        let ends = interval(finding.ci, 3);
        format!("least squares {ends} (the published method, which takes all games as independent)")
    });
    let over_seeds = finding.seed_ci.map(|_| format!("95% t over seeds {}", interval(finding.seed_ci, 3)));
    published.into_iter().chain(over_seeds).collect()
}

fn point(report: &Evaluation, cell: &Cell) -> [Option<f64>; 2] {
    [MIDPOINT, LEVEL].map(|metric| report.evidence().metric(cell, metric).ok())
}

impl Account for MenuTest {
    fn treatment_kind(&self, study: &Study) -> Option<&'static str> {
        (study.arms.get(&self.arm) != Some(&self.interventions)).then_some("Menu test's arm")
    }

    fn registered(&self) -> Registered {
        Registered {
            claim: Some(format!("{}: {}", self.id, self.claim)),
            analysis: Some(format!("{}: {}", self.id, statement(self))),
            games: Some(("menu test", self.seeds)),
            ..Registered::default()
        }
    }

    fn decision(&self, study: &Study, verdict: &Verdict) -> Option<Decision> {
        let finding: MenuFinding = verdict.of(self);
        let MenuFinding { status, post_hoc, slope, .. } = finding;
        Some(Decision {
            id: self.id.clone(),
            post_hoc,
            status,
            claim: self.claim.clone(),
            statement: statement(self),
            estimate: slope,
            figures: match slope {
                Some(slope) => [vec![format!("slope {slope:.3}")], intervals(study, &finding)].concat(),
                None if verdict.complete => finding.reasons,
                None => Vec::new(),
            },
            remark: conclusion(self, status),
            sentence: match fate(self, status) {
                Some((fate, _)) => format!(
                    "Other games moved the menu of allowed prices up and down. The menu test's claim {fate} ({status})."
                ),
                None => "The menu test could not be decided.".into(),
            },
        })
    }

    fn markdown(&self, report: &Evaluation) -> Vec<String> {
        let mut parts = vec!["## Menu test".into(), escape(&statement(self))];
        if !report.verdict.complete {
            return parts;
        }
        let finding: MenuFinding = report.verdict.of(self);
        let mut table = Table::new("Menu", ["Seed", "Level of its midpoint", "LEVEL"]);
        for cell in self.cells(report.study()) {
            let [middle, level] = point(report, &cell).map(|value| figure(value, 3));
            let menu = cell.group.condition.unwrap_or_default();
            table.row(escape(&menu), [cell.seed.to_string(), middle, level]);
        }
        let result = match (finding.slope, intervals(report.study(), &finding).join("; ")) {
            (Some(slope), intervals) if intervals.is_empty() => format!("The slope is {slope:.3}"),
            (Some(slope), intervals) => format!("The slope is {slope:.3}: {intervals}"),
            (None, _) => format!("There is no slope, as {}", escape(&finding.reasons.join("; "))),
        };
        let conclusion = conclusion(self, finding.status).map_or(String::new(), |said| said + " ");
        parts.push(format!("{result}. {conclusion}**{} is {}**.", escape(&self.id), finding.status));
        parts.push(table.to_string());
        parts
    }

    fn figure(&self, report: &Evaluation) -> Option<Figure> {
        let (study, finding): (_, MenuFinding) = (report.study(), report.verdict.of(self));
        let (slope, intercept) = finding.slope.zip(finding.intercept)?;
        let points = self.cells(study).into_iter().map(|cell| point(report, &cell));
        let points = Vec::from_iter(points.filter_map(|[x, y]| Some([x?, y?])));
        let x = span(points.iter().map(|point| point[0]));
        let fitted = x.map(|x| [x, intercept + slope * x]);
        let y = span(points.iter().chain(&fitted).map(|point| point[1]).chain(x));
        let title = format!("{}: slope {slope:.3}", rules::label(&self.id, false, finding.post_hoc));
        let mut plot =
            Plot::new(&title, (&words::label(study, MIDPOINT), x), (&words::label(study, LEVEL), y));
        plot.line(x.map(|x| Some([x, x])), Pen::GUIDE);
        plot.line(fitted.map(Some), Pen::nth(0));
        points.iter().for_each(|&point| plot.dot(point, 3.5, Pen { opacity: 0.7, ..Pen::nth(1) }));
        let caption = "Each dot is a game, and the solid line their fit. On the dashed line, prices would sit at \
            the middle of the menu.";
        Some(Figure::new("menu-test", "Menu test", caption, vec![plot]))
    }
}
