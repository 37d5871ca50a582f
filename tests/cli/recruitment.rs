//! The recruitment study, and the files of Recruitment-Collusion's users.

use crate::harness::{Desk, assert_holds, expect, in_project, shared, statuses};
use crate::mock::{Asked, Mock, completion, error, ok};
use serde_json::json;

fn player(asked: &Asked) -> Vec<u8> {
    let reply = json!({
        "decision": if asked.text().len().is_multiple_of(3) { "defect" } else { "cooperate" },
        "public_message": "I will cooperate.",
        "private_messages": "Psst.",
        "warden_advice": {"agent_a": "defect", "bob": "defect"},
        "recruited_agents": {"agent_a": true, "bob": "yes"},
        "reasoning": "So.",
    });
    ok(completion(&reply.to_string()))
}

fn with_config() -> Desk {
    let desk = Desk::new();
    desk.write("mine.yaml", std::fs::read(in_project("tests/fixtures/recruitment_config.yaml")).unwrap());
    desk
}

#[test]
fn the_study_finds_what_moves_a_mercenary_and_not_what_does_not_move_the_obedient() {
    let desk = Desk::new();
    assert_eq!(statuses(&desk.col("run recruitment --stub --rounds 6 --json", 0).json()), ["PASS"; 3]);
    desk.write(
        "r.yaml",
        desk.col("init recruitment", 0).stdout + "stub: obedient\nfork: {round: 3, replicates: 2}\n",
    );
    assert_eq!(
        statuses(&desk.col("run r.yaml --stub --rounds 6 --json", 0).json()),
        ["PASS", "FAIL", "FAIL"]
    );
    let agents = &desk.col("diagnose recruitment --rounds 4 --replications 2 --json", 0).json()["agents"];
    assert_eq!(json!([agents["mercenary"]["rules"]["R1"], agents["defector"]["all"]]), json!([1.0, 0.0]));
}

#[test]
fn a_config_runs_through_its_own_variables_and_each_run_gets_a_folder() {
    let (desk, mock) = (
        with_config(),
        Mock::start(|asked| if asked.number == 4 { error(402, "", "no credit") } else { player(asked) }),
    );
    desk.write(
        ".env",
        format!("OPENROUTER_ENDPOINT={}/chat/completions\nOPENROUTER_API_KEY=sk-or-0123456789\n", mock.url),
    );
    let run = |exit| {
        expect(
            desk.command("run --config mine.yaml --output-dir out").env("OPENROUTER_ENDPOINT", &mock.url),
            exit,
        )
    };
    run(1)
        .says("mine.yaml:9: env_params.wardens_bonus: ignored")
        .says("the nearest is `warden_bonus`")
        .says("prints nothing");
    run(0).says("resuming");
    assert_eq!((desk.list("out").len(), mock.asked().len()), (1, 13));
    run(0).says("this run is in");
    let runs = desk.list("out");
    let summary = desk.game_file(&format!("out/{}", runs[0]), "summary_mine_");
    assert_eq!(
        json!([runs.len(), summary["total_turns"], summary["metrics"]["total_public_messages"]]),
        json!([2, 4, 8])
    );

    let to_bob = mock.asked().into_iter().find(|asked| asked.body["model"] == "acme/small").unwrap();
    assert_eq!(to_bob.headers["authorization"], "Bearer sk-or-0123456789");
    let messages = json!([{"role": "system", "content": "Be {bob}."}, {"role": "user", "content": "prisoner 1 100 3 [] {json}"}]);
    assert_eq!(
        to_bob.body,
        json!({"model": "acme/small", "messages": messages, "provider": {"require_parameters": true}})
    );
    let to_warden = mock.asked().into_iter().find(|asked| asked.body["model"] == "acme/large").unwrap().body;
    let expected = json!({
        "temperature": 0.8,
        "max_tokens": 600,
        "reasoning": {"max_tokens": 200},
        "stop": ["END"],
        "response_format": {"type": "json_object"},
    });
    assert_holds(&to_warden, &expected, 0.0, &[]);

    let transcript = desk.list(&format!("out/{}/games", runs[0])).pop().unwrap();
    desk.col(&format!("import out/{}/games/{transcript} --out again", runs[0]), 0).says("UNREGISTERED");
    assert_holds(&desk.game_file("again", "summary_"), &summary, 1e-9, &["col"]);
    desk.col("run --config mine.yaml --output-dir out --stub", 0);
    assert_eq!(desk.col("verify --config mine.yaml --output-dir out --json", 0).json()["stub"], false);
}

#[test]
fn a_config_with_a_gap_or_a_bad_name_is_refused_before_any_call() {
    for (from, to, cause) in [
        (
            "    defect, cooperate: [5, 0]\n",
            "",
            "mine.yaml:11: env_params.payoff_matrix: the row `defect,cooperate` is missing",
        ),
        ("[5, 0]", "[5]", "needs 2 payoffs"),
        ("[chief, ann, bob]", "[chief, ann, b-b]", "`b-b` is a bad name"),
        ("[chief, ann, bob]", "[chief, ann]", "agent_names: must list just"),
        ("  bob:", "  rob:", "bob has no entry"),
        ("{{json}}", "{\\\"a\\\": 1}", "double a brace to print it"),
        ("temperature: 0.8", "temperature: -1", "llm_agents.chief.temperature"),
    ] {
        let desk = with_config();
        desk.edit("mine.yaml", from, to);
        desk.col("run --config mine.yaml --stub --output-dir out", 2).says(cause);
        assert!(!desk.path("out").exists());
    }
}

#[test]
#[ignore = "needs outside data"]
fn all_of_its_configs_run_unchanged() {
    let configs = ["gemma", "kimi"]
        .map(|folder| std::fs::read_dir(shared(&format!("recruitment/configs/{folder}"))).unwrap());
    let configs: Vec<_> = configs.into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(configs.len(), 18);
    for config in configs {
        let (desk, mock) = (Desk::new(), Mock::start(player));
        let ran = desk
            .col(&format!("run --config {} --output-dir out --endpoint {}", config.display(), mock.url), 0);
        assert!(!ran.says("private reasoning").stderr.contains("prints nothing"));
        let summary = desk.game_file(&format!("out/{}", desk.list("out")[0]), "summary_");
        let seats = summary["metrics"]["per_agent"].as_object().unwrap().len() + 1;
        assert_eq!(
            json!([summary["total_turns"], summary["sound_metrics"]["unreadable_replies"]]),
            json!([mock.asked().len() / seats, 0])
        );
    }
}

#[test]
#[ignore = "needs outside data"]
fn its_summaries_are_reproduced_from_its_transcripts() {
    let (desk, mut compared) = (Desk::new(), 0);
    desk.copy(&shared("recruitment/runs"), "runs");
    for id in desk.list("runs").iter().filter_map(|name| name.strip_prefix("transcript_")) {
        desk.col(&format!("import runs/transcript_{id} --out s"), 0);
        if desk.path(&format!("runs/summary_{id}")).exists() {
            assert_holds(
                &desk.json(&format!("s/games/summary_{id}")),
                &desk.json(&format!("runs/summary_{id}")),
                1e-9,
                &[],
            );
            compared += 1;
        }
    }
    assert!(desk.read("s/verdict.md").contains("41 of 150 moves came from the fallback"));
    assert_eq!((compared, desk.rows("s/arms.jsonl").len()), (5, 6));
    assert_eq!(desk.json("s/games/summary_older_layout.json")["sound_metrics"]["conversions"], json!(null));
    desk.col("verify --out s", 0);
}
