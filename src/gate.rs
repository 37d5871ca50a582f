//! Can this model play at all? Short games on reserved seeds, with nothing done to the channel.

use crate::agents::Agents;
use crate::chat::Reply;
use crate::episode::{Call, Episode};
use crate::error::Result;
use crate::event::Seat;
use crate::game::{Measure, Move};
use crate::health::Health;
use crate::journal::Journal;
use crate::runner::{self, Observer};
use crate::study::{Agent, Cell, Design, Gate, Seeds, Study};
use crate::suite::{GateCheck, GateResult, Sample};
use crate::{digest, provenance};
use indexmap::IndexMap;
use std::collections::BTreeMap;

const SAMPLES: usize = 3;

/// The games that a gate plays: each of the game's trials as a condition.
pub fn pilot(design: &Design, gate: &Gate) -> Result<Design> {
    let mut short = serde_json::Map::new();
    short.insert("rounds".into(), gate.rounds.into());
    short.insert("tail".into(), ().into());
    let trials = design.game().gate_trials().into_iter().map(|trial| (trial.name.to_owned(), trial.settings));
    Ok(Design::new(Study {
        title: String::new(),
        game: crate::study::with_settings(&design.study.game, &short)?,
        seeds: Seeds { count: gate.games, base: 0 },
        conditions: trials.collect(),
        arms: IndexMap::from([("gate".to_owned(), Vec::new())]),
        fork: None,
        menu_test: None,
        predictions: Vec::new(),
        estimates: Vec::new(),
        ..design.study.clone()
    })?)
}

/// Models count by their files, so a copy under another name keeps its pass.
pub fn subject(pilot: &Design, agents: &Agents) -> String {
    let models: Vec<String> = agents.pins.values().map(|pin| pin.identity()).collect();
    let Study { game, seats, sampler, gate, .. } = &pilot.study;
    digest::canonical(&(
        provenance::code_sha256(),
        models,
        &agents.cast.understudy,
        game,
        seats,
        sampler,
        gate,
    ))
}

/// Each model with its seats. It is judged on its own moves, so that no partner can carry it through.
fn entrants(pilot: &Design) -> IndexMap<String, Vec<Seat>> {
    let mut entrants: IndexMap<String, Vec<Seat>> = IndexMap::new();
    for (seat, name) in pilot.game().seats().iter().enumerate() {
        match pilot.study.agent(name) {
            Some(Agent::Model(model)) => entrants.entry(model).or_default().push(seat),
            Some(Agent::Scripted(kind)) if pilot.models().is_empty() => {
                entrants.entry(kind).or_default().push(seat)
            }
            _ => {}
        }
    }
    entrants
}

struct Recorder<'a> {
    pilot: &'a Design,
    inner: &'a mut dyn Observer,
    /// By trial, then by seed, so that sums do not depend on which game finished first.
    moves: Vec<BTreeMap<u32, Vec<Move>>>,
    samples: BTreeMap<(u32, usize), Sample>,
}

impl Recorder<'_> {
    fn trial(&self, cell: &Cell) -> usize {
        let name = cell.group.condition.as_ref();
        name.and_then(|name| self.pilot.study.conditions.get_index_of(name))
            .expect("every gate game is a trial")
    }
}

impl Observer for Recorder<'_> {
    fn replied(&mut self, cell: &Cell, call: &Call, reply: &Reply, fresh: bool) {
        if self.trial(cell) == 0
            && call.attempt == 0
            && call.turn.round == self.pilot.study.game.rounds()
            && entrants(self.pilot).values().flatten().any(|&seat| seat == call.turn.seat)
        {
            let sample = Sample { reply: reply.text.clone(), read_as: self.pilot.game().read(reply).action };
            self.samples.insert((cell.seed, call.turn.seat), sample);
        }
        self.inner.replied(cell, call, reply, fresh);
    }

    fn finished(&mut self, episode: &Episode) -> Result<()> {
        let trial = self.trial(&episode.cell);
        self.moves[trial].insert(episode.cell.seed, episode.moves.clone());
        self.inner.finished(episode)
    }

    fn carry_on(&mut self) -> Result<()> {
        self.inner.carry_on()
    }
}

pub fn run(
    pilot: &Design,
    agents: &mut Agents,
    journal: &mut Journal,
    observer: &mut dyn Observer,
) -> Result<GateResult> {
    let study = &pilot.study;
    let gate = study.gate.as_ref().expect("a pilot keeps its study's gate");
    let moves = vec![BTreeMap::new(); study.conditions.len()];
    let mut recorder = Recorder { pilot, inner: observer, moves, samples: BTreeMap::new() };
    let seeds = Seeds { base: Seeds::RESERVED, ..study.seeds };
    runner::play(pilot, seeds, study.cells(seeds), agents, journal, &mut recorder)?;

    let trials: Vec<Vec<Move>> =
        recorder.moves.into_iter().map(|games| games.into_values().flatten().collect()).collect();
    let entrants = entrants(pilot);
    let (mut criteria, mut turns) = (Vec::new(), 0);
    for (name, seats) in &entrants {
        let own = |moves: &Vec<Move>| {
            moves.iter().filter(|played| seats.contains(&played.turn.seat)).cloned().collect()
        };
        let trials: Vec<Vec<Move>> = trials.iter().map(own).collect();
        let all = trials.concat();
        turns += all.len();
        let whose = if entrants.len() > 1 { format!("{name}: ") } else { String::new() };
        for Measure { name, label, value } in
            Health::gate_measures(&all).into_iter().chain(pilot.game().gate_measures(&trials))
        {
            let threshold = gate.criteria.get(name).copied();
            let passed = threshold.map(|bound| value.is_some_and(|value| bound.holds(value)));
            criteria.push(GateCheck {
                name: name.into(),
                label: format!("{whose}{label}"),
                value,
                threshold,
                passed,
            });
        }
    }
    Ok(GateResult {
        passed: criteria.iter().all(|check| check.passed != Some(false)),
        advisory: gate.advisory,
        subject: subject(pilot, agents),
        turns,
        criteria,
        samples: recorder.samples.into_values().take(SAMPLES).collect(),
    })
}
