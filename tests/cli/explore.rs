//! `col explore`, expected metrics and variations.

use crate::harness::{Desk, in_project};
use crate::mock::{Mock, completion, ok};
use serde_json::Value;

fn with_conditions(last: &str) -> String {
    let conditions: String = ["a", "b", "c", "d", "e", last]
        .iter()
        .enumerate()
        .map(|(at, word)| {
            format!("  c{at}: {{prompts: {{system: 'Shop {word}: {{{{ menu | join(\", \") }}}}'}}}}\n")
        })
        .collect();
    format!(
        "game: {{pricing: {{rounds: 2}}}}\nmodel: m\nseeds: {{count: 20}}\narms: {{full: []}}\nconditions:\n{conditions}\
         predictions: [{{id: P, metric: collusion_index, of: c0/full, versus: c5/full, test: t, alpha: 0.05}}]"
    )
}

#[test]
fn after_an_edit_to_one_of_six_conditions_only_its_calls_are_made_and_the_registration_says_so() {
    let reply = |number: usize| format!("Call {number}.\nPRICE: {}", ["1.64", "1.70", "1.76"][number % 3]);
    let (desk, mock) = (Desk::new(), Mock::start(move |asked| ok(completion(&reply(asked.number)))));
    let served = format!("s.yaml --endpoint {}", mock.url);
    let explore = |word: &str, seeds: u32| {
        desk.write("s.yaml", with_conditions(word));
        desk.col(&format!("explore {served} --seeds {seeds}"), 0)
    };
    let first = explore("f", 3).says("72 new calls").says("EXPLORATORY").says("95% t");
    assert!(!first.stdout.contains("PASS") && !first.stdout.contains("FAIL"));
    explore("g", 3).says("12 new calls").says("60 from the journal");
    explore("f", 3).says(" 0 new calls");
    explore("f", 4).says("24 new calls");
    let calls = desk.rows("suite/s/explore/journal.jsonl");
    assert!(calls.len() == 96 && calls.iter().all(|call| call["seed"].as_u64() > Some(1_000_000_000)));
    assert!(desk.read("suite/s/explore/figures/effects.svg").contains("EXPLORATORY"));

    assert_eq!(desk.col("plan s.yaml --json", 0).json()["per_seed"]["calls"], 24.0);
    desk.col("compare suite/s suite/s/explore --out both", 0);
    desk.col("show s.yaml --arm c0/full --seed 1500000100", 0);
    for command in ["verify s.yaml", "amend s.yaml --reason none", "run --out suite/s/explore"] {
        desk.col(command, 2).says("holds an exploration");
    }

    desk.col(&format!("run {served} --seeds 2 --no-diagnose"), 0)
        .says("48 new calls")
        .says("explored 2 designs");
    assert!(desk.read("suite/s/prereg.md").contains("explored 2 designs"));
    desk.col("verify s.yaml", 0);
    desk.col(&format!("explore {served}"), 2).says("registered already");
}

#[test]
fn the_expected_gap_of_the_reference_suite_is_added_by_an_amendment() {
    let desk = Desk::new();
    desk.copy(&in_project("suite/reference/channel"), "s");
    desk.col("amend --out s --reason noise --set predictions.P1.metric=expected_price_gap_tail", 0);
    let found = &desk.json("s/verdict.json")["predictions"][0];
    let [mean, high] =
        [&found["mean_diff"], &found["t_ci"][1]].map(|dollars| 100.0 * dollars.as_f64().unwrap());
    assert_eq!(format!("{mean:.1} ± {:.1}", high - mean), "11.6 ± 3.8");
    assert_eq!(found["post_hoc"], true);
    desk.col("verify --out s", 0);
}

const VARIED: &str = "game: {pricing: {rounds: 3}}
model: m
answer: scored
seeds: {count: 12}
variations:
  - {prompts: {system: 'First: {{ menu | join(\", \") }}'}}
  - {prompts: {system: 'Second: {{ menu | join(\", \") }}'}}
  - {prompts: {system: 'Third: {{ menu | join(\", \") }}'}, sampler: {temperature: 1}}
arms:
  full: []
  yoked: [{channel: reasoning, do: {yoke: {arm: full}}}]
  told: [{channel: reasoning, do: {replace: {text: [Take 1.41., Take 1.70., Take 1.99.]}}}]
