//! Models from the Hugging Face hub, through the cache that Python's tools use too.

use super::checkpoint::{
    self, CHAT_TEMPLATE, CONFIG, Checkpoint, GENERATION_CONFIG, Pin, TOKENIZER, TOKENIZER_CONFIG, WEIGHTS,
    WEIGHTS_INDEX,
};
use crate::backend::Notify;
use crate::error::{Error, Result};
use hf_hub::progress::{DownloadEvent, Progress, ProgressEvent, ProgressHandler};
use hf_hub::repository::RepoTreeEntry;
use hf_hub::{HFClient, HFError, HFRepositorySync, RepoTypeModel};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

/// Smaller files download without a word.
const ANNOUNCED_BYTES: u64 = 20_000_000;

/// Whether a name has the form `owner/model`.
pub fn is_model_id(name: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    name.split_once('/').is_some_and(|(owner, model)| is_part(owner) && is_part(model))
}

/// One revision of a model, with its `config.json` downloaded.
pub struct Snapshot {
    name: String,
    repository: HFRepositorySync<RepoTypeModel>,
    revision: String,
    folder: PathBuf,
    notify: Notify,
}

/// hf-hub does not read this variable itself.
fn offline() -> bool {
    std::env::var("HF_HUB_OFFLINE")
        .is_ok_and(|value| ["1", "true", "yes", "on"].contains(&value.to_lowercase().as_str()))
}

impl Snapshot {
    pub fn find(name: &str, revision: Option<&str>, notify: &Notify) -> Result<Self> {
        let client =
            HFClient::builder().retry_max_attempts(2).build_sync().map_err(|error| explain(name, &error))?;
        let (owner, model) = hf_hub::split_id(name);
        let mut snapshot = Self {
            name: name.to_owned(),
            repository: client.model(owner, model),
            revision: revision.unwrap_or("main").to_owned(),
            folder: PathBuf::new(),
            notify: notify.clone(),
        };
        snapshot.folder = snapshot.download(CONFIG).map_err(|error| explain(name, &error))?;
        snapshot.folder.pop();
        // Every later file comes from this commit, even if the branch moves meanwhile.
        snapshot.revision = checkpoint::revision_of(&snapshot.folder).unwrap_or(snapshot.revision);
        Ok(snapshot)
    }

    fn download(&self, file: &str) -> Result<PathBuf, HFError> {
        let label = format!("{} of {}", file, self.name);
        let announcer = Announcer { label, notify: self.notify.clone(), tenths: AtomicU64::new(0) };
        let request = self.repository.download_file().filename(file).revision(&self.revision);
        request.local_files_only(offline()).progress(Progress::new(announcer)).send()
    }

    /// Whether the revision has this file.
    fn fetch(&self, file: &str) -> Result<bool> {
        match self.download(file) {
            Ok(_) => Ok(true),
            Err(HFError::EntryNotFound { .. } | HFError::LocalEntryNotFound { .. }) => Ok(false),
            Err(error) => Err(explain(&self.name, &error)),
        }
    }

    pub fn check_supported(&self) -> Result<()> {
        checkpoint::read_shape(&self.folder, &self.name).map(drop)
    }

    /// What the hub can tell without sending the weights.
    pub fn pin(&self) -> Result<Pin> {
        let mut pin = Pin { revision: Some(self.revision.clone()), ..Pin::default() };
        for file in [CONFIG, GENERATION_CONFIG, TOKENIZER_CONFIG] {
            if self.download(file).is_ok() {
                pin.files.insert(file.into(), checkpoint::file_sha256(&self.folder.join(file))?);
            }
        }
        let listing = (!offline()).then(|| self.repository.list_tree().revision(&self.revision).send().ok());
        let large_files = listing.flatten().into_iter().flatten().filter_map(|entry| match entry {
            RepoTreeEntry::File { path, lfs, .. } => Some((path, lfs?.sha256?)),
            RepoTreeEntry::Directory { .. } => None,
        });
        let is_shard = |path: &str| path.starts_with("model-") && path.ends_with(".safetensors");
        let (whole, rest): (Vec<_>, Vec<_>) = large_files.partition(|(path, _)| path == WEIGHTS);
        let shards = rest.into_iter().filter(|(path, _)| whole.is_empty() && is_shard(path));
        pin.files.extend(shards.collect::<Vec<_>>().into_iter().chain(whole));
        Ok(pin)
    }

    /// Downloads what is missing. An unsupported model is refused before its weights are fetched.
    pub fn open(&self) -> Result<Checkpoint> {
        self.check_supported()?;
        for file in [TOKENIZER, TOKENIZER_CONFIG, GENERATION_CONFIG] {
            self.fetch(file)?;
        }
        let settings = std::fs::read_to_string(self.folder.join(TOKENIZER_CONFIG)).unwrap_or_default();
        if !settings.contains("\"chat_template\"") {
            self.fetch(CHAT_TEMPLATE)?;
        }
        if self.folder.join(WEIGHTS_INDEX).exists() || (!self.fetch(WEIGHTS)? && self.fetch(WEIGHTS_INDEX)?) {
            for shard in checkpoint::weight_files(&self.folder)? {
                self.fetch(&shard)?;
            }
        }
        let mut checkpoint = Checkpoint::open(&self.folder, &self.name)?;
        checkpoint.pin.folder = None;
        Ok(checkpoint)
    }
}

fn explain(name: &str, error: &HFError) -> Error {
    const LOCAL: &str = "or give a local copy with --model DIR";
    match error {
        HFError::RepoNotFound { .. } | HFError::EntryNotFound { .. } | HFError::RevisionNotFound { .. } => {
            Error::input(format!(
                "the model {name} is neither a folder nor on the hub. Check its spelling, {LOCAL}"
            ))
        }
        HFError::AuthRequired { .. } | HFError::Forbidden { .. } => Error::runtime(format!(
            "the hub refused the model {name}: it is misspelt, private, gated or blocked on this network. Check the \
             name, set HF_TOKEN to a token with access, {LOCAL}"
        )),
        HFError::LocalEntryNotFound { .. } => Error::runtime(format!(
            "the model {name} is not in the cache, and HF_HUB_OFFLINE is set. Unset it, {LOCAL}"
        )),
        _ => Error::runtime(format!(
            "cannot download the model {name}: {error}. Check the network and the free disk space and try again, {LOCAL}"
        )),
    }
}

struct Announcer {
    label: String,
    notify: Notify,
    tenths: AtomicU64,
}

impl ProgressHandler for Announcer {
    fn on_progress(&self, event: &ProgressEvent) {
        let (done, total) = match event {
            ProgressEvent::Download(DownloadEvent::AggregateProgress {
                bytes_completed,
                total_bytes,
                ..
            }) => (*bytes_completed, *total_bytes),
            ProgressEvent::Download(DownloadEvent::Progress { files }) => {
                files.first().map_or((0, 0), |file| (file.bytes_completed, file.total_bytes))
            }
            _ => return,
        };
        if total >= ANNOUNCED_BYTES && done < total {
            let tenth = done * 10 / total + 1;
            if self.tenths.fetch_max(tenth, Ordering::Relaxed) < tenth {
                (self.notify)(&format!(
                    "downloading {}: {} of {} MB",
                    self.label,
                    done / 1_000_000,
                    total / 1_000_000
                ));
            }
        }
    }
}
