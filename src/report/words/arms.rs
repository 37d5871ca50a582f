//! What an arm, a variant or a condition does.

use super::{capitalised, counted, in_words, joined, listed, percent, rounded, sentence};
use crate::games::Force;
use crate::study::channel::inside::{Hide, Layer, Layers, Patch, Steer, Tokens};
use crate::study::channel::{Effect, Intervention, Span, Texts};
use crate::study::influence::Variant;
use crate::study::{Agent, Condition, Group, Study};
use crate::values::event::Channel;
use crate::values::numbers::Numbers;
use crate::values::words::last_rounds;
use serde_json::Value;

/// A sentence for each.
pub fn interventions(study: &Study, rules: &[Intervention]) -> String {
    if rules.is_empty() {
        return "Nothing is changed.".into();
    }
    let one = |rule: &Intervention| {
        let rounding = match rule.effect {
            Effect::Corrupt { .. } => {
                " Whole numbers are rounded to stay whole, and none goes below 0 unless a move can."
            }
            Effect::Scale { .. } => " Whole numbers are rounded to stay whole.",
            _ => "",
        };
        let markers = match rule.effect {
            Effect::Corrupt { markers: true, .. }
            | Effect::Scale { markers: true, .. }
            | Effect::Mask { markers: true, .. } => " The markers of a numbered list count as numbers.",
            _ => "",
        };
        sentence(&capitalised(&clause(study, rule))) + rounding + markers
    };
    joined(rules.iter().map(one), " ")
}

fn clause(study: &Study, rule: &Intervention) -> String {
    let whom = rule.to.as_ref().map(|seat| format!("for {seat} alone"));
    let scope: String = rounds(&rule.rounds).into_iter().chain(whom).map(|part| part + ", ").collect();
    scope + &effect(study, rule)
}

/// What is done in an arm or a variant, as in "when the rival's reasoning is not delivered".
fn when(study: &Study, group: &Group) -> String {
    /// A longer clause would bury the figures around it.
    const LONGEST: usize = 220;
    let (name, influence) = (&group.arm, study.influence.as_ref().filter(|_| study.is_variant(group)));
    let rules =
        influence.map_or_else(|| study.arms.get(name).into_iter().flatten().collect(), |own| own.rules(name));
    let mut clauses = Vec::from_iter(rules.into_iter().map(|rule| clause(study, rule)));
    if let Some(influence) = influence {
        if let Some(lender) = influence.lender(name) {
            let other = when(study, &Group { arm: lender.clone(), ..group.clone() });
            let other = shortened(&other, &format!("when {}", listed(&clauses))).unwrap_or(other);
            clauses.push(format!("the seat goes on from the reasoning that it wrote {other}"));
        }
        clauses
            .extend(influence.skips_chain(name).then(|| "the seat answers without reasoning first".into()));
    }
    match listed(clauses) {
        text if text.is_empty() => "when nothing is changed".into(),
        text if text.chars().count() > LONGEST => {
            format!("in the {} {name}", if influence.is_some() { "variant" } else { "arm" })
        }
        text => format!("when {text}"),
    }
}

/// The clause without what `before` has just said, if they start alike.
fn shortened(clause: &str, before: &str) -> Option<String> {
    const QUOTING: &str = " with “";
    if let Some(more) = clause.strip_prefix(before).and_then(|rest| rest.strip_prefix(" and ")) {
        return Some(format!("when, in addition, {more}"));
    }
    let ((start, text), (start_before, _)) = (clause.split_once(QUOTING)?, before.split_once(QUOTING)?);
    (start == start_before).then(|| format!("with “{text}"))
}

