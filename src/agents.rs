//! Finds a study's models, holds them to what was registered, and starts their back ends.

use crate::backend::hosted::{self, Servers};
use crate::backend::local::hub::{self, Snapshot};
use crate::backend::local::{Checkpoint, Engine, Hardware, Options, Pin, Placement};
use crate::backend::scripted::Scripted;
use crate::backend::{Backend, Notify};
use crate::budget::Budget;
use crate::episode::Cast;
use crate::error::{Error, Result};
use crate::study::Design;
use indexmap::IndexMap;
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

impl Sources {
    fn folder(&self, name: &str) -> Option<PathBuf> {
        [self.study_folder.join(name), name.into()]
            .into_iter()
            .find(|folder| !name.is_empty() && folder.is_dir())
    }

    fn snapshot(&self, name: &str, revision: Option<&str>) -> Result<Snapshot> {
        if !hub::is_model_id(name) {
            return Err(Error::input(format!(
                "the model `{name}` is no folder, and no hub id of the form owner/model. Name one of those with --model"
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
    pub fn open(&self, name: &str, known: &[&Pin]) -> Result<Checkpoint> {
        let last_used =
            || known.iter().rev().filter_map(|pin| pin.folder.clone()).find(|folder| folder.is_dir());
        match self.copy.clone().or_else(|| self.folder(name)).or_else(last_used) {
            Some(folder) => Checkpoint::open(&folder, name),
            None => self.snapshot(name, known.iter().find_map(|pin| pin.revision.as_deref()))?.open(),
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

/// How this invocation reaches its models.
#[derive(Debug, Clone, clap::Args)]
pub struct Machine {
    #[command(flatten)]
    pub local: Options,
    #[command(flatten)]
    pub servers: hosted::Options,
    #[command(flatten)]
    pub budget: Budget,
}

/// Everyone who answers in a run.
pub struct Agents {
    pub cast: Cast,
    pub backends: Vec<Box<dyn Backend>>,
    pub pins: IndexMap<String, Pin>,
    pub hardware: Option<Hardware>,
    pub on_cpu: bool,
    pub endpoints: Vec<String>,
    pub budget: Budget,
}

impl Agents {
    pub fn scripted(design: &Design) -> Self {
        Self {
            cast: Cast::scripted(design.study.stub_agent()),
            backends: vec![Box::new(Scripted::default())],
            pins: IndexMap::new(),
            hardware: None,
            on_cpu: false,
            endpoints: Vec::new(),
            budget: Budget::default(),
        }
    }

    /// `open` finds a model by name. It is called only once the device is known to be usable.
    pub fn start(
        design: &Design,
        machine: &Machine,
        notify: &Notify,
        open: impl Fn(&str) -> Result<Checkpoint>,
    ) -> Result<Self> {
        let mut agents =
            Self { cast: Cast::hosted(design), budget: machine.budget.clone(), ..Self::scripted(design) };
        if !design.hosted().is_empty() {
            let servers = Servers::new(&design.hosted(), &machine.servers, notify)?;
            agents.endpoints = servers.addresses();
            agents.backends.push(Box::new(servers));
        }
        agents.with_local_models(design, &machine.local, notify, open)
    }

    pub fn with_local_models(
        self,
        design: &Design,
        options: &Options,
        notify: &Notify,
        open: impl Fn(&str) -> Result<Checkpoint>,
    ) -> Result<Self> {
        let (mut agents, models) = (self, design.models());
        if models.is_empty() {
            return Ok(agents);
        }
        let placement = Placement::new(options, models.len())?;
        if let Some(cause) = &placement.no_gpu {
            notify(&format!("no GPU is used: {cause}"));
        }
        agents.on_cpu = placement.is_cpu();
        for name in models {
            let checkpoint = open(&name)?;
            let engine = Engine::start(&checkpoint, &placement, notify)?;
            let Hardware { device, dtype, kernel, .. } = &engine.hardware;
            notify(&format!("loaded {name} on {device}, in {dtype}, with the {kernel} kernel"));
            agents.hardware = Some(engine.hardware.clone());
            agents.cast.identities.insert(name.clone(), checkpoint.pin.identity().into());
            agents.pins.insert(name, checkpoint.pin);
            agents.backends.push(Box::new(engine));
        }
        Ok(agents)
    }
}
