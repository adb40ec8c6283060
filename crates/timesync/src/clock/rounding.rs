//! Recognises readings of uneven pulses that were rounded to a decimal or a frame, however few they are.

use ca3_core::SyncPair;

use crate::arith::{SECOND, difference};

/// The steps of written times and of common videos, from the coarsest.
const STEPS_PER_SECOND: [f64; 15] = [
    1.0,
    2.0,
    10.0,
    15.0,
    24.0 / 1.001,
    24.0,
    25.0,
    30.0 / 1.001,
    30.0,
    50.0,
    60.0 / 1.001,
    60.0,
    100.0,
    120.0 / 1.001,
    120.0,
];
/// Frame times may themselves be rounded to microseconds.
const SLACK_NS: f64 = 1500.0;

/// The step in which one clock was read, or both.
#[derive(Clone, Copy)]
pub(super) struct Rounding {
    pub(super) step_ns: f64,
    pub(super) is_on_both: bool,
}

impl Rounding {
    pub(super) fn of(pairs: &[&SyncPair]) -> Option<Self> {
        let sides: [fn(&SyncPair) -> i64; 2] = [|pair| pair.time_ns, |pair| pair.other_ns];
        let waits = sides.map(|side| {
            let waits = pairs.windows(2).map(|both| difference(side(both[1]), side(both[0])));
            waits.map(|wait| wait as f64).collect::<Vec<_>>()
        });
        if waits.iter().any(|waits| is_schedule(waits)) {
            return None;
        }
        STEPS_PER_SECOND.iter().find_map(|steps| {
            let step_ns = SECOND as f64 / steps;
            let is_whole = |ns: &f64| (ns - (ns / step_ns).round() * step_ns).abs() <= SLACK_NS;
            let sides = waits.iter().filter(|waits| waits.iter().all(is_whole)).count();
            // An offset that is finer than the waits was stated, and not read.
            let offset = difference(pairs[0].other_ns, pairs[0].time_ns) % i128::from(SECOND);
            let is_on_both = sides == 2 && is_whole(&(offset as f64));
            (sides == 1 || is_on_both).then_some(Self { step_ns, is_on_both })
        })
    }

    /// The standard error of one pair's offset.
    pub(super) fn error_ns(self) -> f64 {
        self.step_ns / if self.is_on_both { 6f64 } else { 12f64 }.sqrt()
    }

    /// Whether the pairs lie as far from their line as the rounding puts them. If the other clock's
    /// readings are much nearer, the pulses were merely sent at round times.
    pub(super) fn explains(self, worst_miss_ns: f64) -> bool {
        worst_miss_ns <= 1.2 * self.step_ns
            && (self.is_on_both || worst_miss_ns > self.step_ns / 20.0)
    }
}

/// Whether most waits are one and the same, or there is just one.
fn is_schedule(waits: &[f64]) -> bool {
    let usual = super::noise::median(waits.iter().copied());
    waits.is_empty()
        || 2 * waits.iter().filter(|&&wait| (wait - usual).abs() <= SLACK_NS).count() > waits.len()
}
