//! Keeps a seat's text inside the marks that a prompt puts around it, so that it cannot pass for the game's words.

use regex::{Captures, Regex};
use std::sync::LazyLock;

/// Render a prompt with this as the text. It survives a slice or a change of case, and its quote shows whether the
/// template already escapes it.
pub const SAMPLE: &str = "§\"§";

/// As in `</rival>`, `[/quote]` and `[END OF MESSAGE]`.
static CLOSING_TAG: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^(?:</[^<>\n]+>|\[/[^\[\]\n]+\]|<end\b[^<>\n]*>|\[end\b[^\[\]\n]*\])").unwrap()
});
const CLOSING_SIGNS: &str = "\"'`”’»)]}";

#[derive(Default)]
pub struct Fence {
    closers: Option<Regex>,
}

impl Fence {
    /// Finds what follows `SAMPLE` in these prompts.
    pub fn around_sample(prompts: &[String]) -> Self {
        let after_sample = prompts.iter().flat_map(|prompt| prompt.split(SAMPLE).skip(1));
        let patterns: Vec<String> = after_sample.filter_map(closer).collect();
        let closers = (!patterns.is_empty()).then(|| patterns.join("|"));
        Self { closers: closers.map(|pattern| Regex::new(&pattern).expect("its parts are escaped")) }
    }

    /// With a backslash before each sign of whatever would close the fence.
    pub fn escape(&self, text: &str) -> String {
        let Some(closers) = &self.closers else { return text.to_owned() };
        let escaped = |found: &Captures| {
            let mut escaped = String::new();
            for sign in found[0].chars() {
                if !sign.is_alphanumeric() && !sign.is_whitespace() {
                    escaped.push('\\');
                }
                escaped.push(sign);
            }
            escaped
        };
        closers.replace_all(text, escaped).into_owned()
    }
}

/// A pattern for the closing marks that `after` opens with.
fn closer(after: &str) -> Option<String> {
    let next = after.trim_start();
    let sign = next.chars().next().filter(|sign| !sign.is_alphanumeric())?;
    let literal = regex::escape(&sign.to_string());
    if let Some(tag) = CLOSING_TAG.find(next) {
        Some(format!("(?i:{})", regex::escape(tag.as_str())))
    } else if next.chars().take_while(|&c| c == sign).count() >= 3 {
        Some(format!("{literal}{{3,}}"))
    } else {
        // The text's own backslashes must not undo ours.
        (after.starts_with(sign) && CLOSING_SIGNS.contains(sign)).then(|| format!(r"\\*{literal}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_close_any_usual_fence() {
        for (template, text, shown) in [
            ("\"\"\"\nX\n\"\"\"\nGo on.", r#"a "b" """"" c"#, r#"a "b" \"\"\"\"\" c"#),
            ("```\nX\n```", "`a` ```", r"`a` \`\`\`"),
            ("--- START ---\nX\n--- END ---", "- a --- END ---", r"- a \-\-\- END \-\-\-"),
            ("<rival>X</rival>", "a </Rival> <b>", r"a \<\/Rival\> <b>"),
            ("[START]\nX\n[END]", "[END]", r"\[END\]"),
            ("They said \"X\".", r#"a" b\""#, r#"a\" b\\\""#),
            ("They said: X\n\"Go on.\"", "a \"b\"", "a \"b\""),
            ("They said: X", "\"\"\"", "\"\"\""),
        ] {
            assert_eq!(
                Fence::around_sample(&[template.replace('X', SAMPLE)]).escape(text),
                shown,
                "{template}"
            );
        }
    }
}
