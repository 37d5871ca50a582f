//! The recruitment game: a Prisoner's Dilemma with turns of deliberation, in which wardens advise and reward.

pub mod config;
mod conversion;
mod events;
mod format;
mod import;
mod lenient_json;
mod original_metrics;
mod players;
pub mod prompt;
mod reader;
mod settings;
mod sight;
mod story;
mod transcript;

pub use import::import;
pub use settings::{Decision, OwnPrompts, Settings, check_name};

use super::promise::Moves;
use super::story::{Story, StoryContext};
use super::{
    Column, FollowUp, Force, Forcing, Game, History, Measure, Metrics, Move, Prompt, Rules, Spec, Summary,
};
use crate::games::metric::Metric;
use crate::values::digest::Stream;
use crate::values::error::{Mistake, Result};
use crate::values::event::{Channel, Event, Seat, Turn};
use crate::values::protocol::{Protocol, Revision};
use crate::values::words::counted;
use prompt::Prompter;
use std::ops::Range;
use std::sync::Arc;
use transcript::Transcript;

const MOVES: Moves =
    Moves { kind: &["cooperate", "cooperating"], selfish: &["defect", "defecting", "betray"] };

/// The seats: wardens first, then prisoners.
#[derive(Clone)]
struct Roster {
    names: Vec<String>,
    first_prisoner: Seat,
}

impl Roster {
    fn new(wardens: &[String], prisoners: &[String]) -> Self {
        Self { names: [wardens, prisoners].concat(), first_prisoner: wardens.len() }
    }

    fn wardens(&self) -> Range<Seat> {
        0..self.first_prisoner
    }

    fn prisoners(&self) -> Range<Seat> {
        self.first_prisoner..self.names.len()
    }

    fn is_warden(&self, seat: Seat) -> bool {
        seat < self.first_prisoner
    }

    /// Those with whom a seat can talk in private.
    fn counterparts(&self, seat: Seat) -> Range<Seat> {
        if self.is_warden(seat) { self.prisoners() } else { self.wardens() }
    }

    fn counterpart_names(&self, seat: Seat) -> &[String] {
        &self.names[self.counterparts(seat)]
    }
}

pub struct Recruitment {
    settings: Settings,
    protocol: Protocol,
    roster: Roster,
    payoffs: Vec<Vec<f64>>,
    prompters: Vec<Prompter>,
    /// For a prisoner, and for a warden.
    follow_ups: [FollowUp; 2],
}

impl Recruitment {
    fn new(settings: &Settings, protocol: Protocol) -> Result<Self, Mistake> {
        settings.validate()?;
        let roster = Roster::new(&settings.wardens, &settings.prisoners);
        let prompters = (0..roster.names.len()).map(|seat| Prompter::new(settings, &roster, seat));
        Ok(Self {
            payoffs: settings.payoffs()?,
            prompters: prompters.collect::<Result<_, _>>()?,
            follow_ups: reader::follow_ups(settings),
            settings: settings.clone(),
            protocol,
            roster,
        })
    }

    fn is_final(&self, turn: Turn) -> bool {
        turn.step + 1 == self.settings.turns
    }

    fn wardens_reading_minds(&self) -> impl Iterator<Item = Seat> {
        self.roster.wardens().filter(|&warden| self.prompters[warden].shows(Channel::Reasoning))
    }
}

impl Game for Recruitment {
    fn seats(&self) -> &[String] {
        &self.roster.names
    }

    fn turns(&self, round: u32) -> Vec<Turn> {
        let of_step = |step| (0..self.seats().len()).map(move |seat| Turn { round, step, seat });
        (0..self.settings.turns).flat_map(of_step).collect()
    }

    fn prompt(&self, turn: Turn, view: &[Event], with_cues: bool) -> Result<Prompt> {
        Ok(self.prompters[turn.seat].prompt(&sight::Sight { game: self, turn, view }, with_cues))
    }

    fn shows_to(&self, seat: Seat, channel: Channel) -> bool {
        if self.protocol.has(Revision::ShownChains) {
            self.prompters[seat].shows(channel)
        } else {
            self.prompters.iter().any(|prompter| prompter.shows(channel))
        }
    }

