//! Turns a clock's sync pairs into pieces with integer knots.

use std::collections::BTreeMap;

use ca3_core::{Clock, SyncPair};

use super::links::segment_extents;
use super::noise::{Point, median};
use super::regression::Regression;
use super::rounding::Rounding;
use super::steps::split_at_steps;
use super::{CORRELATION_UNIT, ClockFit, FitMethod, Knot, Piece, exact, faults, quantum};
use crate::arith::{SECOND, difference, saturate};
use crate::source::Source;

/// A segment with more pairs than this is thinned evenly, which bounds the time and the plan.
const MAX_PAIRS: usize = 20_000;
/// The wander of a crystal whose rate was measured, where the clock declares none.
const DEFAULT_WANDER_PPM: f64 = 1.0;
/// How far off a crystal's rate may be when it was not measured.
pub(super) const CRYSTAL_PPM: f64 = 50.0;
/// No reading of a pair is off by more, so a gain beyond this is drift.
pub(super) const READING_ERROR_NS: f64 = 100e6;

/// What the fit of a piece depends on beside its pairs.
#[derive(Clone, Copy)]
struct Setting<'a> {
    clock: &'a Clock,
    has_error_bound: bool,
    /// The first and the last time that will be mapped, if that is known.
    extent: Option<(i64, i64)>,
    may_bend: bool,
    /// The error that each pair is known to have.
    least_error: f64,
}

impl ClockFit {
    /// Fits a clock's sync pairs. `None` if it has none, or names no clock that they are against.
    pub fn new(clock: &Clock) -> Option<Self> {
        Self::for_samples(clock, &[])
    }

    /// The samples tell how far the fit must reach, and whether a step is real.
    pub(super) fn for_samples(clock: &Clock, sources: &[&Source]) -> Option<Self> {
        let against = clock.against.clone().filter(|_| !clock.pairs.is_empty())?;
        // One way can take any share of the quickest round trip.
        let quickest = clock.pairs.iter().filter_map(round_trip).reduce(f64::min);
        let asymmetry = clock.asymmetry_ns.or(quickest.map(|trip| trip / 12f64.sqrt()));

        let mut segments: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for (index, pair) in clock.pairs.iter().enumerate() {
            segments.entry(pair.segment).or_default().push(index);
        }
        let (extents, has_error_bound) =
            (segment_extents(sources, &clock.name), asymmetry.is_some());
        let (mut pieces, mut coarsest) = (Vec::new(), 0.0_f64);
        for (segment, all) in &segments {
            let used: Vec<_> = all.iter().copied().step_by(all.len().div_ceil(MAX_PAIRS)).collect();
            let extent = extents.get(segment).copied();
            let setting =
                Setting { clock, has_error_bound, extent, may_bend: true, least_error: 0.0 };
            let (fitted, quantum) = fit_segment(setting, &used, sources);
            pieces.extend(fitted);
            coarsest = coarsest.max(quantum);
        }
        // Nothing says where in its step a coarse reading lies, and no number of them tells.
        let asymmetry = libm::hypot(asymmetry.unwrap_or(0.0), coarsest / 12f64.sqrt());
        let asymmetry_ns = asymmetry.round() as i64;
        let mut fit =
            Self { clock: clock.name.clone(), against: Some(against), asymmetry_ns, pieces };
        if faults::fault(clock, &fit).is_some() {
            let knots = fit.pieces.iter_mut().flat_map(|piece| &mut piece.knots);
            knots.for_each(|knot| knot.sigma_ns = None);
        }
        Some(fit)
    }
}

/// The pieces for the pairs at `indices`, and the step in which those were read, or 0.
fn fit_segment(setting: Setting<'_>, indices: &[usize], sources: &[&Source]) -> (Vec<Piece>, f64) {
    let pairs: Vec<_> = indices.iter().map(|&index| &setting.clock.pairs[index]).collect();
    if let Some(rounding) = Rounding::of(&pairs).filter(|_| !setting.has_error_bound) {
        let rounded = Setting { may_bend: false, least_error: rounding.error_ns(), ..setting };
        let line = fit_piece(rounded, indices.to_vec());
        if rounding.explains(pairs.iter().map(|pair| line.miss(pair)).fold(0.0, f64::max)) {
            return (vec![line], rounding.step_ns);
        }
    }
    let ranges = split_at_steps(&pairs).into_iter();
    let pieces: Vec<_> = ranges.map(|range| fit_piece(setting, indices[range].to_vec())).collect();
    let coarse = (indices.len() >= quantum::LEAST_PAIRS).then(|| {
        let straight = fit_piece(Setting { may_bend: false, ..setting }, indices.to_vec());
        quantum::one_line(setting.clock, indices, (&pieces, straight), sources)
    });
    coarse.flatten().map_or((pieces, 0.0), |(line, quantum)| (vec![line], quantum))
}

fn round_trip(pair: &SyncPair) -> Option<f64> {
    pair.round_trip_ns.map(|ns| ns as f64).filter(|&ns| ns > 0.0)
}

/// Fits the pairs at `indices`, of which there is at least one.
fn fit_piece(setting: Setting<'_>, mut indices: Vec<usize>) -> Piece {
    let Setting { clock, has_error_bound, extent, may_bend, least_error } = setting;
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
        let accepted: Vec<_> = fit.accepted().map(|index| points[index]).collect();
        let is_hidden = least_error == 0.0 && exact::hides_error(&points, &accepted, origin);
        let errors = fit.errors().filter(|_| !is_hidden);
        let errors = errors.or_else(|| has_error_bound.then(|| vec![(0.0, 0.0); fit.knots.len()]));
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
    let line = (duration > 0.0).then(|| Regression::line(&points, may_bend, least_error));
    let (start, end) = (pairs[0].time_ns, pairs[pairs.len() - 1].time_ns);
    let reach = extent.map(|(first, last)| difference(start, first).max(difference(last, end)));
    let spans_samples = reach.is_some_and(|reach| reach as f64 <= duration);
    let line = line.filter(|line| spans_samples || is_credible(line, points.len(), duration));
    let line = line.filter(|line| shows_rate(line, duration) && super::rises(&knots_of(line)));
    let wander = clock.wander_ppm.unwrap_or(DEFAULT_WANDER_PPM).abs();
    let (method, fit, wander) = match line {
        Some(line) => (FitMethod::HuberLine, line, wander),
        None => {
            (FitMethod::Offset, Regression::level(&points, least_error), wander.max(CRYSTAL_PPM))
        }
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

/// Whether a rate may be carried far beyond its pairs. One that no crystal has needs strong evidence,
/// and a few pairs can lie on a line by chance.
fn is_credible(line: &Regression, pairs: usize, duration: f64) -> bool {
    let last = line.offsets.len() - 1;
    let gain = (line.offsets[last] - line.offsets[0]).abs();
    let is_significant = |errors: Vec<(f64, f64)>| {
        let spare = pairs.saturating_sub(2) as f64;
        gain > (3.0 + 100.0 / (spare * spare)) * (errors[0].0 + errors[last].0)
    };
    gain <= 4e-6 * CRYSTAL_PPM * duration
        || gain > READING_ERROR_NS
        || last > 1
        || line.errors().is_some_and(is_significant)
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
        || error <= 2e-6 * CRYSTAL_PPM * duration
        || (line.offsets[last] - line.offsets[0]).abs() > 3.0 * error
}
