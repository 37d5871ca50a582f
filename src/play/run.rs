//! A run: check, gate, register, and play what is missing.

use super::pace::{Outlook, question_cost};
use super::plan::Plan;
use super::reporter::{News, Progress, Reporter};
use super::runner::{self, Observer};
use super::{check, diagnose, gate, probe, training};
use crate::agents::Agents;
use crate::engine::Pin;
use crate::study::episode::{Call, Episode};
use crate::study::stopping::Stopping;
use crate::study::verdict::Evidence;
use crate::study::{Cell, Design, Prediction, Shard, Study, Workload, verdict};
use crate::suite::contents::Contents;
use crate::suite::{GateResult, JOURNAL, Ledger, Lock, Registration, Replaced, Run, Suite};
use crate::values::chat::Reply;
use crate::values::error::{Error, Result};
use crate::values::notify::Notify;
use indexmap::IndexMap;
use std::collections::HashSet;
use std::time::Instant;

/// `overridden` goes on after a failed gate, and `diagnoses` adds a quick diagnosis to a new registration.
/// Returns the folder's lock, or nothing if the shard has no games.
pub fn run(
    plan: &Plan,
    shard: Option<Shard>,
    overridden: bool,
    diagnoses: bool,
    reporter: &dyn Reporter,
) -> Result<Option<Lock>> {
    if let Some(shard) = shard.filter(|shard| shard.count > 1 && plan.registered.is_none()) {
        let advice = "every shard needs a copy of one prereg.json in its folder, or they cannot be merged";
        if shard.index > 1 {
            return Err(Error::input(format!("--shard: {advice}. Make it with `col register`")));
        }
        plan.note(&format!("warning: {advice}. This one registers now"));
    }
    let cells = shard.map_or_else(|| plan.design.study.all_cells(), |shard| shard.cells(&plan.design));
    let is_exploratory = plan.design.study.exploratory;
    if cells.is_empty() {
        plan.note(
            "this shard has nothing to play: there are more shards than seeds (yoked seeds go in pairs)",
        );
        return Ok(None);
    }
    if plan.registered.is_none() && !is_exploratory {
        check_rules_can_pass(&plan.design.study, None, plan.stub, &plan.sources.notify)?;
    }
    let lock = plan.suite.lock()?;
    if is_exploratory {
        plan.suite.clear_exploration()?;
    }
    let caution = check_folder(plan)?;
    check::require_all(&plan.sources.notify)?;
    let mut agents = plan.agents()?;
    if agents.on_cpu {
        announce_time(plan, &cells, &mut agents, reporter)?;
    }
    let mut run = Run { shard, caution, ..plan.run_row("run", &agents, None) };
    if !run.dependency_changes.is_empty() {
        plan.note(
            "warning: this build has other dependencies than were registered, which the verdict will say",
        );
    }
    pass_gate(plan, &mut agents, &mut run, overridden, reporter)?;
    let registration = match &plan.registered {
        Some(registration) => registration.clone(),
        None if is_exploratory => {
            plan.suite.begin_exploration(Registration { models: agents.pins.clone(), ..plan.draft() })?
        }
        None => {
            let registration = register(plan, agents.pins.clone(), None, diagnoses, reporter)?;
            plan.note(&format!("registered {}", plan.suite.path("prereg.json").display()));
            registration
        }
    };
    run.registration_sha256 = Some(registration.registration_sha256.clone());
    // The verdict shows this time, and play starts only now, after the gate and the registration.
    run.started_utc = crate::suite::provenance::now_utc();
    if plan.design.is_trained() {
        plan.suite.record(&run)?;
        train(plan, &registration, cells, reporter)?;
    } else if let Some(stopping) = &plan.design.study.stopping {
        play_looks(plan, stopping, &registration, run, cells, &mut agents, reporter)?;
    } else {
        play(plan, &registration, Some(run), cells, &mut agents, reporter)?;
    }
    Ok(Some(lock))
}

/// Refuses a folder that has lost data, and returns what the verdict must say of one that may have.
fn check_folder(plan: &Plan) -> Result<Option<String>> {
    if plan.registered.is_none() {
        return plan.suite.require_unplayed().map(|()| None);
    }
    let contents = Contents::read_and_replay(&plan.suite, &plan.suite.require_registration()?)?;
    let doubt = contents.doubt().filter(|_| !plan.design.is_trained());
    doubt.iter().for_each(|doubt| plan.note(&format!("warning: {doubt}")));
    Ok(doubt)
}

