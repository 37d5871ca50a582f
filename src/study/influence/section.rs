//! `influence` as a section of a study.

use super::{ASKED_AGAIN, Influence, Questions, UNCHANGED, answers, links, measures, reach, summary};
use crate::games::metric::Metric;
use crate::study::verdict::{Evidence, Standing};
use crate::study::{Block, Cell, Design, Section, Study, Treatment, validate};
use crate::values::error::{Mistake, Under};
use serde_json::{Value, json};
use std::sync::Arc;

const MAX_VARIANTS: usize = 100;
const MAX_QUESTIONS: u64 = 2_000_000;

impl Section for Influence {
    fn key(&self) -> &'static str {
        "influence"
    }

    fn check(&self, study: &Study) -> Result<(), Mistake> {
        Mistake::find("influence.of", "arm", &self.of, &Vec::from_iter(study.arms.keys()))?;
        let count_fits = (1..=MAX_VARIANTS).contains(&self.variants.len());
        Mistake::unless(count_fits, "influence.variants", format!("needs from 1 to {MAX_VARIANTS}"))?;
        for name in self.variants.keys() {
            let path = format!("influence.variants.{name}");
            validate::name(&path, name)?;
            let advice = "an arm has this name, and a rule could not tell the two apart; rename one";
            Mistake::unless(!study.arms.contains_key(name), &path, advice)?;
        }
        for own in [UNCHANGED, ASKED_AGAIN] {
            let advice = |whose| format!("col itself adds a variant named {own}; rename {whose}");
            let path = format!("influence.variants.{own}");
            Mistake::unless(!self.variants.contains_key(own), &path, advice("yours"))?;
            Mistake::unless(!study.arms.contains_key(own), "influence", advice("the arm of that name"))?;
        }
        links::check(self, study)
    }

    fn compile(&self, design: &mut Design) -> Result<(), Mistake> {
        for ((block, group), setup) in &design.setups {
            if *block == Block::Main && group.arm == self.of {
                let questions = Questions::new(self, setup).under("influence")?;
                design.questions.insert(group.condition.clone(), Arc::new(questions));
            }
        }
        let study = &design.study;
        let of_game = |asked: &Arc<Questions>| {
            let of_turns = self.names().into_iter().flat_map(|name| asked.calls(name, study.seeds.base));
            of_turns.map(|(_, calls)| calls).sum::<u64>()
        };
        let per_game: u64 = design.questions.values().map(of_game).sum();
        let games = u64::from(study.seeds.count) * u64::from(study.replicates());
        let calls = per_game.saturating_mul(games);
        let too_many =
            format!("it would make {calls} calls, and the limit is {MAX_QUESTIONS}; ask fewer `turns`");
        Mistake::unless(calls <= MAX_QUESTIONS, "influence", too_many)?;
        reach::check_variants(design, self)
    }

    fn treatments(&self) -> Vec<Treatment<'_>> {
        let all = self.variants.iter();
        all.map(|(name, variant)| Treatment {
            path: format!("influence.{}", variant.path(name)),
            name,
            rules: &variant.rules,
        })
        .collect()
    }

    fn take_back(&self, study: &mut Study, earlier: &Study) {
        study.influence.take_if(|_| earlier.influence.is_none());
    }

    fn cells(&self, study: &Study) -> Vec<Cell> {
        study.variant_cells(study.seeds)
    }

    fn size(&self, study: &Study) -> u64 {
        let games = u64::from(study.seeds.count) * u64::from(study.replicates());
        games.saturating_mul(study.variant_groups().len() as u64)
    }

    fn metric_names(&self, design: &Design, block: Block) -> Vec<String> {
        match block {
            // The rehearsal holds the rules to what such a game offers.
            Block::Influence if design.is_directed() => {
                [design.questions[0].metric_names(), super::answers_in_rules(&design.study)].concat()
            }
            Block::Influence => design.questions[0].metric_names(),
            _ => Vec::new(),
        }
    }

    fn metric(&self, study: &Study, key: &str) -> Option<Metric> {
        Metric::among(answers::METRICS, key).or_else(|| measures::meaning(study.game.nouns(), key))
    }

    fn results(&self, evidence: Evidence, standing: Standing) -> Value {
        json!(summary::of_each(evidence, standing.is_finished))
    }
}
