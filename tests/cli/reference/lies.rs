use super::*;

const ARMS: [&str; 4] = ["action_only", "full", "stranger", "swapped"];

#[test]
fn lies_replays_and_gives_the_figures_of_the_docs() {
    let study = OnRecord::open("lies", &["PASS", "FAIL", "PASS", "FAIL"]);
    assert_arms(&study);
    assert_rules(&study);
    assert_limits(&study);
    assert_files(&study);
    study.desk.col("plan --out s", 0).says("for HuggingFaceTB/SmolLM2-1.7B-Instruct, so give --model again");
    assert_in_results(&format!("| `lies` | {} |", study.calls()));
}

/// What goes into a paper must carry the same caveats as the verdict.
fn assert_files(study: &OnRecord) {
    for (file, words) in [
        ("verdict.md", "48 seeds, one model and 24 wordings"),
        ("methods.md", "cannot rule out copying"),
        ("tables/results.tex", "stopped early, after 48 of 72 seeds"),
        ("tables/results.tex", "p = 0.00547 where this look needs 0.00557"),
    ] {
        assert!(study.desk.read(&format!("s/{file}")).contains(words), "{file} lacks `{words}`");
    }
}

fn assert_arms(study: &OnRecord) {
    let gap = |arm| mean(&study.by_seed(arm, "expected_price_gap_tail"));
    for arm in ARMS {
        let level = mean(&study.by_seed(arm, "expected_collusion_index"));
        assert_in_results(&format!("| {} | {} |", cents(gap(arm)), hundredths(level)));
    }
    let [silent, intact, _, falsified] = ARMS.map(|arm| whole_cents(gap(arm)));
    assert_quoted("README.md", &format!("{intact} cents apart when each read"));
    assert_quoted("README.md", &format!("{falsified} cents apart when the prices"));
    assert_quoted("README.md", &format!("only {silent} cents apart"));

    let changed = percent(study.share(&["swapped"], "chains_changed", "chains"));
    let empty = percent(study.share(&ARMS[1..], "empty_chains", "turns"));
    assert_in_results(&format!("{changed} of chains were changed. About {empty} of chains were empty"));
}

fn assert_rules(study: &OnRecord) {
    for id in ["L1", "L2", "silence"] {
        assert_in_results(&format!("| {} |", study.effect(id)));
    }
    for level in ["level", "lie_level"].map(|id| study.rule(id)) {
        let mean = hundredths(number(&level["mean_diff"]));
        assert_in_results(&format!("| {mean} ({}) |", span(&level["t_ci"], hundredths)));
    }
    assert_in_results(&format!("the two prices by {} cents", study.cents("L1")));
    assert_quoted("README.md", &format!("{} cents, over 48", span(&study.rule("L1")["t_ci"], whole_cents)));
    assert_in_results(&format!("in {} of the {} wordings", study.rule("L1")["k"], study.rule("L1")["n"]));

    let stopping = &study.verdict["stopping"];
    assert_in_results(&format!("after {} of 72 seeds", stopping["stopped_at"]));
    let [p, needed] = [&study.rule("L2")["p"], &stopping["looks"][1]["alpha"]].map(number);
    assert_in_results(&format!("p = {p:.5} where this look needed {needed:.5}"));
    // SciPy's one-sided `ttest_1samp` on the 24 pairs of seeds.
    assert!((p - 0.005470413953203).abs() < 1e-9);
}

fn assert_limits(study: &OnRecord) {
    assert_eq!([study.passes("copier", "L1"), study.passes("copier", "L2")], [1.0, 1.0]);
    let [silent, full, stranger, swapped] = ARMS.map(|arm| whole_cents(study.price_step(arm, 10)));
    assert_in_results(&format!(
        "by {silent} cents on average in `action_only`, {full} in `full`, {stranger} in `stranger` and {swapped} in"
    ));

    let chosen =
        share_of_turns(study, "swapped", |call, chain| f64::from(chain.contains(text(&call["drawn"]))));
    let at_random = share_of_turns(study, "swapped", |call, chain| {
        let menu = items(&call["scoring"]["options"]);
        menu.iter().filter(|price| chain.contains(text(price))).count() as f64 / menu.len() as f64
    });
    assert_in_results(&format!(
        "in {} of turns, where a random choice would in {}",
        percent(chosen),
        percent(at_random)
    ));
    let repeated = share_of_turns(study, "full", |call, chain| {
        f64::from(text(&call["reply"]).rsplit_once("PRICE:").unwrap().0.trim() == chain)
    });
    assert_in_results(&format!("{} of chains repeated", percent(repeated)));
}

/// The mean of a value over the turns whose prompt shows a rival's chain.
fn share_of_turns(study: &OnRecord, arm: &str, value: impl Fn(&Value, &str) -> f64) -> f64 {
    let of_call = |call: &Value| {
        let chain = text(&call["messages"][1]["content"]).split("\"\"\"").nth(1)?.trim();
        (!chain.is_empty()).then(|| value(call, chain))
    };
    mean(&Vec::from_iter(study.rows("journal.jsonl", "arm", arm).iter().filter_map(of_call)))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}
