//! `col check`

use super::console::Console;
use crate::play::check::{self, Checked, Instruments};
use crate::values::error::{Error, Result};
use serde_json::json;

fn line(checked: &Checked) -> String {
    match &checked.fault {
        None => format!("ok    {}", checked.name),
        Some(fault) => format!("FAIL  {}: {fault}", checked.name),
    }
}

fn conclude(checks: &[Checked]) -> (String, Result<()>) {
    let passed = checks.iter().filter(|checked| checked.passed).count();
    let failure = Error::runtime(
        "a check failed, so this build's numbers cannot be trusted; rebuild it from clean sources",
    );
    (
        format!("{passed}/{} checks passed", checks.len()),
        if passed == checks.len() { Ok(()) } else { Err(failure) },
    )
}

pub fn command(console: &Console) -> Result<()> {
    let checks = check::run(&Instruments::default());
    let (tally, outcome) = conclude(&checks);
    let lines: Vec<String> = checks.iter().map(line).chain([tally]).collect();
    let passed = checks.iter().filter(|checked| checked.passed).count();
    console.result(&json!({"passed": passed, "total": checks.len(), "checks": checks}), &lines.join("\n"));
    outcome
}

/// The checks as a step of another command, naming only those that fail.
pub fn quietly(console: &Console) -> Result<()> {
    let checks = check::run(&Instruments::default());
    checks.iter().filter(|checked| !checked.passed).for_each(|checked| console.note(&line(checked)));
    let (tally, outcome) = conclude(&checks);
    console.note(&tally);
    outcome
}
