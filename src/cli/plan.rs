//! From a command line to the study that it means and the folder that it works in.

use super::console::Console;
use crate::agents::{Agents, Sources};
use crate::backend::local::{Options, Pin};
use crate::error::{Error, Exit, Result, unknown_name};
use crate::study::{Design, Overrides, Study, builtin, file};
use crate::suite::{GateResult, Lock, Registration, Run, Stored, Suite, study_differences};
use crate::{jsonl, provenance, report};
use std::io::Read;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Target {
    /// A built-in study's name or a YAML file [default: channel, or what the folder has registered]
    study: Option<String>,
    /// The study file, in place of STUDY
    #[arg(long, value_name = "FILE", conflicts_with = "study")]
    config: Option<String>,
    /// The suite folder [default: suite for channel, else suite/STUDY; with --stub, suite/STUDY-stub]
    #[arg(long, visible_alias = "output-dir", value_name = "DIR")]
    out: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct StudyArgs {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    overrides: Overrides,
}

/// A study's source: a built-in name, or a file.
pub struct Source<'a> {
    given: &'a str,
    is_builtin: bool,
}

impl<'a> Source<'a> {
    pub fn new(given: &'a str) -> Self {
        Self { given, is_builtin: builtin::text(given).is_some() }
    }

    fn name(&self) -> String {
        Path::new(self.given).file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    fn folder(&self) -> PathBuf {
        Path::new(self.given).parent().unwrap_or(Path::new("")).to_owned()
    }

    pub fn text(&self) -> Result<String> {
        if let Some(text) = builtin::text(self.given).filter(|_| self.is_builtin) {
            return Ok(text.to_owned());
        }
        let path = Path::new(self.given);
        if path.extension().is_none() && !path.exists() && path.with_extension("yaml").exists() {
            return Err(Error::input(format!("a study file is given with its ending: {}.yaml", self.given)));
        }
        if !path.exists() {
            let names = builtin::STUDIES.map(|(name, _)| name);
            return Err(Error::input(match path.extension() {
                Some(_) => {
                    format!("there is no file {}; the built-in studies are {}", self.given, names.join(", "))
                }
                None => format!(
                    "{}; a study file is given by its path",
                    unknown_name("study", self.given, &names)
                ),
            }));
        }
        if path.is_dir() {
            return Err(Error::input(format!(
                "{0} is a folder, not a study; a suite folder is given as --out {0}",
                self.given
            )));
        }
        let mut bytes = Vec::new();
        let read =
            std::fs::File::open(path).and_then(|file| file.take(file::MAX_BYTES + 1).read_to_end(&mut bytes));
        if read.map_err(|error| Error::reading(path, error))? as u64 > file::MAX_BYTES {
            return Err(Error::reading(path, "a study file has at most 1 MiB"));
        }
        String::from_utf8(bytes).map_err(|_| Error::reading(path, "it is not UTF-8 text; save it as UTF-8"))
    }

    fn load(&self) -> Result<Study> {
        file::parse(&self.text()?, self.given)
    }
}

impl Target {
    fn given(&self) -> Option<Source<'_>> {
        let file = self.config.as_deref().map(|given| Source { given, is_builtin: false });
        file.or(self.study.as_deref().map(Source::new))
    }

    fn source(&self) -> Source<'_> {
        self.given().unwrap_or(Source::new(builtin::DEFAULT))
    }

    pub fn suite(&self, stub: bool) -> Result<Suite> {
        let source = self.source();
        if Path::new(source.given).is_dir() && !source.is_builtin {
            source.text()?;
        }
        Ok(Suite::at(match &self.out {
            Some(folder) => folder.clone(),
            None if stub => Path::new("suite").join(source.name() + "-stub"),
            None if source.is_builtin && source.given == builtin::DEFAULT => "suite".into(),
            None => Path::new("suite").join(source.name()),
        }))
    }
}

impl StudyArgs {
    /// A design to reason about. Nothing is played or stored, so it need not match any registration.
    pub fn hypothetical(&self, stub: bool, console: &Console) -> Result<Design> {
        let (design, notices) = match (self.target.given(), self.target.suite(stub)?.registration()?) {
            (None, Some(stored)) => self.overrides.apply(stored.registration.study)?,
            _ => self.overrides.apply(self.target.source().load()?)?,
        };
        notices.iter().for_each(|notice| console.note(&format!("note: {notice}")));
        Ok(design)
    }
}

pub struct Plan {
    pub design: Design,
    pub suite: Suite,
    pub stub: bool,
    /// The folder's registration, which `design` matches.
    pub registered: Option<Registration>,
    pub sources: Sources,
    name: String,
    overrides: Overrides,
    machine: Options,
}

