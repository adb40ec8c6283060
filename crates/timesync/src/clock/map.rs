//! Evaluates a fit: which piece a time belongs to, where it lands, and how sure that is.

use std::ops::{Range, RangeInclusive};

use ca3_core::SyncPair;

use super::{CORRELATION_UNIT, ClockFit, FitMethod, Piece};
use crate::arith::{SECOND, difference, div_round, saturate};

/// Each term of the uncertainty is capped here (13 days), so that the sum cannot overflow.
const MAX_TERM_NS: i128 = 1 << 50;

pub(crate) fn capped(term: i128) -> i128 {
    term.clamp(-MAX_TERM_NS, MAX_TERM_NS)
}

/// The nearest integer to the square root of a variance.
pub(crate) fn deviation(variance: i128) -> i64 {
    let root = variance.max(0).isqrt();
    saturate(root + i128::from(variance - root * root > root))
}

/// A [`ClockFit`] beside the pairs it was made from, ready to map times and state their error.
#[derive(Debug, Clone)]
pub struct ClockMap {
    fit: ClockFit,
    /// Per piece, the sorted times of its accepted pairs.
    evidence: Vec<Vec<i64>>,
}

impl ClockMap {
    /// Joins a fit to its clock's pairs.
    pub fn new(fit: ClockFit, pairs: &[SyncPair]) -> Self {
        let accepted = |piece: &Piece| {
            let indices = piece.pairs.start..piece.pairs.end.min(pairs.len() as u64);
            let mut times: Vec<_> = indices
                .filter(|index| piece.rejected.binary_search(index).is_err())
                .map(|index| &pairs[index as usize])
                .filter(|pair| pair.segment == piece.segment)
                .map(|pair| pair.time_ns)
                .collect();
            times.sort_unstable();
            times
        };
        Self { evidence: fit.pieces.iter().map(accepted).collect(), fit }
    }

    /// The fit that this evaluates.
    pub fn fit(&self) -> &ClockFit {
        &self.fit
    }

    /// The time on the other clock. `None` for a segment with no piece, or beyond 64 bits.
    pub fn map(&self, segment: u32, time_ns: i64) -> Option<i64> {
        self.map_among(self.fit.pieces_of(segment), time_ns)
    }

    pub(super) fn map_among(&self, candidates: Range<usize>, time: i64) -> Option<i64> {
        self.fit.pieces[self.choose(candidates, time)?].map(time)
    }

    /// The standard error of [`map`](Self::map); `None` where it is unknown.
    pub fn uncertainty_ns(&self, segment: u32, time_ns: i64) -> Option<i64> {
        self.variance(self.fit.pieces_of(segment), time_ns).map(deviation)
    }

    /// The times that a piece has evidence for.
    pub(super) fn extent(&self, piece: usize) -> Option<RangeInclusive<i64>> {
        Some(*self.evidence[piece].first()?..=*self.evidence[piece].last()?)
    }

    /// How far `time` is after (positive) or before (negative) a piece's evidence.
    fn overshoot(&self, piece: usize, time: i64) -> Option<i128> {
        let extent = self.extent(piece)?;
        Some(difference(time, time.clamp(*extent.start(), *extent.end())))
    }

    fn nearest(&self, pieces: impl Iterator<Item = usize>, time: i64) -> Option<usize> {
        let distances = pieces.filter_map(|n| Some((self.overshoot(n, time)?.abs(), n)));
        distances.min().map(|(_, piece)| piece)
    }

    fn choose(&self, candidates: Range<usize>, time: i64) -> Option<usize> {
        if candidates.len() == 1 { Some(candidates.start) } else { self.nearest(candidates, time) }
    }

    /// The size of the step, if `time` could just as well be on the other side of one.
    fn ambiguity(&self, candidates: Range<usize>, chosen: usize, time: i64) -> Option<i128> {
        let rival = self.nearest(candidates.filter(|&piece| piece != chosen), time)?;
        let (own, other) = (self.overshoot(chosen, time)?, self.overshoot(rival, time)?);
        let pieces = &self.fit.pieces;
        let step = difference(pieces[chosen].map(time)?, pieces[rival].map(time)?);
        (other == 0 || own.signum() == -other.signum()).then_some(step)
    }

    pub(super) fn variance(&self, candidates: Range<usize>, time: i64) -> Option<i128> {
        let chosen = self.choose(candidates.clone(), time)?;
        let piece = Some(&self.fit.pieces[chosen]).filter(|p| p.method != FitMethod::Placed)?;
        let evidence = &self.evidence[chosen];
        let after = evidence.partition_point(|&pair| pair < time);
        let around = evidence.iter().skip(after.saturating_sub(1)).take(2);
        let distance = around.map(|&pair| difference(time, pair).abs()).min()?;
        let terms = [
            self.fit.asymmetry_ns.into(),
            div_round(distance * i128::from(piece.wander_ppb), SECOND.into()),
            self.ambiguity(candidates, chosen, time).unwrap_or(0),
        ];
        Some(
            fit_variance(piece, time)? + terms.map(|term| capped(term).pow(2)).iter().sum::<i128>(),
        )
    }
}

/// The variance of the line at `time`, from the errors of the two knots that define it.
fn fit_variance(piece: &Piece, time: i64) -> Option<i128> {
    let (from, to) = piece.line_at(time)?;
    let (from_sigma, to_sigma) = (capped(from.sigma_ns?.into()), capped(to.sigma_ns?.into()));
    let run = difference(to.time_ns, from.time_ns);
    if run <= 0 {
        return Some(from_sigma.pow(2));
    }
    let near = capped(div_round(from_sigma * difference(to.time_ns, time), run));
    let far = capped(div_round(to_sigma * difference(time, from.time_ns), run));
    let correlation = i128::from(from.correlation_ppm.clamp(-CORRELATION_UNIT, CORRELATION_UNIT));
    let shared = div_round(2 * near * far * correlation, CORRELATION_UNIT.into());
    Some(near.pow(2) + far.pow(2) + shared)
}
