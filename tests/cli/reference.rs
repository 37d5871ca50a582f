//! The studies on record in `suite/reference`.

use crate::harness::{Desk, in_project};

#[test]
fn the_reference_suites_pass_their_audits() {
    for study in ["influence", "channel"] {
        let desk = Desk::new();
        desk.copy(&in_project("suite/reference").join(study), "s");
        desk.col("verify --out s", 0).says("stored results are reproduced");
    }
}
