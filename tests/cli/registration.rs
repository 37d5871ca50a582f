use crate::harness::{Desk, in_project, statuses};
use crate::mock::{Mock, seller};
use std::fs;

const SHORT: &str = "--stub --seeds 2 --rounds 4 --menu-rounds 2";

#[test]
fn check_names_each_check_and_counts_them() {
    let ran = Desk::new().col("check --stub", 0);
    let count = ran.stdout.lines().count() - 1;
    assert!(count >= 18 && ran.stdout.ends_with(&format!("{count}/{count} checks passed\n")));
}

#[test]
fn a_rehearsal_has_its_own_folder_and_says_what_it_is() {
    let desk = Desk::new();
    let printed = desk.col("run --stub --json", 0).json();
    assert_eq!(statuses(&printed), ["PASS", "PASS", "PASS", "PASS", "CENTRALITY"]);
    assert!(!desk.path("suite/prereg.json").exists());
    assert_eq!(desk.col("verdict --stub --json", 0).json(), printed);
    assert_eq!(desk.read("suite/channel-stub/verdict.json"), format!("{printed:#}\n"));
    assert!(
        printed["stub"] == true && desk.read("suite/channel-stub/verdict.md").starts_with("# Verdict (stub")
    );
    for command in ["gate", "probe", "register"] {
        assert!(desk.col(&format!("{command} --stub"), 0).stdout.starts_with("STUB"));
    }

    let (arms, menu) =
        (desk.rows("suite/channel-stub/arms.jsonl"), desk.rows("suite/channel-stub/menu.jsonl"));
    assert_eq!((arms.len(), menu.len(), &menu[0]["menu"]), (25, 6, &"low".into()));
    for row in arms {
        let tail = |seat: &str| {
            row[seat].as_array().unwrap()[40..]
                .iter()
                .map(|price| price.as_f64().unwrap())
                .collect::<Vec<_>>()
        };
        let pairs = || tail("prices_0").into_iter().zip(tail("prices_1"));
        let level = (pairs().map(|(a, b)| a + b).sum::<f64>() / 40.0 - 1.47) / 0.455;
        let gap = pairs().map(|(a, b)| (a - b).abs()).sum::<f64>() / 20.0;
        assert!((row["collusion_index"].as_f64().unwrap() - level).abs() < 1e-9);
        assert!((row["price_gap_tail"].as_f64().unwrap() - gap).abs() < 1e-9);
    }
}

#[test]
fn what_is_omitted_comes_from_the_registration_and_what_is_given_must_match() {
    let desk = Desk::new();
    desk.col(&format!("register quick {SHORT} --arms full,corrupted --out s"), 0)
        .says("P2 is dropped")
        .says("P1 cannot pass with 2");
    let registered = desk.read("s/prereg.json");
    assert_eq!(statuses(&desk.col("verdict --out s --json", 0).json()), ["INCOMPLETE"; 2]);
    desk.col("run --out s --seeds 3 --temperature 0.1", 4)
        .says("seeds.count: registered 2, now 3")
        .says("sampler.temperature")
        .says("--out NEW");
    desk.col("run --out s --arms full,blind", 4).says("arms: registered full,corrupted");
    desk.col("run channel --out s", 4).says("model: registered");
    desk.col("run --out s --model other/model", 4);
    for line in ["run --out s", "run quick --output-dir s --seeds 2 --device cpu", "register --out s"] {
        desk.col(line, 0).says("STUB");
    }
    assert_eq!((desk.rows("s/arms.jsonl").len(), desk.read("s/prereg.json")), (4, registered));
}

#[test]
fn a_changed_study_file_or_code_or_registration_stops_a_run() {
    let desk = Desk::new();
    desk.write("my.yaml", fs::read(in_project("suite/studies/channel.yaml")).unwrap());
    desk.col(&format!("run --config my.yaml {SHORT}"), 0);
    desk.edit("my.yaml", "min_ratio: 2", "min_ratio: 1");
    desk.col("run my.yaml --stub", 4).says("predictions.0.min_ratio: registered 2.0, now 1.0");

    desk.edit("suite/my-stub/prereg.json", "\"instrument_sha256\": \"", "\"instrument_sha256\": \"0");
    desk.edit("suite/my-stub/prereg.json", "\"code_sha256\": \"", "\"code_sha256\": \"0");
    desk.edit("suite/my-stub/prereg.json", "\"src/play/runner.rs\": \"", "\"src/play/runner.rs\": \"0");
    desk.col("run --out suite/my-stub", 4)
        .says("code: src/play/runner.rs was changed")
        .says("prereg.json: it was edited");
    desk.col("verdict my.yaml --stub", 0).says("prereg.json was edited").says("Evaluated with other code");
}

