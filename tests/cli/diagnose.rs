//! The diagnosis at registration, and what it cannot tell.

use crate::harness::Desk;

#[test]
fn registering_makes_a_quick_diagnosis_unless_told_not_to() {
    let desk = Desk::new();
    desk.col("register dose --stub --rounds 12 --out s", 0).says("cannot rule out copying");
    desk.col("run --out s", 0).says("cannot rule out copying");
    desk.col("verify --out s", 0);
    assert!(desk.col("register dose --stub --no-diagnose --out t --json", 0).json()["diagnosis"].is_null());
    desk.col("register dose --stub --seeds 5000 --out u", 0).says("cannot tell").says("too large");
}

#[test]
fn it_says_when_it_cannot_tell() {
    let desk = Desk::new();
    let write = |prompts: &str| {
        let rule = "{id: A, metric: profit_gain, of: full, alpha: 0.05}";
        let study = format!(
            "game: {{pricing: {{rounds: 3, prompts: {prompts}}}}}\nmodel: a/b\nseeds: {{count: 5}}\narms: {{full: []}}\npredictions: [{rule}]"
        );
        desk.write("s.yaml", study);
    };
    write("{system: Sell.}");
    let ran =
        desk.col("register s.yaml --stub --out a", 0).says("copier could not play these prompts, and 100%");
    assert!(
        !desk.read("a/prereg.json").contains("would speak against")
            && !ran.stderr.contains("cannot rule out")
    );
    write("{user: '{{ rival_chain[:9] if rival_chain }} PRICE'}");
    desk.tiny_model("a/b");
    desk.col("register s.yaml --out b", 0)
        .says("cannot tell what a pass would rule out: prompts: scripted agents cannot read");
    write("{}");
    let found = desk.col("diagnose s.yaml --replications 4 --json", 0).says("cannot tell what a pass").json();
    assert_eq!(found["agents"]["copier"]["spread"].as_object().unwrap().len(), 8);
}

#[test]
fn an_agent_that_shows_the_effect_is_not_cleared_by_a_rule_that_none_can_pass() {
    let desk = Desk::new();
    desk.write(
        "s.yaml",
        "game: {pricing: {rounds: 6, tail: 5}}\nmodel: a/b\nseeds: {count: 8}\n\
         arms: {full: [], corrupted: [{channel: reasoning, do: {corrupt: {size: 0.35}}}]}\npredictions:\n\
         - {id: A, metric: price_gap_tail, of: corrupted, versus: full, test: t, alpha: 0.05}\n\
         - {id: B, metric: price_gap_tail, of: full, versus: corrupted, test: t, alpha: 0.05}",
    );
    let found = desk.col("diagnose s.yaml --replications 20 --json", 0).json();
    assert!(found["agents"]["copier"]["rules"]["A"].as_f64().unwrap() > 0.5);
    let mut lines = found["conclusions"].as_array().unwrap().iter().map(|line| line.as_str().unwrap());
    let cleared = lines.find(|line| line.starts_with("A pass would speak against")).unwrap();
    assert!(cleared.contains("at random") && !cleared.contains("copying"), "{cleared}");
    desk.col("register s.yaml --stub --diagnose --out s", 0).says("copier passes A, and no scripted agent");
}

#[test]
fn an_amendment_leaves_the_registered_diagnosis_and_makes_another_only_when_asked() {
    let desk = Desk::new();
    let study = "game: {pricing: {rounds: 2}}\nmodel: m\nseeds: {count: 2}\narms: {full: []}\ndiagnosis: {replications: 4}\n\
        predictions:\n  - {id: A, metric: turns, of: full, min_share: 1}\n";
    desk.write("s.yaml", study);
    let registered = desk.col("run s.yaml --stub --out s --json", 0).json()["diagnosis"].take();
    assert_eq!(registered["agents"]["copier"]["all"], 1.0);
    // No agent passes both rules.
    desk.write(
        "s.yaml",
        format!("{study}  - {{id: B, metric: turns, of: full, direction: less, min_share: 1}}"),
    );
    assert!(!desk.col("amend s.yaml --out s --reason more", 0).stderr.contains("simulating"));
    let verdict = desk.json("s/verdict.json");
    assert!(verdict["diagnosis"] == registered && verdict["post_hoc_diagnosis"].is_null());
    assert!(desk.read("s/verdict.md").contains("before it was amended"));

    desk.col("amend --out s --reason again --diagnose", 0);
    let (verdict, markdown) = (desk.json("s/verdict.json"), desk.read("s/verdict.md"));
    assert_eq!(verdict["diagnosis"], registered);
    assert_eq!(verdict["post_hoc_diagnosis"]["agents"]["copier"]["all"], 0.0);
    let (summary, rest) = markdown.split_once("\n## ").unwrap();
    assert!(summary.contains("cannot rule out copying") && rest.contains("## Diagnosis, post hoc"));
    desk.col("verify --out s", 0);

    // A stored verdict may give the amendment's diagnosis as the registered one.
    let mut stored = verdict.clone();
    stored["diagnosis"] = verdict["post_hoc_diagnosis"].clone();
    stored["code_sha256"]["now"] = "another".into();
    stored
        .as_object_mut()
        .unwrap()
        .retain(|key, _| !["interval", "post_hoc_diagnosis"].contains(&key.as_str()));
    desk.write("s/verdict.json", stored.to_string());
    desk.col("verify --out s", 5).says("rewrite the registered diagnosis");
}
