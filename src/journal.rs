//! The append-only log of calls. A reply is on disk before anything uses it.
//!
//! Each row ends in `chain`, the SHA-256 of the previous row's chain followed by this row without it.
//! The first row continues from an anchor, so an edited, dropped or foreign row is found at its line.

use crate::chat::{Reply, Request};
use crate::digest;
use crate::episode::Call;
use crate::error::Result;
use crate::game::Turn;
use crate::jsonl::{self, Appender, FORMAT_VERSION};
use crate::study::{Block, Cell};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::path::Path;

const CHAIN_FIELD: &str = r#","chain":""#;

/// A call is stored once, under the first game that made it.
#[derive(Serialize)]
struct Row<'a> {
    format_version: u32,
    key: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    condition: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    menu: Option<&'a str>,
    arm: &'a str,
    seed: u32,
    replicate: u32,
    #[serde(flatten)]
    turn: Turn,
    attempt: u32,
    #[serde(flatten)]
    request: &'a Request,
    #[serde(flatten)]
    reply: &'a Reply,
}

#[derive(Deserialize)]
struct StoredRow {
    format_version: u32,
    key: String,
    #[serde(flatten)]
    reply: Reply,
}

pub struct Entry<'a> {
    pub key: &'a str,
    pub cell: &'a Cell,
    pub call: &'a Call,
    pub reply: &'a Reply,
}

pub struct Journal {
    replies: HashMap<String, Reply>,
    chain: String,
    file: Appender,
}

impl Journal {
    pub fn open(path: &Path, anchor: &str) -> Result<Self> {
        let mut replies = HashMap::new();
        let mut chain = anchor.to_owned();
        let end = jsonl::read(path, |line| {
            let row: StoredRow = jsonl::parse(line)?;
            jsonl::check_version(row.format_version)?;
            let (body, stored) = line.rsplit_once(CHAIN_FIELD).unwrap_or_default();
            chain = link(&chain, body);
            if stored.strip_suffix("\"}") != Some(&chain) {
                return Err("it was edited, follows a removed row, or belongs to another registration".into());
            }
            replies.insert(row.key, row.reply);
            Ok(())
        })?;
        Ok(Self { replies, chain, file: Appender::new(path, end) })
    }

    pub fn reply(&self, key: &str) -> Option<&Reply> {
        self.replies.get(key)
    }

    pub fn calls(&self) -> usize {
        self.replies.len()
    }

    pub fn append(&mut self, entries: &[Entry]) -> Result<()> {
        let mut lines = String::new();
        for &Entry { key, cell, call, reply } in entries {
            let name_in = |block| cell.group.condition.as_deref().filter(|_| cell.block == block);
            let row = Row {
                format_version: FORMAT_VERSION,
                key,
                condition: name_in(Block::Main),
                menu: name_in(Block::Menu),
                arm: &cell.group.arm,
                seed: cell.seed,
                replicate: cell.replicate,
                turn: call.turn,
                attempt: call.attempt,
                request: &call.request,
                reply,
            };
            let json = serde_json::to_string(&row).expect("rows hold only text and numbers");
            let body = &json[..json.len() - 1];
            self.chain = link(&self.chain, body);
            lines.extend([body, CHAIN_FIELD, &self.chain, "\"}\n"]);
        }
        self.file.append(&lines)?;
        self.replies.extend(entries.iter().map(|entry| (entry.key.to_owned(), entry.reply.clone())));
        Ok(())
    }
}

/// `body` is the row up to its chain field.
fn link(previous: &str, body: &str) -> String {
    digest::sha256(format!("{previous}{body}}}"))
}
