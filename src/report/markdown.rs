//! The pieces of Markdown that reports are made of.

use super::terminal::is_unprintable;
use super::words::joined;
use std::fmt;
use std::iter::once;

const NO_FIGURE: &str = "–";

/// Text from a study file or a model, kept from acting as markup.
pub fn escape(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut escaped = String::new();
    for (index, c) in line.char_indices() {
        let inside_word = line[..index].ends_with(char::is_alphanumeric)
            && line[index + c.len_utf8()..].starts_with(char::is_alphanumeric);
        match c {
            '<' => escaped.push_str("&lt;"),
            '&' => escaped.push_str("&amp;"),
            '_' if inside_word => escaped.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '$' => escaped.extend(['\\', c]),
            _ => escaped.extend((!is_unprintable(c)).then_some(c)),
        }
    }
    escaped
}

/// An item's further lines, such as those of a diff, go beneath it.
pub fn bullets(items: impl IntoIterator<Item = impl AsRef<str>>, indent: &str) -> String {
    let mut lines = Vec::new();
    for item in items {
        let mut own = item.as_ref().lines();
        lines.push(format!("{indent}- {}", escape(own.next().unwrap_or_default())));
        // A sign of its own must not open another list.
        let sign = |line: &str| if line.trim_start().starts_with(['-', '+']) { "\\" } else { "" };
        lines.extend(own.map(|line| format!("{indent}  - {}{}", sign(line), escape(line))));
    }
    lines.join("\n")
}

/// The only HTML in our Markdown, which folds what is between them away.
pub const FOLD: [&str; 2] = ["<details><summary>Show them</summary>", "</details>"];

pub fn figure(value: Option<f64>, decimals: usize) -> String {
    let Some(value) = value else { return NO_FIGURE.into() };
    let printed = format!("{value:.decimals$}");
    let is_zero = printed.chars().all(|c| "-0.".contains(c));
    if is_zero { printed.replace('-', "") } else { printed.replace("inf", "∞") }
}

pub fn signed(value: Option<f64>, decimals: usize) -> String {
    let printed = figure(value, decimals);
    if value.is_some() && !printed.starts_with('-') { format!("+{printed}") } else { printed }
}

pub fn interval(bounds: Option<[f64; 2]>, decimals: usize) -> String {
    bounds.map_or(NO_FIGURE.into(), |[low, high]| {
        format!("[{}, {}]", figure(Some(low), decimals), figure(Some(high), decimals))
    })
}

pub fn p_value(p: Option<f64>) -> String {
    match p {
        Some(p) if p < 0.00001 => "< 0.00001".into(),
        _ => figure(p, 5),
    }
}

/// The p that a look needs.
pub fn look_level(alpha: f64) -> String {
    if alpha < 1e-4 { format!("{alpha:.2e}") } else { format!("{alpha:.5}") }
}

/// Padded, so that it also reads well as plain text.
pub struct Table {
    rows: Vec<Vec<String>>,
}

impl Table {
    /// The first column holds each row's label.
    pub fn new(first: &str, headings: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { rows: vec![once(first.into()).chain(headings.into_iter().map(Into::into)).collect()] }
    }

    pub fn row(&mut self, label: String, cells: impl IntoIterator<Item = String>) {
        self.rows.push(once(label).chain(cells).collect());
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width =
            |column: usize| self.rows.iter().map(|row| row[column].chars().count()).fold(3, usize::max);
        let widths: Vec<usize> = (0..self.rows[0].len()).map(width).collect();
        let rule: Vec<String> = widths.iter().map(|&width| "-".repeat(width)).collect();
        let lines = self.rows[..1].iter().chain([&rule]).chain(&self.rows[1..]).map(|row| {
            let cells = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}"));
            format!("| {} |", joined(cells, " | "))
        });
        f.write_str(&joined(lines, "\n"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_act_as_markup() {
        assert_eq!(escape("a|b\n# <b>[x](y) action_only _z_"), r"a\|b \# &lt;b>\[x\](y) action_only \_z\_");
    }

    #[test]
    fn a_figure_that_rounds_to_zero_has_no_minus() {
        assert_eq!(
            [figure(Some(-1e-9), 3), signed(Some(-0.002), 3), signed(None, 3)],
            ["0.000", "-0.002", "–"]
        );
    }
}
