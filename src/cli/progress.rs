//! Shows play as it goes: a bar on a terminal, plain lines in a log or a notebook.

use super::console::Console;
use crate::chat::Reply;
use crate::episode::{Call, Episode};
use crate::error::Result;
use crate::report::duration;
use crate::runner::Observer;
use crate::study::Cell;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::time::{Duration, Instant};

const LINE_EVERY: Duration = Duration::from_secs(20);

pub struct Progress<'a> {
    console: &'a Console,
    label: &'static str,
    bar: ProgressBar,
    turns: u64,
    done: u64,
    /// When the journal's stored replies ran out, and how many turns they had covered.
    live_since: (Instant, u64),
    fresh_calls: u64,
    last_line: Instant,
}

impl<'a> Progress<'a> {
    pub fn new(console: &'a Console, label: &'static str, turns: u64) -> Self {
        let style = ProgressStyle::with_template("{prefix} {wide_bar} {pos}/{len} turns{msg}")
            .expect("a fixed template");
        let bar = ProgressBar::new(turns)
            .with_style(style)
            .with_prefix(label)
            .with_finish(ProgressFinish::AndClear);
        let now = Instant::now();
        Self { console, label, bar, turns, done: 0, live_since: (now, 0), fresh_calls: 0, last_line: now }
    }

    pub fn fresh_calls(&self) -> u64 {
        self.fresh_calls
    }

    fn outlook(&self) -> String {
        let (since, replayed) = self.live_since;
        if self.done <= replayed {
            return String::new();
        }
        let per_turn = since.elapsed().as_secs_f64() / (self.done - replayed) as f64;
        format!(", about {} left", duration(per_turn * self.turns.saturating_sub(self.done) as f64))
    }
}

impl Observer for Progress<'_> {
    fn replied(&mut self, cell: &Cell, call: &Call, reply: &Reply, fresh: bool) {
        self.fresh_calls += u64::from(fresh);
        self.done += u64::from(call.attempt == 0);
        if self.fresh_calls == 0 {
            self.live_since = (Instant::now(), self.done);
        }
        if fresh && self.console.verbose {
            let (turn, kind) = (call.turn, if call.attempt == 0 { "" } else { ", follow-up" });
            let heading = format!("--- {cell}, round {}, seat {}{kind}", turn.round, turn.seat);
            self.bar.suspend(|| self.console.note(&format!("{heading}\n{}", reply.text)));
        }
    }

    fn finished(&mut self, _episode: &Episode) -> Result<()> {
        Ok(())
    }

    fn carry_on(&mut self) -> Result<()> {
        if !self.bar.is_hidden() {
            self.bar.set_position(self.done);
            self.bar.set_message(self.outlook());
        } else if self.last_line.elapsed() >= LINE_EVERY {
            self.last_line = Instant::now();
            self.console.note(&format!(
                "{}: {}/{} turns{}",
                self.label,
                self.done,
                self.turns,
                self.outlook()
            ));
        }
        self.console.carry_on()
    }
}
