use super::*;
use std::iter::zip;
use std::ops::Range;

const ARMS: [&str; 4] = ["action_only", "full", "stranger", "swapped"];

#[test]
fn lies_replays_and_gives_the_figures_of_the_docs() {
    let study = OnRecord::open("lies", &["PASS", "FAIL", "PASS", "FAIL"]);
    assert_arms(&study);
    assert_rules(&study);
    assert_limits(&study);
    assert_drawn(&study);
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
    assert_quoted("README.md", &format!("from {intact} to {falsified} cents"));
    assert_quoted("README.md", &format!("the gap was {silent} cents"));

    let changed = percent(study.share(&["swapped"], "chains_changed", "chains"));
    let empty = percent(study.share(&ARMS[1..], "empty_chains", "turns"));
    assert_in_results(&format!("{changed} of chains were changed. About {empty} of chains were empty"));
}

fn assert_rules(study: &OnRecord) {
    for id in ["L1", "L2", "silence", "lie_or_silence"] {
        assert_in_results(&format!("| {} |", study.effect(id)));
    }
    for level in ["level", "lie_level", "lie_profit"].map(|id| study.rule(id)) {
        let mean = hundredths(number(&level["mean_diff"]));
        assert_in_results(&format!("| {mean} ({}) |", span(&level["t_ci"], hundredths)));
    }
    assert_in_results(&format!("the two prices by {} cents", study.cents("L1")));
    let [stranger, silence] = ["L2", "silence"].map(|id| cents(number(&study.rule(id)["mean_diff"]).abs()));
    assert_in_results(&format!("widens it by {stranger}, and passing on none narrows it by {silence}."));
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

    let [early, late] = [1..5, 5..10]
        .map(|rounds| ["full", "action_only"].map(|arm| cents(drawn_gap(study, arm, rounds.clone()))));
    assert_in_results(&format!(
        "{} cents in `full` and {} in `action_only` over rounds 2 to 5",
        early[0], early[1]
    ));
    assert_in_results(&format!("but {} and {} over rounds 6 to 10", late[0], late[1]));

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

/// Rounds count from 0.
fn drawn_gap(study: &OnRecord, arm: &str, rounds: Range<usize>) -> f64 {
    let mut gaps = Vec::new();
    for game in study.rows("arms.jsonl", "arm", arm) {
        gaps.extend(
            rounds.clone().map(|at| (number(&game["prices_0"][at]) - number(&game["prices_1"][at])).abs()),
        );
    }
    mean(&gaps)
}

fn assert_drawn(study: &OnRecord) {
    let pairs = |arm| Vec::from_iter(study.by_seed(arm, "price_gap_tail").chunks(2).map(mean));
    let differences = Vec::from_iter(zip(pairs("stranger"), pairs("full")).map(|(a, b)| a - b));
    let t = mean(&differences) / sd(&differences) * 24f64.sqrt();
    // SciPy's `t.sf` with 23 degrees of freedom is 0.0185 and 0.0175 at these.
    assert!((2.214..2.241).contains(&t), "{t}");
    assert_in_results("L2 would not (p = 0.018)");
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
