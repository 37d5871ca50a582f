//! The metrics of a game in Python.

use super::step::{Happening, Next, What};
use super::{Python, Settings};
use crate::games::metric::{Metric, OWN_UNITS};
use crate::games::simultaneous::talk::Writing;
use crate::games::{Column, History, Metrics, Origin, Summary};
use crate::values::decode::object;
use crate::values::stats;
use crate::values::words::counted;
use serde_json::json;

pub const MEAN_PAYOFF: &str = "mean_payoff";
const MOST_COLUMNS: usize = 3;

/// The earliest first.
pub fn happenings(game: &Python) -> impl Iterator<Item = &Happening> {
    Vec::from_iter(game.steps()).into_iter().rev().flat_map(|step| &step.happenings)
}

pub fn series(game: &Python) -> Vec<(u32, &str, Option<f64>)> {
    let recorded = happenings(game).filter_map(|Happening { round, what }| match what {
        What::Record { name, value } => Some((*round, name.as_str(), *value)),
        _ => None,
    });
    recorded.collect()
}

/// The function cannot tell a fallback from a choice. With more than half of a seat's, the game says little about the seat.
fn is_mostly_fallbacks(history: &History, seat: usize) -> bool {
    let own = || history.moves.iter().filter(|played| played.turn.seat == seat && !played.is_talk);
    2 * own().filter(|played| played.origin == Origin::Fallback && !played.is_forced()).count()
        > own().count()
}

/// All are null until the function has returned.
pub fn metrics(game: &Python, history: &History) -> Metrics {
    let Settings { seats, metrics: declared, .. } = &game.rules.settings;
    let returned = game
        .last
        .as_ref()
        .and_then(|step| if let Next::End { metrics } = &step.next { Some(metrics) } else { None })
        .filter(|_| !(0..seats.len()).any(|seat| is_mostly_fallbacks(history, seat)));
    let mut totals = vec![0.0; seats.len()];
    for Happening { what, .. } in happenings(game) {
        if let What::Pay { seat, amount } = what {
            totals[*seat] += amount;
        }
    }
    let own = declared.keys().map(|name| (name.clone(), returned.and_then(|metrics| *metrics.get(name)?)));
    let of_seats = seats.iter().zip(&totals).map(|(seat, &total)| (format!("payoff_{seat}"), total));
    let payoffs = [(MEAN_PAYOFF.to_owned(), stats::mean(&totals))].into_iter().chain(of_seats);
    let payoffs = payoffs.map(|(name, total)| (name, returned.map(|_| total)));
    let writing = object(json!(Writing::of(&history.moves, 0)));
    own.chain(payoffs).map(|(name, value)| (name, json!(value))).chain(writing).collect()
}

pub fn meaning(settings: &Settings, key: &str) -> Option<Metric> {
    let words = match key.strip_prefix("payoff_") {
        _ if settings.metrics.contains_key(key) => return Some(settings.metrics[key].metric()),
        Some(seat) if settings.seats.iter().any(|own| own == seat) => {
            format!("payoff of {seat} over the whole game")
        }
        _ if key == MEAN_PAYOFF => "payoff of a seat over the whole game".into(),
        _ => return None,
    };
    Some(Metric::new(words, OWN_UNITS))
}

pub fn summary(settings: &Settings) -> Summary {
    let names = settings.metrics.keys().map(String::as_str).chain([MEAN_PAYOFF]).take(MOST_COLUMNS);
    let seats = Vec::from_iter(settings.seats.iter().map(|seat| format!("`{seat}`"))).join(", ");
    Summary {
        headline: names.map(|name| Column::new(name.to_owned(), name.replace('_', " "), 3)).collect(),
        about: format!("{} players play a game that its author wrote in Python.", settings.seats.len()),
        terms: Vec::new(),
        setting: format!(
            "The seats {seats} play `{}` for up to {}.",
            settings.play,
            counted(settings.rounds, "round")
        ),
        legend: "A game has no value if more than half of a seat's moves were fallbacks.".into(),
    }
}
