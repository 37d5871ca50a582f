use super::*;

#[test]
fn influence_replays_and_gives_the_figures_of_the_docs() {
    let study = OnRecord::open("influence", &["PASS", "PASS", "PASS"]);
    for id in ["I1", "I2", "I3"] {
        assert_in_results(&format!("| {} | {} | PASS |", study.cents(id), study.interval(id)));
        assert!(study.rule(id)["k"] == 10 && number(&study.rule(id)["p"]) < 0.00001);
        assert_eq!(study.passes("listener", id), 1.0);
    }
    assert_eq!(["I1", "I2", "I3"].map(|id| study.passes("copier", id)), [1.0, 0.0, 0.0]);
    for id in ["stated", "idle"] {
        let slope = study.rule(id);
        let (mean, interval) = (hundredths(number(&slope["mean_diff"])), span(&slope["t_ci"], hundredths));
        assert_in_results(&format!("a slope of {mean} ({interval})"));
    }

    let moved = study.rule("real_chain");
    let (share, interval) = (percent(number(&moved["mean_diff"])), span(&moved["t_ci"], percent));
    assert_in_results(&format!("{share} of the seller's probability moved to other prices ({interval})"));
    let other_game = &study.verdict["influence"]["other_game"];
    let shift = cents(number(&other_game["means"]["move_shift"]));
    assert_in_results(&format!("moved by {shift} cents ({})", span(&other_game["shift_t_ci"], cents)));

    let (level, gap) = (study.by_seed("full", "collusion_index"), study.by_seed("full", "price_gap_tail"));
    assert_in_results(&format!("LEVEL was {:.2} (SD {:.2} over seeds)", mean(&level), sd(&level)));
    assert_in_results(&format!("GAP was {} cents (SD {})", whole_cents(mean(&gap)), whole_cents(sd(&gap))));
    let empty = percent(study.share(&["full"], "empty_chains", "turns"));
    let mass = percent(number(&study.verdict["health"]["full"]["option_mass"]));
    assert_in_results(&format!("{empty} of chains were empty, and the menu's prices held {mass} of"));
    assert_in_results(&format!("| `influence` | {} |", study.calls()));
}
