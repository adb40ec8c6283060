//! Maps from one clock to another: fitted with floats, stored and evaluated with integers.

mod exact;
mod faults;
mod fit;
mod links;
mod map;
mod noise;
mod quantum;
mod regression;
mod resets;
mod rounding;
mod route;
mod steps;
mod tridiagonal;

use std::ops::Range;

use ca3_core::SyncPair;
use serde::{Deserialize, Serialize};

pub(crate) use self::faults::doubts as pair_doubts;
pub(crate) use self::links::{chain, link_clocks};
pub use self::map::ClockMap;
pub(crate) use self::map::{capped, deviation};
pub(crate) use self::resets::RESET_PAUSE_NS;
pub(crate) use self::route::{Route, clock_maps};
use crate::arith::{difference, div_round};

const CORRELATION_UNIT: i32 = 1_000_000;

/// How the times of one clock become times of another.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ClockFit {
    /// The clock that is mapped.
    pub clock: String,
    /// The clock it is mapped to; `None` where the pieces only lay its own segments end to end.
    pub against: Option<String>,
    /// The standard error that no number of pairs removes.
    pub asymmetry_ns: i64,
    /// In order of segment, then of measurement. A segment has several where its offset steps.
    pub pieces: Vec<Piece>,
}

/// A continuous, rising, piecewise-linear stretch of a [`ClockFit`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Piece {
    /// The clock segment it belongs to.
    pub segment: u32,
    /// How the knots were found.
    pub method: FitMethod,
    /// At least one, rising on both clocks.
    pub knots: Vec<Knot>,
    /// How fast the error may grow away from the nearest accepted pair, in parts per billion.
    pub wander_ppb: i64,
    /// Where in the clock's list of pairs this piece's evidence lies.
    pub pairs: Range<u64>,
    /// The indices of the pairs that were left out as outliers, in rising order.
    pub rejected: Vec<u64>,
}

/// One corner of a [`Piece`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Knot {
    /// The time on the mapped clock.
    pub time_ns: i64,
    /// The same instant on the other clock.
    pub other_ns: i64,
    /// The standard error of `other_ns`; `None` where it is unknown.
    pub sigma_ns: Option<i64>,
    /// The correlation of that error with the next knot's, in millionths.
    pub correlation_ppm: i32,
}

/// How the knots of a [`Piece`] were found.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum FitMethod {
    /// A broken line under Huber loss.
    HuberLine,
    /// A constant offset: the pairs do not show a rate.
    Offset,
    /// No evidence: the segment was put next to its neighbour.
    Placed,
}

fn rises(knots: &[Knot]) -> bool {
    knots.windows(2).all(|k| k[0].time_ns < k[1].time_ns && k[0].other_ns < k[1].other_ns)
}

impl Piece {
    /// The two knots whose line holds at `time_ns`; the end lines extend outward.
    fn line_at(&self, time_ns: i64) -> Option<(&Knot, &Knot)> {
        let last = self.knots.len().checked_sub(1)?;
        let after = self.knots.partition_point(|knot| knot.time_ns <= time_ns).max(1).min(last);
        Some((&self.knots[after.saturating_sub(1)], &self.knots[after]))
    }

    /// The time on the other clock, or `None` if it does not fit in 64 bits.
    pub fn map(&self, time_ns: i64) -> Option<i64> {
        let (from, to) = self.line_at(time_ns)?;
        let elapsed = difference(time_ns, from.time_ns);
        let run = difference(to.time_ns, from.time_ns);
        let gain = difference(to.other_ns, from.other_ns) - run;
        let drift = if run > 0 { div_round(gain.checked_mul(elapsed)?, run) } else { 0 };
        (i128::from(from.other_ns) + elapsed).checked_add(drift)?.try_into().ok()
    }

    /// How far a pair lies from the line.
    fn miss(&self, pair: &SyncPair) -> f64 {
        self.map(pair.time_ns).map_or(f64::MAX, |time| time.abs_diff(pair.other_ns) as f64)
    }

    /// How much faster than the other clock this one runs, from the first knot to the last.
    pub fn drift_ppm(&self) -> Option<f64> {
        let (first, last) = (self.knots.first()?, self.knots.last()?);
        let other = difference(last.other_ns, first.other_ns);
        let gain = difference(last.time_ns, first.time_ns) - other;
        (other > 0).then(|| gain as f64 / other as f64 * 1e6)
    }
}

impl ClockFit {
    /// The indices of a segment's pieces.
    fn pieces_of(&self, segment: u32) -> Range<usize> {
        let start = self.pieces.partition_point(|piece| piece.segment < segment);
        start..self.pieces.partition_point(|piece| piece.segment <= segment)
    }

    /// Each piece that follows a step of the offset, with the size of that step.
    pub(crate) fn steps(&self) -> impl Iterator<Item = (&Piece, i128)> {
        self.pieces.windows(2).filter(|both| both[0].segment == both[1].segment).map(|both| {
            let jump = |knot: &Knot| Some(difference(knot.other_ns, both[0].map(knot.time_ns)?));
            (&both[1], both[1].knots.first().and_then(jump).unwrap_or(0))
        })
    }

    /// Whether a fit read from a file keeps the promises that the fields' docs make.
    pub(crate) fn is_sound(&self) -> bool {
        let sound_knot = |knot: &Knot| {
            knot.sigma_ns.is_none_or(|sigma| sigma >= 0)
                && knot.correlation_ppm.unsigned_abs() <= CORRELATION_UNIT.unsigned_abs()
        };
        let sound_piece = |piece: &Piece| {
            !piece.knots.is_empty()
                && rises(&piece.knots)
                && piece.knots.iter().all(sound_knot)
                && piece.wander_ppb >= 0
                && piece.rejected.is_sorted()
        };
        let in_order = |both: &[Piece]| {
            both[0].segment < both[1].segment
                || (both[0].segment == both[1].segment && both[0].pairs.end <= both[1].pairs.start)
        };
        self.asymmetry_ns >= 0
            && self
                .pieces
                .iter()
                .all(|piece| sound_piece(piece) && piece.pairs.start <= piece.pairs.end)
            && self.pieces.windows(2).all(in_order)
    }
}
