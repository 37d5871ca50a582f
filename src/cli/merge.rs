//! `col merge`

use super::console::Console;
use crate::suite::Suite;
use crate::values::error::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// The shards' folders
    #[arg(required = true, value_name = "DIR")]
    shards: Vec<PathBuf>,
    /// A new folder, or one with the same registration
    #[arg(long, visible_alias = "output-dir", value_name = "DIR")]
    out: PathBuf,
}

pub fn command(args: &Args, console: &Console) -> Result<()> {
    let (shards, into): (Vec<Suite>, _) = (args.shards.iter().map(Suite::at).collect(), Suite::at(&args.out));
    let added = crate::audit::merge::merge(&shards, &into)?;
    console.note(&format!("merged {} folders, with {added} new calls", shards.len()));
    super::report::conclude(&into, None, console)
}
