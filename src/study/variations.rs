//! Wordings as a random factor. A block is a seed, or the seeds that are yoked to each other, and each takes the next wording.

use super::channel::{Effect, Intervention, Texts};
use super::{Condition, Seeds, Study};
use crate::values::decode::{decode, merge};
use crate::values::error::{Mistake, Under};
use serde_json::{Value, json};

const MOST_VARIATIONS: usize = 200;

/// The first path at which both give a value.
fn shared_setting(first: &Value, second: &Value) -> Option<String> {
    let (Value::Object(first), Value::Object(second)) = (first, second) else { return Some(String::new()) };
    first.iter().find_map(|(key, own)| Some(format!(".{key}{}", shared_setting(own, second.get(key)?)?)))
}

impl Study {
    /// Each list of texts that a `replace` takes in turn, with its path.
    fn text_lists(&self) -> Vec<(String, usize)> {
        let mut all = Vec::new();
        for treatment in self.treatments() {
            for (index, rule) in treatment.rules.iter().enumerate() {
                if let Effect::Replace { text: Texts::InTurn(texts) } = &rule.effect {
                    all.push((format!("{}.{index}.do.replace.text", treatment.path), texts.len()));
                }
            }
        }
        all
    }

    /// 0 for a study with one wording.
    pub fn wordings(&self) -> usize {
        self.text_lists().into_iter().map(|(_, count)| count).fold(self.variations.len(), usize::max)
    }

    /// Fewer than all, in a study that stopped early or in a small exploration.
    pub fn wordings_played(&self) -> usize {
        self.wordings().min(self.blocks().max(1))
    }

    /// In seeds. With an odd count, the last block has one more.
    pub fn block_size(&self) -> u32 {
        let mut rules = self.treatments().flat_map(|treatment| treatment.rules);
        if rules.any(|rule| matches!(rule.effect, Effect::Yoke { .. })) { 2 } else { 1 }
    }

    pub fn blocks(&self) -> usize {
        (self.seeds.count / self.block_size()) as usize
    }

    /// The seeds of a simulated study repeat the pattern of the study's own.
    pub fn wording_of(&self, seed: u32) -> usize {
        let Seeds { count, base } = self.seeds;
        let offset = (i64::from(seed) - i64::from(base)).rem_euclid(count.into()) as usize;
        (offset / self.block_size() as usize).min(self.blocks().saturating_sub(1)) % self.wordings().max(1)
    }

    /// The study as one wording plays it.
    pub(super) fn in_wording(&self, index: usize) -> Result<Self, Mistake> {
        let mut study = Self { variations: Vec::new(), stopping: None, ..self.clone() };
        if let Some(variation) = self.variations.get(index) {
            study.game = self.game_under(variation)?;
            study.template_variables.extend(variation.template_variables.clone());
            for sampler in study.samplers.values_mut().chain([&mut study.sampler]) {
                let mut fields = json!(sampler);
                merge(&mut fields, &variation.sampler);
                *sampler = decode(fields).under("sampler")?;
            }
        }
        let variants = study.influence.iter_mut().flat_map(|influence| influence.variants.values_mut());
        let variants = variants.map(|variant| &mut variant.rules);
        for Intervention { effect, .. } in study.arms.values_mut().chain(variants).flatten() {
            if let Effect::Replace { text } = effect {
                *text = Texts::One(text.in_wording(index).into());
            }
        }
        Ok(study)
    }

    pub(super) fn check_variations(&self) -> Result<(), Mistake> {
        let (count, own) = (self.wordings(), ("variations".to_owned(), self.variations.len()));
        for (path, length) in self.text_lists().into_iter().chain((own.1 > 0).then_some(own)) {
            Mistake::unless(
                !path.starts_with("menu_test"),
                &path,
                "the menu test has one wording; give one text",
            )?;
            Mistake::unless(
                (2..=MOST_VARIATIONS).contains(&length),
                &path,
                format!("list from 2 to {MOST_VARIATIONS}"),
            )?;
            let advice = format!(
                "this lists {length} and another list {count}; they are taken in turn together, so give each as many"
            );
            Mistake::unless(length == count, &path, advice)?;
        }
        for (index, variation) in self.variations.iter().enumerate() {
            let (path, written) = (format!("variations.{index}"), json!(variation));
            for key in ["model", "hosted", "seats", "rounds", "play"] {
                let advice =
                    "a variation keeps the players, the game and its length; use `conditions` for this";
                Mistake::unless(written.get(key).is_none(), &format!("{path}.{key}"), advice)?;
            }
            for (name, condition) in &self.conditions {
                if let Some(setting) = shared_setting(&written, &json!(condition)) {
                    return Err(Mistake::new(
                        path + &setting,
                        format!("the condition {name} sets this too, and would win; set it in one place"),
                    ));
                }
            }
            let is_new = !self.variations[..index].contains(variation) || !self.text_lists().is_empty();
            Mistake::unless(
                is_new,
                &path,
                "this repeats an earlier variation, which would then count twice",
            )?;
        }
        Ok(())
    }

    /// For the checks that conditions get.
    pub(super) fn with_variations_as_conditions(&self) -> Self {
        let conditions =
            self.variations.iter().enumerate().map(|(index, own)| (index.to_string(), Condition::clone(own)));
        Self {
            conditions: conditions.collect(),
            arms: [("all".into(), Vec::new())].into(),
            predictions: Vec::new(),
            estimates: Vec::new(),
            variations: Vec::new(),
            stopping: None,
            influence: None,
            menu_test: None,
            model: self.model.clone().or(self.hosted.is_none().then(|| "any".into())),
            ..self.clone()
        }
    }
}
