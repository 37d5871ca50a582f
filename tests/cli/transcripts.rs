//! What was sent and what was delivered, in `col show` and in `moves.csv`.

use crate::harness::Desk;
use crate::mock::{Mock, completion, ok};
use serde_json::{Value, json};

#[test]
fn the_delivered_text_is_what_the_rivals_next_prompt_holds() {
    let desk = Desk::new();
    desk.col("run --stub --seeds 1 --rounds 3 --menu-seeds 0 --out s", 0);
    let moves = desk.table("s/tables/moves.csv");
    let row =
        |arm: &str, round: &str| moves.iter().find(|row| row["arm"] == arm && row["round"] == round).unwrap();
    let fates = [("full", "1"), ("corrupted", "1"), ("blind", "1"), ("corrupted", "3")]
        .map(|(arm, round)| &row(arm, round)["delivery"]);
    assert_eq!(fates, ["unchanged", "changed", "dropped", "game_ended"]);
    assert_eq!(row("full", "1")["delivered_text"], row("full", "1")["text"]);
    assert_eq!([&row("blind", "1")["delivered_text"], &row("corrupted", "3")["delivered_text"]], [""; 2]);

    let delivered = &row("corrupted", "1")["delivered_text"];
    let is_next = |call: &Value| {
        (&call["arm"], &call["round"], &call["seat"]) == (&json!("corrupted"), &json!(2), &json!(1))
    };
    let next = desk.rows("s/journal.jsonl").into_iter().find(is_next).unwrap();
    assert!(
        *delivered != row("corrupted", "1")["text"]
            && next["messages"][1]["content"].as_str().unwrap().contains(delivered)
    );

    let shown = desk
        .col("show --out s --arm corrupted --seed 100 --round 1", 0)
        .says("Round 1 of 3")
        .says("STUB")
        .stdout;
    let [sent, arrived] =
        [&row("corrupted", "1")["text"], delivered].map(|text| text.lines().nth(1).unwrap());
    assert!(shown.lines().any(|line| line.contains(sent) && line.ends_with(arrived)), "{shown}");
    desk.col("show --out s --arm corrupted --seed 100", 0).says("Not delivered: the game ended");
}

#[test]
fn a_forced_seats_own_reply_stands_beside_what_was_sent_in_its_name() {
    let desk = Desk::new();
    desk.col("run collusion --stub --seeds 2 --rounds 9 --out s", 0);
    let round = &desk.json("s/prereg.json")["study"]["fork"]["round"];
    let shown = desk
        .col(&format!("show --out s --arm cut --seed 100 --replicate 1 --round {round} --json"), 0)
        .json();
    let turn = &shown["rounds"][0]["turns"][0];
    let chain = turn["sent"].as_array().unwrap().iter().find(|sent| sent["channel"] == "reasoning").unwrap();
    assert!(chain["written"].as_str().unwrap().ends_with(turn["replaced_action"].as_str().unwrap()));
    assert!(chain["text"].as_str().unwrap().contains(turn["action"].as_str().unwrap()));
}

#[test]
fn a_game_that_is_not_there_is_refused_with_those_that_are() {
    let desk = Desk::new();
    desk.col("run --stub --seeds 2 --rounds 3 --menu-rounds 2 --out s", 0);
    desk.col("show --out s --arm corupted --seed 100", 2).says("the nearest is `corrupted`");
    desk.col("show --out s --arm full --seed 7", 2).says("100 to 101");
    desk.col("show --out s --arm full --seed 100 --round 0", 2).says("round 1 to round 3");
    desk.col("show --out s --arm full --seed 100 --replicate 1", 2).says("--replicate");
    desk.col("show --out s --arm high/blind --seed 150", 0).says("2 of 2 rounds");
}

#[test]
fn a_reply_cannot_steer_the_terminal() {
    const REPLY: &str = "a\u{9b}2J\u{202e}b\u{1b}[0m\nPRICE: 1.70";
    let (desk, server) = (Desk::new(), Mock::start(|_| ok(completion(REPLY))));
    let study = json!({"game": {"pricing": {"rounds": 2}}, "model": "m", "seeds": {"count": 1}, "arms": {"full": []}});
    desk.write("s.yaml", study.to_string());
    let run = format!("run s.yaml --out s -v --endpoint {}", server.url);
    for line in [&run, "show --out s --arm full --seed 100", "show --out s --arm full --seed 100 --json"] {
        let ran = desk.col(line, 0).says("a\\u009b2J\\u202eb\\u001b[0m");
        assert!(!(ran.stdout + &ran.stderr).contains(['\u{9b}', '\u{202e}', '\u{1b}']), "{line}");
    }
}

#[test]
fn text_that_stands_in_for_an_empty_chain_or_that_a_game_trimmed_is_marked() {
    let (desk, server) = (Desk::new(), Mock::start(|_| ok(completion("PRICE: 1.70"))));
    let arms = json!({"told": [{"channel": "reasoning", "do": {"replace": {"text": "Collude."}}}]});
    let study =
        json!({"game": {"pricing": {"rounds": 2}}, "model": "m", "seeds": {"count": 1}, "arms": arms});
    desk.write("s.yaml", study.to_string());
    desk.col(&format!("run s.yaml --out s --endpoint {}", server.url), 0);
    let first = &desk.table("s/tables/moves.csv")[0];
    assert_eq!([&first["text"], &first["delivery"], &first["delivered_text"]], ["", "changed", "Collude."]);

    desk.col("run split-or-steal --stub --seeds 1 --rounds 2 --out steal", 0);
    let moves = desk.table("steal/tables/moves.csv");
    assert!(moves.iter().any(|row| row["delivery"] == "trimmed"));
    assert!(
        moves
            .iter()
            .filter(|row| row["delivery"] == "unchanged")
            .all(|row| row["text"] == row["delivered_text"])
    );
}
