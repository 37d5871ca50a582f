//! `col`: pre-registered causal experiments on LLM agents. `docs/architecture.md` maps the modules.

mod agents;
mod archive;
mod audit;
mod budget;
mod decode;
mod drift;
mod http;
mod merge;
mod otlp;
mod publish;
mod timestamp;
mod usage;

mod backend;
mod channel;
mod chat;
mod check;
mod cli;
mod diagnose;
mod digest;
mod episode;
mod error;
mod event;
mod game;
mod gate;
mod health;
mod journal;
mod jsonl;
mod probe;
mod provenance;
mod report;
mod runner;
mod stats;
mod study;
mod suite;
#[cfg(test)]
mod testing;
mod training;
mod verdict;

fn main() -> std::process::ExitCode {
    cli::main()
}
