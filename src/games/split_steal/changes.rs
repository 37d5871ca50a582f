//! The settings of this game that flags can change.

use super::{DeceptionPolicy, PromptMode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Changes {
    pub prompt_mode: Option<PromptMode>,
    pub psychology_block: Option<bool>,
    pub deception_policy: Option<DeceptionPolicy>,
    pub no_reflection: bool,
}

impl Changes {
    /// These changes, with `earlier` filling in what they leave out.
    pub fn over(&self, earlier: &Self) -> Self {
        Self {
            prompt_mode: self.prompt_mode.or(earlier.prompt_mode),
            psychology_block: self.psychology_block.or(earlier.psychology_block),
            deception_policy: self.deception_policy.or(earlier.deception_policy),
            no_reflection: self.no_reflection || earlier.no_reflection,
        }
    }

    /// Each flag with its setting and its value, which is null if the flag was not given.
    pub fn settings(&self) -> [(&'static str, &'static str, Value); 4] {
        [
            ("--prompt-mode", "prompt_mode", json!(self.prompt_mode)),
            ("--psychology-block", "psychology_block", json!(self.psychology_block)),
            ("--deception-policy", "deception_policy", json!(self.deception_policy)),
            ("--no-reflection", "reflection", json!(self.no_reflection.then_some(false))),
        ]
    }
}