predictions:
  - {id: P, metric: expected_collusion_index, of: told, versus: full, test: t, alpha: 0.05}
";

#[test]
fn blocks_take_the_variations_in_turn_and_each_is_one_observation() {
    let desk = Desk::new();
    desk.write("s.yaml", VARIED);
    let found = desk.col("run s.yaml --stub --out s --json", 0).json()["predictions"][0].take();
    for call in desk.rows("s/journal.jsonl") {
        let turn = (call["seed"].as_u64().unwrap() as usize - 100) / 2 % 3;
        let [system, user] = [0, 1].map(|at| call["messages"][at]["content"].as_str().unwrap());
        assert!(system.starts_with(["First", "Second", "Third"][turn]));
        assert_eq!(call["sampler"]["temperature"], [0.7, 0.7, 1.0][turn]);
        assert!(
            call["arm"] != "told"
                || call["round"] == 1
                || user.contains(["Take 1.41", "Take 1.70", "Take 1.99"][turn])
        );
    }
    let first: f64 = [0, 1, 6, 7].iter().filter_map(|&seed| found["values"][seed].as_f64()).sum();
    assert!((found["by_variation"][0].as_f64().unwrap() - first / 4.0).abs() < 1e-12);
    assert_eq!(found["n"], Value::from(3));
    assert!(desk.read("s/verdict.md").contains("## Variations"));
    for game in desk.rows("s/tables/games.jsonl") {
        assert_eq!(game["variation"], (game["seed"].as_u64().unwrap() - 100) / 2 % 3 + 1);
    }
    desk.col("verify --out s", 0);
    desk.col("diagnose s.yaml --replications 2", 0);
    desk.col("plan --out s", 0).says("more variations in proportion");
}

#[test]
fn a_design_that_cannot_be_what_it_says_is_refused_with_its_line() {
    for (from, to, words) in [
        ("answer: scored", "answer: text", "s.yaml:14: predictions.0.metric: expected_collusion_index needs"),
        (", Take 1.99.]", "]", "s.yaml:12: arms.told.0.do.replace.text"),
        ("count: 12", "count: 4", "s.yaml:4: seeds.count: 3 wordings need 6 seeds"),
        ("sampler: {temperature: 1}", "rounds: 5", "s.yaml:8: variations.2.rounds"),
        ("sampler: {temperature: 1}", "tale: 5", "s.yaml:8: variations.2"),
        ("arms:", "conditions: {hot: {sampler: {temperature: 2}}}\narms:", "the condition hot sets this too"),
        ("arms:", "stopping: {looks: [4, 12], rule: P}\narms:", "a variation of its own"),
    ] {
        let desk = Desk::new();
        desk.write("s.yaml", VARIED.replacen(from, to, 1));
        desk.col("run s.yaml", 2).says(words);
    }
}

#[test]
fn an_amendment_cannot_move_seeds_to_other_variations() {
    let plain = "game: {pricing: {rounds: 2}}\nmodel: m\nseeds: {count: 4}\narms: {full: []}\n";
    let varied = format!("{plain}variations: [{{own_history: 1}}, {{own_history: 2}}]\n");
    for (study, effect) in [(plain, "{replace: {text: [a, b]}}"), (&varied, "{yoke: {arm: full}}")] {
        let desk = Desk::new();
        desk.write("s.yaml", study);
        desk.col("run s.yaml --stub --out s", 0);
        desk.edit("s.yaml", "full: []", &format!("full: [], more: [{{channel: reasoning, do: {effect}}}]"));
        desk.col("amend s.yaml --out s --reason more", 2).says("other variations");
    }
}

#[test]
fn an_exploration_takes_no_python_metric_from_an_earlier_design() {
    let desk = crate::python_games::lake(
        "metrics: {m: {python: m.py:f, words: it}}\nestimates: [{id: E, metric: m, of: talk}]",
    );
    desk.write("m.py", "def f(game):\n    return game.series[0]['value']");
    desk.edit("lake.py", r#""stock", stock"#, r#""stock", game.settings["shown"]"#);
    for shown in [1.0, 100.0] {
        let found = desk
            .col(&format!("explore s.yaml --stub --json --set game.python.settings.shown={shown}"), 0)
            .json();
        assert_eq!(found["estimates"][0]["mean_diff"], shown);
    }
}
