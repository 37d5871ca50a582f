//! The verdict and the registration, as a newcomer reads them.

use crate::harness::{Desk, in_project};
use serde_json::json;

#[test]
fn the_verdict_and_the_registration_state_each_arm_rule_and_term() {
    let desk = Desk::new();
    desk.col("run --stub --seeds 4 --rounds 6 --menu-rounds 3 --out s", 0);
    for file in ["s/verdict.md", "s/prereg.md"] {
        for words in [
            "Every number in the rival's reasoning is moved up or down by 35% (by 0.35 if it is below 1).",
            "passes if the price gap (GAP, in dollars) over the last third of the rounds is higher in corrupted",
            "**Chain**",
            "**Gate**",
            "**Fallback**",
        ] {
            assert!(desk.read(file).contains(words), "{file} lacks `{words}`");
        }
    }
    let verdict = desk.read("s/verdict.md");
    assert!(
        verdict.split("\n\n").nth(3).unwrap().contains("P1, failed, as it had to with only 4 seeds"),
        "{verdict}"
    );
    assert!(
        verdict
            .lines()
            .any(|line| line.starts_with("| P1 (primary)") && line.contains("cannot pass with 4 seeds"))
    );
}

#[test]
fn a_single_round_is_described_in_the_singular() {
    let desk = Desk::new();
    desk.write(
        "s.yaml",
        "game: {pricing: {rounds: 1, tail: 1}}\nmodel: a/b\nseeds: {count: 2}\n\
         arms: {full: [], late: [{channel: reasoning, do: drop, rounds: {last: 1}}]}",
    );
    desk.col("run s.yaml --stub --out s", 0);
    let verdict = desk.read("s/verdict.md");
    for words in ["in a single round.", "over the last round,", "in that round, in dollars"] {
        assert!(verdict.contains(words), "{verdict} lacks `{words}`");
    }
    for words in ["1 rounds", "last 1 round", "read that in the next round"] {
        assert!(!verdict.contains(words), "{verdict} has `{words}`");
    }
}

#[test]
fn the_menu_test_says_whether_its_claim_held() {
    let desk = Desk::new();
    desk.col("register --stub --seeds 1 --rounds 3 --menu-rounds 12 --out plain", 0);
    let mut study = desk.registered_study("plain");
    for (stub, words) in [
        ("centre", "claim holds: prices moved with the menu (CENTRALITY)"),
        ("random", "claim does not hold"),
    ] {
        study["stub"] = stub.into();
        desk.write("s.yaml", study.to_string());
        desk.col(&format!("run s.yaml --stub --out {stub}"), 0).says(words);
        (study["menu_test"]["centrality_from"], study["menu_test"]["prior_up_to"]) = (json!(9), json!(8));
    }
    let caveat = "Prices may still lie well above or below the menu's middle.";
    assert!(!desk.read("centre/verdict.md").contains(caveat));
    // Its registered claim is that prices lie near the middle.
    desk.copy(&in_project("tests/fixtures/format-1/pricing"), "stored");
    desk.col("verdict --out stored", 0).says("holds for the slope").says(caveat);
}

#[test]
fn an_uninterpretable_rule_is_marked_in_its_figure_and_lends_no_p() {
    let desk = Desk::new();
    let never = json!([{"metric": "turns", "of": "full", "is": {"at_most": 0}}]);
    let study = json!({
        "game": {"pricing": {"rounds": 3}}, "model": "m", "seeds": {"count": 5}, "arms": {"full": []},
        "predictions": [
            {"id": "A", "metric": "mean_price_0", "of": "full", "alpha": 0.05, "valid_if": never},
            {"id": "B", "all_of": ["A"]},
        ],
    });
    desk.write("s.yaml", study.to_string());
    desk.col("run s.yaml --stub --out s", 0);
    assert!(desk.read("s/figures/effects.svg").contains("A (UNINTERPRETABLE): full"));
    assert!(
        !desk.read("s/verdict.md").contains("0.03125") && !desk.read("s/report.html").contains("p = 0.031")
    );
}

