//! A suite under its stored rules, which every kind of report starts from, and `verdict.json`.

use super::{amendments, provenance, warnings};
use crate::study::Study;
use crate::study::verdict::{Evidence, Results, Verdict};
use crate::suite::journal::Journal;
use crate::suite::timestamp::Token;
use crate::suite::{AMENDMENTS, ARMS, JOURNAL, MENU, ORIGINALS, Origin, RUNS, Run, Stored, Suite, TIMESTAMP};
use crate::values::decode::object;
use crate::values::error::Result;
use serde_json::{Value, json};

/// A suite, evaluated under its stored rules.
pub struct Report {
    pub stored: Stored,
    pub verdict: Verdict,
    /// Under the study as it stood before any data, if it was changed after.
    pub as_registered: Option<Verdict>,
    pub runs: Vec<Run>,
    pub journal: Journal,
    pub(super) results: Results,
    /// An earlier verdict is kept beside this one.
    pub(super) has_original: bool,
    /// What `prereg.tsr` says, if it is there. Who signed it is for an audit to check.
    pub(super) timestamp: Option<String>,
    /// How far each chained file reached, and the digests of the others.
    inputs: Value,
}

impl Report {
    pub fn new(suite: &Suite, mut stored: Stored) -> Result<Self> {
        // Results first: a run in progress stores a game's calls before its row.
        let results = suite.results(&stored.registration)?;
        let (journal, (runs, chain)) = (suite.journal(&stored.first)?, suite.runs_with_heads()?);
        let runs: Vec<Run> = runs.into_iter().map(|(run, _)| run).collect();
        stored.date_amendments(&runs, journal.first_call_ms);
        let (study, blind, original) =
            (&stored.registration.study, stored.blind_study(), suite.read_json(ORIGINALS[0])?);
        let mut verdict = Evidence { study, results: &results }.verdict();
        verdict.label_post_hoc(study, blind, original.as_ref().unwrap_or(&Value::Null));
        let as_registered = (blind != study).then(|| Evidence { study: blind, results: &results }.verdict());
        let timestamp = std::fs::read(suite.path(TIMESTAMP)).ok().map(|response| {
            let token = Token::read(&response, &stored.first.registration_sha256);
            token.map_or("a timestamp that is NOT VALID".into(), |token| {
                format!("a timestamp of {}", token.time())
            })
        });
        let mut inputs = json!({
            JOURNAL: journal.head(),
            RUNS: chain.head,
            AMENDMENTS: suite.amendments_head(&stored.first)?,
            TIMESTAMP: timestamp,
        });
        for file in [ARMS, MENU].into_iter().chain(ORIGINALS) {
            inputs[file] = json!(suite.digest(file)?);
        }
        Ok(Self {
            has_original: original.is_some(),
            stored,
            verdict,
            as_registered,
            runs,
            journal,
            results,
            timestamp,
            inputs,
        })
    }

    pub(super) fn title(&self) -> &str {
        Some(&self.study().title).filter(|title| !title.is_empty()).unwrap_or(&self.stored.registration.name)
    }

    pub fn study(&self) -> &Study {
        &self.stored.registration.study
    }

    pub(super) fn evidence(&self) -> Evidence<'_> {
        Evidence { study: self.study(), results: &self.results }
    }

    pub(super) fn gate_overridden(&self) -> bool {
        self.runs.iter().any(|run| run.overridden)
    }

    pub fn warnings(&self) -> Vec<String> {
        warnings::all(self)
    }

    pub fn json(&self) -> Value {
        let registration = &self.stored.registration;
        let is_imported = matches!(self.stored.origin, Origin::Imported(_));
        let mut json = object(json!({
            "format_version": crate::suite::jsonl::FORMAT_VERSION,
            "stub": registration.stub,
            "demonstration": self.study().demonstration,
            "study": registration.name,
            "warnings": self.warnings(),
            "registered": !is_imported,
            "registered_utc": (!is_imported).then_some(&registration.registered_utc),
            "registration_intact": self.stored.is_ours().then_some(self.stored.edits.is_empty()),
            "code_sha256": {
                "registered": (!is_imported).then_some(&self.stored.first.code_sha256),
                "now": crate::suite::provenance::code_sha256(),
            },
            "amendments": amendments::json(self),
            "diagnosis": registration.diagnosis,
            "gate_overridden": self.gate_overridden(),
        }));
        json.extend(object(json!(self.verdict)));
        let as_registered = self
            .as_registered
            .as_ref()
            .map(|then| json!({"predictions": then.predictions, "menu": then.menu}));
        json.extend(object(json!({
            "as_registered": as_registered,
            "usage": provenance::usage(self).collect::<indexmap::IndexMap<_, _>>(),
            "inputs": self.inputs,
            "markdown_sha256": crate::values::digest::sha256(self.markdown()),
        })));
        json.into()
    }
}
