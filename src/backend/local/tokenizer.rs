//! From messages to tokens, through the model's own chat template.

use crate::chat::Message;
use crate::error::{Error, Result};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, ErrorKind, context};
use serde_json::{Value, json};
use std::sync::Arc;
use tokenizers::Tokenizer;

/// Put inside a control token's spelling, this keeps it from being matched as one. The normalizer, which
/// runs after that matching, takes it out again. So a message can quote `<|im_start|>` and open no turn.
const GUARD: &str = "\u{FDD0}";

#[derive(Clone)]
pub struct ChatTokenizer {
    tokenizer: Arc<Tokenizer>,
    environment: Environment<'static>,
    /// Each control token's spelling, plain and guarded.
    controls: Vec<(String, String)>,
    pub stop_tokens: Vec<u32>,
}

fn token_text(token: &Value) -> Option<&str> {
    token.as_str().or(token["content"].as_str())
}

fn template_in(settings: &Value) -> Option<String> {
    let template = &settings["chat_template"];
    let named = template.as_array().and_then(|all| all.iter().find(|named| named["name"] == "default"));
    named.map_or(template, |named| &named["template"]).as_str().map(str::to_owned)
}

impl ChatTokenizer {
    /// `configs` are the model's and its generation config, which may each name stop tokens.
    pub fn new(
        mut vocabulary: Value,
        settings: &Value,
        template: Option<String>,
        configs: &[Value],
    ) -> Result<Self, String> {
        let mut normalizers = vec![json!({"type": "Replace", "pattern": {"String": GUARD}, "content": ""})];
        let fields = vocabulary.as_object_mut().ok_or("its tokenizer.json is no JSON object")?;
        normalizers.extend(fields.remove("normalizer").filter(|own| !own.is_null()));
        fields.insert("normalizer".into(), json!({"type": "Sequence", "normalizers": normalizers}));
        fields.extend(["truncation", "padding"].map(|setting| (setting.to_owned(), Value::Null)));
        let tokenizer: Tokenizer = vocabulary
            .to_string()
            .parse()
            .map_err(|error| format!("its tokenizer.json cannot be read ({error})"))?;

        let mut controls = Vec::new();
        for (id, token) in tokenizer.get_added_tokens_decoder() {
            let Some((second, _)) = token.content.char_indices().nth(1) else { continue };
            if token.special || token.content.starts_with('<') {
                let guarded = [&token.content[..second], GUARD, &token.content[second..]].concat();
                if tokenizer
                    .encode_fast(guarded.as_str(), false)
                    .is_ok_and(|encoded| encoded.get_ids().contains(&id))
                {
                    return Err(format!("its tokenizer cannot write {} as plain text", token.content));
                }
                controls.push((token.content, guarded));
            }
        }
        controls.sort();

        let named_stop = token_text(&settings["eos_token"]).and_then(|token| tokenizer.token_to_id(token));
        let listed = configs.iter().map(|config| &config["eos_token_id"]);
        let listed = listed.flat_map(|ids| ids.as_array().map_or(std::slice::from_ref(ids), Vec::as_slice));
        let stop_tokens: Vec<u32> =
            named_stop.into_iter().chain(listed.filter_map(|id| Some(id.as_u64()? as u32))).collect();
        if stop_tokens.is_empty() {
            return Err("it names no token that ends a turn".into());
        }

        let template = template.or_else(|| template_in(settings));
        let template = template.ok_or("it has no chat template, so it is no chat model")?;
        let environment = environment(template, settings)
            .map_err(|error| format!("its chat template is faulty ({error})"))?;
        Ok(Self { tokenizer: Arc::new(tokenizer), environment, controls, stop_tokens })
    }

    pub fn vocabulary(&self) -> usize {
        self.tokenizer.get_vocab(true).into_values().max().map_or(0, |last| last as usize + 1)
    }

    pub fn template(&self) -> String {
        self.environment.get_template("chat").expect("added at the start").source().to_owned()
    }

    fn guard(&self, text: &str) -> String {
        self.controls.iter().fold(text.to_owned(), |text, (plain, guarded)| text.replace(plain, guarded))
    }

    pub fn render(&self, messages: &[Message]) -> Result<String> {
        let guarded: Vec<Message> =
            messages.iter().map(|said| Message::new(said.role, self.guard(&said.content))).collect();
        let template = self.environment.get_template("chat").expect("added at the start");
        template.render(context! { messages => Serde(guarded), add_generation_prompt => true }).map_err(
            |error| {
                Error::input(format!(
                    "the model's chat template refuses this conversation: {error}. Choose another --model"
                ))
            },
        )
    }

    fn encode(&self, text: &str) -> Result<Vec<u32>> {
        let encoded = self.tokenizer.encode_fast(text, false);
        Ok(encoded
            .map_err(|error| Error::runtime(format!("the tokenizer failed: {error}")))?
            .get_ids()
            .to_vec())
    }

    pub fn encode_chat(&self, messages: &[Message]) -> Result<Vec<u32>> {
        self.encode_prompt(&self.render(messages)?)
    }

    pub fn encode_prompt(&self, rendered: &str) -> Result<Vec<u32>> {
        let tokens = Some(self.encode(rendered)?).filter(|tokens| !tokens.is_empty());
        tokens.ok_or_else(|| {
            Error::input("the model's chat template gives an empty prompt. Choose another --model")
        })
    }

    /// A whole reply, with the token that ends it.
    pub fn encode_reply(&self, text: &str) -> Result<Vec<u32>> {
        Ok([self.encode(&self.guard(text))?, vec![self.stop_tokens[0]]].concat())
    }

    pub fn decode(&self, tokens: &[u32]) -> Result<String> {
        self.tokenizer
            .decode(tokens, false)
            .map_err(|error| Error::runtime(format!("the tokenizer failed: {error}")))
    }
}

/// Set up as transformers sets up Jinja, but without its clock: a prompt must not depend on the date.
fn environment(template: String, settings: &Value) -> Result<Environment<'static>, minijinja::Error> {
    let mut environment = Environment::new();
    environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    environment.add_function("raise_exception", |message: String| {
        Err::<String, _>(minijinja::Error::new(ErrorKind::InvalidOperation, message))
    });
    for name in ["bos_token", "eos_token", "pad_token", "unk_token"] {
        if let Some(token) = token_text(&settings[name]) {
            environment.add_global(name, token.to_owned());
        }
    }
    environment.add_template_owned("chat", template)?;
    Ok(environment)
}
