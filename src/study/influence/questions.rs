//! Which questions the `influence` section asks of one game.

use super::answers::metric_names;
use super::{Figures, Influence, UNCHANGED};
use crate::study::channel::{Arm, Intervention, Span};
use crate::study::episode::Asking;
use crate::study::instrument::Rewrites;
use crate::study::{Agent, Setup, edit_checks};
use crate::values::error::{Mistake, Under};
use crate::values::event::{Seat, Turn};
use crate::values::scoring::Scoring;
use indexmap::{IndexMap, IndexSet};
use std::sync::Arc;

const MOST_DRAWS: u32 = 1_000;
/// For scripted agents, which stand in for a model whose files are not read.
const STAND_IN_LAYERS: u32 = 4;
const MOST_LAYERS: u32 = 1_024;

#[derive(Clone)]
pub struct Questions {
    /// For each round that may be asked, each asked seat's last choice in it.
    rounds: Vec<Vec<Turn>>,
    most_turns: Option<u32>,
    /// By name, in the order of `Influence::names`.
    pub variants: IndexMap<String, Arc<Arm>>,
    ways: IndexMap<String, Way>,
    pub activation_layers: Vec<u32>,
    pub figures: Figures,
    /// By seat: how it is asked, and how often.
    askings: Vec<(Asking, u32)>,
}

/// How one variant is asked.
#[derive(Clone, Default)]
pub struct Way {
    /// The variant whose chains it goes on from.
    pub lender: Option<String>,
    /// The variant whose own chains those replace.
    pub crosses: Option<String>,
    pub skips_chain: bool,
    /// Another goes on from its chains, or patches from it.
    pub lends_chain: bool,
    pub is_donor: bool,
    /// How many it sweeps.
    pub layers: Option<u32>,
}

impl Way {
    /// `layers` are those of the models that are asked.
    fn new(influence: &Influence, name: &str, layers: u32) -> Self {
        let all = || influence.variants.values();
        let lender = influence.lender(name).cloned();
        let message = influence.variants.get(name).map(|own| own.message.as_deref().unwrap_or(UNCHANGED));
        Self {
            crosses: message
                .filter(|message| lender.is_some() && influence.is_asked_as_usual(message))
                .map(Into::into),
            lender,
            skips_chain: influence.skips_chain(name),
            lends_chain: all().filter_map(|other| other.lender()).any(|lender| lender == name),
            is_donor: all().flat_map(|other| other.donors()).any(|donor| donor == name),
            layers: influence.sweeps(name).then_some(layers),
        }
    }

    /// The layer of each round of asking.
    pub fn stops(&self) -> Vec<Option<u32>> {
        self.layers.map_or(vec![None], |count| (0..count).map(Some).collect())
    }
}

impl Questions {
    /// `setup` is that of the arm that supplies the turns.
    pub fn new(influence: &Influence, setup: &Setup) -> Result<Self, Mistake> {
        Mistake::unless(influence.turns != Some(0), "turns", "must be at least 1")?;
        Mistake::unless(influence.chains <= MOST_DRAWS, "chains", format!("must be at most {MOST_DRAWS}"))?;
        let samples_fit = influence.samples.is_none_or(|samples| (1..=MOST_DRAWS).contains(&samples));
        Mistake::unless(samples_fit, "samples", format!("must be from 1 to {MOST_DRAWS}"))?;

        let advice = "this is for a game in Python that asks for several things; leave it out";
        Mistake::unless(influence.label.is_none() || setup.director.is_some(), "label", advice)?;
        let rounds = rounds(influence, setup)?;
        let asking = |agent: &Agent| match agent {
            Agent::Hosted(_) if influence.samples.is_some() || agent.why_unscorable().is_some() => {
                (Asking::InText, influence.samples.unwrap_or_default())
            }
            _ if influence.chains == 0 => (Asking::AtOnce, 1),
            _ => (Asking::AfterChain, influence.chains),
        };
        let askings: Vec<_> = setup.agents.iter().map(asking).collect();
        let unasked = rounds.iter().flatten().find(|turn| askings[turn.seat].1 == 0);
        if let Some(cause) = unasked.and_then(|turn| setup.agents[turn.seat].why_unscorable()) {
            let advice =
                "Or else have each question asked many times, with `samples: 20` here or --samples 20";
            return Err(Mistake::new("", format!("{cause}. {advice}")));
        }

        let seats: IndexSet<Seat> = rounds.iter().flatten().map(|turn| turn.seat).collect();
        let layers_of = |&seat: &Seat| influence.model_layers.get(setup.agents[seat].name()).copied();
        let layers: IndexSet<u32> = seats.iter().filter_map(layers_of).collect();
        let advice = "the models that are asked differ in their number of layers, so no one sweep fits them; name one seat";
        Mistake::unless(layers.len() <= 1, "seat", advice)?;
        let layers = layers.first().copied().unwrap_or(STAND_IN_LAYERS);
        Mistake::unless(
            (1..=MOST_LAYERS).contains(&layers),
            "model_layers",
            "col counts these itself; leave them out",
        )?;

        let (mut variants, mut ways) = (IndexMap::new(), IndexMap::new());
        for name in influence.names() {
            let arm = |rules: &[Intervention]| {
                Arm::new(rules, setup.game.seats(), setup.rounds, setup.fork_round, setup.director.is_some())
            };
            // Its own alone first, so that a mistake gets its place in the file.
            influence.variants.get(name).map(|own| arm(&own.rules).under(own.path(name))).transpose()?;
            let rules = Vec::from_iter(influence.rules(name).into_iter().cloned());
            variants.insert(name.to_owned(), Arc::new(arm(&rules)?));
            ways.insert(name.to_owned(), Way::new(influence, name, layers));
        }
        let scoring = setup.game.scoring(rounds[0][0]).expect("only turns with options are asked");
        let questions = Self {
            rounds,
            most_turns: influence.turns,
            variants,
            ways,
            activation_layers: influence.activations.iter().flat_map(|own| own.layers.clone()).collect(),
            figures: Figures::new(&scoring),
            askings,
        };
        seats.into_iter().try_for_each(|seat| questions.check_seat(influence, setup, seat))?;
        Ok(questions)
    }

