//! `col completions`

use crate::study::builtin;
use clap::builder::PossibleValuesParser;
use clap::{Arg, Command};
use clap_complete::Shell;

pub fn script(command: Command, shell: Shell) -> String {
    // Only bash falls back to file names when no built-in study matches.
    let offer_studies = |arg: Arg| match arg.get_id() == "study" && shell == Shell::Bash {
        true => arg.value_parser(PossibleValuesParser::new(builtin::names())),
        false => arg,
    };
    let mut command = command.mut_subcommands(|subcommand| subcommand.mut_args(offer_studies));
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "col", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}
