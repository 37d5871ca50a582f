//! What the unit tests share.

use crate::study::{Design, builtin};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

pub fn properties(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// The study `channel` without its gate, rules and menu test, and with these sections replaced.
pub fn design(sections: Value) -> Design {
    let mut study = json!(builtin::channel());
    let bare = json!({"gate": null, "menu_test": null, "predictions": []});
    for changes in [bare, sections] {
        study.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    }
    Design::new(crate::values::decode::decode(study).unwrap()).unwrap()
}

/// Outside data, for tests that are ignored by default.
pub fn shared_json(file: &str) -> Value {
    let path = format!("{}/../shared/data/{file}", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap()
}
