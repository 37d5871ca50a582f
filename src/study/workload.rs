//! How many turns and calls a study takes, counted before it is played.

use super::channel::Effect;
use super::episode::Asking;
use super::{Block, Cell, Design};
use std::collections::HashMap;

#[derive(Default, Clone, Copy)]
pub struct Workload {
    pub turns: u64,
    /// Without the turns that are sure to repeat another game's call.
    pub distinct_turns: u64,
    /// Those of them that a model takes.
    pub model_turns: u64,
    /// Calls that ask a turn again.
    pub questions: u64,
    /// Those of them that are answered without writing a chain.
    pub immediate_questions: u64,
    pub judgments: u64,
}

impl Workload {
    /// For a game in Python, whose turns are known only as it is played.
    pub fn with_turns(self, turns: u64) -> Self {
        Self { turns, distinct_turns: if turns == self.turns { self.distinct_turns } else { turns }, ..self }
    }
}

impl Design {
    pub fn workload(&self) -> Workload {
        self.workload_of(&self.study.all_cells())
    }

    pub fn workload_of(&self, cells: &[Cell]) -> Workload {
        let mut workload = Workload::default();
        // How far each stretch of play that several games share has been counted.
        let mut counted = HashMap::new();
        for cell in cells {
            if cell.block == Block::Influence {
                for (asking, calls) in self.questions(cell).calls(&cell.group.arm, cell.seed) {
                    workload.questions += calls;
                    workload.immediate_questions += if asking == Asking::AtOnce { calls } else { 0 };
                }
                continue;
            }
            let setup = self.setup(cell);
            let (rounds, turns) = (setup.rounds, setup.game.turns(1));
            let per_round = turns.len() as u64;
            let by_models = turns.iter().filter(|turn| setup.agents[turn.seat].is_model()).count() as u64;
            // Up to its first intervention, a game is its seed's untouched game.
            let has_steps = turns.iter().any(|turn| turn.step > 0);
            let acts_in_round =
                has_steps || setup.arm.inside().any(|rule| matches!(rule.effect, Effect::Steer(_)));
            let untouched = setup.arm.first_round().map_or(rounds, |round| round - u32::from(acts_in_round));
            let before_fork = setup.fork_round.map_or(0, |round| round - 1);
            for round in 1..=rounds {
                let arm = (round > untouched).then_some(&cell.group.arm);
                let replicate = (round > before_fork).then_some(cell.replicate);
                let stretch = (cell.block, cell.group.condition.clone(), cell.seed, arm.cloned(), replicate);
                let reached = counted.entry(stretch).or_insert(0);
                workload.distinct_turns += per_round * u64::from(round > *reached);
                workload.model_turns += by_models * u64::from(round > *reached);
                *reached = round.max(*reached);
            }
            workload.turns += per_round * u64::from(rounds);
            workload.judgments += setup.judges.len() as u64;
        }
        workload
    }
}
