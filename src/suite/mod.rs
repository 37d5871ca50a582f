//! A suite folder and its versioned files.

mod ledger;
mod legacy;
mod registration;
mod results;
mod runs;

pub use ledger::Ledger;
pub use registration::{Registration, Stored, study_differences};
pub use runs::{GateCheck, GateResult, Run, Sample};

use crate::error::{Error, Result};
use crate::journal::Journal;
use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

const JOURNAL: &str = "journal.jsonl";

pub struct Suite {
    folder: PathBuf,
}

/// Keeps other processes out of the folder. The system lets go of it when this process ends, however it ends.
pub struct Lock {
    _file: File,
}

impl Suite {
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.folder.join(file)
    }

    pub fn lock(&self) -> Result<Lock> {
        let path = self.path(".lock");
        fs::create_dir_all(&self.folder).map_err(|error| Error::writing(&self.folder, error))?;
        let file = File::create(&path).map_err(|error| Error::writing(&path, error))?;
        match file.try_lock() {
            Ok(()) => Ok(Lock { _file: file }),
            Err(TryLockError::WouldBlock) => Err(Error::runtime(format!(
                "another col process is working in {}; wait for it, or choose another folder with --out",
                self.folder.display()
            ))),
            Err(TryLockError::Error(error)) => Err(Error::writing(&path, error)),
        }
    }

    pub fn journal(&self, registration: &Registration) -> Result<Journal> {
        Journal::open(&self.path(JOURNAL), &registration.registration_sha256)
    }

    pub fn pilot_journal(&self) -> Result<Journal> {
        Journal::open(&self.path("pilot.jsonl"), "")
    }

    /// Refuses a folder whose data could have shaped a registration made now.
    pub fn require_no_data(&self) -> Result<()> {
        let holds_data = |file: &&str| fs::metadata(self.path(file)).is_ok_and(|metadata| metadata.len() > 0);
        match [JOURNAL, results::ARMS, results::MENU].into_iter().find(holds_data) {
            None => Ok(()),
            Some(file) => Err(Error::input(format!(
                "{} holds data but no registration, and a registration is never made over existing data. Restore \
                 its prereg.json, or register in an empty folder with --out NEW",
                self.path(file).display()
            ))),
        }
    }

    /// Replaces a file in one step, so that a kill leaves the old one or the new one.
    pub fn write(&self, file: &str, content: &str) -> Result<()> {
        let (path, draft) = (self.path(file), self.path(&format!(".{file}.{}", std::process::id())));
        let replace = || {
            let mut file = File::create(&draft)?;
            file.write_all(content.as_bytes())?;
            file.sync_data()?;
            fs::rename(&draft, &path)
        };
        replace().map_err(|error| {
            let _ = fs::remove_file(&draft);
            Error::writing(&path, error)
        })
    }
}
