//! `col verdict`

use super::console::Console;
use crate::report::publish;
use crate::suite::Suite;
use crate::values::error::Result;

pub fn command(suite: &Suite, console: &Console) -> Result<()> {
    let report = publish::verdict(suite)?;
    console.result(&report.json(), report.markdown().trim_end());
    Ok(())
}
