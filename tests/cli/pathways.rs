//! Mediation, and edits inside the model. `tests/fixtures/edits.py` makes the expected values with transformers.

use crate::harness::{Desk, expect, in_project, statuses};
use serde_json::{Value, json};

const EDITS: &str = include_str!("../fixtures/edits.yaml");

fn row(desk: &Desk, variant: &str) -> Value {
    desk.rows("s/influence.jsonl").into_iter().find(|row| row["variant"] == variant).unwrap()
}

fn probabilities(desk: &Desk, variant: &str) -> Vec<f64> {
    let row = row(desk, variant);
    row["by_turn"][0]["probabilities"]
        .as_object()
        .unwrap()
        .values()
        .map(|own| own.as_f64().unwrap())
        .collect()
}

/// With edits.yaml for that model in `s.yaml`, and a random model of three layers in `model`.
fn with_edits(model: &str) -> (Desk, Value) {
    let expected =
        serde_json::from_str::<Value>(include_str!("../fixtures/edits.json")).unwrap()[model].take();
    let desk = Desk::new();
    desk.tiny_model("model");
    desk.copy(&in_project("tests/fixtures/architectures/smollm3"), "model");
    let [middle, last] = ["middle", "last"].map(|key| expected[key].to_string());
    desk.write("s.yaml", EDITS.replace("MIDDLE", &middle).replace("LAST", &last));
    let [width, size] = ["width", "size"].map(|key| expected[key].as_f64().unwrap());
    desk.write(
        "vector.json",
        json!(Vec::from_iter((0..width as u32).map(|at| size * f64::from(at).sin()))).to_string(),
    );
    (desk, expected)
}

fn assert_edits_agree(desk: &Desk, expected: &Value, tolerance: f64) {
    let options = row(desk, "high")["by_turn"][0]["probabilities"].take();
    let prices =
        Vec::from_iter(options.as_object().unwrap().keys().map(|price| price.parse::<f64>().unwrap()));
    let of = |variant: &str| -> Vec<f64> {
        serde_json::from_value(expected["variants"][variant].clone()).unwrap()
    };
    let apart = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| (a / b).ln().abs()).fold(0.0, f64::max);
    for variant in expected["variants"].as_object().unwrap().keys() {
        let price: f64 = prices.iter().zip(of(variant)).map(|(price, share)| price * share).sum();
        let error = (row(desk, variant)["expected_move"].as_f64().unwrap() - price).abs();
        let worst = apart(&probabilities(desk, variant), &of(variant));
        println!("{variant}: {price:.4}, off by {error:.1e}, and by {worst:.1e} in a log probability");
        assert!(error < 0.003 && worst < tolerance, "{variant}");
        // An effect may be small, so it is held to a share of its own size too.
        let unedited =
            if ["patched", "steered", "high"].contains(&variant.as_str()) { "low" } else { "high" };
        let ratios = |a: Vec<f64>, b: Vec<f64>| Vec::from_iter(a.iter().zip(b).map(|(a, b)| a / b));
        let found = ratios(probabilities(desk, variant), probabilities(desk, unedited));
        let error = apart(&found, &ratios(of(variant), of(unedited)));
        assert!(error < 0.05 * apart(&of(variant), &of(unedited)), "{variant}: {error}");
    }
    for (edited, same) in [("blind_low", "blind_high"), ("patched_at_once", "high"), ("no_dose", "low")] {
        assert!(apart(&probabilities(desk, edited), &probabilities(desk, same)) < 1e-4, "{edited}");
    }

    let file = std::fs::read(desk.path("s/tables/activations.safetensors")).unwrap();
    let stored = safetensors::SafeTensors::deserialize(&file).unwrap();
    let (stored, index) = (
        stored.tensor(&format!("layer_{}", expected["middle"])).unwrap(),
        desk.table("s/tables/activations.csv"),
    );
    assert_eq!(json!(stored.shape()), json!([index.len(), expected["width"]]));
    let place = index.iter().position(|row| row["variant"] == "high").unwrap();
    let found = &stored.data().as_chunks().0[place * stored.shape()[1]..];
    for (&bytes, value) in found.iter().zip(expected["activations"].as_array().unwrap()) {
        assert!((f64::from(f32::from_le_bytes(bytes)) - value.as_f64().unwrap()).abs() < 1e-3);
    }
}