impl Plan {
    pub fn new(args: &StudyArgs, machine: &Options, stub: bool, console: &Console) -> Result<Self> {
        let (suite, source) = (args.target.suite(stub)?, args.target.source());
        let mut sources = Sources { copy: None, study_folder: source.folder(), notify: console.notify() };
        let mut overrides = args.overrides.clone();
        let (design, registered) = match suite.registration()? {
            None => {
                let (design, notices) = overrides.apply(source.load()?)?;
                notices.iter().for_each(|notice| console.note(&format!("note: {notice}")));
                (design, None)
            }
            Some(stored) => {
                if stored.registration.models.len() == 1 {
                    sources.copy = overrides.model.take_if(|model| Path::new(model).is_dir()).map(Into::into);
                }
                (
                    as_registered(&suite, &stored, args.target.given(), &overrides, stub)?,
                    Some(stored.registration),
                )
            }
        };
        let stub = registered.as_ref().map_or(stub, |registration| registration.stub);
        if stub {
            console.note(report::STUB_NOTICE);
        }
        Ok(Self {
            design,
            suite,
            stub,
            registered,
            sources,
            name: source.name(),
            overrides,
            machine: machine.clone(),
        })
    }

    pub fn lock(&self) -> Result<Lock> {
        self.suite.lock()
    }

    /// A registration of this plan, still without its models.
    pub fn draft(&self) -> Registration {
        let overrides = self.overrides.clone();
        Registration { overrides, ..Registration::new(&self.name, self.design.study.clone(), self.stub) }
    }

    /// Loads the models, and refuses any that differ from the registration or from their first use.
    pub fn agents(&self) -> Result<Agents> {
        if self.stub {
            return Ok(Agents::scripted(&self.design));
        }
        let runs = self.suite.runs()?;
        Agents::start(&self.design, &self.machine, &self.sources.notify, |name| {
            let Some(registration) = &self.registered else { return self.sources.open(name, &[]) };
            let played = runs
                .iter()
                .filter(|run| run.registration_sha256.as_ref() == Some(&registration.registration_sha256));
            let records = std::iter::once(&registration.models).chain(played.map(|run| &run.models));
            let known: Vec<&Pin> = records.filter_map(|models| models.get(name)).collect();
            let checkpoint = self.sources.open(name, &known)?;
            match self.sources.differences(name, &known, &checkpoint.pin) {
                differences if differences.is_empty() => Ok(checkpoint),
                differences => Err(registration.refuse(&self.suite, &differences)),
            }
        })
    }

    /// This invocation's row for `runs.jsonl`.
    pub fn run_row(&self, command: &str, agents: &Agents, gate: Option<GateResult>) -> Run {
        Run {
            format_version: jsonl::FORMAT_VERSION,
            stub: self.stub,
            command: command.into(),
            started_utc: provenance::now_utc(),
            code_sha256: provenance::code_sha256(),
            col_version: provenance::VERSION.into(),
            lock_sha256: provenance::LOCK_SHA256.map(Into::into),
            registration_sha256: None,
            models: agents.pins.clone(),
            hardware: agents.hardware.clone(),
            gate,
            overridden: false,
        }
    }
}

/// What is left out comes from the registration, and what is given must agree with it.
fn as_registered(
    suite: &Suite,
    stored: &Stored,
    given: Option<Source>,
    overrides: &Overrides,
    stub: bool,
) -> Result<Design> {
    let registration = &stored.registration;
    if stored.from_python {
        return Err(Error::new(
            Exit::Differs,
            format!(
                "{} was registered with the original Python tool, whose code this is not. `col verdict` can evaluate \
                 it; to play the study, register it in another folder with --out NEW",
                suite.folder().display()
            ),
        ));
    }
    let mut differences = Vec::new();
    let mut overrides = overrides.clone();
    let registered_arms = &registration.study.arms;
    if let Some(arms) =
        overrides.arms.take_if(|arms| arms.iter().any(|arm| !registered_arms.contains_key(arm.trim())))
    {
        let registered: Vec<&str> = registered_arms.keys().map(String::as_str).collect();
        differences.push(format!("arms: registered {}, now {}", registered.join(","), arms.join(",")));
    }
    if registration.study.menu_test.is_none() && overrides.menu_seeds.take_if(|count| *count > 0).is_some() {
        differences.push("menu_test: registered none, now present".into());
    }
    let (design, _) = match given {
        Some(source) => overrides.over(&registration.overrides).apply(source.load()?)?,
        None => overrides.apply(registration.study.clone())?,
    };
    differences.extend(study_differences(&registration.study, &design.study));
    differences.extend((stub && !registration.stub).then(|| "agents: registered a model, now --stub".into()));
    differences
        .extend(stored.edited.then(|| "prereg.json: it was edited after it was written; restore it".into()));
    differences.extend(registration.code_differences());
    if differences.is_empty() {
        Ok(Design::new(registration.study.clone())?)
    } else {
        Err(registration.refuse(suite, &differences))
    }
}
