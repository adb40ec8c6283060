//! Finds pairs that agree better than readings of two clocks can, so that their scatter says nothing.

use super::fit::{CRYSTAL_PPM, READING_ERROR_NS};
use super::noise::Point;
use crate::arith::{MILLISECOND, SECOND};

/// Exact times that were written with six decimals are off by less.
const ROUNDING_NS: f64 = 1500.0;
/// The pairs that tie a video's sound to its frames come faster, and are exact.
const SPARSE_WAIT_NS: f64 = SECOND as f64 / 5.0;

/// The points are sorted by time, and their offsets count from `origin`.
pub(super) fn hides_error(points: &[Point], accepted: &[Point], origin: i128) -> bool {
    repeats(points) || keeps_offset(points, origin) || beats(accepted)
}

fn waits(points: &[Point]) -> usize {
    points.windows(2).filter(|both| both[1].time > both[0].time).count()
}

/// A pair that is listed again is no second opinion.
fn repeats(points: &[Point]) -> bool {
    let waits = waits(points);
    waits < 2 && points.len() > waits + 1 && exact_line(points).is_some()
}

/// Two clocks never keep one offset, but a round one may have been stated.
fn keeps_offset(points: &[Point], origin: i128) -> bool {
    let is_round = (origin + 2000).rem_euclid(MILLISECOND.into()) <= 4000;
    !is_round && sparse_line(points).is_some_and(|(_, gain)| gain <= ROUNDING_NS)
}

/// Even pulses beat against frames, and look like a wild rate until they have gained a frame.
fn beats(points: &[Point]) -> bool {
    let is_wild = |(duration, gain): (f64, f64)| {
        gain > 4e-6 * CRYSTAL_PPM * duration && gain < READING_ERROR_NS
    };
    waits(points) > 1 && sparse_line(points).is_some_and(is_wild)
}

fn sparse_line(points: &[Point]) -> Option<(f64, f64)> {
    exact_line(points).filter(|&(duration, _)| duration >= points.len() as f64 * SPARSE_WAIT_NS)
}

/// The duration and the size of the gain, if all the points lie on one line.
fn exact_line(points: &[Point]) -> Option<(f64, f64)> {
    let (first, last) = (points.first()?, points.last()?);
    let (duration, gain) = (last.time - first.time, last.offset - first.offset);
    let is_on_line = |point: &Point| {
        let along = (point.time - first.time) / duration.max(1.0);
        (point.offset - first.offset - gain * along).abs() <= ROUNDING_NS
    };
    points.iter().all(is_on_line).then_some((duration, gain.abs()))
}