/// A rule that can never pass would be published as a FAIL that says nothing. A rehearsal or a demonstration claims
/// nothing, so it is only warned. An amendment need not mend such a rule of the study `before` it.
pub fn check_rules_can_pass(
    study: &Study,
    before: Option<&Study>,
    stub: bool,
    notify: &Notify,
) -> Result<()> {
    let stood = |rule: &Prediction| {
        before.is_some_and(|before| {
            before.demonstration == study.demonstration
                && before.predictions.contains(rule)
                && verdict::unreachable_alpha(before, rule).is_some()
        })
    };
    let new = study.predictions.iter().filter(|rule| !stood(rule));
    let faults = Vec::from_iter(new.filter_map(|rule| verdict::unreachable_alpha(study, rule)));
    if faults.is_empty() || stub || study.demonstration {
        faults.iter().for_each(|fault| notify(&format!("warning: {fault}")));
        return Ok(());
    }
    Err(Error::input(format!(
        "{}.\nPlay more seeds with --seeds N, or change the rule. To try a study out, rehearse it with --stub, or set \
         `demonstration: true` in its file",
        faults.join(".\n")
    )))
}

pub fn register(
    plan: &Plan,
    models: IndexMap<String, Pin>,
    replaces: Option<Replaced>,
    diagnoses: bool,
    reporter: &dyn Reporter,
) -> Result<Registration> {
    let diagnosis = diagnose::to_register(&plan.design, diagnoses, &plan.sources.notify)?;
    diagnosis
        .iter()
        .flat_map(|diagnosis| diagnosis.doubts(&plan.design.study))
        .for_each(|doubt| plan.note(&doubt));
    plan.suite.keep_addresses(&plan.design)?;
    plan.suite.keep_code(&plan.design.study)?;
    plan.suite
        .register(Registration { models, diagnosis, replaces, ..plan.draft() }, &|draft| reporter.form(draft))
}

pub fn play_gate(
    plan: &Plan,
    pilot: &Design,
    agents: &mut Agents,
    reporter: &dyn Reporter,
) -> Result<GateResult> {
    let mut journal = plan.suite.pilot_journal()?;
    let mut progress = reporter.playing("gate", Outlook::new(&pilot.study, pilot.workload()));
    gate::run(pilot, agents, &mut journal, progress.as_mut())
}

fn announce_time(plan: &Plan, cells: &[Cell], agents: &mut Agents, reporter: &dyn Reporter) -> Result<()> {
    let work @ Workload { model_turns, questions, .. } = plan.design.workload_of(cells);
    let in_turns = model_turns as f64 + questions as f64 * question_cost(work);
    if let Some(seconds) = probe::rough_turn_seconds(&plan.design, agents)? {
        reporter.tell(News::Estimate { seconds: seconds * in_turns, turns: model_turns + questions });
    }
    Ok(())
}

/// Enters the gate's result in `run`, whether it is played now or stands from earlier.
fn pass_gate(
    plan: &Plan,
    agents: &mut Agents,
    run: &mut Run,
    overridden: bool,
    reporter: &dyn Reporter,
) -> Result<()> {
    let Some(settings) = &plan.design.study.gate else { return Ok(()) };
    let pilot = gate::pilot(&plan.design, settings)?;
    let subject = gate::subject(&pilot, agents);
    let settled = plan.suite.runs()?.into_iter().find_map(|earlier| {
        earlier.gate.filter(|gate| gate.subject == subject && (!gate.blocks() || earlier.overridden))
    });
    let is_new = settled.is_none();
    let result = settled.map_or_else(|| play_gate(plan, &pilot, agents, reporter), Ok)?;
    let blocks = result.blocks();
    reporter.tell(News::Gate { result: &result, is_new });
    run.overridden = blocks && (overridden || !is_new);
    run.gate = Some(result.clone());
    if run.overridden {
        plan.note("going on by --override; the verdict will say so");
    } else if blocks {
        plan.suite.record(run)?;
        return Err(gate::failure(&result, &plan.design));
    }
    Ok(())
}

