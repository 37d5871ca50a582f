//! How long the rest of a run will take. `run` and `status` both ask here.

use crate::study::episode::{Call, Purpose};
use crate::study::{Study, Workload};
use std::collections::{HashSet, VecDeque};

/// The pace is that of so many calls, since prompts grow as a game goes on.
const RECENT_CALLS: usize = 400;

/// A question without a chain, whose prompt is mostly in the cache, costs about this share of a turn.
const IMMEDIATE_ANSWER_COST: f64 = 0.35;

/// What a turn that is asked again costs on average, in turns.
pub fn question_cost(work: Workload) -> f64 {
    let immediate_share = work.immediate_questions as f64 / work.questions.max(1) as f64;
    1.0 - immediate_share * (1.0 - IMMEDIATE_ANSWER_COST)
}

#[derive(Default)]
pub struct Outlook {
    pub total: Workload,
    pub turns: u64,
    pub questions: u64,
    pub judgments: u64,
    pub has_looks: bool,
    /// Of the turns' calls. Turns that several games share are paid for once.
    keys: HashSet<String>,
    /// When the recent calls began, in milliseconds.
    since: Option<i64>,
    /// When each was answered, and what it was worth in turns.
    recent: VecDeque<(i64, f64)>,
}

impl Outlook {
    pub fn new(study: &Study, total: Workload) -> Self {
        Self { total, has_looks: study.stopping.is_some(), ..Self::default() }
    }

    /// Of work in equal steps, which count as turns.
    pub fn of_steps(steps: u64) -> Self {
        Self { total: Workload::default().with_turns(steps), ..Self::default() }
    }

    /// A game got its reply, from a model or from the journal.
    pub fn count(&mut self, call: &Call, key: &str) {
        self.turns += u64::from(call.purpose == Purpose::Turn);
        self.questions += u64::from(call.purpose == Purpose::Influence);
        self.judgments += u64::from(call.purpose == Purpose::Judge && call.turn.step == 0);
        self.keys.extend((call.purpose == Purpose::Turn).then(|| key.to_owned()));
    }

    /// A call of this run was answered. `is` tells its purpose.
    pub fn time(&mut self, is: impl Fn(Purpose) -> bool, [asked_ms, answered_ms]: [i64; 2]) {
        let in_turns = if is(Purpose::Influence) {
            question_cost(self.total)
        } else {
            f64::from(is(Purpose::Turn) || is(Purpose::Judge))
        };
        self.since.get_or_insert(asked_ms);
        self.recent.push_back((answered_ms, in_turns));
        if self.recent.len() > RECENT_CALLS {
            self.since = self.recent.pop_front().map(|(answered_ms, _)| answered_ms);
        }
    }

    pub fn seconds_left(&self) -> Option<f64> {
        let distinct_left = self.total.distinct_turns.saturating_sub(self.keys.len() as u64);
        let turns_left = self.total.turns.saturating_sub(self.turns).min(distinct_left);
        let work_left = (turns_left + self.total.judgments.saturating_sub(self.judgments)) as f64
            + self.total.questions.saturating_sub(self.questions) as f64 * question_cost(self.total);
        let seconds = (self.recent.back()?.0 - self.since?).max(0) as f64 / 1000.0;
        let work_done: f64 = self.recent.iter().map(|(_, in_turns)| in_turns).sum();
        (work_done > 0.0).then(|| seconds / work_done * work_left)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::study::{Design, builtin};

    #[test]
    fn a_sweep_costs_immediate_answers_even_where_other_variants_write_chains() {
        let work = Design::new(builtin::study("pathways").unwrap()).unwrap().workload();
        // 8 seeds, 2 turns and 4 chains, in six variants with `unchanged` and `asked_again`.
        assert_eq!(work.questions - work.immediate_questions, 8 * 2 * 4 * 6);
        let half = Workload { questions: 10, immediate_questions: 5, ..work };
        assert!((question_cost(half) - 0.675).abs() < 1e-12);
    }

    #[test]
    fn shared_turns_are_paid_for_once_and_only_recent_calls_set_the_pace() {
        let total = Workload { turns: 1000, distinct_turns: 100, ..Workload::default() };
        let mut outlook = Outlook::new(&builtin::channel(), total);
        assert_eq!(outlook.seconds_left(), None);
        let mut clock = 0;
        for milliseconds in [[9000; 400], [2000; 400]].concat() {
            outlook.time(|purpose| purpose == Purpose::Turn, [clock, clock + milliseconds]);
            clock += milliseconds;
        }
        assert_eq!(outlook.seconds_left(), Some(200.0));
    }
}
