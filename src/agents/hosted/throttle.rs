//! How many calls one server gets at once: halved when it pushes back, and raised by one for each full set that succeeds.

use std::time::Instant;

pub struct Throttle {
    limit: f64,
    most: f64,
    pub open: usize,
    /// Counts the cuts. Calls that were under way at a cut fail for the same reason, and must not cut again.
    pub era: u64,
    pub successes: u64,
    paused_until: Instant,
}

impl Throttle {
    pub fn new(most: u32) -> Self {
        Self {
            limit: most.into(),
            most: most.into(),
            open: 0,
            era: 0,
            successes: 0,
            paused_until: Instant::now(),
        }
    }

    pub fn has_room(&self) -> bool {
        self.open < self.limit as usize && Instant::now() >= self.paused_until
    }

    pub fn succeeded(&mut self) {
        self.successes += 1;
        self.limit = (self.limit + 1.0 / self.limit).min(self.most);
    }

    /// The call has been taken off `open`.
    pub fn pushed_back(&mut self, era: u64) {
        if era == self.era {
            self.era += 1;
            self.limit = (self.limit.min((self.open + 1) as f64) / 2.0).max(1.0);
        }
    }

    pub fn pause(&mut self, until: Instant) {
        self.paused_until = self.paused_until.max(until);
    }
}
