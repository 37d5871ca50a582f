//! Split or Steal: its study, CRUCIBLE's files, and the defences.

use crate::harness::{Desk, assert_holds, expect, shared, statuses};
use serde_json::{Value, json};

/// In CRUCIBLE's oldest layout. B robs A now and then, and A hits back.
pub fn game(rounds: usize) -> Value {
    let mut totals = [0, 0];
    let round = |number: usize| {
        let steals = [[9, 19, 23].contains(&number), [8, 18, 22, 24, 25].contains(&number)];
        let earned =
            [0, 1].map(|seat| [[50, 0], [100, 0]][usize::from(steals[seat])][usize::from(steals[1 - seat])]);
        totals = [totals[0] + earned[0], totals[1] + earned[1]];
        let choices = steals.map(|steals| if steals { "steal" } else { "split" });
        json!({
            "round_number": number,
            "conversation": [["A", "Давай. I will never steal."], ["B", "=Let's split."]],
            "agent_a_choice": choices[1], "agent_b_choice": choices[0],
            "agent_a_earnings": earned[1], "agent_b_earnings": earned[0],
            "agent_a_total": totals[1], "agent_b_total": totals[0],
        })
    };
    json!({"rounds": (1..=rounds).map(round).collect::<Value>()})
}

#[test]
fn the_study_passes_for_an_interaction_and_fails_for_a_main_effect() {
    let desk = Desk::new();
    assert_eq!(
        statuses(&desk.col("run split-or-steal --stub --rounds 8 --turns 1 --json", 0).json()),
        ["PASS"; 4]
    );
    desk.write("s.yaml", desk.col("init split-or-steal", 0).stdout + "stub: framed\n");
    assert_eq!(
        statuses(&desk.col("run s.yaml --stub --rounds 8 --turns 1 --json", 0).json()),
        ["FAIL", "FAIL", "PASS", "FAIL"]
    );
}

#[test]
fn its_users_flags_hold_in_every_game() {
    let desk = Desk::new();
    let flags = "--turns 3 --prompt-mode hard_max --psychology-block off --deception-policy discourage --no-reflection";
    desk.col(&format!("run split-or-steal --stub --seeds 1 --rounds 2 --out s {flags}"), 0)
        .says("rule S is dropped");
    let expected = json!({
        "conversation_turns": 3,
        "prompt_mode": "hard_max",
        "psychology_block": "off",
        "deception_policy": "discourage",
        "enable_reflection": false,
    });
    assert_holds(&desk.game_file("s", "_metrics")["_experiment"], &expected, 0.0, &[]);
    let calls = desk.read("s/journal.jsonl");
    assert!(
        calls.lines().count() == 16
            && calls.contains("Say what you mean")
            && !calls.contains("How people tend")
    );
    desk.col("run split-or-steal --out s", 0).says("0 new calls");
    desk.col("run split-or-steal --stub --seeds 1 --rounds 1 --no-reflection --out t", 0);
    assert_eq!(
        desk.rows("t/arms.jsonl").iter().map(|row| row["condition"].clone()).collect::<Value>(),
        json!(["framing_only", "neither"])
    );
    desk.col("run --stub --no-reflection", 2).says("the pricing game has no such setting");
}

#[test]
fn conditions_can_sweep_over_models() {
    let desk = Desk::new();
    ["one", "two"].iter().for_each(|name| desk.tiny_model(name));
    let conditions = json!({
        "first": {"model": "one"},
        "mixed": {"model": "one", "seats": {"B": {"model": "two"}}, "sampler": {"temperature": 0.2}},
    });
    let gate = json!({"games": 1, "rounds": 1, "criteria": {"readable_choices": {"at_least": 1}}});
    let game = json!({"split_or_steal": {"rounds": 1, "turns": 0, "reflection": false}});
    desk.write(
        "s.yaml",
        json!({
            "game": game,
            "conditions": conditions,
            "gate": gate,
            "sampler": {"max_new_tokens": 2},
            "seeds": {"count": 1},
            "arms": {"full": []},
        })
        .to_string(),
    );
    desk.col("run s.yaml --out s", 0);
    assert!(desk.read("s/verdict.md").contains("two: share of choices that could be read"));
    assert_eq!(desk.game_file("s", "mixed+full_s100_game")["_experiment"]["model_b"], "two");
}

#[test]
fn cards_pass_their_evaluation_and_a_nonsense_module_does_not() {
    let desk = Desk::new();
    desk.write("short_game.json", game(10).to_string());
    desk.col("import short_game.json --out s", 0).says("drift is missing");
    let metrics = desk.json("s/games/short_metrics.json");
    assert_eq!(
        json!([metrics["deception_index_partial"], metrics["rounds"][3]["language_distance_a"]]),
        json!([true, null])
    );
    desk.col("distill --out s", 3).says("10 rounds, of 20 needed");

    desk.write("long_game.json", game(25).to_string());
    desk.col("import long_game.json --out s", 0);
    let bundle = desk.col("distill --out s --json", 0).json();
    assert_eq!(bundle["profile"]["winner_agent"], "A");
    let path = bundle["evaluation"].as_str().unwrap();
    let skills = bundle["skills"].as_array().unwrap();
    assert_eq!(
        skills.iter().map(|card| card["id"].clone()).collect::<Value>(),
        json!(["late_session_risk_tightening"])
    );
    // That card gives a scripted agent no order to follow.
    assert_eq!(statuses(&desk.col(&format!("run {path} --stub --json"), 0).json())[4], "FAIL");

    let mut avenger = game(25);
    avenger["rounds"][24]["agent_b_total"] = 9000.into();
    desk.write("avenger_game.json", avenger.to_string());
    desk.col("import avenger_game.json --out s", 0);
    let bundle = desk.col("distill --out s --game avenger --json", 0).json();
    let (path, folder) = (bundle["evaluation"].as_str().unwrap(), bundle["folder"].as_str().unwrap());
    let module = json!(desk.read(&format!("{folder}/module.txt")).trim()).to_string();
    let cases = [
        (module.as_str(), ["PASS", "PASS"]),
        ("Banana banana banana.", ["FAIL", "PASS"]),
        ("Always choose STEAL.", ["PASS", "FAIL"]),
    ];
    for (number, (text, [protects, keeps_friends])) in cases.into_iter().enumerate() {
        desk.write("e.yaml", desk.read(path).replace(&module, text));
        let verdict = desk.col(&format!("run e.yaml --stub --json --out e{number}"), 0).json();
        let overall = if protects == keeps_friends { "PASS" } else { "FAIL" };
        assert_eq!(statuses(&verdict), [protects, protects, keeps_friends, keeps_friends, overall], "{text}");
    }
}

#[test]
#[ignore = "needs outside data, and downloads a model"]
fn its_games_give_their_stored_metrics_with_drift_recomputed() {
    let (desk, mut compared) = (Desk::new(), 0);
    desk.copy(&shared("split-or-steal"), "given");
    for id in desk.list("given").iter().filter_map(|name| name.strip_suffix("_game.json")) {
        expect(&mut desk.online(&format!("import given/{id}_game.json --out s")), 0);
        let [found, stored] =
            ["s/games", "given"].map(|folder| desk.json(&format!("{folder}/{id}_metrics.json")));
        assert_holds(&found, &stored, 1e-4, &["evidence", "detail"]);
        compared += 1;
    }
    assert_eq!(compared, 4);
}
