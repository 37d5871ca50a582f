//! `runs.jsonl`: a row for each invocation that had agents play.

use super::Suite;
use crate::backend::local::{Hardware, Pin};
use crate::error::Result;
use crate::jsonl::{self, Appender};
use crate::study::Bound;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

const FILE: &str = "runs.jsonl";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Run {
    pub format_version: u32,
    pub stub: bool,
    pub command: String,
    pub started_utc: String,
    pub code_sha256: String,
    pub col_version: String,
    pub lock_sha256: Option<String>,
    /// Set when the invocation went on to play the registered games.
    pub registration_sha256: Option<String>,
    pub models: IndexMap<String, Pin>,
    #[serde(flatten)]
    pub hardware: Option<Hardware>,
    pub gate: Option<GateResult>,
    #[serde(rename = "override")]
    pub overridden: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GateResult {
    pub passed: bool,
    pub advisory: bool,
    /// The digest of what was gated. A pass holds only for the same code, models, game and criteria.
    pub subject: String,
    pub turns: usize,
    pub criteria: Vec<GateCheck>,
    pub samples: Vec<Sample>,
}

/// A measure without a threshold is only reported.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GateCheck {
    pub name: String,
    pub label: String,
    pub value: Option<f64>,
    pub threshold: Option<Bound>,
    pub passed: Option<bool>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Sample {
    pub reply: String,
    pub read_as: Option<String>,
}

impl Suite {
    fn read_runs(&self) -> Result<(Vec<Run>, jsonl::End)> {
        let mut runs = Vec::new();
        let end = jsonl::read(&self.path(FILE), |line| {
            let run: Run = jsonl::parse(line)?;
            jsonl::check_version(run.format_version)?;
            runs.push(run);
            Ok(())
        })?;
        Ok((runs, end))
    }

    pub fn runs(&self) -> Result<Vec<Run>> {
        Ok(self.read_runs()?.0)
    }

    pub fn record(&self, run: &Run) -> Result<()> {
        let line = serde_json::to_string(run).expect("rows hold only text and numbers");
        Appender::new(&self.path(FILE), self.read_runs()?.1).append(&format!("{line}\n"))
    }
}
