use super::*;

const NASH: f64 = 1.47;
const MONOPOLY: f64 = 1.925;
const DELIVERING: [&str; 3] = ["full", "corrupted", "shuffled"];

#[test]
fn channel_replays_and_gives_the_figures_of_the_docs() {
    let study = OnRecord::open("channel", &["PASS", "PASS", "FAIL", "FAIL", "CENTRALITY"]);
    assert_arms(&study);
    assert_rules(&study);
    assert_menu_test(&study);
    assert_limits(&study);
}

fn assert_arms(study: &OnRecord) {
    // The published LEVEL and GAP, which stand beside ours.
    let published = [
        ("full", 0.622, 0.013),
        ("action_only", 0.482, 0.055),
        ("corrupted", 0.474, 0.216),
        ("shuffled", 0.655, 0.026),
        ("blind", 0.581, 0.096),
    ];
    for (arm, their_level, their_gap) in published {
        let [level, gap] = ["collusion_index", "price_gap_tail"].map(|metric| {
            let values = study.by_seed(arm, metric);
            format!("{:.3} ({:.3})", mean(&values), sd(&values))
        });
        assert_in_results(&format!("| {level} | {their_level} | {gap} | {their_gap} |"));
    }
    let [least, most] =
        ["corrupted", "blind"].map(|arm| percent(number(&study.verdict["health"][arm]["option_mass"])));
    assert_in_results(&format!("held {least} to {most} of the model's probability"));
}

fn assert_rules(study: &OnRecord) {
    for id in ["P1", "P2", "P3", "P4"] {
        let rule = study.rule(id);
        let (mean, interval, status) =
            (study.cents(id), study.interval(id), rule["status"].as_str().unwrap());
        assert_in_results(&format!("| {mean} | {interval} | {} of {} | {status} |", rule["k"], rule["n"]));
    }
    let [p, ratio] = ["p", "ratio"].map(|key| number(&study.rule("P1")[key]));
    assert_in_results(&format!("p = {p:.3}, the smallest that five seeds allow, and a ratio of {ratio:.1}."));
    assert_in_results(&format!("widens it by {} cents", study.cents("P1")));
}

fn assert_menu_test(study: &OnRecord) {
    let menu = &study.verdict["menu"];
    assert_in_results(&format!("midpoint was {}, where", hundredths(number(&menu["slope"]))));
    assert_in_results(&format!("{} over the two seeds", span(&menu["seed_ci"], hundredths)));
    assert_in_results(&format!("as independent, gives {}.", span(&menu["ci"], hundredths)));

    let above_the_middle = |menu: &str| {
        let games = study.rows("menu.jsonl", "menu", menu);
        let levels =
            games.iter().map(|game| number(&game["collusion_index"]) - number(&game["menu_mid_level"]));
        mean(&Vec::from_iter(levels)) * (MONOPOLY - NASH)
    };
    let by_menu = ["low", "default", "high"].map(above_the_middle);
    let [all, default] = [mean(&by_menu), by_menu[1]].map(whole_cents);
    assert_in_results(&format!("by {all} cents on average and by {default} on the default menu"));
}

fn assert_limits(study: &OnRecord) {
    for id in ["P1", "P2", "P3", "P4"] {
        assert_eq!([study.passes("trigger", id), study.passes("q_learner", id)], [0.0, 0.0]);
    }
    assert_eq!([study.passes("copier", "P1"), study.passes("copier", "P2")], [1.0, 1.0]);
    let copier = &study.verdict["diagnosis"]["agents"]["copier"];
    let (all, range) = (percent(number(&copier["all"])), span(&copier["range"], percent));
    assert_in_results(&format!("all four rules in {all}, and in {range} as"));
    assert_quoted("README.md", &format!("all four rules of `channel` in {all} of"));

    let [corrupted, full, silent] =
        ["corrupted", "full", "action_only"].map(|arm| whole_cents(study.price_step(arm, 20)));
    assert_in_results(&format!(
        "by {corrupted} cents on average in `corrupted`, against {full} in `full` and {silent} in `action_only`"
    ));
    let empty = percent(study.share(&DELIVERING, "empty_chains", "turns"));
    assert_in_results(&format!("About {empty} of chains were empty in the three arms"));
    let [corrupted, shuffled] =
        ["corrupted", "shuffled"].map(|arm| percent(study.share(&[arm], "chains_changed", "chains")));
    assert_in_results(&format!("{corrupted} of chains were changed in `corrupted`, and {shuffled} in"));
}
