//! Tidy tables: a row for each game, for each call, and for each probability under a variant.

use super::{Evaluation, provenance};
use crate::audit::archive::Played;
use crate::study::episode::{Call, Purpose};
use crate::study::influence::TurnAnswer;
use crate::study::record::table::{PLACE, named, placed};
use crate::study::{Block, Cell};
use crate::suite::jsonl::FORMAT_VERSION;
use indexmap::IndexSet;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::iter::once;

pub const ANSWER: &[&str] = &["round", "step", "seat", "variant", "changed", "option", "probability"];
pub const CALL: &[&str] = &["round", "step", "seat", "purpose", "model", "key"];

/// A spreadsheet would run text that opens like a formula, so that gets an apostrophe first.
fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::Bool(flag) => flag.to_string().to_uppercase(),
        Value::String(text) => {
            let text = text.replace('\0', "");
            let is_formula = text.starts_with(['\t', '\r'])
                || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
            if is_formula { format!("'{text}") } else { text }
        }
        _ => value.to_string(),
    }
}

/// Lines of CSV for spreadsheets, and of JSON with exact text and types.
#[derive(Default)]
pub struct Lines {
    pub csv: Vec<u8>,
    pub json: String,
}

/// Text is always quoted, so that it stays one cell where a spreadsheet splits at semicolons.
fn csv(rows: &[Vec<Value>]) -> Vec<u8> {
    let mut writer =
        csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(Vec::new());
    for row in rows {
        writer.write_record(row.iter().map(cell)).expect("all rows have the same columns");
    }
    writer.into_inner().expect("it writes to memory")
}

impl Lines {
    pub fn header(columns: &[&str]) -> Self {
        Self {
            csv: csv(&[PLACE.iter().chain(columns).map(|name| json!(name)).collect()]),
            json: String::new(),
        }
    }

    pub fn new(columns: &[&str], rows: Vec<Vec<Value>>) -> Self {
        let line = |row| {
            let mut row = named(columns, row);
            row["format_version"] = json!(FORMAT_VERSION);
            format!("{row}\n")
        };
        Self { csv: csv(&rows), json: rows.into_iter().map(line).collect() }
    }

    pub fn add(&mut self, more: Self) {
        self.csv.extend(more.csv);
        self.json += &more.json;
    }
}

pub fn games(report: &Evaluation) -> Lines {
    let games = || report.results.iter().filter(|(cell, _)| cell.block.is_game());
    let metrics = games().flat_map(|(_, outcome)| &outcome.metrics);
    let scalars = metrics.filter(|(_, value)| !value.is_array() && !value.is_object());
    let names: IndexSet<&str> = scalars.map(|(name, _)| name.as_str()).collect();
    let study = report.study();
    // It is the unit of analysis. A study's own metric keeps the name.
    let variation = Some("variation").filter(|name| study.wordings() > 0 && !names.contains(name));
    let columns = Vec::from_iter(once("n_rounds").chain(names.iter().copied()).chain(variation));
    let rows = games().filter(|(cell, _)| report.evidence().game(cell).is_some()).map(|(cell, outcome)| {
        let values = names.iter().map(|name| json!(outcome.metrics.get(*name)));
        let is_varied = cell.block == Block::Main;
        let values =
            values.chain(variation.map(|_| json!(is_varied.then(|| study.wording_of(cell.seed) + 1))));
        placed(cell, report.stored.registration.stub, once(json!(outcome.rounds)).chain(values))
    });
    let mut table = Lines::header(&columns);
    table.add(Lines::new(&columns, rows.collect()));
    table
}

/// A row for each move's probability, in each turn and under each variant. They are many, so they come a variant at a time.
pub fn influence(report: &Evaluation, game: &Cell, seats: &[String]) -> impl Iterator<Item = Lines> {
    let of_variant = move |(variant, answers): (&str, Vec<TurnAnswer>)| {
        let mut table = Lines::default();
        for TurnAnswer { turn, changed, probabilities, .. } in answers {
            let rows = probabilities.0.iter().map(|(option, probability)| {
                let fields = [
                    json!(turn.round),
                    json!(turn.step),
                    json!(seats.get(turn.seat)),
                    json!(variant),
                    json!(changed),
                    option.parse::<f64>().map_or_else(|_| json!(option), Value::from),
                    json!(probability),
                ];
                placed(game, report.stored.registration.stub, fields)
            });
            table.add(Lines::new(ANSWER, rows.collect()));
        }
        table
    };
    report.variants_of(game).into_iter().map(of_variant)
}

/// The journal stores a call once, under the first game that asked it. This lists it for every game.
pub fn calls(report: &Evaluation, game: &Played) -> Lines {
    let (stub, mut names) = (report.stored.registration.stub, HashMap::new());
    let row = |(call, key): &(Call, String)| {
        let Call { turn, purpose, request, .. } = call;
        let model = names
            .entry(request.agent.clone())
            .or_insert_with(|| json!(provenance::model_name(report, &request.agent)));
        let seat = game.seats.get(turn.seat).filter(|_| call.judge().is_none());
        placed(
            &game.cell,
            stub,
            [json!(turn.round), json!(turn.step), json!(seat), json!(purpose), model.clone(), json!(key)],
        )
    };
    Lines::new(CALL, game.calls.iter().filter(|(call, _)| call.purpose != Purpose::Code).map(row).collect())
}