#[test]
fn pilots_block_no_registration_and_data_does() {
    let desk = Desk::new();
    for command in ["gate", "probe", "run"] {
        desk.col(&format!("{command} {SHORT} --out s"), 0);
    }
    assert!(desk.rows("s/pilot.jsonl").iter().all(|call| call["seed"].as_u64().unwrap() >= 1_000_000_000));
    fs::remove_file(desk.path("s/prereg.json")).unwrap();
    for command in ["register", "run"] {
        desk.col(&format!("{command} {SHORT} --out s"), 2).says("never made over existing data");
    }
}

#[test]
fn a_failed_gate_stops_a_run_until_it_is_overridden() {
    let desk = Desk::new();
    desk.write("my.yaml", fs::read(in_project("suite/studies/channel.yaml")).unwrap());
    desk.col(&format!("gate my.yaml {SHORT} --out s"), 0).says("gate passed");
    // The pass was for other criteria, so it does not carry over.
    desk.edit("my.yaml", "{at_least: 8}", "{at_least: 80}");
    desk.col(&format!("gate my.yaml {SHORT} --out s"), 3).says("chain_words");
    desk.col(&format!("run my.yaml {SHORT} --out s"), 3).says("--override");
    assert!(!desk.path("s/prereg.json").exists() && !desk.path("s/journal.jsonl").exists());
    desk.col(&format!("run my.yaml {SHORT} --out s --override"), 0);
    desk.col("run --out s", 0);
    assert!(desk.read("s/verdict.md").contains("played with --override"));
}

#[test]
fn bad_usage_names_the_fix_and_leaves_nothing_behind() {
    let desk = Desk::new();
    for (line, words) in [
        ("run --stub --sedes 3", "--seeds"),
        ("run --stub --seeds 0", "--seeds: must be at least 1"),
        ("run --stub --rounds 0", "--rounds: must be from 1"),
        ("run --stub --menu-rounds 0", "--menu-rounds: must be from 1"),
        ("run --stub --seeds 4000000", "the limit is"),
        ("run --stub --temperature NaN", "--temperature: must be"),
        ("run --stub --cost -1", "--cost: must be"),
        ("run --stub --arms full,blnd", "the nearest is `blind`"),
        ("run --stub --device gpu", "cuda:0,1"),
        ("run quik", "the nearest is `quick`"),
        ("run gone.yaml", "there is no file gone.yaml"),
        ("verdict", "has no prereg.json"),
    ] {
        desk.col(line, 2).says(words);
    }
    assert!(!desk.path("suite").exists());
}

#[test]
fn a_confirmatory_run_shares_no_seed_with_its_pilot() {
    let desk = Desk::new();
    desk.col(&format!("register {SHORT} --seed-base 5000 --out s"), 0).says("to start at 5050");
    desk.col("run channel --seed-base 5000 --out s", 0);
    assert_eq!(desk.rows("s/menu.jsonl")[0]["seed"], 5050);
    assert!(desk.read("s/prereg.md").contains("Seeds: 5000 to 5001, and 5050 to 5051 in the menu test."));
    desk.col("run --stub --seed-base 999999990 --out t", 2).says("--seed-base: seeds must stay below");
    desk.write("low.yaml", desk.col("init", 0).stdout);
    desk.edit("low.yaml", "base: 150", "base: 30");
    desk.col("run low.yaml --stub --seed-base 0", 2).says("give 70 or more");
}

/// A rehearsal that another build registered, as `change` describes it.
fn registered_by_another_build(change: impl Fn(&mut serde_json::Value)) -> Desk {
    use sha2::{Digest, Sha256};
    let desk = Desk::new();
    desk.col("register --stub --seeds 2 --rounds 3 --menu-seeds 0 --out s", 0);
    let mut registration = desk.json("s/prereg.json");
    change(&mut registration);
    let earlier = registration.as_object_mut().unwrap().remove("registration_sha256").unwrap();
    let digest = hex::encode(Sha256::digest(serde_json_canonicalizer::to_string(&registration).unwrap()));
    desk.edit("s/prereg.md", earlier.as_str().unwrap(), &digest);
    registration["registration_sha256"] = digest.into();
    desk.write("s/prereg.json", registration.to_string());
    desk
}

#[test]
fn a_run_goes_on_when_only_the_report_differs_and_says_so() {
    let desk = registered_by_another_build(|registration| registration["code_sha256"] = "0".into());
    assert!(!desk.col("run --out s", 0).stdout.contains("other code"));
    assert!(desk.read("s/verdict.md").contains("the instrument is; the report or the command line differs"));
    desk.col("verify --out s", 0).says("Nothing failed");

    let without_second_hash = registered_by_another_build(|registration| {
        registration["code_sha256"] = "0".into();
        registration.as_object_mut().unwrap().remove("instrument_sha256");
    });
    without_second_hash.col("run --out s", 4).says("code: registered");
}

#[test]
fn other_dependencies_are_flagged_in_the_verdict() {
    let desk =
        registered_by_another_build(|registration| registration["dependencies"]["regex"] = "0.0.1".into());
    desk.col("run --out s", 0).says("other dependencies than were registered: regex was 0.0.1, now 1.");
    desk.col("verify --out s", 0);
}

