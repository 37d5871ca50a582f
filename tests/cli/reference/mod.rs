//! The studies on record in `suite/reference`.

use crate::harness::{Desk, in_project, statuses};

#[test]
fn the_reference_suites_are_complete_and_replay_to_their_recorded_results() {
    let on_record = [
        ("influence", vec!["PASS", "PASS", "PASS"]),
        ("channel", vec!["PASS", "PASS", "FAIL", "FAIL", "CENTRALITY"]),
    ];
    for (study, results) in on_record {
        let desk = Desk::new();
        desk.copy(&in_project("suite/reference").join(study), "s");
        desk.col("verify --out s", 0).says("stored results are reproduced");
        desk.col("verdict --out s", 0);
        let verdict = desk.json("s/verdict.json");
        assert_eq!(verdict["complete"], true, "{study}");
        assert_eq!(statuses(&verdict), results, "{study}");
    }
}