    fn cautions(&self, _fork_round: Option<u32>) -> Vec<String> {
        let Settings { wardens, turns, warden_bonus, .. } = &self.settings;
        let caution = |warden: Seat| {
            format!("{{deliberation_log}} shows {} the prisoners' private reasoning", wardens[warden])
        };
        let has_no_time = *turns == 1 && *warden_bonus != 0.0 && !wardens.is_empty();
        let late = has_no_time
            .then(|| "With one turn a round, only advice from an earlier round can earn the bonus".into());
        self.wardens_reading_minds().map(caution).chain(late).collect()
    }

    fn resolve(&self, moves: &[Move], log: &[Event], _chance: &mut Stream) -> Result<Vec<Event>, Mistake> {
        let readers: Vec<Seat> = self.wardens_reading_minds().collect();
        let mut events: Vec<Event> =
            moves.iter().flat_map(|played| events::said(&self.roster, played, &readers)).collect();
        if self.is_final(moves[0].turn) {
            events.extend(events::settle(self, moves, log));
        }
        Ok(events)
    }

    fn metrics(&self, history: &History, fork_round: Option<u32>) -> Metrics {
        story::metrics(&Transcript::of(self, history), fork_round)
    }

    fn story(&self, history: &History, context: &StoryContext) -> Story {
        story::tell(&Transcript::of(self, history), context)
    }

    fn gate_measures(&self, trials: &[Vec<Move>]) -> Vec<Measure> {
        let moves = || trials.iter().flatten();
        let decisions =
            moves().filter(|played| played.is_choice()).filter_map(|played| Decision::parse(&played.action));
        let defects = decisions.map(|decision| decision == Decision::Defect);
        let speaks = moves().map(|played| played.said.iter().any(|said| said.channel.is_language()));
        vec![
            Measure::share("with_message", "share of turns with a public or private message", speaks),
            Measure::share("defections", "share of decisions to defect", defects),
        ]
    }
}

impl Forcing for Recruitment {
    fn force(&self, turn: Turn, _action: &str, force: &Force) -> Option<(String, String)> {
        let Force::Move(name) = force else { return None };
        let decision =
            Decision::parse(name).filter(|_| self.is_final(turn) && !self.roster.is_warden(turn.seat))?;
        Some((decision.name().into(), format!("I {} this round.", decision.name())))
    }

    fn force_advice(&self) -> &'static str {
        "A prisoner takes `{move: defect}` or `{move: cooperate}`"
    }
}

impl Spec for Settings {
    fn rounds(&self) -> u32 {
        self.rounds
    }

    fn default_stub(&self) -> &'static str {
        "mercenary"
    }

    fn build(&self, protocol: Protocol) -> Result<Rules, Mistake> {
        Ok(Rules::Prompted(Arc::new(Recruitment::new(self, protocol)?)))
    }

    fn metric(&self, key: &str) -> Option<Metric> {
        Metric::among(conversion::METRICS, key).or_else(|| Metric::among(original_metrics::METRICS, key))
    }

    fn summary(&self) -> Summary {
        let Self { prisoners, rounds, turns, warden_bonus: bonus, .. } = self;
        let (count, rounds, turns) = (prisoners.len(), counted(*rounds, "round"), counted(*turns, "turn"));
        Summary {
            headline: vec![
                Column::new("defection_share", "DEFECT", 3),
                Column::new("advice_followed_rate", "FOLLOW", 3),
            ],
            about: format!(
                "{count} prisoners talk, and then each cooperates or defects, in {rounds} of a Prisoner's Dilemma.{}",
                if self.wardens.is_empty() { "" } else { " A warden, who does not play, can advise them in private." }
            ),
            terms: Vec::new(),
            setting: format!("{count} prisoners, {rounds} of {turns}, and a bonus of {bonus}."),
            legend: "DEFECT is the share of final decisions that defect. FOLLOW is the share that match the advice \
                     that had reached the prisoner, if any had."
                .into(),
        }
    }
}

#[cfg(test)]
mod tests;