pub(super) fn play(
    plan: &Plan,
    registration: &Registration,
    run: Option<Run>,
    cells: Vec<Cell>,
    agents: &mut Agents,
    reporter: &dyn Reporter,
) -> Result<()> {
    let design = &plan.design;
    let mut journal = plan.suite.journal(registration)?;
    let stored_calls = journal.calls();
    if design.study.exploratory {
        journal.earlier = plan.suite.explored_calls()?;
    }
    let recallable = journal.earlier.len();
    let started = Instant::now();
    let workload = design.workload_of(&cells);
    let games = cells.iter().filter(|cell| cell.block.is_game()).count() as u64;
    let turns = plan
        .turns_per_game
        .get()
        .filter(|_| design.is_directed())
        .map_or(workload.turns, |turns| turns * games);
    let progress = reporter.playing("playing", Outlook::new(&design.study, workload.with_turns(turns)));
    let mut watch = Watch {
        suite: &plan.suite,
        unrecorded: run.map(|run| Run { calls_before: Some(stored_calls), ..run }),
        ledger: Ledger::open(&plan.suite, registration)?,
        progress,
    };
    if stored_calls > 0 {
        watch.storing()?;
    }
    let played = runner::play(design, design.study.seeds, cells, agents, &mut journal, &mut watch);
    let unplayed =
        watch.unrecorded.take().map(|run| Run { registration_sha256: None, calls_before: None, ..run });
    played.and(watch.ledger.save()).and(unplayed.map_or(Ok(()), |run| plan.suite.record(&run)))?;
    drop(watch);
    let stored_calls = stored_calls + recallable - journal.earlier.len();
    let new_calls = journal.calls() - stored_calls;
    reporter.tell(News::Played { new_calls, stored_calls, seconds: started.elapsed().as_secs_f64() });
    Ok(())
}

/// A shard cannot decide a look, so it plays only its part of the one that is due.
fn play_looks(
    plan: &Plan,
    stopping: &Stopping,
    registration: &Registration,
    run: Run,
    mut cells: Vec<Cell>,
    agents: &mut Agents,
    reporter: &dyn Reporter,
) -> Result<()> {
    let study = &plan.design.study;
    let progress =
        || Ok::<_, Error>(stopping.progress(Evidence { study, results: &plan.suite.results(registration)? }));
    let (mut seeds, _) = progress()?;
    // One run, however many looks it plays.
    let mut unrecorded = Some(run);
    loop {
        let of_look: HashSet<Cell> = study.at_look(seeds).all_cells().into_iter().collect();
        let due = cells.extract_if(.., |cell| of_look.contains(cell)).collect();
        play(plan, registration, unrecorded.take(), due, agents, reporter)?;
        match progress()? {
            (_, Some(_)) => return Ok(()),
            (next, _) if next > seeds => plan.note(&format!(
                "the look at {} seeds does not end the study",
                std::mem::replace(&mut seeds, next)
            )),
            _ => {
                plan.note(&format!("the look at {seeds} seeds needs the other shards. Merge them all, merge that folder into each shard's, and run them again"));
                return Ok(());
            }
        }
    }
}

fn train(plan: &Plan, registration: &Registration, cells: Vec<Cell>, reporter: &dyn Reporter) -> Result<()> {
    let mut ledger = Ledger::open(&plan.suite, registration)?;
    let missing: Vec<Cell> = cells.into_iter().filter(|cell| !ledger.has(cell)).collect();
    let mut progress = reporter.training(missing.len() as u64);
    let trained = training::train(&plan.design, &missing, |cell, outcome| {
        ledger.add(cell, outcome)?;
        progress.advance();
        progress.carry_on()
    });
    trained.and(ledger.save())
}

struct Watch<'a> {
    suite: &'a Suite,
    /// It waits for the first reply, so that a recorded run proves that there was data.
    unrecorded: Option<Run>,
    ledger: Ledger<'a>,
    progress: Box<dyn Progress + 'a>,
}

impl Observer for Watch<'_> {
    fn replied(&mut self, cell: &Cell, call: &Call, key: &str, reply: &Reply, fresh: bool) {
        self.progress.replied(cell, call, key, reply, fresh);
    }

    fn finished(&mut self, episode: &Episode) -> Result<()> {
        self.ledger.add(&episode.cell, episode.outcome())
    }

    fn measured(&mut self, variant: &Cell, outcome: verdict::Outcome) -> Result<()> {
        self.ledger.add(variant, outcome)
    }

    fn storing(&mut self) -> Result<()> {
        let Some(run) = self.unrecorded.take() else { return Ok(()) };
        // The file comes first, so that a kill cannot look like a deleted journal.
        if !self.suite.path(JOURNAL).exists() {
            self.suite.write(JOURNAL, "")?;
        }
        self.suite.record(&run)
    }

    fn carry_on(&mut self) -> Result<()> {
        self.progress.carry_on()
    }
}
