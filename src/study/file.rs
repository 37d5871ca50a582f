//! Reads a study file, keeping the line of every setting so that a mistake can name it.

use super::{Design, Study};
use crate::error::{Error, Mistake, Result, unknown_name};
use serde::de::{self, DeserializeOwned, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use serde_saphyr::Spanned;
use std::collections::HashMap;

pub const MAX_BYTES: u64 = 1 << 20;
const MAX_DEPTH: usize = 32;
/// Counted after aliases are expanded.
const MAX_NODES: usize = 100_000;

/// `origin` is the file's name, for messages.
pub fn parse(text: &str, origin: &str) -> Result<Study> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_nodes: MAX_NODES,
            max_total_scalar_bytes: 4 * MAX_BYTES as usize,
        },
    };
    let root: Node = serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        let line = error.location().map_or(1, |location| location.line());
        let cause = match error.budget_breach() {
            Some(_) => format!(
                "past the limits of a study file: {MAX_DEPTH} levels of nesting, and {MAX_NODES} values or 4 MiB of \
                 text once aliases are expanded"
            ),
            None => format!("not valid YAML: {}", error.render_with_formatter(&serde_saphyr::UserMessageFormatter)),
        };
        Error::input(format!("{origin}:{line}: {cause}"))
    })?;
    if !matches!(root, Node::Map(_)) {
        return Err(Error::input(format!(
            "{origin}:1: this is no study; `col init` prints one to start from"
        )));
    }
    let mut lines = HashMap::new();
    let value = root.into_value("", &mut lines);
    let locate = |mistake: Mistake| {
        let mut ancestors =
            std::iter::successors(Some(mistake.path.as_str()), |path| Some(path.rsplit_once('.')?.0));
        let line = ancestors.find_map(|path| lines.get(path)).unwrap_or(&1);
        let path = if mistake.path.is_empty() { String::new() } else { format!("{}: ", mistake.path) };
        Error::input(format!("{origin}:{line}: {path}{}", mistake.message))
    };
    Ok(decode(value).and_then(Design::new).map_err(locate)?.study)
}

pub fn decode<T: DeserializeOwned>(value: Value) -> Result<T, Mistake> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let segments: Vec<String> =
            error.path().iter().map(|segment| segment.to_string().replace(['[', ']'], "")).collect();
        Mistake::new(segments.join("."), reword(&error.inner().to_string()))
    })
}

/// Puts serde's messages in a study author's terms.
fn reword(message: &str) -> String {
    let quoted: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
    for (opening, kind) in [("unknown field", "key"), ("unknown variant", "name")] {
        if let (true, [name, known @ ..]) = (message.starts_with(opening), quoted.as_slice()) {
            let comma =
                if name.starts_with(char::is_numeric) { "; decimals take a point, not a comma" } else { "" };
            return unknown_name(kind, name, known) + comma;
        }
    }
    let expected = message.rsplit_once("expected ").map_or("", |(_, expected)| expected);
    let plainly = match expected {
        "u32" | "usize" => "a whole number, 0 or more",
        "i32" => "a whole number",
        "f64" => "a number, such as 0.5",
        "a string" => "text; put it in quotes",
        "a boolean" => "true or false",
        "a sequence" => "a list; an empty one is []",
        "string or map" | "map with a single key" => {
            "one name or one `name: value` pair, such as `fork` or `{only: 3}`"
        }
        "struct variant" | "newtype variant" => {
            return "this name needs its settings, as in `{truncate: {words: 9}}`, or `{mask: {}}` for the defaults".into();
        }
        "unit" => return "this name takes no settings; write it alone".into(),
        _ if expected.starts_with("struct ") || expected == "a map" => "`key: value` pairs",
        _ => return message.replace("missing field", "missing key"),
    };
    format!("{}{plainly}", &message[..message.len() - expected.len()])
}

/// A YAML value whose entries know their line.
enum Node {
    Scalar(Value),
    List(Vec<Spanned<Node>>),
    Map(Vec<(Spanned<String>, Node)>),
}

impl Node {
    fn into_value(self, path: &str, lines: &mut HashMap<String, u64>) -> Value {
        let mut child = |key: &str, line: u64, node: Node| {
            let path = if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
            let value = node.into_value(&path, lines);
            lines.insert(path, line);
            value
        };
        match self {
            Node::Scalar(value) => value,
            Node::List(items) => {
                let items = items.into_iter().enumerate();
                items
                    .map(|(place, item)| child(&place.to_string(), item.defined.line(), item.value))
                    .collect()
            }
            Node::Map(entries) => {
                let entry = |(key, node): (Spanned<String>, Node)| {
                    let value = child(&key.value, key.defined.line(), node);
                    (key.value, value)
                };
                entries.into_iter().map(entry).collect::<Map<_, _>>().into()
            }
        }
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor)
    }
}

struct NodeVisitor;

macro_rules! scalars {
    ($($visit:ident: $type:ty),*) => {
        $(fn $visit<E: de::Error>(self, value: $type) -> Result<Node, E> {
            Ok(Node::Scalar(value.into()))
        })*
    };
}

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Node;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("text, a number, a list or `key: value` pairs")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E: de::Error>(self) -> Result<Node, E> {
        Ok(Node::Scalar(Value::Null))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Node, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Node::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Node, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose()).collect::<Result<_, _>>().map(Node::Map)
    }
}