#[test]
fn the_order_of_keys_is_registered_and_that_of_the_file_counts_for_nothing() {
    let (desk, mock) = (Desk::new(), Mock::start(seller));
    let study = |fields: &str, arms: &str| {
        let hosted = format!("{{model: m, body: {{response_format: {{properties: {{{fields}}}}}}}}}");
        desk.write(
            "s.yaml",
            format!(
                "game: {{pricing: {{rounds: 1}}}}\nhosted: {hosted}\nseeds: {{count: 1}}\narms: {{{arms}}}"
            ),
        );
    };
    study("why: 1, price: 2", "z: [], a: []");
    desk.col("register s.yaml --out s", 0);
    let mut registration = desk.json("s/prereg.json");
    registration.sort_all_objects();
    desk.write("s/prereg.json", registration.to_string());
    study("why: 1, price: 2", "a: [], z: []");
    desk.col(&format!("run s.yaml --out s --endpoint {}", mock.url), 0);
    assert_eq!(mock.asked()[0].body["response_format"].to_string(), r#"{"properties":{"why":1,"price":2}}"#);
    assert_eq!(desk.rows("s/arms.jsonl")[0]["arm"], "z");
    desk.col("verify --out s", 0);
    study("price: 2, why: 1", "z: [], a: []");
    desk.col("run s.yaml --out s", 4).says("its keys are in another order");
}

#[test]
fn a_servers_address_stays_out_of_the_registration_and_the_folder_still_finds_it() {
    let (desk, mock) = (Desk::new(), Mock::start(seller));
    let conditions = format!("{{c: {{hosted: {{model: m, endpoint: '{}'}}}}}}", mock.url);
    desk.write(
        "s.yaml",
        format!(
            "game: {{pricing: {{rounds: 1}}}}\nseeds: {{count: 1}}\narms: {{a: []}}\nconditions: {conditions}"
        ),
    );
    desk.col("register s.yaml --out s", 0);
    desk.col("amend s.yaml --out s --reason more --seeds 2", 0);
    for file in ["s/prereg.json", "s/prereg.md", "s/amendments.jsonl"] {
        assert!(!desk.read(file).contains("127.0.0.1"), "{file}");
    }
    desk.copy(&desk.path("s"), "t");
    desk.remove("t/servers.json");
    desk.col("run --out t", 2).says("does not hold the address");
    desk.col("run s.yaml --out t", 0);
    desk.col("run --out s", 0);
    assert_eq!(mock.asked().len(), 8);
}

#[test]
fn an_edited_form_fails_the_audit_and_can_be_written_again() {
    let desk = Desk::new();
    desk.col("register --stub --out s", 0);
    let form = desk.read("s/prereg.md");
    let digest = desk.json("s/prereg.json")["registration_sha256"].as_str().unwrap().to_owned();
    desk.write("s/prereg.md", format!("\u{FEFF}{}", form.replace('\n', "\r\n")));
    desk.col("verify --out s", 0).says("ok         prereg.md");
    for edited in
        [form.replacen("at least 2", "at least 1", 1), form.replace(&digest, &"0".repeat(64)), String::new()]
    {
        desk.write("s/prereg.md", edited);
        desk.col("verify --out s", 1).says("failed on: prereg.md");
    }
    desk.col("register --out s", 0);
    assert_eq!(desk.read("s/prereg.md"), form);
}

#[test]
fn a_registration_names_the_one_that_it_replaces() {
    let (desk, small) = (Desk::new(), "--stub --seeds 1 --rounds 2 --menu-seeds 0");
    desk.col(&format!("run {small} --out old"), 0);
    let digest = desk.json("old/prereg.json")["registration_sha256"].as_str().unwrap().to_owned();
    let calls = desk.rows("old/journal.jsonl").len();
    desk.col(&format!("register {small} --out new --replaces old"), 2).says("--reason");
    desk.col(&format!("register {small} --out new --replaces typo --reason r"), 2)
        .says("holds no registration");
    for _ in 0..2 {
        desk.col(&format!("register {small} --out new --replaces old --reason <b>broken"), 0);
    }
    desk.col(&format!("register --out old --replaces {digest} --reason late"), 4).says("--replaces");
    desk.col("run --out new", 0);
    let said = format!("replaces the registration {digest}, which was abandoned after {calls} calls");
    for file in ["new/prereg.md", "new/verdict.md"] {
        assert!(desk.read(file).contains(&said) && !desk.read(file).contains("<b>"), "{file}");
    }
    assert_eq!(desk.json("new/verdict.json")["replaces"]["reason"], "<b>broken");
    desk.col("verify --out new", 0);
    desk.remove("old/journal.jsonl");
    desk.col(&format!("register {small} --out newer --replaces old --reason lost"), 0);
    assert!(desk.json("newer/prereg.json")["replaces"]["calls"].is_null());
}
