//! A straight line from one timeline to another.

use serde::{Deserialize, Serialize};

use crate::arith::{SECOND, difference, div_round, saturate};
use crate::clock::capped;

const BILLION: i128 = SECOND as i128;
/// No clock is off by a tenth, and a line within that rises.
const MOST_GAIN_PPB: i64 = SECOND / 10;
/// Two kinds of evidence for the same clocks differ by their sensors' latencies, which no uncertainty holds.
const LATENCY_NS: i128 = 5_000_000;
const STANDARD_ERRORS: i128 = 4;

/// What is added to a time, and how sure that is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Correction {
    /// The time at which `offset_ns` holds.
    pub at_ns: i64,
    /// Added to that time.
    pub offset_ns: i64,
    /// How the offset grows with time, in parts per billion.
    pub gain_ppb: i64,
    /// The standard error of `offset_ns`.
    pub sigma_ns: i64,
    /// The standard error of `gain_ppb`.
    pub gain_sigma_ppb: i64,
    /// The first and the last time that the evidence covers.
    pub overlap_ns: [i64; 2],
    /// How fast the error may grow outside those.
    pub wander_ppb: i64,
}

impl Correction {
    /// The corrected time, or `None` if it does not fit in 64 bits.
    pub fn apply(&self, time_ns: i64) -> Option<i64> {
        (i128::from(time_ns) + self.offset_at(time_ns)).try_into().ok()
    }

    pub(crate) fn offset_at(&self, time_ns: i64) -> i128 {
        i128::from(self.offset_ns) + grown(difference(time_ns, self.at_ns), self.gain_ppb)
    }

    pub(crate) fn variance(&self, time_ns: i64) -> i128 {
        let [first, last] = self.overlap_ns;
        let outside = difference(first, time_ns).max(difference(time_ns, last)).max(0);
        let terms = [
            self.sigma_ns.into(),
            grown(difference(time_ns, self.at_ns), self.gain_sigma_ppb),
            grown(outside, self.wander_ppb),
        ];
        terms.map(|term| capped(term).pow(2)).iter().sum()
    }

    /// The way back.
    pub(crate) fn inverse(&self) -> Self {
        let moved = |time: i64| saturate(i128::from(time) + self.offset_at(time));
        let gain = i128::from(self.gain_ppb.clamp(-MOST_GAIN_PPB, MOST_GAIN_PPB));
        Self {
            at_ns: moved(self.at_ns),
            offset_ns: self.offset_ns.saturating_neg(),
            gain_ppb: saturate(div_round(-gain * BILLION, BILLION + gain)),
            overlap_ns: self.overlap_ns.map(moved),
            ..*self
        }
    }

    /// Whether another measurement of the same clocks says the same, in the middle of this one.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let miss = self.offset_at(self.at_ns) - other.offset_at(self.at_ns);
        is_explained(miss, self.variance(self.at_ns) + other.variance(self.at_ns))
    }

    pub(crate) fn is_sound(&self) -> bool {
        let errors = [self.sigma_ns, self.gain_sigma_ppb, self.wander_ppb];
        (-MOST_GAIN_PPB..=MOST_GAIN_PPB).contains(&self.gain_ppb)
            && errors.iter().all(|&error| error >= 0)
            && self.overlap_ns.is_sorted()
    }
}

fn grown(elapsed: i128, ppb: i64) -> i128 {
    div_round(elapsed.saturating_mul(ppb.into()), BILLION)
}

/// Whether two ways between the same clocks may differ by so much.
pub(super) fn is_explained(miss: i128, variance: i128) -> bool {
    miss.abs() <= LATENCY_NS + STANDARD_ERRORS * variance.isqrt()
}
