//! What a study will cost, before it is played.

use crate::agents::Agents;
use crate::play::runner::{self, Observer};
use crate::study::episode::{Call, Episode, Purpose};
use crate::study::{Cell, Design, Seeds};
use crate::suite::journal::Journal;
use crate::values::chat::{Reply, Sampler};
use crate::values::error::Result;
use crate::values::usage::Usage;
use serde::Serialize;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Probes start this far into the reserved seeds, clear of the gate's.
const FIRST_SEED: u32 = Seeds::RESERVED + 10_000;

#[derive(Serialize)]
pub struct Forecast {
    pub games: usize,
    pub turns: u64,
    /// With follow-ups, and without calls that games are sure to share.
    pub calls: u64,
    pub prompt_tokens: u64,
    pub completion_tokens: u64,
    /// From the costs that the servers reported, if they did.
    pub cost: Option<f64>,
    pub seconds: f64,
    /// Of this process after the sample, on the host.
    pub memory_mb: u64,
    pub sampled_calls: u64,
    pub sampled_seconds: f64,
}

struct Meter<'a> {
    inner: &'a mut dyn Observer,
    /// Scripted calls count only when no model plays.
    counts_scripts: bool,
    turns: u64,
    usage: Usage,
}

impl Observer for Meter<'_> {
    fn replied(&mut self, cell: &Cell, call: &Call, reply: &Reply, fresh: bool) {
        if self.counts_scripts || call.request.script.is_none() {
            self.inner.replied(cell, call, reply, fresh);
            if fresh {
                self.turns += u64::from(call.purpose == Purpose::Turn);
                self.usage.add(&call.request.messages, reply);
            }
        }
    }

    fn finished(&mut self, _episode: &Episode) -> Result<()> {
        Ok(())
    }

    fn carry_on(&mut self) -> Result<()> {
        self.inner.carry_on()
    }
}

/// Enough of the study's games to fill the batch as the study would, on seeds that no call has used.
pub fn sample(design: &Design, agents: &Agents, journal: &Journal) -> (Seeds, Vec<Cell>) {
    let study = &design.study;
    let batch = agents.backends.last().map_or(1, |backend| backend.batch());
    let at_once = design.game().turns(1).iter().filter(|turn| turn.step == 0).count();
    let calls_per_seed = study.cells(Seeds { count: 1, base: 0 }).len() * at_once;
    let count = (2 * batch).div_ceil(calls_per_seed).max(2).min(study.seeds.count as usize) as u32;
    let seeds = Seeds { count, base: FIRST_SEED + journal.calls() as u32 };
    let mut cells = study.cells(seeds);
    if let Some(test) = study.menu_test.as_ref().filter(|_| count == study.seeds.count) {
        let moved = |cell: Cell| Cell { seed: seeds.base + count + (cell.seed - test.seeds.base), ..cell };
        cells.extend(study.menu_cells().into_iter().take(batch).map(moved));
    }
    (seeds, cells)
}

/// A scripted agent brings each game to its middle, so that the model is timed on prompts of the usual length.
pub fn run(
    design: &Design,
    rounds: u32,
    agents: &mut Agents,
    journal: &mut Journal,
    observer: &mut dyn Observer,
) -> Result<Forecast> {
    let (seeds, cells) = sample(design, agents, journal);
    let counts_scripts = agents.cast.identities.is_empty();
    let stub = design.study.stub_agent();
    if design.game().player(stub, 0, 0).is_ok() {
        agents.cast.stub = Some(stub.into());
    }
    agents.cast.sampled_rounds = Some(rounds);
    let mut meter = Meter { inner: observer, counts_scripts, turns: 0, usage: Usage::default() };
    let started = Instant::now();
    runner::play(design, seeds, cells, agents, journal, &mut meter)?;
    let sampled_seconds = started.elapsed().as_secs_f64();

    let (usage, workload) = (meter.usage, design.workload());
    let turns = if counts_scripts { workload.distinct_turns } else { workload.model_turns };
    let factor = turns as f64 / meter.turns.max(1) as f64;
    let scaled = |count: u64| (count as f64 * factor).round() as u64;
    Ok(Forecast {
        games: design.study.all_cells().len(),
        turns: workload.turns,
        calls: scaled(usage.calls),
        prompt_tokens: scaled(usage.prompt_tokens),
        completion_tokens: scaled(usage.completion_tokens),
        cost: usage.cost.map(|cost| cost * factor),
        seconds: sampled_seconds * factor,
        memory_mb: resident_bytes() / 1_000_000,
        sampled_calls: usage.calls,
        sampled_seconds,
    })
}

/// From training a few pairs of each condition.
pub fn training_seconds(design: &Design) -> Result<f64> {
    let seeds = Seeds { count: 4 * rayon::current_num_threads() as u32, base: FIRST_SEED };
    let started = Instant::now();
    crate::play::training::train(design, &design.study.cells(seeds), |_, _| Ok(()))?;
    Ok(started.elapsed().as_secs_f64() * f64::from(design.study.seeds.count) / f64::from(seeds.count))
}

fn resident_bytes() -> u64 {
    let mut system = sysinfo::System::new();
    let Ok(own) = sysinfo::get_current_pid() else { return 0 };
    system.refresh_processes(sysinfo::ProcessesToUpdate::Some(&[own]), false);
    system.process(own).map_or(0, sysinfo::Process::memory)
}

/// A first guess at the seconds that a turn takes, from timing one prompt. The reply is not used.
pub fn rough_turn_seconds(design: &Design, agents: &mut Agents) -> Result<Option<f64>> {
    /// A mid-game prompt has about this many tokens that no other call shares.
    const OWN_PROMPT_TOKENS: f64 = 250.0;
    const REPLY_TOKENS: u32 = 100;
    /// A sampled token costs about this many prompt tokens.
    const SAMPLING_COST: f64 = 1.6;

    let cell = design.study.cells(Seeds { count: 1, base: Seeds::RESERVED }).swap_remove(0);
    let calls = Episode::new(design, cell, &agents.cast, Arc::default())?.ask()?;
    let is_local = |call: &Call| agents.pins.values().any(|pin| *pin.identity() == *call.request.agent);
    let Some(Call { mut request, .. }) = calls.into_iter().find(is_local) else { return Ok(None) };
    let reply_tokens = request.sampler.max_new_tokens.min(REPLY_TOKENS);
    request.sampler = Sampler { max_new_tokens: 1, ..request.sampler };
    request.scoring = None;
    let backend =
        agents.backends.iter_mut().find(|backend| backend.serves(&request)).expect("its model was started");
    let started = Instant::now();
    backend.submit(0, &request)?;
    let reply = loop {
        if let Some((_, reply)) = backend.poll(Duration::from_secs(1))?.pop() {
            break reply;
        }
    };
    let per_token = started.elapsed().as_secs_f64() / f64::from(reply.prompt_tokens);
    Ok(Some(per_token * (OWN_PROMPT_TOKENS + SAMPLING_COST * f64::from(reply_tokens))))
}
