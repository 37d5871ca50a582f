//! `col gate`

use super::console::Console;
use super::progress::Progress;
use crate::agents::Agents;
use crate::play::gate;
use crate::play::plan::Plan;
use crate::report;
use crate::study::Design;
use crate::suite::GateResult;
use crate::values::error::{Error, Exit, Result};
use serde_json::json;

pub fn command(plan: &Plan, console: &Console) -> Result<()> {
    let Some(settings) = &plan.design.study.gate else {
        console.labelled_result(
            plan.stub,
            json!({"passed": true, "criteria": []}),
            "This study has no gate.",
        );
        return Ok(());
    };
    let _lock = plan.suite.lock()?;
    let mut agents = plan.agents()?;
    let result = play(plan, &gate::pilot(&plan.design, settings)?, &mut agents, console)?;
    plan.suite.record(&plan.run_row("gate", &agents, Some(result.clone())))?;
    console.labelled_result(plan.stub, json!(result), &describe(&result));
    if result.blocks() { Err(failure(&result, &plan.design)) } else { Ok(()) }
}

pub fn play(plan: &Plan, pilot: &Design, agents: &mut Agents, console: &Console) -> Result<GateResult> {
    let mut journal = plan.suite.pilot_journal()?;
    let mut progress = Progress::new(console, "gate", pilot.workload().turns, "turns");
    console.interruptible(|| gate::run(pilot, agents, &mut journal, &mut progress))
}

pub fn describe(result: &GateResult) -> String {
    let samples = result.samples.iter().map(|sample| {
        let reading = match sample.read_as.as_deref() {
            None => "unreadable".into(),
            Some("") => "readable".into(),
            Some(action) => format!("read as {action}"),
        };
        format!(
            "A sample reply from {}, {reading}:\n    {}",
            sample.seat,
            sample.reply.trim().replace('\n', "\n    ")
        )
    });
    samples.chain([report::gate_table(result), conclusion(result)]).collect::<Vec<_>>().join("\n\n")
}

pub fn conclusion(result: &GateResult) -> String {
    match (result.passed, result.advisory) {
        (true, _) => format!("gate passed, over {} turns", result.turns),
        (false, true) => {
            format!("gate FAILED on {}; it is advisory in this study, and stops nothing", result.failed())
        }
        (false, false) => format!("gate FAILED on {}", result.failed()),
    }
}

pub fn failure(result: &GateResult, design: &Design) -> Error {
    let is_unreadable =
        result.criteria.iter().any(|check| check.passed == Some(false) && check.name.starts_with("readable"));
    let can_be_scored =
        !design.study.protocol().is_scored() && !design.models().is_empty() && design.hosted().is_empty();
    let first = if is_unreadable && can_be_scored {
        "With --answer scored, each move is drawn from the model's probabilities for the options, so none is \
         unreadable; a study that is already registered needs a new folder for it, with --out NEW. Or try"
    } else {
        "Try"
    };
    let advice =
        "another model or prompt, or play all the same with `col run --override`, which the verdict records";
    Error::new(Exit::GateFailed, format!("the gate failed on {}. {first} {advice}", result.failed()))
}
