//! How many bits of a choice among variants reach the move.

use super::{TurnAnswer, by_turn};
use crate::study::verdict::{Evidence, Missing, Status, gather};
use crate::study::{Cell, Form, Group, Prediction, Study};
use crate::values::error::Mistake;
use crate::values::protocol::Revision;
use crate::values::stats::information::{self, Classes, Observation};
use crate::values::stats::{mean, mean_of};
use indexmap::IndexSet;

/// From each variant's answer in one turn.
fn in_turn(answers: &[&TurnAnswer]) -> f64 {
    // A sampled seat may name moves that are not on the menu.
    let (mut moves, mut observations) = (IndexSet::new(), Vec::new());
    for (class, answer) in answers.iter().enumerate() {
        let shares =
            answer.probabilities.0.iter().map(|(played, &share)| (moves.insert_full(played).0, share));
        match answer.samples {
            None => observations.push(Observation { class, answers: shares.collect() }),
            Some(count) => observations.extend(shares.flat_map(|(played, share)| {
                vec![
                    Observation { class, answers: vec![(played, 1.0)] };
                    (share * count as f64).round() as usize
                ]
            })),
        }
    }
    let measure =
        if answers[0].samples.is_some() { information::bits_beyond_chance } else { information::bits };
    measure(&observations, Classes::EquallyLikely)
}

impl Evidence<'_> {
    /// A seed's mean over its turns, and over its fork replicates.
    pub fn bits(self, variants: &[String], seed: u32) -> Result<f64, Missing> {
        let groups = Vec::from_iter(variants.iter().map(|name| Group::parse(name)));
        let of_game = |game: Cell| {
            let cells = groups.iter().map(|group| game.under_variant(&group.arm));
            let answers =
                gather(cells.map(|cell| self.metric(&cell, "turns").map(|_| by_turn(&self.results[&cell]))))?;
            let turns = 0..answers.iter().map(Vec::len).min().unwrap_or_default();
            let bits = turns.map(|turn| in_turn(&Vec::from_iter(answers.iter().map(|own| &own[turn]))));
            mean_of(bits).ok_or_else(|| Missing {
                status: Status::Uninterpretable,
                reason: format!("{game} has no turn"),
            })
        };
        Ok(mean(&gather(self.study.cells_of(&groups[0], seed).map(of_game))?))
    }
}

impl Study {
    /// The rule's groups are known to be the study's.
    pub fn check_information(&self, rule: &Prediction) -> Result<(), Mistake> {
        let Form::Information(variants) = rule.form() else { return Ok(()) };
        let groups: IndexSet<Group> = variants.iter().map(|name| Group::parse(name)).collect();
        let are_alike =
            groups.iter().all(|group| self.is_variant(group) && group.condition == groups[0].condition);
        let are_several = groups.len() >= 2 && groups.len() == variants.len();
        let advice = "list two or more different variants of `influence`, all under one condition";
        let influence = self
            .influence
            .as_ref()
            .filter(|_| are_alike && are_several)
            .ok_or(Mistake::new("information", advice))?;
        for Group { arm: name, .. } in &groups {
            let has_chains = influence.chains > 0 && !influence.skips_chain(name);
            let advice = format!(
                "{name} is a mean over a few chains, whose noise would count as information. Use `chains: 0`, or variants \
             with `chain: none`"
            );
            Mistake::unless(!has_chains, "information", advice)?;
            let advice = format!("{name} is a mean over layers; name variants at one layer");
            Mistake::unless(!influence.sweeps(name), "information", advice)?;
        }
        let is_tested = rule.alpha.or(rule.min_share).is_some() && !rule.is_equivalence();
        let advice = "exact bits are never negative, so any model would be above 0; give the least that would matter, as in \
        `margin: 0.05`";
        Mistake::unless(!is_tested || rule.margin > 0.0 || influence.samples.is_some(), "margin", advice)?;
        let advice = "this suite did not count its readable samples, so their bias cannot be taken off";
        Mistake::unless(
            influence.samples.is_none() || self.protocol().has(Revision::CountedSamples),
            "information",
            advice,
        )
    }
}