    /// Whether the seat can be asked in every variant's way.
    fn check_seat(&self, influence: &Influence, setup: &Setup, seat: Seat) -> Result<(), Mistake> {
        let (name, agent) = (&setup.game.seats()[seat], &setup.agents[seat]);
        let advice = format!("only a local model's can be stored, and {name} is played by {agent}");
        Mistake::unless(
            influence.activations.is_none() || matches!(agent, Agent::Model(_)),
            "activations",
            advice,
        )?;
        for (own, variant) in &influence.variants {
            let advice =
                format!("{name} gives samples of whole replies, so its chain cannot be replaced or left out");
            let gives_samples = self.askings[seat].0 == Asking::InText;
            Mistake::unless(
                variant.chain.is_none() || !gives_samples,
                &format!("variants.{own}.chain"),
                advice,
            )?;
            let writes = self.asking(own, seat).0 != Asking::AtOnce;
            for (index, rule) in variant.rules.iter().enumerate() {
                edit_checks::check_seat(setup, rule, seat, writes).under(index).under(variant.path(own))?;
            }
        }
        Ok(())
    }

    /// For a finished game in Python, whose turns and options are known only now.
    pub fn of_played(&self, influence: &Influence, setup: &Setup) -> Result<Self, Mistake> {
        let scoring = |turn: Turn| {
            setup
                .game
                .scoring(turn)
                .filter(|own| influence.label.as_ref().is_none_or(|label| *label == own.label))
        };
        let of_round = |possible: &Vec<Turn>| {
            let is_asked =
                |turn: &Turn| possible.iter().any(|own| own.seat == turn.seat) && scoring(*turn).is_some();
            last_choices(setup.game.turns(possible[0].round).into_iter().filter(is_asked))
        };
        let mut rounds = Vec::from_iter(self.rounds.iter().map(of_round));
        // Before the first turn of all, nobody has sent anything.
        let opening = setup.game.turns(1).first().map(|turn| (turn.round, turn.step));
        rounds.iter_mut().for_each(|turns| turns.retain(|turn| Some((turn.round, turn.step)) != opening));
        rounds.retain(|turns| !turns.is_empty());
        let scorings = Vec::from_iter(rounds.iter().flatten().filter_map(|&turn| scoring(turn)));
        let labels =
            Vec::from_iter(IndexSet::<&str>::from_iter(scorings.iter().map(|own| own.label.as_str())));
        let advice = format!(
            "the game asks for {}, which cannot be averaged; name one of them here",
            labels.join(" and ")
        );
        Mistake::unless(labels.len() <= 1, "influence.label", advice)?;
        let options: IndexSet<String> = scorings.into_iter().flat_map(|own| own.options).collect();
        Ok(Self {
            rounds,
            figures: Figures::new(&Scoring::new("", options.into_iter().collect())),
            ..self.clone()
        })
    }

    /// The turns that are asked in the games of a seed. A few are taken from the middles of equal stretches of the game,
    /// with the seats in rotation. The next seed starts with the next seat, so that no seat is tied to a round.
    pub fn turns(&self, seed: u32) -> Vec<Turn> {
        let all = self.rounds.concat();
        let Some(count) = self.most_turns.map(|most| most as usize).filter(|&most| most < all.len()) else {
            return all;
        };
        let place = |index: usize| {
            let round = (2 * index + 1) * self.rounds.len() / (2 * count);
            (round, (index + seed as usize) % self.rounds[round].len())
        };
        let mut places: IndexSet<_> = (0..count).map(place).collect();
        places.sort();
        places.into_iter().map(|(round, turn)| self.rounds[round][turn]).collect()
    }