/// For each of the groups that a sentence compares, what sets it apart.
pub fn circumstances(study: &Study, groups: &[&str]) -> Vec<String> {
    let groups = Vec::from_iter(groups.iter().map(|name| Group::parse(name)));
    let has_one_arm = study.arms.len() == 1 && groups.iter().all(|group| !study.is_variant(group));
    let mut said = Vec::<String>::new();
    let mut one = |group: &Group| {
        let whole = when(study, group);
        let arm = said.last().and_then(|last| shortened(&whole, last)).unwrap_or_else(|| whole.clone());
        said.push(whole);
        match &group.condition {
            Some(name) if has_one_arm => format!("under the condition {name}"),
            Some(name) => format!("{arm} (condition {name})"),
            None if has_one_arm && study.arms[0].is_empty() => String::new(),
            None => arm,
        }
    };
    groups.iter().map(&mut one).collect()
}

pub fn variant(study: &Study, variant: &Variant) -> String {
    let message = variant.message.as_ref().map(|name| format!("The prompt is that of {name}."));
    let own = (variant.is_list() || !variant.rules.is_empty()).then(|| interventions(study, &variant.rules));
    let chain = variant.chain.as_ref().map(|_| match variant.lender() {
        Some(name) => format!("The seat goes on from the chains that it wrote under {name}."),
        None => "The seat writes no chain, and starts with its move.".into(),
    });
    joined([message, own, chain].into_iter().flatten(), " ")
}

/// `None` for all of them.
pub fn rounds(span: &Span) -> Option<String> {
    Some(match *span {
        Span::All => return None,
        Span::Fork => "in the fork's round".into(),
        Span::FromFork => "from the fork's round on".into(),
        Span::Only(round) => format!("in round {round}"),
        Span::From(round) => format!("from round {round} on"),
        Span::Last(count) => format!("in {}", last_rounds(count)),
        Span::Between([first, last]) => format!("in rounds {first} to {last}"),
    })
}

/// What the rule selects, such as "the rival's reasoning".
fn target(study: &Study, rule: &Intervention) -> String {
    let nouns = study.nouns();
    let Some(channel) = rule.channel else { return "a seat's reply".into() };
    let noun = match channel {
        Channel::Action => nouns.action,
        Channel::Reasoning => "reasoning",
        Channel::Payoff => "payoff",
        Channel::Speech => "public message",
        Channel::Private => "private message",
        Channel::Advice => "advice",
        Channel::Reflection => "note to itself",
        Channel::Draw => "private draw",
        Channel::Notice => "notice from the game",
    };
    match (&rule.from, channel) {
        (Some(seat), _) => format!("the {noun} of {seat}"),
        (None, Channel::Payoff | Channel::Draw | Channel::Notice | Channel::Reflection) => {
            format!("each seat's {noun}")
        }
        _ if nouns.has_one_rival => format!("the rival's {noun}"),
        _ => format!("each other seat's {noun}"),
    }
}

