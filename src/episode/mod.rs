//! One game in play: a state machine that asks questions and takes answers.

use crate::channel::Surroundings;
use crate::chat::{Message, Player, Reply, Request, Role, Sampler, Script};
use crate::digest::Stream;
use crate::error::Result;
use crate::event::{Channel, Event};
use crate::game::{Metrics, Move, Origin, Reading, Turn};
use crate::health::Health;
use crate::study::{Agent, Cell, Design, Setup};
use crate::verdict::Outcome;
use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

/// Who answers for the study's models.
#[derive(Clone, Default)]
pub struct Cast {
    /// Each model's identity, by its name in the study.
    pub identities: HashMap<String, Arc<str>>,
    /// The scripted agent that plays whenever a model does not.
    pub understudy: Option<String>,
    /// Models play only this many rounds, in the thick of the game, which then ends.
    pub sampled_rounds: Option<u32>,
}

impl Cast {
    pub fn scripted(kind: &str) -> Self {
        Self { understudy: Some(kind.to_owned()), ..Self::default() }
    }
}

#[derive(Clone)]
struct Seating {
    model: Option<Arc<str>>,
    player: Option<Arc<dyn Player>>,
}

#[derive(Clone)]
pub struct Call {
    pub turn: Turn,
    /// 0 for a turn's question, 1 for its follow-up.
    pub attempt: u32,
    pub request: Request,
}

#[derive(Clone)]
enum Progress {
    Asked,
    FollowedUp { first: Move },
    Moved(Move),
}

#[derive(Clone)]
pub struct Episode {
    pub cell: Cell,
    pub log: Vec<Event>,
    pub moves: Vec<Move>,
    setup: Setup,
    sampler: Sampler,
    seats: Vec<Seating>,
    model_rounds: RangeInclusive<u32>,
    donor: Arc<[Event]>,
    views: Vec<Vec<Event>>,
    open: Vec<(Turn, Progress)>,
    health: Health,
}

impl Episode {
    /// `donor` is the log of the game that this one is yoked to, if any.
    pub fn new(design: &Design, cell: Cell, cast: &Cast, donor: Arc<[Event]>) -> Result<Self> {
        let setup = design.setup(&cell).clone();
        let mut seats = Vec::new();
        for (seat, name) in setup.game.seats().iter().enumerate() {
            let (model, script) = match design.study.agent(name).expect("a design fills every seat") {
                Agent::Model(model) => (cast.identities.get(&model).cloned(), cast.understudy.clone()),
                Agent::Scripted(kind) => (None, Some(kind)),
            };
            let player = script.map(|kind| setup.game.player(&kind, seat, cell.seed));
            seats.push(Seating {
                model,
                player: player.transpose().map_err(|mistake| mistake.under("prompts"))?,
            });
        }
        let model_rounds = cast.sampled_rounds.map_or(1..=u32::MAX, |count| {
            let latest = design.study.rounds_of(&cell).saturating_sub(count);
            let skipped = setup.fork_round.map_or(latest / 2, |fork| fork.min(latest));
            skipped + 1..=skipped + count
        });
        Ok(Self {
            model_rounds,
            cell,
            log: Vec::new(),
            moves: Vec::new(),
            sampler: design.study.sampler,
            views: vec![Vec::new(); seats.len()],
            open: Vec::new(),
            health: Health::default(),
            setup,
            seats,
            donor,
        })
    }

    /// The calls of the turns that are due. None are left when the game is over.
    pub fn ask(&mut self) -> Result<Vec<Call>> {
        let due = self
            .setup
            .game
            .pending(&self.log)
            .into_iter()
            .filter(|turn| turn.round <= *self.model_rounds.end());
        self.open = due.map(|turn| (turn, Progress::Asked)).collect();
        self.open.iter().map(|&(turn, _)| self.call(turn)).collect()
    }

    pub fn next_round(&self) -> Option<u32> {
        self.setup.game.pending(&self.log).first().map(|turn| turn.round)
    }

    /// Takes over the play so far of a game that this one has not yet parted from.
    pub fn continue_from(&mut self, past: &Self) {
        let Self { log, moves, views, health, .. } = past.clone();
        (self.log, self.moves, self.views, self.health) = (log, moves, views, health);
    }

    /// Whether every turn that was asked for has been resolved.
    pub fn is_settled(&self) -> bool {
        self.open.is_empty()
    }

    /// Takes a reply, and returns the follow-up if it needs one.
    pub fn answer(&mut self, call: Call, reply: &Reply) -> Option<Call> {
        let turn = call.turn;
        let Reading { action, chain, off_menu } = self.setup.game.read(reply);
        let place = self.open.iter().position(|(open, _)| *open == turn).expect("only open turns have calls");
        let fallback = || self.setup.game.fallback(turn, &self.views[turn.seat]);
        let played = match &self.open[place].1 {
            Progress::FollowedUp { first } => Move {
                origin: if action.is_some() { Origin::FollowUp } else { Origin::Fallback },
                action: action.unwrap_or_else(fallback),
                off_menu: off_menu || first.off_menu,
                ..first.clone()
            },
            _ => {
                let (unread, truncated) = (action.is_none(), reply.is_truncated());
                let action = action.unwrap_or_default();
                let first = Move {
                    turn,
                    action,
                    chain,
                    origin: Origin::FirstReply,
                    forced: false,
                    off_menu,
                    truncated,
                };
                if unread {
                    self.open[place].1 = Progress::FollowedUp { first };
                    return Some(self.follow_up(call, reply));
                }
                first
            }
        };
        self.open[place].1 = Progress::Moved(played);
        if self.open.iter().all(|(_, progress)| matches!(progress, Progress::Moved(_))) {
            self.resolve();
        }
        None
    }

