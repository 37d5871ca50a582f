//! `col verdict`

use super::console::Console;
use crate::error::Result;
use crate::publish;
use crate::suite::Suite;

pub fn command(suite: &Suite, console: &Console) -> Result<()> {
    let report = publish::verdict(suite)?;
    console.result(&report.json(), report.markdown().trim_end());
    Ok(())
}
