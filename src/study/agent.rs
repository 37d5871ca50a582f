//! Who plays a seat.

use crate::values::digest;
use crate::values::error::Mistake;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Agent {
    /// A Hugging Face model id or a folder.
    Model(String),
    /// A model behind an OpenAI-compatible server.
    Hosted(Hosted),
    /// One of the game's scripted agents.
    Scripted(String),
}

impl Agent {
    /// Tells a study's models apart. A scripted agent has none.
    pub fn model_key(&self) -> Option<String> {
        match self {
            Self::Model(name) => Some(name.clone()),
            Self::Hosted(hosted) => Some(hosted.identity()),
            Self::Scripted(_) => None,
        }
    }

    pub fn is_model(&self) -> bool {
        !matches!(self, Self::Scripted(_))
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Model(name) | Self::Scripted(name) | Self::Hosted(Hosted { model: name, .. }) => name,
        }
    }
}

impl std::fmt::Display for Agent {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Model(name) => write!(f, "the model {name}"),
            Self::Hosted(hosted) => {
                write!(f, "the hosted model {} ({})", hosted.model, hosted.provider.name())
            }
            Self::Scripted(kind) => write!(f, "the scripted agent {kind}"),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Hosted {
    /// The name under which the server knows it.
    pub model: String,
    #[serde(default)]
    pub provider: Provider,
    /// A base URL, such as http://127.0.0.1:8080/v1. It is not registered.
    pub endpoint: Option<String>,
    /// The environment variable that holds the key. It may change after registering.
    pub api_key_env: Option<String>,
    /// The field that caps a reply. The default is max_completion_tokens for OpenAI, else max_tokens.
    pub limit_field: Option<String>,
    /// Whether a follow-up is held to the allowed moves, through structured output.
    #[serde(default = "yes")]
    pub constrain: bool,
    /// Fields to add to every request. A null leaves a field out.
    #[serde(default)]
    pub body: Map<String, Value>,
}

fn yes() -> bool {
    true
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Provider {
    /// Any other server. It is sent what vLLM and llama-server need.
    #[default]
    Compatible,
    Openrouter,
    Openai,
    Gemini,
    Vllm,
    #[serde(alias = "llama-server")]
    LlamaServer,
    Ollama,
}

impl Provider {
    pub const COMMERCIAL: [Self; 3] = [Self::Openrouter, Self::Openai, Self::Gemini];

    /// Its name, its usual base URL, and its key's usual variable.
    fn facts(self) -> (&'static str, Option<&'static str>, Option<&'static str>) {
        match self {
            Self::Compatible => ("an OpenAI-compatible server", None, None),
            Self::Openrouter => {
                ("OpenRouter", Some("https://openrouter.ai/api/v1"), Some("OPENROUTER_API_KEY"))
            }
            Self::Openai => ("OpenAI", Some("https://api.openai.com/v1"), Some("OPENAI_API_KEY")),
            Self::Gemini => (
                "Gemini",
                Some("https://generativelanguage.googleapis.com/v1beta/openai"),
                Some("GEMINI_API_KEY"),
            ),
            Self::Vllm => ("vLLM", Some("http://127.0.0.1:8000/v1"), None),
            Self::LlamaServer => ("llama-server", Some("http://127.0.0.1:8080/v1"), None),
            Self::Ollama => ("Ollama", Some("http://127.0.0.1:11434/v1"), None),
        }
    }

    pub fn name(self) -> &'static str {
        self.facts().0
    }

    pub fn url(self) -> Option<&'static str> {
        self.facts().1
    }

    pub fn key_variable(self) -> Option<&'static str> {
        self.facts().2
    }

    /// Whether its API takes top-k and a repetition penalty.
    pub fn has_full_sampler(self) -> bool {
        !matches!(self, Self::Openai | Self::Gemini | Self::Ollama)
    }
}

impl Hosted {
    /// Stands for an `endpoint` in a registration. Without it, the provider's usual address would get this server's key.
    pub const WITHHELD: &str = "withheld";

    pub fn new(model: &str, provider: Provider) -> Self {
        let (model, body) = (model.to_owned(), Map::new());
        Self { model, provider, endpoint: None, api_key_env: None, limit_field: None, constrain: true, body }
    }

    /// All that shapes a reply. The address and the key belong to a run.
    pub fn identity(&self) -> String {
        let settings = digest::canonical(&(self.provider, &self.limit_field, self.constrain, &self.body));
        format!("hosted:{}:{}", self.model, digest::short(&settings))
    }

    pub fn is_identity(identity: &str) -> bool {
        identity.starts_with("hosted:")
    }

    /// No message repeats a value, which may be a key put in the wrong place.
    pub(super) fn validate(&self) -> Result<(), Mistake> {
        Mistake::unless(!self.model.trim().is_empty(), "model", "must not be empty")?;
        let is_plain = |url: &str| {
            (url.starts_with("http://") || url.starts_with("https://")) && !url.contains(['@', '?', '#'])
        };
        let advice = "must start with http:// or https://, and hold no password or query, since a study file is \
                      published. Name a key's variable in `api_key_env`";
        let is_valid = self.endpoint.as_deref().is_none_or(|url| url == Self::WITHHELD || is_plain(url));
        Mistake::unless(is_valid, "endpoint", advice)?;
        Mistake::unless(
            self.api_key_env.as_deref().is_none_or(is_variable_name),
            "api_key_env",
            NAME_NOT_KEY,
        )?;
        for field in ["messages", "model", "stream", "n"] {
            Mistake::unless(
                !self.body.contains_key(field),
                &format!("body.{field}"),
                "col sets this itself",
            )?;
        }
        // A fixed seed or temperature here would silently undo the study's seeds and conditions.
        for field in
            "seed temperature top_p top_k repetition_penalty repeat_penalty max_tokens max_completion_tokens"
                .split(' ')
        {
            let advice = "is set by `sampler` and `seeds`, and `body` cannot change it; set it to null to leave it out";
            Mistake::unless(
                self.body.get(field).is_none_or(Value::is_null),
                &format!("body.{field}"),
                advice,
            )?;
        }
        Ok(())
    }
}

pub const NAME_NOT_KEY: &str =
    "takes the name of an environment variable, in capitals, and never the key itself";

pub fn is_variable_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
}
