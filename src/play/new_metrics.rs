//! Metrics that an amendment adds or corrects, on the games that are stored. No model is needed.

use super::plan::Plan;
use super::reporter::Reporter;
use super::{rehearsal, run};
use crate::agents::{Agents, python, scripted};
use crate::study::episode::Cast;
use crate::study::metrics::OwnMetric;
use crate::study::{Cell, Design};
use crate::suite::contents::Contents;
use crate::suite::replayer::Replayer;
use crate::suite::{Registration, Run};
use crate::values::error::{Error, Result};

fn finished(design: &Design, contents: &Contents) -> Vec<Cell> {
    let mut cells = design.study.cells(design.study.seeds);
    cells.retain(|cell| contents.results.contains_key(cell));
    cells
}

/// An amendment cannot be taken back, so its metrics must first work on every finished game. Says whether there is any.
pub fn try_out(design: &Design, current: &Registration, contents: &Contents) -> Result<bool> {
    let (names, cells) = (design.study.changed_metrics(&current.study), finished(design, contents));
    let replayer = Replayer::new(current, &contents.runs, &contents.journal)?;
    let Some(replayer) = replayer.filter(|_| !names.is_empty()) else { return Ok(false) };
    for (index, cell) in cells.iter().enumerate() {
        let (game, _) = replayer.replay().game(cell)?;
        for name in &names {
            let value = || match &design.study.metrics[*name] {
                OwnMetric { information: Some(leak), .. } => {
                    Ok::<_, Error>(game.leak_metrics(name, leak)[*name].as_f64())
                }
                OwnMetric { python, .. } => {
                    let function = &design.functions[python.as_ref().expect("a metric is one or the other")];
                    Ok(scripted::reply(&game.metric_call(name, function).request)?.text.parse::<f64>().ok())
                }
            };
            let first = value()?;
            if index == 0 {
                python::restart();
            }
            if value()? != first {
                return Err(rehearsal::unrepeatable(format!("the metric {name}")));
            }
            if contents.results[cell].metrics.get(*name).is_some_and(|stored| stored.as_f64() != first) {
                return Err(Error::input(format!(
                    "the metric {name} would get another value in {cell} than is stored. Leave it as it was, and add \
                     the new one under another name"
                )));
            }
        }
    }
    Ok(!cells.is_empty())
}

pub fn store(plan: &Plan, reporter: &dyn Reporter) -> Result<()> {
    let stored = plan.suite.require_registration()?;
    let contents = Contents::read_and_replay(&plan.suite, &stored)?;
    let cells = finished(&plan.design, &contents);
    let replayer = Replayer::new(&stored.registration, &contents.runs, &contents.journal)?;
    let Some(replayer) = replayer.filter(|_| !cells.is_empty()) else { return Ok(()) };
    let cast = Cast { skips_judges: true, ..replayer.replay().cast.clone() };
    let mut agents = Agents { cast, ..Agents::scripted(&plan.design) };
    let registration_sha256 = Some(stored.registration.registration_sha256.clone());
    let row = Run { registration_sha256, ..plan.run_row("amend", &agents, None) };
    run::play(plan, &stored.registration, Some(row), cells, &mut agents, reporter)
}
