//! Finds where a clock's offset jumps and stays.

use std::ops::Range;

use ca3_core::SyncPair;

use super::noise::{median, robust_scale};
use crate::arith::difference;

/// A new level counts once this many pairs in a row agree on it.
const PERSISTENT_PAIRS: usize = 3;
/// A level that the clock leaves again, for the old one, within this many pairs was noise.
const EXCURSION_PAIRS: usize = 12;
/// An offset that steps more often than this is coarse or noisy, and is fitted as a whole.
const MAX_LEVELS: usize = 64;
const STEP_SCALES: f64 = 8.0;
const STEP_FLOOR_NS: f64 = 2e6;
/// The change of rate that may explain a jump across a long wait between pairs.
const RATE_ALLOWANCE: f64 = 100e-6;

struct Levels<'a> {
    pairs: &'a [&'a SyncPair],
    slope: f64,
    limit: f64,
}

/// The time from one pair to another and the change of offset, exact before they become floats.
fn change(from: &SyncPair, to: &SyncPair) -> (f64, f64) {
    let elapsed = difference(to.time_ns, from.time_ns);
    (elapsed as f64, (difference(to.other_ns, from.other_ns) - elapsed) as f64)
}

impl<'a> Levels<'a> {
    fn new(pairs: &'a [&'a SyncPair]) -> Self {
        let changes = || pairs.windows(2).map(|pair| change(pair[0], pair[1]));
        let slope = median(changes().filter(|c| c.0 != 0.0).map(|(elapsed, jump)| jump / elapsed));
        let scale = robust_scale(changes().map(|(elapsed, jump)| jump - slope * elapsed));
        Self { pairs, slope, limit: (STEP_SCALES * scale).max(STEP_FLOOR_NS) }
    }

    fn agree(&self, from: usize, to: usize) -> bool {
        let (elapsed, jump) = change(self.pairs[from], self.pairs[to]);
        // When pairs come fast, the slope between neighbours is mostly noise: try without it too.
        let unexplained = (jump - self.slope * elapsed).abs().min(jump.abs());
        unexplained <= self.limit + RATE_ALLOWANCE * elapsed.abs()
    }

    /// The stretches in which every pair agrees with the one before.
    fn persistent_runs(&self) -> Vec<Range<usize>> {
        let mut runs = Vec::new();
        let mut start = 0;
        for end in 1..=self.pairs.len() {
            if end == self.pairs.len() || !self.agree(end - 1, end) {
                runs.extend((end - start >= PERSISTENT_PAIRS).then_some(start..end));
                start = end;
            }
        }
        runs
    }

    /// Compares the pairs next to the ends, as an end can be an outlier that only just agreed.
    fn continues(&self, level: &Range<usize>, run: &Range<usize>) -> bool {
        self.agree(level.end - 2, run.start + 1)
    }
}

/// Cuts pairs, in the order they were measured, into ranges with no step inside.
pub(super) fn split_at_steps(pairs: &[&SyncPair]) -> Vec<Range<usize>> {
    let judge = Levels::new(pairs);
    let mut levels: Vec<Range<usize>> = Vec::new();
    for run in judge.persistent_runs() {
        let recent = levels.iter().enumerate().rev();
        let resumed = recent
            .take_while(|&(n, _)| {
                levels.get(n + 1).is_none_or(|next| run.start - next.start < EXCURSION_PAIRS)
            })
            .find(|(_, level)| judge.continues(level, &run))
            .map(|(n, _)| n);
        if let Some(n) = resumed {
            levels.truncate(n + 1);
            levels[n].end = run.end;
        } else {
            levels.push(run);
        }
    }
    if levels.len() > MAX_LEVELS {
        levels.clear();
    }
    let mut ranges = Vec::new();
    let mut start = 0;
    for both in levels.windows(2) {
        let (last, next) = (both[0].end - 1, both[1].start);
        let end = (last..next).rfind(|&pair| judge.agree(last, pair)).unwrap_or(last) + 1;
        ranges.push(start..end);
        start = end;
    }
    ranges.push(start..pairs.len());
    ranges
}
