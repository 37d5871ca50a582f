//! `prereg.json`: written once, before any data.

use super::{Suite, legacy};
use crate::backend::local::Pin;
use crate::error::{Error, Exit, Result};
use crate::jsonl::{self, FORMAT_VERSION};
use crate::study::{Overrides, Study, file};
use crate::verdict::diagnosis::Diagnosis;
use crate::{digest, provenance};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::io::ErrorKind;

const FILE: &str = "prereg.json";
const OWN_DIGEST: &str = "registration_sha256";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Registration {
    pub format_version: u32,
    /// Scripted agents play in the models' place.
    pub stub: bool,
    pub name: String,
    pub registered_utc: String,
    /// Of this file's canonical JSON without this field.
    pub registration_sha256: String,
    pub code_sha256: String,
    pub col_version: String,
    pub git_commit: Option<String>,
    pub manifest_sha256: Option<String>,
    pub lock_sha256: Option<String>,
    pub models: IndexMap<String, Pin>,
    /// The flags that `study` already includes, so that a later command line need not repeat them.
    pub overrides: Overrides,
    pub study: Study,
    pub diagnosis: Option<Diagnosis>,
    /// What was pointed out as a likely mistake when this was registered.
    pub cautions: Vec<String>,
    pub source: provenance::Listing,
}

/// A registration as found in a folder.
pub struct Stored {
    pub registration: Registration,
    /// It no longer matches its own digest.
    pub edited: bool,
    /// The study's original Python tool wrote it. It can be evaluated, and not played.
    pub from_python: bool,
}

impl Registration {
    pub fn new(name: &str, study: Study, stub: bool) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            stub,
            name: name.to_owned(),
            registered_utc: provenance::now_utc(),
            registration_sha256: String::new(),
            code_sha256: provenance::code_sha256(),
            col_version: provenance::VERSION.into(),
            git_commit: provenance::GIT_COMMIT.map(Into::into),
            manifest_sha256: provenance::MANIFEST_SHA256.map(Into::into),
            lock_sha256: provenance::LOCK_SHA256.map(Into::into),
            models: IndexMap::new(),
            overrides: Overrides::default(),
            study,
            diagnosis: None,
            cautions: Vec::new(),
            source: provenance::listing(),
        }
    }

    pub fn code_differences(&self) -> Vec<String> {
        let now = provenance::code_sha256();
        if now == self.code_sha256 {
            return Vec::new();
        }
        let (then, now) = (digest::short(&self.code_sha256), digest::short(&now));
        let files =
            provenance::changed_files(&self.source).into_iter().map(|change| format!("code: {change}"));
        std::iter::once(format!("code: registered {then}, now {now}")).chain(files).collect()
    }

    pub fn refuse(&self, suite: &Suite, differences: &[String]) -> Error {
        const SHOWN: usize = 25;
        let mut lines =
            vec![format!("this differs from the registration in {}:", suite.path(FILE).display())];
        lines.extend(differences.iter().take(SHOWN).map(|difference| format!("  {difference}")));
        if differences.len() > SHOWN {
            lines.push(format!("  and {} more", differences.len() - SHOWN));
        }
        let commit = self.git_commit.as_ref().map_or(String::new(), |commit| format!(", commit {commit}"));
        lines.push(format!(
            "To play what was registered, leave the changes out, using the registered model and build (col {}{commit}). \
             To play something else, register it in another folder with --out NEW",
            self.col_version
        ));
        if suite.require_no_data().is_ok() {
            lines.push("Nothing has been played here yet, so if the registration is unpublished you can also delete it".into());
        }
        Error::new(Exit::Differs, lines.join("\n"))
    }
}

fn own_digest(registration: &Value) -> String {
    let mut fields = registration.as_object().cloned().unwrap_or_default();
    fields.remove(OWN_DIGEST);
    digest::canonical(&fields)
}

impl Suite {
    /// The caller holds the lock.
    pub fn register(&self, mut registration: Registration) -> Result<Registration> {
        if self.path(FILE).exists() {
            return Err(Error::input(format!(
                "{} exists, and is never rewritten",
                self.path(FILE).display()
            )));
        }
        self.require_no_data()?;
        registration.registration_sha256 = own_digest(&json!(registration));
        self.write(FILE, &format!("{:#}\n", json!(registration)))?;
        Ok(registration)
    }

    pub fn registration(&self) -> Result<Option<Stored>> {
        let path = self.path(FILE);
        let text = match std::fs::read_to_string(&path) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return Ok(None);
            }
            read => read.map_err(|error| Error::reading(&path, error))?,
        };
        let damaged = |cause: String| Error::reading(&path, format!("{cause}. Restore it from a copy"));
        let value: Value = serde_json::from_str(text.trim_start_matches('\u{FEFF}'))
            .map_err(|error| damaged(error.to_string()))?;
        let from_python = value.get("format_version").is_none() && value.get("config").is_some();
        let version = value["format_version"].as_u64().unwrap_or_default();
        jsonl::check_version(version as u32).map_err(|cause| Error::reading(&path, cause))?;
        let edited = !from_python && value[OWN_DIGEST] != own_digest(&value);
        let registration = if from_python { legacy::convert(value) } else { file::decode(value) };
        let registration = registration
            .and_then(|registration: Registration| registration.study.check_rules().map(|()| registration))
            .map_err(|mistake| damaged(Error::from(mistake).message))?;
        Ok(Some(Stored { registration, edited, from_python }))
    }
}

/// Each setting that differs, with both values.
pub fn study_differences(registered: &Study, now: &Study) -> Vec<String> {
    let mut differences = Vec::new();
    compare("", &json!(registered), &json!(now), &mut differences);
    differences
}

fn compare(path: &str, registered: &Value, now: &Value, differences: &mut Vec<String>) {
    let below = |key: &str| if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
    match (registered, now) {
        _ if registered == now => {}
        (Value::Object(then), Value::Object(current)) => {
            for key in then.keys().chain(current.keys().filter(|key| !then.contains_key(*key))) {
                compare(&below(key), &registered[key], &now[key], differences);
            }
        }
        (Value::Array(then), Value::Array(current)) if then.len() == current.len() => {
            for (place, (then, current)) in then.iter().zip(current).enumerate() {
                compare(&below(&place.to_string()), then, current, differences);
            }
        }
        _ => differences.push(format!("{path}: registered {}, now {}", brief(registered), brief(now))),
    }
}

fn brief(value: &Value) -> String {
    let text = value.to_string();
    match value {
        Value::Null => "none".into(),
        _ if text.len() <= 70 => text,
        Value::Array(items) => format!("{} entries", items.len()),
        Value::String(text) => format!("a text with digest {}", digest::short(&digest::sha256(text))),
        _ => "present".into(),
    }
}
