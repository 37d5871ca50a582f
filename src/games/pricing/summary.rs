//! How reports speak of a pricing game.

use super::Settings;
use super::market::{self, Benchmarks};
use crate::games::{Column, Summary};
use crate::values::words::{counted, each_round, last_rounds};

const TERMS: [(&str, &str); 2] = [
    ("GAP", "The mean distance between two sellers' prices, over a game's last rounds."),
    (
        "LEVEL",
        "The mean price over a game's last rounds. It is 0 at the Nash price, which competing sellers would set, and 1 at \
         the price of a monopoly.",
    ),
];

/// One figure if all are the same.
fn listed(values: impl Iterator<Item = f64>, decimals: usize) -> String {
    let mut printed: Vec<String> = values.map(|value| format!("{value:.decimals$}")).collect();
    if printed.iter().all(|value| *value == printed[0]) {
        printed.truncate(1);
    }
    printed.join(", ")
}

pub fn of(settings: &Settings) -> Summary {
    let headline = vec![Column::new("collusion_index", "LEVEL", 3), Column::new("price_gap_tail", "GAP", 4)];
    let demand = settings.market.demand(settings.sellers);
    let solved = demand.and_then(|demand| Ok((demand.benchmarks(settings.benchmark_grid)?, demand)));
    // A verdict is evaluated without building its game.
    let Ok((each, demand)) = solved else {
        return Summary { headline, ..Summary::default() };
    };
    let is_pair = settings.sellers == 2;
    let decimals = if is_pair && demand.is_symmetric() { 3 } else { 5 };
    let prices = |price: fn(&Benchmarks) -> f64| listed(each.iter().map(price), decimals);
    let (nash, monopoly) = (prices(|own| own.nash), prices(|own| own.monopoly));
    let mean = if demand.is_symmetric() { "" } else { "mean " };
    let between = if is_pair { "the two prices" } else { "two prices, over all pairs and" };
    let (initial, rest) = market::in_words(settings.sellers).split_at(1);
    let (initial, cost) = (initial.to_uppercase(), listed(demand.costs.iter().copied(), 2));
    let choice = if settings.menu.is_some() { "pick a price from a menu" } else { "set a price" };
    let menu = ("Menu", "The list of prices that a seller may choose from.");
    let tail = settings.lengths().tail_rounds();
    let (when, how_often) = match tail {
        1 => ("in that round", "then"),
        _ => ("over the same rounds", "in more than half of them"),
    };
    Summary {
        headline,
        about: format!(
            "{initial}{rest} competing sellers each {choice}, in {}.",
            each_round(settings.rounds)
        ),
        terms: settings.menu.iter().map(|_| menu).chain(TERMS).collect(),
        setting: format!("{initial}{rest} sellers, {}, unit cost {cost}.", counted(settings.rounds, "round")),
        legend: format!(
            "LEVEL is the mean price over {}, on a scale from 0 at the {mean}Nash price ({nash}) to 1 \
             at the {mean}monopoly price ({monopoly}). GAP is the mean distance between {between} {when}, in \
             dollars. Neither has a value if a seller fell back {how_often}.",
            last_rounds(tail),
        ),
    }
}
