//! Decides which tokens go into each forward pass. A finished sequence's place is filled at once.

use super::blocks::{BLOCK, Pool};
use super::forward::{Model, Span};
use super::sampling;
use super::sequence::{Finished, Job, Sequence};
use crate::error::{Error, Result};
use std::collections::VecDeque;

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// Sequences at once.
    pub batch: usize,
    /// Tokens in one forward pass.
    pub step_tokens: usize,
    pub cache_blocks: usize,
}

pub struct Scheduler {
    pub limits: Limits,
    model: Box<dyn Model>,
    pool: Pool,
    waiting: VecDeque<Job>,
    running: Vec<Sequence>,
}

impl Scheduler {
    pub fn new(model: Box<dyn Model>, limits: Limits) -> Self {
        Self {
            limits,
            model,
            pool: Pool::new(limits.cache_blocks),
            waiting: VecDeque::new(),
            running: Vec::new(),
        }
    }

    pub fn add(&mut self, job: Job) {
        self.waiting.push_back(job);
    }

    pub fn is_idle(&self) -> bool {
        self.waiting.is_empty() && self.running.is_empty()
    }

    fn admit(&mut self) -> Result<bool> {
        let Some(job) = self.waiting.front().filter(|_| self.running.len() < self.limits.batch) else {
            return Ok(false);
        };
        // The last token is always computed, for its logits.
        let Some(lease) = self.pool.lease(&job.prompt[..job.prompt.len() - 1], job.longest()) else {
            if !self.running.is_empty() {
                return Ok(false);
            }
            let (needed, room) = (job.longest(), self.limits.cache_blocks * BLOCK);
            let message = format!(
                "a call needs {needed} tokens of cache, and there is room for {room}. Raise --kv-cache-mb"
            );
            return Err(Error::input(message));
        };
        self.running.extend(self.waiting.pop_front().map(|job| Sequence::new(job, lease)));
        Ok(true)
    }

    /// One forward pass, over the oldest sequences first.
    pub fn step(&mut self) -> Result<Vec<Finished>> {
        let mut room = self.limits.step_tokens;
        let mut ends = Vec::new();
        while room > 0 && (ends.len() < self.running.len() || self.admit()?) {
            let sequence = &mut self.running[ends.len()];
            let end = sequence.tokens.len().min(sequence.computed + room);
            self.pool.extend(&mut sequence.lease, &sequence.tokens[..end]);
            room -= end - sequence.computed;
            ends.push(end);
        }
        let spans: Vec<Span> =
            self.running.iter().zip(&ends).map(|(sequence, &end)| sequence.span(end)).collect();
        let sampled: Vec<bool> = spans.iter().map(|span| span.want.is_some()).collect();
        let mut candidates = self.model.step(&spans)?.candidates.into_iter();

        for ((sequence, end), sampled) in self.running.iter_mut().zip(ends).zip(sampled) {
            sequence.computed = end;
            if sampled {
                let candidates = candidates.next().expect("the model answers every want");
                let token = sampling::draw(&candidates, &sequence.job.sampler, sequence.random.unit());
                sequence.push(token);
                sequence.follow_choices();
            }
        }
        let finish = |sequence: Sequence| {
            let (stopped, reply) = (sequence.stopped(), sequence.reply());
            let tokens = reply[..reply.len() - usize::from(stopped)].to_vec();
            self.pool.release(sequence.lease);
            Finished {
                ticket: sequence.job.ticket,
                prompt_tokens: sequence.job.prompt.len(),
                tokens,
                stopped,
            }
        };
        Ok(self.running.extract_if(.., |sequence| sequence.is_finished()).map(finish).collect())
    }
}
