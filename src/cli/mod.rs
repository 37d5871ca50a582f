//! The command line: the only code that prints.

mod check;
mod console;
mod diagnose;
mod gate;
mod generate;
mod init;
mod plan;
mod probe;
mod progress;
mod register;
mod run;
mod verdict;

use crate::backend::local::Options;
use crate::error::Result;
use clap::{Parser, Subcommand};
use console::Console;
use plan::{Plan, StudyArgs, Target};
use std::process::ExitCode;

/// Pre-registered causal experiments on LLM agents: does coordination travel through what they say?
#[derive(Parser)]
#[command(
    version = console::version(),
    after_help = "Start with `col run quick`, or rehearse the full study in seconds with `col run --stub`.\n\n\
                  Exit codes: 0 done (a FAIL verdict is a result), 1 run-time error or failed check, 2 bad usage or \
                  input, 3 gate failed, 4 differs from the registration, 130 interrupted with everything saved."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Rehearse with scripted agents in the models' place
    #[arg(long, global = true, help_heading = "General")]
    stub: bool,
    /// Print the result as JSON
    #[arg(long, global = true, help_heading = "General")]
    json: bool,
    /// Show every reply as it arrives
    #[arg(short, long, global = true, help_heading = "General")]
    verbose: bool,
}

#[derive(clap::Args)]
struct PlayArgs {
    #[command(flatten)]
    study: StudyArgs,
    #[command(flatten)]
    machine: Options,
}

#[derive(Subcommand)]
enum Command {
    /// Check the instruments; needs no model
    Check,
    /// Find out whether the model can play at all
    Gate(PlayArgs),
    /// Forecast the study's calls, tokens, memory and time from a short run
    Probe {
        /// Mid-game rounds to play. In the first, the chains are still a scripted agent's
        #[arg(long, value_name = "N", default_value_t = 2, value_parser = clap::value_parser!(u32).range(1..=10_000))]
        sample_rounds: u32,
        #[command(flatten)]
        play: PlayArgs,
    },
    /// Write prereg.json and stop; needs no weights and no GPU
    Register(PlayArgs),
    /// Check, gate, register, play what is missing, and evaluate; the same line resumes
    Run {
        /// Go on after a failed gate; the verdict records it
        #[arg(long = "override")]
        overridden: bool,
        #[command(flatten)]
        play: PlayArgs,
    },
    /// Evaluate the stored results under the stored rules; needs no model
    Verdict(Target),
    /// Print a commented study file to start from
    Init {
        /// channel, quick, collusion, dose or q-learning
        #[arg(default_value = crate::study::builtin::DEFAULT)]
        study: String,
        /// Print the JSON Schema of study files instead
        #[arg(long)]
        schema: bool,
    },
    /// Before any data: how often does each known kind of agent pass the rules?
    Diagnose {
        /// Simulated studies for each agent [default: 20 to 200, by the study's size]
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
        replications: Option<u32>,
        #[command(flatten)]
        study: StudyArgs,
    },
    /// Answer a file of requests with the engine alone, for the benchmarks
    #[command(hide = true)]
    Generate(generate::Args),
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let console = Console::new(cli.json, cli.verbose);
    match dispatch(cli, &console) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            console.note(&format!("error: {error}"));
            ExitCode::from(error.exit as u8)
        }
    }
}

fn dispatch(Cli { command, stub, .. }: Cli, console: &Console) -> Result<()> {
    let plan = |args: &PlayArgs| Plan::new(&args.study, &args.machine, stub, console);
    match command {
        Command::Check => check::command(console),
        Command::Gate(args) => gate::command(&plan(&args)?, console),
        Command::Probe { sample_rounds, play } => probe::command(&plan(&play)?, sample_rounds, console),
        Command::Register(args) => register::command(&plan(&args)?, console),
        Command::Run { overridden, play } => run::command(&plan(&play)?, overridden, console),
        Command::Verdict(target) => verdict::command(&target.suite(stub)?, console),
        Command::Init { study, schema } => init::command(&study, schema, console),
        Command::Diagnose { replications, study } => diagnose::command(&study, stub, replications, console),
        Command::Generate(args) => generate::command(&args, console),
    }
}