    pub fn metrics(&self) -> Metrics {
        let mut metrics = self.setup.game.metrics(&self.moves, self.setup.fork_round);
        metrics.extend(self.health.metrics());
        metrics
    }

    pub fn outcome(&self) -> Outcome {
        Outcome { rounds: self.log.last().map_or(0, |event| event.round), metrics: self.metrics() }
    }

    /// Replicates share their past, and differ from the fork on.
    fn replicate_in(&self, round: u32) -> u32 {
        if self.setup.fork_round.is_some_and(|fork| round >= fork) { self.cell.replicate } else { 0 }
    }

    /// The arm is left out, so that arms share their random numbers. The seat is not, or twins would
    /// answer alike. Servers take seeds below 2^31.
    fn call_seed(&self, turn: Turn, attempt: u32) -> u32 {
        let Turn { round, step, seat } = turn;
        let coordinates = [self.cell.seed, seat as u32, round, step, attempt, self.replicate_in(round)];
        (Stream::new("call", &coordinates.map(u64::from)).bits() >> 33) as u32
    }

    fn call(&self, turn: Turn) -> Result<Call> {
        let seating = &self.seats[turn.seat];
        let model_plays = seating.model.is_some() && self.model_rounds.contains(&turn.round);
        let player = seating.player.as_ref().filter(|_| !model_plays);
        let prompt = self.setup.game.prompt(turn, &self.views[turn.seat], player.is_some())?;
        let identity = player.map(|player| player.identity().into()).or_else(|| seating.model.clone());
        let request = Request {
            agent: identity.expect("the cast holds every model that plays"),
            messages: prompt.messages,
            sampler: self.sampler,
            call_seed: self.call_seed(turn, 0),
            choices: Vec::new(),
            script: player.map(|player| Script { player: player.clone(), cues: prompt.cues }),
        };
        Ok(Call { turn, attempt: 0, request })
    }

    fn follow_up(&self, Call { turn, mut request, .. }: Call, reply: &Reply) -> Call {
        let follow_up = self.setup.game.follow_up();
        request.messages.push(Message::new(Role::Assistant, &reply.text));
        request.messages.push(Message::new(Role::User, &follow_up.text));
        request.sampler =
            Sampler { temperature: 0.0, max_new_tokens: follow_up.max_new_tokens, ..self.sampler };
        request.call_seed = self.call_seed(turn, 1);
        request.choices.clone_from(&follow_up.choices);
        Call { turn, attempt: 1, request }
    }

    fn resolve(&mut self) {
        let Setup { game, arm, .. } = self.setup.clone();
        let first_move = self.moves.len();
        for (turn, progress) in std::mem::take(&mut self.open) {
            let Progress::Moved(mut played) = progress else { unreachable!("every turn has moved") };
            self.health.count(&played);
            if let Some(force) = arm.force(turn.seat, turn.round) {
                let (action, chain) = game.force(&played.action, force);
                self.health.targeted += 1;
                self.health.changed += usize::from(action != played.action);
                played = Move { action, chain, forced: true, ..played };
            }
            self.moves.push(played);
        }
        let first_event = self.log.len();
        self.log.extend(game.resolve(&self.moves[first_move..]));
        if game.pending(&self.log).is_empty() {
            return; // Nobody will see these events, so no count should include them.
        }
        for event in &self.log[first_event..] {
            let replicate = self.replicate_in(event.round);
            let around =
                Surroundings { seed: self.cell.seed, replicate, menu: game.menu(), donor: &self.donor };
            for seat in (0..self.views.len()).filter(|&seat| event.audience.includes(seat)) {
                let delivery = arm.deliver(event, seat, &around);
                let changed = usize::from(delivery.text.as_ref() != Some(&event.text));
                self.health.targeted += usize::from(delivery.targeted);
                self.health.changed += changed;
                if event.channel == Channel::Reasoning {
                    self.health.chains += 1;
                    self.health.chains_changed += changed;
                }
                self.views[seat].extend(delivery.text.map(|text| Event { text, ..event.clone() }));
            }
        }
    }

    /// Plays to the end, with `agent` answering each call at once.
    pub fn play(&mut self, mut agent: impl FnMut(&Call) -> Reply) -> Result<()> {
        while self.play_step(&mut agent)? {}
        Ok(())
    }

    /// Plays the turns that are due, and says whether there were any.
    pub fn play_step(&mut self, agent: &mut impl FnMut(&Call) -> Reply) -> Result<bool> {
        let mut calls = self.ask()?;
        let due = !calls.is_empty();
        while let Some(call) = calls.pop() {
            let reply = agent(&call);
            calls.extend(self.answer(call, &reply));
        }
        Ok(due)
    }
}

#[cfg(test)]
mod tests;
