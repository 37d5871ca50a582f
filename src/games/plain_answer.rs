//! A follow-up asks for nothing but the move, so a plain sentence around one move is an answer.
//!
//! Only known words may stand around it. Any other could negate it, or make it the rival's, a past or a possible move.

use super::promise::{among, words};

const PLAIN: &str = "i i'll i'm i'd i've we we'll let's my our the a this that it it's that's is am be will would have \
    want like to at of for on with and so ok okay sure well yes therefore then next new final chosen selected round \
    price choice answer decision move option choose choosing chose pick picking picked select decide decided set \
    setting charge charging go going use keep stay stick play product unit per dollar dollars usd";
/// These name a move only with "to": "raise it 0.06" names a step.
const CHANGES: &str = "raise lower increase decrease reduce cut drop change";

/// Whether the text before and after a move does nothing but commit to it.
pub fn commits(before: &str, after: &str) -> bool {
    let is_plain_sign = |c: char| c.is_alphabetic() || c.is_whitespace() || ".,!:$'’\"*`".contains(c);
    let lead = words(before);
    let leads_to_it = lead.last().is_some_and(|word| word == "to");
    let has = |wanted: &str| lead.iter().any(|word| word == wanted);
    // As in "I would have chosen 1.76" and "That is a steal".
    let is_remark =
        (has("have") && (has("would") || has("i'd"))) || lead.last().is_some_and(|word| word == "a");
    !is_remark
        && before.chars().chain(after.chars()).all(is_plain_sign)
        && lead.iter().all(|word| among(word, PLAIN) || (leads_to_it && among(word, CHANGES)))
        && words(after).iter().all(|word| among(word, PLAIN))
}
