//! `col`: pre-registered causal experiments on LLM agents. `docs/architecture.md` maps the modules.

mod agents;
mod archive;
mod audit;
mod backend;
mod budget;
mod channel;
mod chat;
mod check;
mod cli;
mod decode;
mod diagnose;
mod digest;
mod drift;
mod episode;
mod error;
mod event;
mod game;
mod gate;
mod health;
mod http;
mod journal;
mod jsonl;
mod merge;
mod notify;
mod numbers;
mod otlp;
mod probe;
mod protocol;
mod provenance;
mod publish;
mod report;
mod runner;
mod scoring;
mod sources;
mod stats;
mod study;
mod suite;
#[cfg(test)]
mod testing;
mod thinking;
mod timestamp;
mod training;
mod usage;
mod verdict;

fn main() -> std::process::ExitCode {
    cli::main()
}
