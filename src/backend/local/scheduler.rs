//! Decides which tokens go into each forward pass. A finished sequence's place is filled at once.

use super::blocks::{BLOCK, Lease, Pool};
use super::forward::{Model, Span};
use super::sampling::{self, Want};
use crate::backend::Ticket;
use crate::chat::Sampler;
use crate::digest::Stream;
use crate::error::{Error, Result};
use std::collections::VecDeque;

#[derive(Clone)]
pub struct Job {
    pub ticket: Ticket,
    pub prompt: Vec<u32>,
    pub sampler: Sampler,
    pub seed: u32,
    pub stop_tokens: Vec<u32>,
    /// When not empty, the reply must be one of these, each of which ends in a stop token.
    pub choices: Vec<Vec<u32>>,
}

#[derive(Debug, PartialEq)]
pub struct Finished {
    pub ticket: Ticket,
    pub prompt_tokens: usize,
    /// Without the stop token.
    pub tokens: Vec<u32>,
    pub stopped: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// Sequences at once.
    pub batch: usize,
    /// Tokens in one forward pass.
    pub step_tokens: usize,
    pub cache_blocks: usize,
}

struct Sequence {
    job: Job,
    /// The prompt, then the reply so far.
    tokens: Vec<u32>,
    /// Each of them once, sorted.
    seen: Vec<u32>,
    /// The tokens that may come next; empty when any may.
    allowed: Vec<u32>,
    /// How many tokens are in the cache.
    computed: usize,
    lease: Lease,
    random: Stream,
}

impl Job {
    fn longest(&self) -> usize {
        self.prompt.len()
            + self.choices.iter().map(Vec::len).max().unwrap_or(self.sampler.max_new_tokens as usize)
    }
}

impl Sequence {
    fn new(job: Job, lease: Lease) -> Self {
        let mut seen = job.prompt.clone();
        seen.sort_unstable();
        seen.dedup();
        let (tokens, computed) = (job.prompt.clone(), lease.blocks.len() * BLOCK);
        let random = Stream::new("sample", &[job.seed.into()]);
        let mut sequence = Self { job, tokens, seen, allowed: Vec::new(), computed, lease, random };
        sequence.follow_choices();
        sequence
    }

    fn reply(&self) -> &[u32] {
        &self.tokens[self.job.prompt.len()..]
    }

    fn push(&mut self, token: u32) {
        self.tokens.push(token);
        if let Err(place) = self.seen.binary_search(&token) {
            self.seen.insert(place, token);
        }
    }

    /// Writes the tokens that all remaining choices agree on, since the model has no say in those.
    fn follow_choices(&mut self) {
        loop {
            let rests = self.job.choices.iter().filter_map(|choice| choice.strip_prefix(self.reply()));
            self.allowed = rests.filter_map(|rest| rest.first().copied()).collect();
            self.allowed.sort_unstable();
            self.allowed.dedup();
            let [only] = self.allowed[..] else { return };
            self.push(only);
        }
    }

    fn stopped(&self) -> bool {
        self.reply().last().is_some_and(|last| self.job.stop_tokens.contains(last))
    }

    fn is_finished(&self) -> bool {
        self.stopped() || self.tokens.len() >= self.job.longest()
    }

    fn span(&self, end: usize) -> Span<'_> {
        let sampler = &self.job.sampler;
        let want = Want {
            seen: &self.seen,
            penalty: sampler.repetition_penalty as f32,
            only: &self.allowed,
            count: sampling::candidate_count(sampler),
        };
        let want = (end == self.tokens.len() && !self.is_finished()).then_some(want);
        Span {
            tokens: &self.tokens[self.computed..end],
            start: self.computed,
            blocks: &self.lease.blocks,
            want,
        }
    }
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
        let mut candidates = self.model.step(&spans)?.into_iter();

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
