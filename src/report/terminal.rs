//! Text that is safe to print. A model's reply could otherwise steer the terminal, or reorder what it shows.

use serde_json::Value;

/// Control characters, and those that change the direction of text or break its line.
pub fn is_unprintable(c: char) -> bool {
    let steers =
        matches!(c, '\u{61C}' | '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    steers || (c.is_control() && c != '\n' && c != '\t')
}

/// They are written as JSON writes them.
pub fn printable(text: &str) -> String {
    let mut printed = String::new();
    for c in text.replace("\r\n", "\n").chars() {
        if is_unprintable(c) {
            printed += &format!("\\u{:04x}", u32::from(c));
        } else {
            printed.push(c);
        }
    }
    printed
}

/// It parses to the same value, since such characters can only stand inside its strings.
pub fn printable_json(value: &Value) -> String {
    printable(&format!("{value:#}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_could_steer_a_terminal_is_escaped_and_json_keeps_its_value() {
        let text = "a\u{1b}[2J\u{9b}\u{202e}\u{7f}é\t価\r\nb";
        assert_eq!(printable(text), "a\\u001b[2J\\u009b\\u202e\\u007fé\t価\nb");
        let printed = printable_json(&text.into());
        assert!(!printed.contains(is_unprintable));
        assert_eq!(serde_json::from_str::<String>(&printed).unwrap(), text);
    }
}
