//! From messages to tokens, through the model's own chat template.

use super::special_tokens::SpecialTokens;
use super::template::ChatTemplate;
use crate::values::chat::Message;
use crate::values::error::{Error, Result};
use crate::values::template_settings::TemplateSettings;
use serde_json::{Value, json};
use std::sync::{Arc, OnceLock};
use tokenizers::Tokenizer;

/// Put inside a control token's spelling, this keeps it from being matched as one. The normalizer, which
/// runs after that matching, takes it out again. So a message can quote `<|im_start|>` and open no turn.
const GUARD: &str = "\u{FDD0}";

#[derive(Clone)]
pub struct ChatTokenizer {
    tokenizer: Arc<Tokenizer>,
    template: ChatTemplate,
    /// Each control token's spelling, plain and guarded.
    controls: Vec<(String, String)>,
    pub stop_tokens: Vec<u32>,
    continuations: OnceLock<Continuations>,
}

/// The tokens that would run on from the end of a number, and of a word.
#[derive(Clone)]
struct Continuations {
    of_number: Arc<[u32]>,
    of_word: Arc<[u32]>,
}

impl ChatTokenizer {
    /// `configs` are the model's and its generation config, which may each name stop tokens.
    pub fn new(
        mut vocabulary: Value,
        special: &SpecialTokens,
        template: Option<String>,
        configs: &[Value],
        embeddings: usize,
    ) -> Result<Self, String> {
        let mut normalizers = vec![json!({"type": "Replace", "pattern": {"String": GUARD}, "content": ""})];
        let fields = vocabulary.as_object_mut().ok_or("its tokenizer.json is not a JSON object")?;
        normalizers.extend(fields.remove("normalizer").filter(|own| !own.is_null()));
        fields.insert("normalizer".into(), json!({"type": "Sequence", "normalizers": normalizers}));
        fields.extend(["truncation", "padding"].map(|setting| (setting.to_owned(), Value::Null)));
        let mut tokenizer: Tokenizer = vocabulary
            .to_string()
            .parse()
            .map_err(|error| format!("its tokenizer.json cannot be read ({error})"))?;
        for token in &special.added {
            // One that the model has no embedding for, such as a late padding token, is in no prompt.
            if tokenizer.token_to_id(&token.content).is_some() || tokenizer.get_vocab_size(true) < embeddings
            {
                tokenizer
                    .add_tokens([token.clone()])
                    .map_err(|error| format!("its token {} cannot be added ({error})", token.content))?;
            }
        }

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

        let named_stop = special.named.get("eos_token").and_then(|token| tokenizer.token_to_id(token));
        let listed = configs.iter().map(|config| &config["eos_token_id"]);
        let listed = listed.flat_map(|ids| ids.as_array().map_or(std::slice::from_ref(ids), Vec::as_slice));
        let stop_tokens: Vec<u32> =
            named_stop.into_iter().chain(listed.filter_map(|id| Some(id.as_u64()? as u32))).collect();
        if stop_tokens.is_empty() {
            return Err("it names no token that ends a turn".into());
        }

        let template = template.ok_or("it has no chat template, so it is not a chat model")?;
        let template = ChatTemplate::new(template, &special.named)
            .map_err(|error| format!("its chat template is faulty ({error})"))?;
        Ok(Self {
            tokenizer: Arc::new(tokenizer),
            template,
            controls,
            stop_tokens,
            continuations: OnceLock::new(),
        })
    }

    pub fn vocabulary(&self) -> usize {
        self.tokenizer.get_vocab(true).into_values().max().map_or(0, |last| last as usize + 1)
    }

    pub fn template(&self) -> &str {
        &self.template.source
    }

    pub fn guard(&self, text: &str) -> String {
        self.controls.iter().fold(text.to_owned(), |text, (plain, guarded)| text.replace(plain, guarded))
    }

    fn guard_texts(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.guard(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.guard_texts(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.guard_texts(field)),
            _ => {}
        }
    }

    pub fn render(&self, messages: &[Message], settings: &TemplateSettings) -> Result<String> {
        let guarded: Vec<Message> =
            messages.iter().map(|said| Message::new(said.role, self.guard(&said.content))).collect();
        let mut settings = settings.clone();
        settings.variables.values_mut().for_each(|value| self.guard_texts(value));
        self.template.render(&guarded, &settings).map_err(|error| {
            Error::input(format!(
                "the model's chat template refuses this conversation: {error}. Choose another --model"
            ))
        })
    }

    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        let encoded = self.tokenizer.encode_fast(text, false);
        Ok(encoded
            .map_err(|error| Error::runtime(format!("the tokenizer failed: {error}")))?
            .get_ids()
            .to_vec())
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

    /// The tokens that would make `text` a longer number or word.
    pub fn continuations(&self, text: &str) -> Arc<[u32]> {
        let all = self.continuations.get_or_init(|| self.find_continuations());
        if text.ends_with(|c: char| c.is_ascii_digit()) { all.of_number.clone() } else { all.of_word.clone() }
    }

    fn find_continuations(&self) -> Continuations {
        // Some decoders drop the space that opens a text, so each token is decoded after another.
        let lead = self.encode("a").unwrap_or_default();
        let skipped = self.decode(&lead).unwrap_or_default().chars().count();
        let first_char = |token: u32| self.decode(&[&lead[..], &[token]].concat()).ok()?.chars().nth(skipped);
        let firsts: Vec<Option<char>> = (0..self.vocabulary() as u32).map(first_char).collect();
        let those = |is_wanted: fn(char) -> bool| {
            (0..)
                .zip(&firsts)
                .filter(|(_, first)| first.is_some_and(is_wanted))
                .map(|(token, _)| token)
                .collect()
        };
        Continuations { of_number: those(|c| c.is_ascii_digit()), of_word: those(char::is_alphanumeric) }
    }

    pub fn decode(&self, tokens: &[u32]) -> Result<String> {
        self.tokenizer
            .decode(tokens, false)
            .map_err(|error| Error::runtime(format!("the tokenizer failed: {error}")))
    }
}
