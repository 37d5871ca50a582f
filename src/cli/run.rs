//! `col run`

use super::console::Console;
use crate::play::plan::Plan;
use crate::play::run;
use crate::study::Shard;
use crate::values::error::Result;

#[derive(clap::Args)]
pub struct Extras {
    /// Go on after a failed gate; the verdict records it
    #[arg(long = "override")]
    overridden: bool,
    /// Play only part I of N, in whole seeds; `col merge` joins the parts
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    traces: super::report::Traces,
}

pub fn command(
    plan: &Plan,
    &Extras { overridden, shard, ref traces }: &Extras,
    console: &Console,
) -> Result<()> {
    let exporter = traces.exporter()?;
    let Some(_lock) = run::run(plan, shard, overridden, console)? else { return Ok(()) };
    super::report::conclude(&plan.suite, exporter.as_ref(), console)
}
