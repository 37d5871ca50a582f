//! `col`: pre-registered causal experiments on LLM agents. `docs/architecture.md` maps the modules.

mod agents;
mod audit;
mod cli;
mod engine;
mod games;
mod play;
mod report;
mod study;
mod suite;
#[cfg(test)]
mod testing;
mod values;

fn main() -> std::process::ExitCode {
    cli::main()
}
