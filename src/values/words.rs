//! Wording that games and reports share.

use std::fmt::Display;

/// As in "1 seed" and "5 seeds".
pub fn counted<Count: Display + PartialEq + From<u8>>(count: Count, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1.into() { "" } else { "s" })
}

/// As in "a, b and c".
pub fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    let mut items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} and {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// As in "each of 5 rounds".
pub fn each_round(rounds: u32) -> String {
    if rounds == 1 { "a single round".into() } else { format!("each of {rounds} rounds") }
}

/// As in "the last 5 rounds".
pub fn last_rounds(rounds: u32) -> String {
    if rounds == 1 { "the last round".into() } else { format!("the last {rounds} rounds") }
}