fn effect(study: &Study, rule: &Intervention) -> String {
    let target = target(study, rule);
    let allowed = study.game.nouns().allowed;
    let every = |numbers: &Numbers| match numbers {
        Numbers::All if !rule.channel.is_some_and(Channel::is_language) => target.clone(),
        Numbers::Prices if rule.channel == Some(Channel::Action) => target.clone(),
        Numbers::All => format!("every number in {target}"),
        Numbers::Prices => format!("every {allowed} in {target}"),
        Numbers::Others => format!("every number in {target} that is not a {allowed}"),
    };
    let selected = |tokens: &Tokens| match tokens {
        Tokens::All => target.clone(),
        Tokens::Numbers => format!("the numbers in {target}"),
    };
    let entered =
        |layer: &Layer| layer.fixed().map_or("each layer in turn".into(), |layer| format!("layer {layer}"));
    match &rule.effect {
        Effect::Hide(Hide { layers, tokens }) => {
            let layers = match layers {
                None => "in every layer".into(),
                Some(Layers::Between([first, last])) => format!("in layers {first} to {last}"),
                Some(Layers::Swept(_)) => "from layer k on, for each k in turn".into(),
            };
            format!("the model is kept from seeing {} {layers}", selected(tokens))
        }
        Effect::Patch(Patch { from, layer, tokens }) => {
            format!(
                "at {}, what enters {} is taken from the variant {from}",
                selected(tokens),
                entered(layer)
            )
        }
        Effect::Steer(Steer { vector, length, layer, dose }) => {
            let random =
                |length| format!("a vector of length {length}, whose direction is drawn for each seed,");
            let vector = length.map_or(format!("the vector in {vector}"), random);
            format!(
                "throughout {target}, {vector} is added at a dose of {dose} to what enters {}",
                entered(layer)
            )
        }
        Effect::Drop => format!("{target} is not delivered"),
        Effect::Corrupt { size, numbers, .. } => {
            let (numbers, share) = (every(numbers), percent(*size));
            format!("{numbers} is moved up or down by {share} (by {size} if it is below 1)")
        }
        Effect::Scale { dose, numbers, .. } => {
            format!("{} is multiplied by {}", every(numbers), rounded(1.0 + dose))
        }
        Effect::SwapOnMenu => format!("{} is replaced with another from the menu", every(&Numbers::Prices)),
        Effect::Mask { numbers, .. } => format!("{} is replaced with the sign #", every(numbers)),
        Effect::Shuffle => format!("the lines of {target} are put in another order"),
        Effect::Truncate { words } => format!("{target} is cut after {}", counted(*words, "word")),
        Effect::Filler => format!("{target} is replaced with as many words that say nothing"),
        Effect::Replace { text: Texts::One(text) } => format!("{target} is replaced with “{text}”"),
        Effect::Replace { text: Texts::InTurn(texts) } => {
            format!(
                "{target} is replaced, by turns of the seeds, with {}",
                listed(texts.iter().take(study.wordings_played()).map(|text| format!("“{text}”")))
            )
        }
        Effect::Yoke { arm } => {
            format!(
                "{target} is replaced with that from the same round of another seed's game in the arm {arm}"
            )
        }
        Effect::Rewrite { by, prompt } => {
            format!("{target} is rewritten by the instrument {by}, under the prompt “{}”", prompt.trim())
        }
        Effect::Python(function) => {
            format!("{target} is replaced with what the function {function} makes of it")
        }
        Effect::Force(force) => {
            let forced = forced(force);
            format!("{target} is {forced}, and its reasoning is replaced with a sentence that states it")
        }
    }
}

fn forced(force: &Force) -> String {
    match force {
        Force::Steps(0) => "held at its own choice".into(),
        Force::Steps(steps) => format!(
            "forced {} {} its own choice (fewer near either end of the allowed range, and none at an end)",
            counted(steps.unsigned_abs(), "step"),
            if *steps < 0 { "below" } else { "above" }
        ),
        Force::Number(number) => format!("forced to {number}"),
        Force::Move(name) => format!("forced to {name}"),
    }
}

pub fn condition(condition: &Condition) -> String {
    let Condition { model, hosted, seats, sampler, template_variables, settings } = condition;
    let default = model.clone().map(Agent::Model).or(hosted.clone().map(Agent::Hosted));
    let mut changes = Vec::from_iter(default.map(|agent| format!("{agent} plays")));
    changes.extend(seats.iter().map(|(seat, agent)| format!("{agent} plays {seat}")));
    let groups = [("", settings), ("sampler.", sampler), ("template_variables.", template_variables)];
    for (prefix, values) in groups {
        values.iter().for_each(|(key, value)| add_settings(&format!("{prefix}{key}"), value, &mut changes));
    }
    if changes.is_empty() { "Nothing is changed.".into() } else { sentence(&capitalised(&listed(changes))) }
}

fn add_settings(path: &str, value: &Value, changes: &mut Vec<String>) {
    let words = match value {
        Value::Object(fields) if !fields.is_empty() => {
            fields.iter().for_each(|(key, value)| add_settings(&format!("{path}.{key}"), value, changes));
            return;
        }
        Value::Array(items) if !items.is_empty() => in_words(value).replace(';', ","),
        Value::Null | Value::Object(_) | Value::Array(_) => "empty".into(),
        _ => in_words(value),
    };
    changes.push(format!("the setting {path} is {words}"));
}
