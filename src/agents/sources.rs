//! Finds a study's local models, and holds them to what was registered.

use crate::engine::hub::{self, Snapshot};
use crate::engine::{Checkpoint, Pin, Placement, Ruler, TokenizerFiles, require_playable};
use crate::values::error::{Error, Result};
use crate::values::notify::Notify;
use std::collections::HashSet;
use std::path::PathBuf;

/// Where models are looked for.
#[derive(Clone)]
pub struct Sources {
    /// A folder that the user gave as a copy of the registered model.
    pub copy: Option<PathBuf>,
    /// A study file's relative paths start here.
    pub study_folder: PathBuf,
    pub notify: Notify,
}

enum Location {
    Folder(PathBuf),
    Hub(Snapshot),
}

impl Sources {
    fn folder(&self, name: &str) -> Option<PathBuf> {
        [self.study_folder.join(name), name.into()]
            .into_iter()
            .find(|folder| !name.is_empty() && folder.is_dir())
    }

    fn snapshot(&self, name: &str, revision: Option<&str>) -> Result<Snapshot> {
        if !hub::is_model_id(name) {
            return Err(Error::input(format!(
                "the model `{name}` is neither a folder nor a hub id of the form owner/model. Give one with --model"
            )));
        }
        Snapshot::find(name, revision, &self.notify)
    }

    /// What can be known about a model without downloading its weights.
    pub fn pin(&self, name: &str) -> Result<Pin> {
        if let Some(folder) = self.folder(name) {
            return Ok(Checkpoint::open(&folder, name)?.pin);
        }
        match self.snapshot(name, None) {
            Ok(snapshot) => snapshot.check_supported().and_then(|()| snapshot.pin()),
            Err(error) if hub::is_model_id(name) => {
                (self.notify)(&format!(
                    "warning: {error}.\nIts revision is not registered, and is pinned at first use"
                ));
                Ok(Pin::default())
            }
            Err(error) => Err(error),
        }
    }

    /// `known` is what the registration and earlier runs hold about this model, oldest first.
    pub fn open(&self, name: &str, known: &[&Pin], placement: &Placement) -> Result<Checkpoint> {
        match self.locate(name, known)? {
            Location::Folder(folder) => {
                require_playable(&folder, name, placement).and_then(|()| Checkpoint::open(&folder, name))
            }
            Location::Hub(snapshot) => {
                require_playable(snapshot.folder(), name, placement).and_then(|()| snapshot.open())
            }
        }
    }

    /// A folder with all but the weights. `None` if the model cannot be reached from here.
    fn small_files(&self, name: &str, known: &[&Pin]) -> Option<PathBuf> {
        match self.locate(name, known).ok()? {
            Location::Folder(folder) => Some(folder),
            Location::Hub(snapshot) => snapshot.fetch_small_files().ok().map(|()| snapshot.folder().into()),
        }
    }

    pub fn template_variables(&self, name: &str, known: &[&Pin]) -> Option<HashSet<String>> {
        TokenizerFiles::read(&self.small_files(name, known)?).ok()?.template_variables()
    }

    pub fn ruler(&self, name: &str, known: &[&Pin]) -> Option<Ruler> {
        Ruler::read(&self.small_files(name, known)?)
    }

    fn locate(&self, name: &str, known: &[&Pin]) -> Result<Location> {
        let last_used =
            || known.iter().rev().filter_map(|pin| pin.folder.clone()).find(|folder| folder.is_dir());
        match self.copy.clone().or_else(|| self.folder(name)).or_else(last_used) {
            Some(folder) => Ok(Location::Folder(folder)),
            None => {
                self.snapshot(name, known.iter().find_map(|pin| pin.revision.as_deref())).map(Location::Hub)
            }
        }
    }

    pub fn differences(&self, name: &str, known: &[&Pin], found: &Pin) -> Vec<String> {
        let mut differences = known.iter().map(|pin| pin.differences(found)).find(|found| !found.is_empty());
        // With no digest to go by, only its name can tell a copy from another model.
        if let Some(copy) = self.copy.as_ref().filter(|_| known.iter().all(|pin| pin.files.is_empty())) {
            let model = name.rsplit('/').next().unwrap_or(name);
            let path = found.folder.as_ref().unwrap_or(copy).to_string_lossy().to_lowercase();
            if !path.contains(&model.to_lowercase()) {
                let copy = copy.display();
                differences = Some(vec![format!(
                    "nothing shows that {copy} is a copy of it; if it is, name the folder {model}"
                )]);
            }
        }
        differences.into_iter().flatten().map(|difference| format!("model {name}: {difference}")).collect()
    }
}
