//! Results go to stdout and news to stderr. Signals arrive here too.

use crate::report::STUB_NOTICE;
use crate::report::terminal::{printable, printable_json};
use crate::suite::provenance;
use crate::values::digest;
use crate::values::error::{Error, Exit, Result};
use crate::values::notify::Notify;
use serde_json::{Value, json};
use signal_hook::consts::{SIGINT, SIGTERM};
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

pub fn version() -> &'static str {
    static VERSION: OnceLock<String> = OnceLock::new();
    VERSION.get_or_init(|| {
        let build = if cfg!(feature = "cuda") { "CUDA" } else { "CPU" };
        format!("{} ({build} build, code {})", provenance::VERSION, digest::short(&provenance::code_sha256()))
    })
}

pub struct Console {
    json: bool,
    pub verbose: bool,
    /// While this is set, a signal ends the process at once, which loses nothing.
    abrupt: Arc<AtomicBool>,
    interrupted: Arc<AtomicBool>,
}

// A closed pipe, as after `| head`, is no reason to fail, so write errors are dropped.
fn note(text: &str) {
    let _ = writeln!(std::io::stderr(), "{}", printable(text));
}

impl Console {
    pub fn new(json: bool, verbose: bool) -> Self {
        let abrupt = Arc::new(AtomicBool::new(true));
        let interrupted = Arc::default();
        for signal in [SIGINT, SIGTERM] {
            let handlers = [
                signal_hook::flag::register_conditional_shutdown(
                    signal,
                    Exit::Interrupted as i32,
                    abrupt.clone(),
                ),
                signal_hook::flag::register(signal, abrupt.clone()),
                signal_hook::flag::register(signal, Arc::clone(&interrupted)),
            ];
            assert!(handlers.iter().all(Result::is_ok), "these signals can always be handled");
        }
        Self { json, verbose, abrupt, interrupted }
    }

    pub fn note(&self, text: &str) {
        note(text);
    }

    pub fn notify(&self) -> Notify {
        Arc::new(note)
    }

    pub fn print(&self, text: &str) {
        let _ = writeln!(std::io::stdout(), "{text}");
    }

    /// A command's result, in the form that was asked for.
    pub fn result(&self, json: &Value, text: &str) {
        self.print(&if self.json { printable_json(json) } else { printable(text) });
    }

    /// The same, opening with whether scripted agents played.
    pub fn labelled_result(&self, stub: bool, mut json: Value, text: &str) {
        if let Some(fields) = json.as_object_mut() {
            fields.shift_insert(0, "stub".into(), json!(stub));
        }
        self.result(&json, &if stub { format!("{STUB_NOTICE}\n\n{text}") } else { text.to_owned() });
    }

    /// While signals are deferred, a first one only makes `carry_on` fail.
    pub fn defer_signals(&self, deferred: bool) {
        self.abrupt.store(!deferred, Ordering::SeqCst);
    }

    pub fn carry_on(&self) -> Result<()> {
        if self.interrupted.load(Ordering::SeqCst) { Err(Error::interrupted()) } else { Ok(()) }
    }
}