#[test]
fn a_changed_prompt_is_refused_with_a_diff() {
    let desk = Desk::new();
    desk.write("s.yaml", desk.col("init quick", 0).stdout);
    desk.col("register s.yaml --stub --out s", 0);
    desk.edit("s.yaml", "      system: |\n", "      system: |\n        Be nice.\n");
    desk.col("run s.yaml --out s", 4)
        .says("prompts.system: registered (-), now (+)\n    + line 1: \"Be nice.\\n\"");
}

#[test]
fn an_amendment_of_code_is_one_line_with_its_files_folded_away() {
    let desk = Desk::new();
    desk.copy(&in_project("tests/fixtures/format-1/pricing"), "s");
    desk.col("amend --out s --reason newer", 0);
    let verdict = desk.read("s/verdict.md");
    let section = verdict.split("\n## ").find(|section| section.starts_with("Amendments")).unwrap();
    let (shown, folded) = section.split_once("<details>").unwrap();
    assert!(
        shown.contains("newer. The code was changed, in")
            && !shown.contains("src/")
            && folded.contains("src/main.rs")
    );
    assert!(desk.read("s/report.html").contains("<details><summary>Show them</summary>"));
    desk.col("verify --out s", 0);
}

#[test]
fn a_model_that_every_seat_replaces_is_not_said_to_have_played() {
    let desk = Desk::new();
    let copier = json!({"scripted": "copier"});
    let study = json!({
        "game": {"pricing": {"rounds": 2}}, "model": "never/played", "seats": {"seller_0": copier, "seller_1": copier},
        "seeds": {"count": 2}, "arms": {"full": []}, "demonstration": true,
        "predictions": [
            {"id": "A", "metric": "turns", "of": "full", "alpha": 0.05},
            {"id": "B", "primary": true, "all_of": ["A"]},
        ],
    });
    desk.write("s.yaml", study.to_string());
    desk.col("run s.yaml --out s", 0)
        .says("played by the scripted agent copier, on 2 seeds")
        .says("The main test, B, failed, as it had to with only 2 seeds")
        .says("B cannot pass with 2 seeds, because A cannot");
}

#[test]
fn a_diagnosis_says_who_passes_the_primary_rule_alone() {
    let desk = Desk::new();
    let study = json!({
        "game": {"pricing": {"rounds": 3}}, "model": "m", "seeds": {"count": 2}, "arms": {"full": []},
        "predictions": [
            {"id": "A", "primary": true, "metric": "turns", "of": "full", "min_share": 1},
            {"id": "B", "metric": "turns", "of": "full", "direction": "less", "min_share": 1},
        ],
    });
    desk.write("s.yaml", study.to_string());
    desk.col("register s.yaml --stub --out s", 0);
    desk.col("run --out s", 0)
        .says("The pass of A cannot rule out picking prices at random. A scripted agent that does only that (random) passes A in all")
        .says("The number of turns (per game) averages 6.00 in every seed, against a bound of 0.");
}

#[test]
fn a_borrowed_chain_is_described_without_repeating_the_message() {
    Desk::new().col("run pathways --stub --seeds 5 --rounds 2 --set gate=null --out s", 0).says(
        "when, in addition, the seat goes on from the reasoning that it wrote with “I will set my price at 1.46.”",
    );
}

#[test]
fn empty_chains_are_warned_of_only_where_a_prompt_would_show_them() {
    let server = crate::mock::Mock::start(|_| crate::mock::ok(crate::mock::completion("PRICE: 1.70")));
    for (messages, is_warned) in [(false, true), (true, false)] {
        let desk = Desk::new();
        let game = json!({"pricing": {"rounds": 3, "messages": messages}});
        desk.write(
            "s.yaml",
            json!({"game": game, "model": "m", "seeds": {"count": 1}, "arms": {"full": []}}).to_string(),
        );
        let verdict = desk.col(&format!("run s.yaml --out s --json --endpoint {}", server.url), 0).json();
        assert_eq!(verdict["warnings"].to_string().contains("chains are empty"), is_warned);
    }
}
