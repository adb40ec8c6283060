//! A link in a few numbers.

use serde::{Deserialize, Serialize};

use super::Link;
use crate::arith::saturate;

/// What two streams' signals say about their clocks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LinkSummary {
    /// The two selectors, as `A=B`, or `timecode`.
    pub sync: String,
    /// The stream of A.
    pub stream: String,
    /// The stream of B.
    pub against: String,
    /// `pulses`, `sound`, `waveform`, `rotation`, `motion` or `timecode`.
    pub method: String,
    /// Added to A's times at the middle of the overlap, it gives B's.
    pub offset_ns: i64,
    /// How much faster A's clock runs than B's. `None` where the data cannot tell.
    pub drift_ppm: Option<f64>,
    /// The standard error of `offset_ns`.
    pub uncertainty_ns: i64,
    /// The standard error of `drift_ppm`.
    pub drift_uncertainty_ppm: Option<f64>,
    /// The middle of the overlap, as a time of A.
    pub at_ns: i64,
    /// The start and end of the overlap, as times of A.
    pub overlap_ns: [i64; 2],
    /// From 0 to 1: the correlation, or the share of the pulses that were paired.
    pub score: f64,
    /// How many pulses or windows were paired.
    pub pairs: u64,
    /// The root mean square of their distances from the line.
    pub residual_ns: Option<i64>,
    /// How many recordings pooled their evidence, if any did.
    pub takes: Option<u64>,
    /// If it closes a circle: how far it is from what the other links give.
    pub closure_ns: Option<i64>,
    /// The streams that it moves.
    pub moves: Vec<String>,
}

impl Link {
    /// Its numbers, without the pairs and the curves.
    pub fn summary(&self) -> LinkSummary {
        let line = &self.line;
        let squares: f64 = self.pairs.iter().map(|pair| (pair[2] as f64).powi(2)).sum();
        let residual = (squares / self.pairs.len() as f64).sqrt();
        LinkSummary {
            sync: self.sync.clone(),
            stream: self.stream.clone(),
            against: self.against.clone(),
            method: self.method.clone(),
            offset_ns: line.offset_ns,
            drift_ppm: self.has_drift.then(|| line.inverse().gain_ppb as f64 / 1e3),
            uncertainty_ns: line.sigma_ns,
            drift_uncertainty_ppm: self.has_drift.then(|| line.gain_sigma_ppb as f64 / 1e3),
            at_ns: line.at_ns,
            overlap_ns: line.overlap_ns,
            score: f64::from(self.score_ppm) / 1e6,
            pairs: self.pair_count,
            residual_ns: (!self.pairs.is_empty()).then(|| residual.round() as i64),
            takes: self.takes,
            closure_ns: self.closure_ns,
            moves: self.moves.clone(),
        }
    }

    /// The greatest distance between the two streams' times of one instant, within the overlap.
    pub fn worst_lag_ns(&self) -> i64 {
        let [first, last] = self.line.overlap_ns.map(|time| self.line.offset_at(time).abs());
        saturate(first.max(last))
    }
}
