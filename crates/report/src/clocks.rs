//! How each linked clock runs against the other.

use ca3_core::{Catalog, Clock};
use ca3_timesync::{ClockFit, FitMethod, Piece, Plan};
use serde::Serialize;

/// The fit of one clock, in numbers.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "docs/report.md defines each")]
pub struct ClockTiming {
    pub name: String,
    pub against: String,
    pub pairs: u64,
    pub rejected_pairs: u64,
    pub jumps: u64,
    pub drift_ppm: Option<f64>,
    pub drift_error_ppm: Option<f64>,
    pub drift_range_ppm: Option<[f64; 2]>,
}

/// The clocks that sync pairs link to another, each with its fit.
pub(crate) fn linked<'a>(
    catalog: &'a Catalog,
    plan: &'a Plan,
) -> impl Iterator<Item = (&'a Clock, &'a ClockFit)> {
    let fits = plan.clocks.iter().filter(|fit| fit.against.is_some());
    fits.filter_map(|fit| Some((catalog.clock(&fit.clock)?, fit)))
}

/// The pieces that have sync pairs.
pub(crate) fn fitted(fit: &ClockFit) -> impl Iterator<Item = &Piece> {
    fit.pieces.iter().filter(|piece| piece.method != FitMethod::Placed)
}

impl ClockTiming {
    pub(crate) fn new((clock, fit): (&Clock, &ClockFit)) -> Self {
        let longest = fitted(fit).max_by_key(|piece| piece.pairs.end - piece.pairs.start);
        let line = longest.filter(|piece| piece.method == FitMethod::HuberLine);
        Self {
            name: clock.name.clone(),
            against: fit.against.clone().unwrap_or_default(),
            pairs: clock.pairs.len() as u64,
            rejected_pairs: fit.pieces.iter().map(|piece| piece.rejected.len() as u64).sum(),
            jumps: fit.pieces.len().saturating_sub(1) as u64,
            drift_ppm: line.and_then(Piece::drift_ppm),
            drift_error_ppm: line.and_then(drift_error_ppm),
            drift_range_ppm: drift_range_ppm(fit),
        }
    }
}

/// The least and the greatest drift from one knot to the next.
fn drift_range_ppm(fit: &ClockFit) -> Option<[f64; 2]> {
    let lines = fitted(fit).filter(|piece| piece.method == FitMethod::HuberLine);
    let drifts = lines.flat_map(|piece| piece.knots.windows(2)).map(|both| {
        let own = both[1].time_ns.abs_diff(both[0].time_ns) as f64;
        (own / both[1].other_ns.abs_diff(both[0].other_ns) as f64 - 1.0) * 1e6
    });
    drifts.map(|ppm| [ppm; 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
}

/// The standard error of the slope from the first knot to the last.
fn drift_error_ppm(piece: &Piece) -> Option<f64> {
    let (first, last) = (piece.knots.first()?, piece.knots.last()?);
    let (a, b) = (first.sigma_ns? as f64, last.sigma_ns? as f64);
    // A plan holds the correlation of neighbours only, and that of knots further apart is small.
    let correlation = if piece.knots.len() == 2 { f64::from(first.correlation_ppm) } else { 0.0 };
    let variance = a * a + b * b - 2.0 * a * b * correlation / 1e6;
    let run = last.other_ns.abs_diff(first.other_ns);
    (run > 0).then(|| variance.max(0.0).sqrt() / run as f64 * 1e6)
}
