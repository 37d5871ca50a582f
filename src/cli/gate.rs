//! `col gate`

use super::console::Console;
use crate::play::plan::Plan;
use crate::play::{gate, run};
use crate::report;
use crate::suite::GateResult;
use crate::values::error::Result;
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
    let result = run::play_gate(plan, &gate::pilot(&plan.design, settings)?, &mut agents, console)?;
    plan.suite.record(&plan.run_row("gate", &agents, Some(result.clone())))?;
    console.labelled_result(plan.stub, json!(result), &describe(&result));
    if result.blocks() { Err(gate::failure(&result, &plan.design)) } else { Ok(()) }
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
