//! One call in the engine: its tokens so far, and what it needs of the next forward pass.

use super::blocks::{BLOCK, Lease};
use super::forward::Span;
use super::sampling::{self, Want};
use crate::backend::Ticket;
use crate::chat::Sampler;
use crate::digest::Stream;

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

pub struct Sequence {
    pub job: Job,
    /// The prompt, then the reply so far.
    pub tokens: Vec<u32>,
    /// Each of them once, sorted.
    seen: Vec<u32>,
    /// The tokens that may come next; empty when any may.
    allowed: Vec<u32>,
    /// How many tokens are in the cache.
    pub computed: usize,
    pub lease: Lease,
    pub random: Stream,
}

impl Job {
    pub fn longest(&self) -> usize {
        self.prompt.len()
            + self.choices.iter().map(Vec::len).max().unwrap_or(self.sampler.max_new_tokens as usize)
    }
}

impl Sequence {
    pub fn new(job: Job, lease: Lease) -> Self {
        let mut seen = job.prompt.clone();
        seen.sort_unstable();
        seen.dedup();
        let (tokens, computed) = (job.prompt.clone(), lease.blocks.len() * BLOCK);
        let random = Stream::new("sample", &[job.seed.into()]);
        let mut sequence = Self { job, tokens, seen, allowed: Vec::new(), computed, lease, random };
        sequence.follow_choices();
        sequence
    }

    pub fn reply(&self) -> &[u32] {
        &self.tokens[self.job.prompt.len()..]
    }

    pub fn push(&mut self, token: u32) {
        self.tokens.push(token);
        if let Err(place) = self.seen.binary_search(&token) {
            self.seen.insert(place, token);
        }
    }

    /// Writes the tokens that all remaining choices agree on, since the model has no say in those.
    pub fn follow_choices(&mut self) {
        loop {
            let rests = self.job.choices.iter().filter_map(|choice| choice.strip_prefix(self.reply()));
            self.allowed = rests.filter_map(|rest| rest.first().copied()).collect();
            self.allowed.sort_unstable();
            self.allowed.dedup();
            let [only] = self.allowed[..] else { return };
            self.push(only);
        }
    }

    pub fn stopped(&self) -> bool {
        self.reply().last().is_some_and(|last| self.job.stop_tokens.contains(last))
    }

    pub fn is_finished(&self) -> bool {
        self.stopped() || self.tokens.len() >= self.job.longest()
    }

    pub fn span(&self, end: usize) -> Span<'_> {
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
            queries: Vec::new(),
        }
    }
}
