//! A custom game, for reports.

use super::scope::Round;
use super::settings::Settings;
use super::{Custom, metrics};
use crate::games::simultaneous::{self, has_fallen_back};
use crate::games::story::{Chart, Scene, Story, Tone};
use crate::games::{Column, History, Move, Summary};
use crate::values::words::{counted, each_round, last_rounds};

/// Of a study's own metrics, so many are in the table by seed.
const MOST_COLUMNS: usize = 3;

pub fn tell(game: &Custom, history: &History) -> Story {
    let (seats, moves) = (&game.formulas.scope.seats, &game.moves);
    let rounds: Vec<(&[Move], Round)> = simultaneous::rounds(&history.moves, seats.len())
        .map(|played| (played, game.settled_round(played, &history.log)))
        .collect();
    let mut charts = Vec::new();
    for (index, part) in moves.parts.iter().enumerate() {
        let mut chart = match (moves.names.first(), &part.name[..]) {
            (Some(first), _) => Chart::new("moves", format!("How often {first} is chosen"), "Share of moves"),
            (None, "") => Chart::new("moves", "Moves", part.label().to_owned()),
            (None, name) => {
                Chart::new(format!("moves-{name}"), format!("Moves: {name}"), part.label().to_owned())
            }
        };
        for (seat, name) in seats.iter().enumerate() {
            let drawn = |(played, round): &(&[Move], Round)| {
                let number = round.moves[seat][index];
                let value = if moves.names.is_empty() { number } else { f64::from(number == 0.0) };
                (!has_fallen_back(&played[seat])).then_some(value)
            };
            chart = chart.line(name, rounds.iter().map(drawn));
        }
        charts.push(chart);
    }
    for metric in game.formulas.metrics.iter().filter(|metric| metric.is_own || metric.name == "mean_payoff")
    {
        let title = if metric.is_own { metric.name.clone() } else { "Payoffs".into() };
        let mut chart = Chart::new(format!("metric-{}", metric.name), title.clone(), title);
        let lines = if metric.is_by_seat { &seats[..] } else { std::slice::from_ref(&metric.name) };
        for (seat, name) in lines.iter().enumerate() {
            let value = |round: &(&[Move], Round)| {
                metrics::in_round(game, metric, seat, round).filter(|_| !round.0.iter().any(has_fallen_back))
            };
            chart = chart.line(name, rounds.iter().map(value));
        }
        charts.push(chart);
    }
    let is_one_number = moves.parts.len() == 1 && moves.names.is_empty();
    let scene = |(played, round): &(&[Move], Round)| {
        let (tone, outcome) = match &round.moves[..] {
            _ if !played.iter().all(Move::is_choice) => (Tone::Unknown, "unreadable or forced"),
            [first, rest @ ..] if rest.iter().all(|other| other == first) => (Tone::Together, "equal moves"),
            [first, second] if is_one_number && first > second => (Tone::FirstAhead, "first seat higher"),
            [_, _] if is_one_number => (Tone::SecondAhead, "second seat higher"),
            _ => (Tone::Apart, "unequal moves"),
        };
        Scene::new(tone, outcome, &[])
    };
    Story { charts, scenes: rounds.iter().map(scene).collect(), ..Story::default() }
}

/// As code in Markdown, on one line.
fn code(text: &str) -> String {
    format!("`{}`", text.split_whitespace().collect::<Vec<_>>().join(" ").replace('`', "'"))
}

pub fn summary(settings: &Settings) -> Summary {
    let shown = || settings.metrics.iter().take(MOST_COLUMNS);
    let mut headline: Vec<Column> =
        shown().map(|(name, _)| Column::new(name.clone(), name.clone(), 3)).collect();
    if headline.len() < MOST_COLUMNS {
        headline.push(Column::new("mean_payoff", "mean payoff", 3));
    }
    let seats = Vec::from_iter(settings.seats.keys().map(|seat| code(seat))).join(", ");
    let payoff = code(&settings.payoff);
    let meanings: String =
        shown().map(|(name, own)| format!("{} is {}. ", code(name), code(own.formula()))).collect();
    Summary {
        headline,
        about: format!(
            "{} players move at the same time in {}, and each earns {}.",
            settings.seats.len(),
            each_round(settings.rounds),
            settings.payoff.trim()
        ),
        terms: Vec::new(),
        setting: format!(
            "The seats {seats} play {}, and each earns {payoff}.",
            counted(settings.rounds, "round")
        ),
        legend: format!(
            "{meanings}A metric is a mean over {}, without those in which a seat fell back. It has no value if \
             those are more than half.",
            last_rounds(settings.lengths().tail_rounds())
        ),
    }
}