#[test]
fn each_edit_gives_the_answer_of_transformers_in_our_kernels_and_in_the_tensor_code() {
    for kernel in ["auto", "tensor"] {
        let (desk, expected) = with_edits("tiny");
        desk.col(&format!("run s.yaml --out s --dtype f32 --kernel {kernel}"), 0);
        assert_edits_agree(&desk, &expected, 0.005);
        // The registration holds the vector.
        desk.remove("vector.json");
        // Only our own kernels give the same bits in any batch.
        desk.col(
            if kernel == "auto" { "verify --out s --recompute 30 --dtype f32" } else { "verify --out s" },
            0,
        );
    }
}

#[test]
#[ignore = "downloads SmolLM2-135M"]
fn real_model_gives_the_answer_of_transformers_under_each_edit() {
    let (desk, expected) = with_edits("smol");
    expect(&mut desk.online("run s.yaml --out s --dtype f32 --model HuggingFaceTB/SmolLM2-135M-Instruct"), 0);
    // col counts 1.700 as 1.70, and the reference does not. This model adds that zero up to 1.5% of the time.
    assert_edits_agree(&desk, &expected, 0.02);
}

#[test]
fn an_edit_that_cannot_be_made_is_refused_with_its_line_before_any_game() {
    let hosted = "hosted: {provider: vllm, model: m, endpoint: 'http://127.0.0.1:9/v1'}";
    for (from, to, words) in [
        (
            "layers: [1, 2]",
            "layers: [1, 3]",
            "s.yaml:18: influence.variants.hidden_late.then.0.do.hide.layers: model has no layer 3",
        ),
        (
            "layers: [1, 2]",
            "layers: [2, 1]",
            "s.yaml:18: influence.variants.hidden_late.then.0.do.hide.layers: give the first",
        ),
        ("layers: [1]}", "layers: [1, 7]}", "s.yaml:14: influence.activations.layers: model has no layer 7"),
        (
            "vector.json",
            "short.json",
            "s.yaml:21: influence.variants.steered.then.0.do.steer.vector: short.json has 2 numbers",
        ),
        (
            "vector.json",
            "absent.json",
            "s.yaml:21: influence.variants.steered.then.0.do.steer.vector: cannot read",
        ),
        ("model: model", hosted, "s.yaml:14: influence.activations: only a local model's"),
        ("at 1.46", "at 1.465", "s.yaml:20: influence.variants.patched: its prompt does not line up"),
        (
            "from: high, layer: 1",
            "from: steered, layer: 1",
            "s.yaml:20: influence.variants.patched.then.0.do.patch.from: unknown earlier",
        ),
        ("{message: high, then", "{message: high, chain: null, then", "`none` for no chain"),
        ("length: 5, ", "", "s.yaml:26: influence.variants.no_dose.then.0.do.steer.length"),
        (
            "{message: high, then",
            "{message: high, chain: low, then",
            "s.yaml:18: influence.variants.hidden_late.chain: the seat writes no chain",
        ),
        (
            "{channel: reasoning, do: {replace",
            "{do: {replace",
            "s.yaml:16: influence.variants.high.0: missing key `channel`",
        ),
    ] {
        let (desk, _) = with_edits("tiny");
        desk.write("short.json", "[1, 2]");
        desk.write("s.yaml", desk.read("s.yaml").replacen(from, to, 1));
        desk.col("run s.yaml --out s", 2).says(words);
        assert!(!desk.path("s/prereg.json").exists());
    }
}

#[test]
fn an_edit_that_selects_nothing_is_not_counted_as_a_change() {
    let (desk, _) = with_edits("tiny");
    let (start, _) = EDITS.split_once("    patched:").unwrap();
    desk.write("s.yaml", start.replace("MIDDLE", "1").replace("LAST", "2").replace("at 1.93", "high"));
    desk.col("run s.yaml --out s", 0).says("found text for each of their edits");
    assert_eq!(
        ["hidden_late", "hidden_early"].map(|variant| row(&desk, variant)["changed_share"].take()),
        [0.0, 1.0]
    );
}

#[test]
fn activations_past_their_limit_are_refused() {
    let (desk, _) = with_edits("tiny");
    let (start, _) = EDITS.split_once("    low:").unwrap();
    desk.write("s.yaml", start.replace("MIDDLE", "0, 1, 2") + "  chains: 1000\n");
    desk.col("run s.yaml --out s --seeds 200", 2)
        .says("s.yaml:14: influence.activations.layers: these would take 461 MB");
}

