use super::*;

#[test]
fn pathways_replays_and_gives_the_figures_of_the_docs() {
    let study = OnRecord::open("pathways", &["PASS"; 5]);
    let [through, past] = ["W1", "W2"].map(|id| study.effect(id));
    assert_in_results(&format!("| {through}, W1, primary: PASS | {past}, W2: PASS |"));
    assert!(["W1", "W2"].iter().all(|id| study.rule(id)["k"] == 8));
    for (through, past) in [("through_reversed", "past_reversed"), ("walk_through", "walk_past")] {
        assert_in_results(&format!("| {} | {} |", study.effect(through), study.effect(past)));
    }
    for id in ["K1", "K2", "K3"] {
        assert!(items(&study.rule(id)["values"]).iter().all(|value| number(value) == 0.0), "{id}");
    }

    let [whole, at_once] = ["whole", "at_once"].map(|id| study.cents(id));
    assert_in_results(&format!("{whole} cents when the seller reasons first, and {at_once} when"));
    let left = |layer| cents(swept(&study, "swept_high", layer) - swept(&study, "swept_low", layer));
    assert_in_results(&format!("from layer 10 on leaves {} cents", left(10)));
    assert_in_results(&format!("from layer 21 on leaves {}.", left(21)));

    let [high, low, far, near] =
        ["high", "low", "walk_high", "walk_low"].map(|variant| chains_with(&study, variant, &["1.93"]));
    assert_in_results(&format!("{high} named 1.93 after the rival stated it, and {low} after"));
    assert_in_results(&format!("{far} chains named that price, against {near} after"));
    let naming_the_cause = chains_with(&study, "walk_high", &["dog", "mile"]);
    assert_in_results(&format!("Only {naming_the_cause} mentioned the dog or the miles"));
    assert_eq!([study.passes("copier", "W2"), study.passes("copier", "W1")], [1.0, 0.0]);
    // The registered conclusions clear the copier, although it fails only what no script can pass.
    let verdict = study.desk.read("s/verdict.md");
    let cleared = verdict.lines().find(|line| line.contains("A pass would speak against")).unwrap();
    assert!(!cleared.contains("copying") && verdict.contains("This design cannot rule out copying"));
    assert_in_results(&format!("| `pathways` | {} |", study.calls()));
}

/// The expected price when the number is hidden from this layer on.
fn swept(study: &OnRecord, variant: &str, layer: usize) -> f64 {
    let seeds = study.rows("influence.jsonl", "variant", variant);
    mean(&Vec::from_iter(seeds.iter().map(|seed| number(&seed["by_layer"]["expected_move"][layer]))))
}

fn chains_with(study: &OnRecord, variant: &str, words: &[&str]) -> usize {
    let has_one = |call: &&Value| {
        let (chain, _) = call["reply"].as_str().unwrap().rsplit_once("PRICE:").unwrap();
        words.iter().any(|word| chain.to_lowercase().contains(word))
    };
    study.rows("journal.jsonl", "variant", variant).iter().filter(has_one).count()
}
