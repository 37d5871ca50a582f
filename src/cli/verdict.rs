//! `col verdict`

use super::console::Console;
use crate::error::{Error, Result};
use crate::report::Report;
use crate::suite::Suite;

pub fn command(suite: &Suite, console: &Console) -> Result<()> {
    let report = evaluate(suite)?;
    console.result(&report.json(), report.markdown().trim_end());
    Ok(())
}

pub fn after_run(suite: &Suite, console: &Console) -> Result<()> {
    let report = evaluate(suite)?;
    console.result(
        &report.json(),
        &format!("{}\n\nThe verdict is in {}", report.summary(), suite.path("verdict.md").display()),
    );
    Ok(())
}

fn evaluate(suite: &Suite) -> Result<Report> {
    let stored = suite.registration()?.ok_or_else(|| {
        Error::input(format!(
            "{} has no prereg.json. Name the suite as `col run` was given it (STUDY, --stub or --out DIR), or run it first. \
             From inside a suite folder, use --out .",
            suite.folder().display()
        ))
    })?;
    let report = Report::new(suite, stored)?;
    suite.write("verdict.json", &format!("{:#}\n", report.json()))?;
    suite.write("verdict.md", &report.markdown())?;
    Ok(report)
}
