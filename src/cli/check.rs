//! `col check`

use super::console::Console;
use crate::play::check::{self, Instruments};
use crate::values::error::Result;
use serde_json::json;

pub fn command(console: &Console) -> Result<()> {
    let checks = check::run(&Instruments::default());
    let (tally, outcome) = check::conclude(&checks);
    let lines: Vec<String> = checks.iter().map(check::line).chain([tally]).collect();
    let passed = checks.iter().filter(|checked| checked.passed).count();
    console.result(&json!({"passed": passed, "total": checks.len(), "checks": checks}), &lines.join("\n"));
    outcome
}
