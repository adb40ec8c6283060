//! Turns a clock's sync pairs into pieces with integer knots.

use std::collections::BTreeMap;

use ca3_core::{Clock, SyncPair};

use super::noise::{Point, median};
use super::regression::Regression;
use super::steps::split_at_steps;
use super::{CORRELATION_UNIT, ClockFit, FitMethod, Knot, Piece};
use crate::arith::{SECOND, difference, saturate};

/// A segment with more pairs than this is thinned evenly, which bounds the time and the plan.
const MAX_PAIRS: usize = 20_000;
/// The wander of a crystal whose rate was measured, where the clock declares none.
const DEFAULT_WANDER_PPM: f64 = 1.0;
/// How far off a crystal's rate may be when it was not measured.
const UNMEASURED_RATE_PPM: f64 = 50.0;

impl ClockFit {
    /// Fits a clock's sync pairs. `None` if it has none, or names no clock that they are against.
    pub fn new(clock: &Clock) -> Option<Self> {
        let against = clock.against.clone().filter(|_| !clock.pairs.is_empty())?;
        // One way can take any share of the quickest round trip.
        let quickest = clock.pairs.iter().filter_map(round_trip).reduce(f64::min);
        let asymmetry = clock.asymmetry_ns.or(quickest.map(|trip| trip / 12f64.sqrt()));

        let mut segments: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for (index, pair) in clock.pairs.iter().enumerate() {
            segments.entry(pair.segment).or_default().push(index);
        }
        let mut pieces = Vec::new();
        for all in segments.values() {
            let used: Vec<_> = all.iter().copied().step_by(all.len().div_ceil(MAX_PAIRS)).collect();
            let pairs: Vec<_> = used.iter().map(|&index| &clock.pairs[index]).collect();
            for range in split_at_steps(&pairs) {
                pieces.push(fit_piece(clock, used[range].to_vec(), asymmetry.is_some()));
            }
        }
        let asymmetry_ns = asymmetry.unwrap_or(0.0).abs().round() as i64;
        Some(Self { clock: clock.name.clone(), against: Some(against), asymmetry_ns, pieces })
    }
}

fn round_trip(pair: &SyncPair) -> Option<f64> {
    pair.round_trip_ns.map(|ns| ns as f64).filter(|&ns| ns > 0.0)
}

/// Fits the pairs at `indices`, of which there is at least one.
fn fit_piece(clock: &Clock, mut indices: Vec<usize>, has_error_bound: bool) -> Piece {
    let (first_pair, last_pair) = (indices[0] as u64, indices[indices.len() - 1] as u64);
    indices.sort_by_key(|&index| clock.pairs[index].time_ns);
    let pairs: Vec<_> = indices.iter().map(|&index| &clock.pairs[index]).collect();

    let offset_of = |pair: &SyncPair| difference(pair.other_ns, pair.time_ns);
    let mut offsets: Vec<_> = pairs.iter().map(|pair| offset_of(pair)).collect();
    let origin = *offsets.select_nth_unstable(pairs.len() / 2).1;
    let typical_trip = median(pairs.iter().filter_map(|pair| round_trip(pair)));
    let points: Vec<_> = (pairs.iter())
        .map(|pair| {
            let speed = round_trip(pair).map_or(1.0, |trip| (typical_trip / trip).min(4.0));
            let time = difference(pair.time_ns, pairs[0].time_ns) as f64;
            Point { time, offset: (offset_of(pair) - origin) as f64, weight: speed * speed }
        })
        .collect();

    let knots_of = |fit: &Regression| -> Vec<Knot> {
        let errors =
            fit.errors().or_else(|| has_error_bound.then(|| vec![(0.0, 0.0); fit.knots.len()]));
        (fit.knots.iter().zip(&fit.offsets).enumerate())
            .map(|(n, (&point, offset))| {
                let time_ns = pairs[point].time_ns;
                let offset = origin + i128::from(offset.round() as i64);
                let error = errors.as_ref().map(|errors| errors[n]);
                let correlation = error.map_or(0.0, |error| error.1.clamp(-1.0, 1.0));
                Knot {
                    time_ns,
                    other_ns: saturate(i128::from(time_ns) + offset),
                    sigma_ns: error.map(|error| error.0.round() as i64),
                    correlation_ppm: (correlation * f64::from(CORRELATION_UNIT)).round() as i32,
                }
            })
            .collect()
    };
    let duration = points[points.len() - 1].time;
    let line = (duration > 0.0).then(|| Regression::broken_line(&points));
    let line = line.filter(|line| shows_rate(line, duration) && super::rises(&knots_of(line)));
    let wander = clock.wander_ppm.unwrap_or(DEFAULT_WANDER_PPM).abs();
    let (method, fit, wander) = match line {
        Some(line) => (FitMethod::HuberLine, line, wander),
        None => (FitMethod::Offset, Regression::level(&points), wander.max(UNMEASURED_RATE_PPM)),
    };

    let rejected = indices.iter().zip(&fit.rejected).filter(|(_, rejected)| **rejected);
    let mut rejected: Vec<_> = rejected.map(|(&index, _)| index as u64).collect();
    rejected.sort_unstable();
    Piece {
        segment: pairs[0].segment,
        method,
        knots: knots_of(&fit),
        wander_ppb: (wander * 1000.0).round() as i64,
        pairs: first_pair..last_pair + 1,
        rejected,
    }
}

/// Whether the slope is better evidence than the assumption that crystals run alike. A burst of
/// noisy pairs gives a slope that would be wildly wrong a minute later.
fn shows_rate(line: &Regression, duration: f64) -> bool {
    let Some(errors) = line.errors() else {
        return duration >= SECOND as f64;
    };
    let last = errors.len() - 1;
    let error = errors[0].0 + errors[last].0;
    last > 1
        || error <= 2e-6 * UNMEASURED_RATE_PPM * duration
        || (line.offsets[last] - line.offsets[0]).abs() > 3.0 * error
}
