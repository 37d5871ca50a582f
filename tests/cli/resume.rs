use crate::harness::Desk;
use std::collections::HashSet;
use std::fs;
use std::process::Child;
use std::time::Duration;

const RUN: &str = "run --stub --seeds 3 --rounds 30 --menu-rounds 10";

fn journal_bytes(desk: &Desk, suite: &str) -> u64 {
    fs::metadata(desk.path(&format!("{suite}/journal.jsonl"))).map_or(0, |file| file.len())
}

/// Starts a run, and returns once its journal has passed `bytes` or it has ended.
fn run_until(desk: &Desk, line: &str, suite: &str, bytes: u64) -> Child {
    let mut child = desk.command(&format!("{line} --out {suite}")).spawn().unwrap();
    while journal_bytes(desk, suite) <= bytes && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(1));
    }
    child
}

fn assert_same_results(desk: &Desk, suite: &str, undisturbed: &str) {
    for file in ["arms.jsonl", "menu.jsonl"] {
        assert_eq!(desk.read(&format!("{suite}/{file}")), desk.read(&format!("{undisturbed}/{file}")));
    }
    let [calls, expected] = [suite, undisturbed].map(|suite| desk.rows(&format!("{suite}/journal.jsonl")));
    let keys: HashSet<_> = calls.iter().map(|call| call["key"].as_str()).collect();
    assert_eq!((calls.len(), keys.len()), (expected.len(), expected.len()));
}

#[test]
fn a_run_that_is_killed_again_and_again_ends_like_one_left_alone() {
    let desk = Desk::new();
    desk.col(&format!("{RUN} --out alone"), 0);
    let whole = journal_bytes(&desk, "alone");
    for twentieths in [0, 1, 4, 7, 11, 16, 19] {
        let mut child = run_until(&desk, RUN, "killed", whole * twentieths / 20);
        child.kill().unwrap();
        child.wait().unwrap();
        // A kill seldom lands inside a write, so tear the last row as one would.
        if !desk.path("killed/arms.jsonl").exists() {
            let journal = fs::OpenOptions::new().write(true).open(desk.path("killed/journal.jsonl")).unwrap();
            journal.set_len(journal_bytes(&desk, "killed").saturating_sub(37 * twentieths)).unwrap();
        }
    }
    desk.col(&format!("{RUN} --out killed"), 0);
    assert_same_results(&desk, "killed", "alone");
    desk.col("run --out killed", 0).says("0 new calls");
}

#[test]
#[cfg(unix)]
fn a_busy_folder_refuses_a_second_process_and_ctrl_c_exits_130() {
    let desk = Desk::new();
    let mut child = run_until(&desk, "run --stub --seeds 300", "s", 0);
    desk.col("run --out s", 1).says("another col process");
    std::process::Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    desk.col("verdict --out s", 0).says("INCOMPLETE");
}

#[test]
fn damage_is_named_by_its_line_and_nothing_is_overwritten() {
    let desk = Desk::new();
    desk.col("run --stub --seeds 1 --rounds 3 --menu-seeds 0 --out s", 0);
    let journal = desk.read("s/journal.jsonl");
    let lines: Vec<&str> = journal.split_inclusive('\n').collect();
    for third in ["{\"broken\n", "", &lines[2].replace("PRICE: 1", "PRICE: 2")] {
        let damaged = [&lines[..2].concat(), third, &lines[3..].concat()].concat();
        desk.write("s/journal.jsonl", &damaged);
        desk.col("run --out s", 2).says("journal.jsonl:3:");
        assert_eq!(desk.read("s/journal.jsonl"), damaged);
    }
    desk.write("s/journal.jsonl", journal.replace('\n', "\r"));
    desk.col("run --out s", 2).says("journal.jsonl:1:");
    desk.write("s/journal.jsonl", journal.replace('\n', "\r\n").trim_end());
    desk.col("run --out s", 0).says("0 new calls");

    desk.edit("s/arms.jsonl", "\"unparsed\":0", "\"unparsed\":1");
    desk.col("run --out s", 1).says("full seed 100 is not the one that the journal gives");
    assert!(desk.read("s/arms.jsonl").contains("\"unparsed\":1"));
}
