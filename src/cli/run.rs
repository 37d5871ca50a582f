//! `col run`

use super::console::Console;
use super::plan::Plan;
use super::progress::Progress;
use crate::agents::Agents;
use crate::chat::Reply;
use crate::episode::{Call, Episode};
use crate::error::{Error, Result};
use crate::report::duration;
use crate::runner::{self, Observer};
use crate::study::Cell;
use crate::suite::{Registration, Run, Suite};
use crate::verdict::Results;
use crate::{gate, probe};
use std::time::{Duration, Instant};

/// Results can be had again from the journal, so they are written only this often.
const SAVE_EVERY: Duration = Duration::from_secs(30);

pub fn command(plan: &Plan, overridden: bool, console: &Console) -> Result<()> {
    let _lock = plan.lock()?;
    if plan.registered.is_none() {
        plan.suite.require_no_data()?;
    }
    super::check::quietly(console)?;
    let mut agents = plan.agents()?;
    if agents.on_cpu {
        announce_time(plan, &mut agents, console)?;
    }
    let mut run = plan.run_row("run", &agents, None);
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
    plan.suite.record(&run)?;
    play(plan, &registration, &mut agents, console)?;
    super::verdict::after_run(&plan.suite, console)
}

fn announce_time(plan: &Plan, agents: &mut Agents, console: &Console) -> Result<()> {
    let turns = plan.design.workload().distinct_turns;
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
        (gate.passed || gate.advisory || earlier.overridden).then_some((gate, true))
    });
    let (result, earlier) = match settled {
        Some(settled) => settled,
        None => (super::gate::play(plan, &pilot, agents, console)?, false),
    };
    let blocks = !result.passed && !result.advisory;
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
        return Err(super::gate::failure(&result));
    }
    Ok(())
}

fn play(plan: &Plan, registration: &Registration, agents: &mut Agents, console: &Console) -> Result<()> {
    let (design, suite) = (&plan.design, &plan.suite);
    let mut journal = suite.journal(registration)?;
    let (stored_calls, started) = (journal.calls(), Instant::now());
    let mut keeper = Keeper {
        suite,
        registration,
        results: suite.results(registration)?,
        unsaved: false,
        saved_at: Instant::now(),
        progress: Progress::new(console, "playing", design.workload().turns),
    };
    console.interruptible(|| {
        let played = runner::play(
            design,
            design.study.seeds,
            design.study.all_cells(),
            agents,
            &mut journal,
            &mut keeper,
        );
        let saved = keeper.save();
        played.and(saved)
    })?;
    let calls = keeper.progress.fresh_calls();
    drop(keeper);
    let time = duration(started.elapsed().as_secs_f64());
    console.note(&format!("played: {calls} new calls in {time}, and {stored_calls} from the journal"));
    Ok(())
}

/// Adds finished games to the result files, and never changes a row that is there.
struct Keeper<'a> {
    suite: &'a Suite,
    registration: &'a Registration,
    results: Results,
    unsaved: bool,
    saved_at: Instant,
    progress: Progress<'a>,
}

impl Keeper<'_> {
    fn save(&mut self) -> Result<()> {
        if std::mem::take(&mut self.unsaved) {
            self.suite.write_results(self.registration, &self.results)?;
            self.saved_at = Instant::now();
        }
        Ok(())
    }
}

impl Observer for Keeper<'_> {
    fn replied(&mut self, cell: &Cell, call: &Call, reply: &Reply, fresh: bool) {
        self.progress.replied(cell, call, reply, fresh);
    }

    fn finished(&mut self, episode: &Episode) -> Result<()> {
        let outcome = episode.outcome();
        let stored = self.results.entry(episode.cell.clone()).or_insert_with(|| {
            self.unsaved = true;
            outcome.clone()
        });
        if stored.agrees_with(&outcome) {
            return Ok(());
        }
        Err(Error::runtime(format!(
            "the stored result of {} is not the one that the journal gives, so one of them was changed. To rebuild \
             the results from the journal, move arms.jsonl and menu.jsonl out of {} and run again",
            episode.cell,
            self.suite.folder().display()
        )))
    }

    fn carry_on(&mut self) -> Result<()> {
        if self.saved_at.elapsed() >= SAVE_EVERY {
            self.save()?;
        }
        self.progress.carry_on()
    }
}
