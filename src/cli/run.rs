//! `col run`

use super::console::Console;
use super::progress::Progress;
use crate::agents::Agents;
use crate::play::gate;
use crate::play::plan::Plan;
use crate::play::probe;
use crate::play::runner::{self, Observer};
use crate::play::training;
use crate::report::duration;
use crate::study::episode::{Call, Episode};
use crate::study::{Cell, Shard};
use crate::suite::{Ledger, Registration, Run};
use crate::values::chat::Reply;
use crate::values::error::{Error, Result};
use std::time::Instant;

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
    if let Some(shard) = shard.filter(|shard| shard.count > 1 && plan.registered.is_none()) {
        let advice = "every shard needs a copy of one prereg.json in its folder, or they cannot be merged";
        if shard.index > 1 {
            return Err(Error::input(format!("--shard: {advice}. Make it with `col register`")));
        }
        console.note(&format!("warning: {advice}. This one registers now"));
    }
    let cells = shard.map_or_else(|| plan.design.study.all_cells(), |shard| shard.cells(&plan.design));
    if cells.is_empty() {
        console.note(
            "this shard has no seeds, since there are more shards than seeds, or than pairs of yoked ones",
        );
        return Ok(());
    }
    let _lock = plan.suite.lock()?;
    if plan.registered.is_none() {
        plan.suite.require_no_data()?;
    }
    super::check::quietly(console)?;
    let mut agents = plan.agents()?;
    if agents.on_cpu {
        announce_time(plan, &cells, &mut agents, console)?;
    }
    let mut run = Run { shard, ..plan.run_row("run", &agents, None) };
    pass_gate(plan, &mut agents, &mut run, overridden, console)?;
    let registration = match &plan.registered {
        Some(registration) => registration.clone(),
        None => {
            let registration = super::register::register(plan, agents.pins.clone(), console)?;
            console.note(&format!("registered {}", plan.suite.path("prereg.json").display()));
            registration
        }
    };
    run.registration_sha256 = Some(registration.registration_sha256.clone());
    // The verdict shows this time, and play starts only now, after the gate and the registration.
    run.started_utc = crate::suite::provenance::now_utc();
    plan.suite.record(&run)?;
    if plan.design.is_trained() {
        train(plan, &registration, cells, console)?;
    } else {
        play(plan, &registration, cells, &mut agents, console)?;
    }
    drop(agents);
    super::report::conclude(&plan.suite, exporter.as_ref(), console)
}

fn announce_time(plan: &Plan, cells: &[Cell], agents: &mut Agents, console: &Console) -> Result<()> {
    let turns = plan.design.workload_of(cells).model_turns;
    if let Some(seconds) = probe::rough_turn_seconds(&plan.design, agents)? {
        console.note(&format!(
            "estimated time on this CPU: roughly {} for all {turns} turns; `col probe` measures it properly. Ctrl-C \
             stops at any time, and the same command resumes",
            duration(seconds * turns as f64)
        ));
    }
    Ok(())
}

/// Enters the gate's result in `run`, whether it is played now or stands from earlier.
fn pass_gate(
    plan: &Plan,
    agents: &mut Agents,
    run: &mut Run,
    overridden: bool,
    console: &Console,
) -> Result<()> {
    let Some(settings) = &plan.design.study.gate else { return Ok(()) };
    let pilot = gate::pilot(&plan.design, settings)?;
    let subject = gate::subject(&pilot, agents);
    let settled = plan.suite.runs()?.into_iter().find_map(|earlier| {
        let gate = earlier.gate.filter(|gate| gate.subject == subject)?;
        (!gate.blocks() || earlier.overridden).then_some((gate, true))
    });
    let (result, earlier) = match settled {
        Some(settled) => settled,
        None => (super::gate::play(plan, &pilot, agents, console)?, false),
    };
    let blocks = result.blocks();
    console.note(&if blocks && !earlier {
        super::gate::describe(&result)
    } else {
        super::gate::conclusion(&result)
    });
    run.overridden = blocks && (overridden || earlier);
    run.gate = Some(result.clone());
    if run.overridden {
        console.note("going on by --override; the verdict will say so");
    } else if blocks {
        plan.suite.record(run)?;
        return Err(super::gate::failure(&result, &plan.design));
    }
    Ok(())
}

fn play(
    plan: &Plan,
    registration: &Registration,
    cells: Vec<Cell>,
    agents: &mut Agents,
    console: &Console,
) -> Result<()> {
    let design = &plan.design;
    let mut journal = plan.suite.journal(registration)?;
    let (stored_calls, started) = (journal.calls(), Instant::now());
    let progress = Progress::new(console, "playing", design.workload_of(&cells).turns, "turns");
    let mut watch = Watch { ledger: Ledger::open(&plan.suite, registration)?, progress };
    console.interruptible(|| {
        let played = runner::play(design, design.study.seeds, cells, agents, &mut journal, &mut watch);
        played.and(watch.ledger.save())
    })?;
    drop(watch);
    let (calls, time) = (journal.calls() - stored_calls, duration(started.elapsed().as_secs_f64()));
    console.note(&format!("played: {calls} new calls in {time}, and {stored_calls} from the journal"));
    Ok(())
}

fn train(plan: &Plan, registration: &Registration, cells: Vec<Cell>, console: &Console) -> Result<()> {
    let mut ledger = Ledger::open(&plan.suite, registration)?;
    let missing: Vec<Cell> = cells.into_iter().filter(|cell| !ledger.has(cell)).collect();
    let mut progress = Progress::new(console, "training", missing.len() as u64, "pairs");
    console.interruptible(|| {
        let trained = training::train(&plan.design, &missing, |cell, outcome| {
            ledger.add(cell, outcome)?;
            progress.advance();
            progress.carry_on()
        });
        trained.and(ledger.save())
    })
}

struct Watch<'a> {
    ledger: Ledger<'a>,
    progress: Progress<'a>,
}

impl Observer for Watch<'_> {
    fn replied(&mut self, cell: &Cell, call: &Call, reply: &Reply, fresh: bool) {
        self.progress.replied(cell, call, reply, fresh);
    }

    fn finished(&mut self, episode: &Episode) -> Result<()> {
        self.ledger.add(&episode.cell, episode.outcome())
    }

    fn carry_on(&mut self) -> Result<()> {
        self.progress.carry_on()
    }
}
