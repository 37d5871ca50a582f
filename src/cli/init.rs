//! `col init`

use super::console::Console;
use crate::study::{Study, builtin};
use crate::values::error::{Error, Result, unknown_name};
use serde_json::json;

pub fn command(name: &str, schema: bool, console: &Console) -> Result<()> {
    if schema {
        console.print(&format!("{:#}", json!(schemars::schema_for!(Study))));
        return Ok(());
    }
    let unknown = || Error::input(unknown_name("study", name, &builtin::names()));
    let text = builtin::editable(name).ok_or_else(unknown)?;
    console.result(&json!(builtin::study(name)), text.trim_end());
    Ok(())
}