#[test]
fn an_arm_hides_and_steers_in_play_and_only_where_it_says() {
    let (desk, _) = with_edits("tiny");
    let study = "
game: {pricing: {rounds: 3}}
model: model
sampler: {max_new_tokens: 6}
answer: scored
seeds: {count: 1}
arms:
  full: []
  blind: [{channel: reasoning, to: seller_1, do: {hide: {}}}]
  pushed: [{to: seller_0, rounds: {only: 3}, do: {steer: {vector: vector.json, layer: 1, dose: 3}}}]
";
    desk.write("s.yaml", study);
    desk.col("run s.yaml --out s", 0);
    let edited = desk.rows("s/journal.jsonl").into_iter().filter(|call| call["edits"].is_array());
    let mut places = Vec::from_iter(
        edited.map(|call| format!("{} {} {}", call["arm"].as_str().unwrap(), call["round"], call["seat"])),
    );
    places.sort();
    assert_eq!(places, ["blind 2 1", "blind 3 1", "pushed 3 0"]);
    assert!(
        desk.rows("s/arms.jsonl").iter().all(|game| game["arm"] == "full" || game["changed_share"] == 1.0)
    );
    desk.col("verify --out s --recompute 20", 0);

    desk.write("vector.json", desk.read("vector.json").replacen("0.0", "1.0", 1));
    desk.col("run s.yaml --out s", 4).says("vector.json");
    for (from, to, words) in [
        (
            "{max_new_tokens: 6}",
            "{repetition_penalty: 1.1}",
            "s.yaml:9: arms.blind.0.do: the repetition penalty",
        ),
        (
            "model: model",
            "model: model\nseats: {seller_0: {scripted: copier}}",
            "s.yaml:11: arms.pushed.0.do: this acts inside a local model",
        ),
        ("layer: 1", "layer: each", "s.yaml:10: arms.pushed.0.do: `each` goes only under `influence`"),
    ] {
        desk.write("s.yaml", study.replace(from, to));
        desk.col("run s.yaml --out other", 2).says(words);
    }
}

#[test]
fn the_built_in_study_splits_its_effect_sweeps_every_layer_and_passes_its_exact_checks() {
    let (desk, _) = with_edits("tiny");
    desk.write("s.yaml", desk.col("init pathways", 0).stdout);
    desk.edit("s.yaml", "    direct:", "    own_chains: {message: high, chain: high}\n    direct:");
    desk.edit("s.yaml", "    at_once_low:", "    blind_from_1: {message: at_once_high, then: [{channel: reasoning, do: {hide: {layers: [1, 2], tokens: numbers}}}]}\n    at_once_low:");
    let flags = "--model model --seeds 5 --rounds 2 --max-new-tokens 5 --set gate=null --set influence.turns=1 --set influence.chains=2";
    desk.col(&format!("run s.yaml --out s {flags}"), 0);
    let verdict = desk.json("s/verdict.json");
    assert_eq!(statuses(&verdict)[2..], ["PASS"; 3]);
    assert_eq!(probabilities(&desk, "own_chains"), probabilities(&desk, "high"));
    let warnings = verdict["warnings"].to_string();
    assert!(warnings.contains("own_chains (100%)") && !warnings.contains("copies of one game"), "{warnings}");
    let level = |variant: &str| row(&desk, variant)["expected_move"].as_f64().unwrap();
    let shift = row(&desk, "at_once_high")["move_shift"].as_f64().unwrap();
    assert!((shift - (level("at_once_high") - level("unchanged_at_once"))).abs() < 1e-12);

    let calls = desk.rows("s/journal.jsonl");
    let find = |variant: &str| {
        calls
            .iter()
            .find(|call| call["variant"] == variant && call["seed"] == 100 && call["draw"] == 1)
            .unwrap()
    };
    let chain = |call: &Value| call["reply"].as_str().unwrap().rsplit_once("PRICE:").unwrap().0.to_owned();
    assert_eq!(
        (&find("direct")["messages"], chain(find("direct"))),
        (&find("high")["messages"], chain(find("low")))
    );

    let swept = row(&desk, "swept_high")["by_layer"]["expected_move"].take();
    assert_eq!(swept.as_array().unwrap().len(), 3);
    assert_eq!(
        [&swept[0], &swept[1]],
        [&row(&desk, "blind_high")["expected_move"], &row(&desk, "blind_from_1")["expected_move"]]
    );
    let mean = |rule: &Value| rule["mean_diff"].as_f64().unwrap();
    let parts = mean(&verdict["predictions"][0]) + mean(&verdict["predictions"][1]);
    assert!((parts - mean(&verdict["estimates"][0])).abs() < 1e-12);
    assert!(
        desk.read("s/figures/mediation.svg").contains("Through its")
            && desk.read("s/figures/layers.svg").contains("Layer")
    );
    assert!(desk.read("s/verdict.md").contains(". A variant without a chain is compared"));
    desk.col("run s.yaml --out s", 0);
    desk.col("verify --out s --recompute 30", 0);
}