    /// Those that any seed may be asked.
    pub fn possible_turns(&self) -> Vec<Turn> {
        let asked: Vec<u32> = self.turns(0).iter().map(|turn| turn.round).collect();
        self.rounds
            .iter()
            .filter(|turns| asked.binary_search(&turns[0].round).is_ok())
            .flatten()
            .copied()
            .collect()
    }

    pub fn way(&self, variant: &str) -> &Way {
        &self.ways[variant]
    }

    /// How a seat is asked under a variant, and how often at each of its stops.
    pub fn asking(&self, variant: &str, seat: Seat) -> (Asking, u32) {
        match self.way(variant) {
            Way { skips_chain: true, .. } => (Asking::AtOnce, 1),
            Way { lender: Some(_), .. } => (Asking::AtOnce, self.askings[seat].1),
            _ => self.askings[seat],
        }
    }

    pub fn rewrites(&self) -> bool {
        self.variants.values().any(|arm| arm.rewrites())
    }

    /// Those that rules can use.
    pub fn metric_names(&self) -> Vec<String> {
        let of_rewrites = if self.rewrites() { Rewrites::default().metrics() } else { Default::default() };
        metric_names(&self.figures).into_iter().chain(of_rewrites.into_iter().map(|(name, _)| name)).collect()
    }

    /// The seats whose probabilities are asked for.
    pub fn scored_seats(&self) -> impl Iterator<Item = Seat> {
        self.rounds
            .iter()
            .flatten()
            .map(|turn| turn.seat)
            .filter(|&seat| self.askings[seat].0 != Asking::InText)
    }

    pub fn is_ever_asked(&self, asking: Asking) -> bool {
        self.rounds.iter().flatten().any(|turn| self.askings[turn.seat].0 == asking)
    }

    /// For each asked turn of one game and one variant: how it is asked, and the calls without follow-ups.
    pub fn calls(&self, variant: &str, seed: u32) -> impl Iterator<Item = (Asking, u64)> {
        let stops = u64::from(self.way(variant).layers.unwrap_or(1));
        self.turns(seed).into_iter().map(move |turn| {
            let (asking, draws) = self.asking(variant, turn.seat);
            (asking, stops * u64::from(draws))
        })
    }
}

/// A seat's earlier choice in a round is only tentative.
fn last_choices(choices: impl Iterator<Item = Turn>) -> Vec<Turn> {
    choices.map(|turn| (turn.seat, turn)).collect::<IndexMap<_, _>>().into_values().collect()
}

fn rounds(influence: &Influence, setup: &Setup) -> Result<Vec<Vec<Turn>>, Mistake> {
    let Setup { game, agents, .. } = setup;
    let only =
        influence.seat.as_ref().map(|name| Mistake::find("seat", "seat", name, game.seats())).transpose()?;
    let has_model = agents.iter().any(Agent::is_model);
    let is_asked = |turn: &Turn| {
        let is_its_seat = only.map_or(agents[turn.seat].is_model() || !has_model, |seat| seat == turn.seat);
        is_its_seat && game.scoring(*turn).is_some()
    };
    Mistake::unless(
        game.turns(1).into_iter().any(|turn| game.scoring(turn).is_some()),
        "",
        "this gives a probability to every combination of the move's numbers, and there are too many; offer fewer, or \
         use `between` without a `step`",
    )?;
    Mistake::unless(
        game.turns(1).iter().any(is_asked),
        "seat",
        "no seat that would be asked chooses among moves; name one that does",
    )?;
    let span = influence.rounds.resolve(setup.rounds, setup.fork_round)?;
    let last = setup.rounds;
    let ends_in_time = !matches!(influence.rounds, Span::Between([_, end]) if end > last);
    Mistake::unless(ends_in_time, "rounds", format!("goes beyond the game's last round, which is {last}"))?;

    let of_round = |round| {
        last_choices(
            game.turns(round).into_iter().filter(|turn| is_asked(turn) && (turn.round, turn.step) != (1, 0)),
        )
    };
    let rounds: Vec<Vec<Turn>> =
        (*span.start()..=last.min(*span.end())).map(of_round).filter(|turns| !turns.is_empty()).collect();
    Mistake::unless(
        !rounds.is_empty(),
        "rounds",
        "selects only the opening turn, when no seat has been sent anything; ask about a later round",
    )?;
    Ok(rounds)
}
