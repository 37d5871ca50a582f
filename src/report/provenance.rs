//! What was registered, what played it, and whether they match.

use super::markdown::{Table, escape};
use super::{Report, gate_table};
use crate::chat::Sampler;
use crate::digest::short;
use crate::provenance;
use crate::study::Agent;
use crate::suite::{GateResult, Run};

pub fn played(report: &Report) -> impl Iterator<Item = &Run> {
    report.runs.iter().filter(|run| run.registration_sha256.is_some())
}

/// The gate that let the games be played, or else the last one.
pub fn gate(report: &Report) -> Option<&GateResult> {
    played(report)
        .find_map(|run| run.gate.as_ref())
        .or_else(|| report.runs.iter().rev().find_map(|run| run.gate.as_ref()))
}

pub fn section(report: &Report) -> Vec<String> {
    let mut parts = vec!["## Provenance".into(), facts(report).join("\n"), code_table(report)];
    if let Some(gate) = gate(report) {
        let mut subjects: Vec<&str> =
            report.runs.iter().filter_map(|run| Some(run.gate.as_ref()?.subject.as_str())).collect();
        subjects.sort_unstable();
        subjects.dedup();
        let outcome = if gate.passed { "passed" } else { "failed" };
        let mut text = format!("The gate {outcome}, over {} turns on reserved seeds.", gate.turns);
        if subjects.len() > 1 {
            text += &format!(" In all, {} setups were gated in this folder.", subjects.len());
        }
        parts.extend(["## Gate".into(), text, gate_table(gate)]);
    }
    parts
}

fn facts(report: &Report) -> Vec<String> {
    let (registration, study) = (&report.stored.registration, report.study());
    let Sampler { temperature, top_p, top_k, repetition_penalty, max_new_tokens } = study.sampler;
    let (name, time) = (escape(&registration.name), escape(&registration.registered_utc));
    let seeds = format!("- Seeds: {} to {}.", study.seeds.base, study.seeds.all().end - 1);
    if report.stored.from_python {
        let model = escape(study.model.as_deref().unwrap_or_default());
        return vec![
            format!(
                "- Registered {time} and played by the study's original Python tool, which stored no runs or health counts."
            ),
            format!(
                "- Model: {model}, at temperature {temperature}, with at most {max_new_tokens} new tokens."
            ),
            seeds,
        ];
    }
    let commit = registration
        .git_commit
        .as_ref()
        .map_or(String::new(), |commit| format!(", commit {}", escape(commit)));
    let mut facts = vec![
        format!("- Study {name}, registered {time} with col {}{commit}.", escape(&registration.col_version)),
        format!("- Registration SHA-256: {}.", escape(&registration.registration_sha256)),
        seeds,
    ];
    for (seat, agent) in &study.seats {
        facts.push(match agent {
            Agent::Model(name) => format!("- Seat {}: the model {}.", escape(seat), escape(name)),
            Agent::Scripted(kind) => format!("- Seat {}: the scripted agent {}.", escape(seat), escape(kind)),
        });
    }
    if registration.stub {
        facts.push(format!("- No model played. The scripted agent {} stood in.", escape(study.stub_agent())));
    }
    for (name, registered) in &registration.models {
        let used = played(report).find_map(|run| run.models.get(name)).unwrap_or(registered);
        let revision =
            used.revision.as_ref().or(registered.revision.as_ref()).map_or("unknown", String::as_str);
        let weights = used.files.iter().filter(|(file, _)| file.ends_with(".safetensors"));
        let weights: String = weights.map(|(file, sha256)| format!(", {file} {}", short(sha256))).collect();
        let pinned = if registered.has_weights() { "registration" } else { "first use" };
        facts.push(format!(
            "- Model: {}; weights pinned at {pinned}.",
            escape(&format!("{name}, revision {revision}{weights}"))
        ));
    }
    if !registration.models.is_empty() {
        facts.push(format!(
            "- Sampler: temperature {temperature}, top-p {top_p}, top-k {top_k}, repetition penalty {repetition_penalty}, \
             at most {max_new_tokens} new tokens."
        ));
    }
    facts
}

fn code_table(report: &Report) -> String {
    let registration = &report.stored.registration;
    let mut table = Table::new(["Step", "Time (UTC)", "Code SHA-256", "As registered", "Device"]);
    let mut add = |step: String, time: &str, code: &str, device: String| {
        let same = if code == registration.code_sha256 { "yes" } else { "no" };
        table.row([step, escape(time), escape(short(code)), same.into(), device]);
    };
    add("registration".into(), &registration.registered_utc, &registration.code_sha256, "–".into());
    for (run, number) in played(report).zip(1..) {
        let device = run
            .hardware
            .as_ref()
            .map(|on| escape(&format!("{}, {}, {} kernel", on.device, on.dtype, on.kernel)));
        add(format!("run {number}"), &run.started_utc, &run.code_sha256, device.unwrap_or("–".into()));
    }
    add("now".into(), "–", &provenance::code_sha256(), "–".into());
    table.to_string()
}
