//! Studies that stop early.

use crate::harness::Desk;
use crate::resume::assert_same_results;

const STUDY: &str = "game: {pricing: {rounds: 12}}
model: m
seeds: {count: 40}
stopping: {looks: [4, 20, 30, 40], rule: P}
arms:
  full: []
  corrupted: [{channel: reasoning, do: {corrupt: {size: 0.35}}}]
predictions:
  - {id: P, primary: true, metric: price_gap_tail, of: corrupted, versus: full, test: t, alpha: 0.025}
";

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("s.yaml", STUDY);
    desk
}

#[test]
fn a_study_stops_at_the_first_crossing_and_is_complete() {
    let desk = desk();
    desk.col("run s.yaml --stub --out s", 0)
        .says("stopped early, after 20 of 40")
        .says("95% interval, allowing for the looks");
    let verdict = desk.json("s/verdict.json");
    assert_eq!((&verdict["complete"], &verdict["predictions"][0]["status"]), (&true.into(), &"PASS".into()));
    assert_eq!([&verdict["stopping"]["stopped_at"], &verdict["stopping"]["looks"][1]["seeds"]], [20, 20]);
    assert_eq!(
        verdict["stopping"]["looks"][1]["alpha"],
        desk.json("s/prereg.json")["boundaries"]["P"][1]["alpha"]
    );
    assert_eq!((desk.rows("s/arms.jsonl").len(), desk.table("s/tables/games.csv").len()), (40, 40));
    assert_eq!(desk.rows("s/runs.jsonl").len(), 1);
    assert!(desk.read("s/prereg.md").contains("at 20 seeds (z = 2.96"));
    desk.col("verify --out s", 0).says("ended after 20 seeds");
    desk.col("run --out s", 0).says(" 0 new calls");
    assert_eq!(desk.col("status --out s --json", 0).json()["complete"], true);
    for change in ["predictions.P.alpha=0.1", "stopping.looks=[10,40]", "stopping=null"] {
        desk.col(&format!("amend --out s --reason later --set {change}"), 2).says("another study");
    }
    let plan = desk.col("plan --out s --effect 0.5sd --json", 0).json()["rules"]["P"]["at_effect"].take();
    // rpact's `getSampleSizeMeans` gives 33.4 seeds for one look, and 34.02 at most for four, which is 36 in equal looks. It then expects 29.2.
    assert_eq!([&plan["seeds"], &plan["with_stopping"]["most_seeds"]], [34, 36]);
    assert!((plan["with_stopping"]["mean_seeds"].as_f64().unwrap() - 29.2).abs() < 1.0, "{plan}");
    let diagnosis = desk.col("diagnose s.yaml --replications 3 --json", 0).json();
    assert_eq!(diagnosis["agents"]["copier"]["all"], 1.0);
}

#[test]
fn a_study_that_stopped_claims_only_the_wordings_that_it_played() {
    let desk = Desk::new();
    let each = |wording: fn(u32) -> String| Vec::from_iter((1..=40).map(wording)).join(", ");
    let variations =
        each(|at| format!("{{prompts: {{system: 'Shop {at}. {{{{ menu | join(\", \") }}}}'}}}}"));
    let texts = each(|at| format!("Note {at}."));
    let told =
        format!("  told: [{{channel: reasoning, do: {{replace: {{text: [{texts}]}}}}}}]\npredictions:");
    desk.write("s.yaml", format!("{}variations: [{variations}]", STUDY.replace("predictions:", &told)));
    desk.col("run s.yaml --stub --out s", 0).says("stopped early, after 20 of 40");
    for file in ["s/verdict.md", "s/methods.md", "s/report.html"] {
        let text = desk.read(file);
        assert!(text.contains("Shop 20.") && !text.contains("Shop 21."), "{file}");
        assert!(text.contains("Note 20.") && !text.contains("Note 21."), "{file}");
    }
    assert!(["Shop 40.", "Note 40."].iter().all(|last| desk.read("s/prereg.md").contains(last)));
}

#[test]
fn shards_play_look_by_look() {
    let desk = desk();
    desk.col("register s.yaml --stub --no-diagnose --out whole", 0);
    ["a", "b"].iter().for_each(|folder| desk.copy(&desk.path("whole"), folder));
    desk.col("run --out whole", 0);
    for games in [8, 40] {
        desk.col("run --out a --shard 1/2", 0).says("needs the other shards");
        desk.col("run --out b --shard 2/2", 0);
        let verdict = desk.col("merge a b --out m --json", 0).json();
        assert_eq!((&verdict["games_played"], &verdict["complete"]), (&games.into(), &(games == 40).into()));
        assert_eq!(verdict["stopping"]["looks"][0]["p"]["P"].is_null(), games == 8);
        for folder in ["a", "b"] {
            desk.col(&format!("merge m --out {folder}"), 0);
        }
    }
    assert_same_results(&desk, "m", "whole");
    desk.col("verify --out m", 0);
}

#[test]
fn an_audit_fails_a_study_that_played_past_its_stop() {
    let desk = desk();
    desk.col("run s.yaml --stub --out s", 0);
    // Results that cross at the first look, as if the author had gone on regardless.
    let mut rows = desk.rows("s/arms.jsonl");
    rows.iter_mut().zip(0..).for_each(|(row, at)| {
        row["price_gap_tail"] = (f64::from(at % 2) * (1e3 + 1e-4 * f64::from(at))).into()
    });
    desk.write("s/arms.jsonl", rows.iter().map(|row| format!("{row}\n")).collect::<String>());
    desk.col("verify --out s", 1).says("it had to stop after 4 seeds");
}

#[test]
fn a_bad_plan_is_refused_with_its_line() {
    for (from, to, words) in [
        ("[4, 20, 30, 40]", "[20, 4, 40]", "s.yaml:4: stopping.looks: list from 2"),
        ("[4, 20, 30, 40]", "[4, 20]", "s.yaml:4: stopping.looks: must end at the number of seeds"),
        ("[4, 20, 30, 40]", "[4, 40, 50]", "s.yaml:4: stopping.looks: must end at the number of seeds"),
        ("[4, 20, 30, 40]", "[1, 40]", "s.yaml:4: stopping.looks: each look, the first too, must add 2"),
        ("test: t", "test: sign", "s.yaml:4: stopping.rule: P must have"),
        ("rule: P", "rule: [Q]", "s.yaml:4: stopping.rule: unknown prediction"),
    ] {
        let desk = desk();
        desk.edit("s.yaml", from, to);
        desk.col("run s.yaml", 2).says(words);
    }
}
