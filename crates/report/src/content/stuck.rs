//! Signals that keep one value where the thing that they measure cannot have.
//!
//! An arm at rest keeps its value too. So a reading counts as stuck only if it had noise until then, or if it
//! ends with a leap to where the thing has got meanwhile.

use ca3_core::{Field, Hash, Reason, Recording, Result, Role, Select, arrays};
use ca3_timesync::Alignment;

use super::{LEAST_NS, Stretch};
use crate::streams::origin;

/// A wider field is a scan or a picture, in which single elements say little.
const MOST_ELEMENTS: usize = 1024;
pub(super) const LEAST_SAMPLES: u64 = 10;
/// A leap is a step of this many mean steps.
const LEAP: f64 = 8.0;
/// Of the last 16 steps, so many change a signal that moves, or a lively one, and so many turn round in noise.
const MOVING: u32 = 4;
const LIVELY: u32 = 13;
const NOISY: u32 = 6;
/// So many places are kept of each element.
const MOST_PLACES: usize = 64;

/// What is known of one element so far.
#[derive(Debug, Clone, Default)]
pub(super) struct Watch {
    pub value: f64,
    pub samples: u64,
    pub changes: u64,
    pub stuck: Vec<Stretch>,
    /// The samples that had `value`, and their times.
    held: u64,
    since: i64,
    until: i64,
    /// The step that led to `value`, and the sum of all steps' sizes.
    step: f64,
    travel: f64,
    /// For each of the 16 steps up to `value`, whether it changed it, and whether it turned round.
    changed: u16,
    turned: u16,
}

impl Watch {
    fn push(&mut self, time: i64, value: f64) {
        self.samples += 1;
        if self.held > 0 && value == self.value {
            (self.held, self.until) = (self.held + 1, time);
            return;
        }
        if self.held > 0 {
            let step = value - self.value;
            self.settle(Some(step));
            let shifted = |bits: u16| bits.checked_shl(self.held.min(16) as u32).unwrap_or(0);
            (self.changed, self.turned) = (
                shifted(self.changed) | 1,
                shifted(self.turned) | u16::from(step * self.step < 0.0),
            );
            (self.step, self.travel, self.changes) =
                (step, self.travel + step.abs(), self.changes + 1);
        }
        (self.value, self.held, self.since, self.until) = (value, 1, time, time);
    }

    /// Judges the value that has just ended, with a step or with the stream.
    fn settle(&mut self, next_step: Option<f64>) {
        let stretch = Stretch { start: self.since, end: self.until };
        let recent = self.changed.count_ones();
        if self.held < LEAST_SAMPLES || stretch.length() < LEAST_NS || recent < MOVING {
            return;
        }
        let is_leap = |step: f64| step.abs() > LEAP * self.travel / self.changes as f64;
        let is_noisy = recent >= LIVELY && self.turned.count_ones() >= NOISY;
        // Speeds, forces and light come to rest at exactly zero.
        let is_stuck = match self.value == 0.0 {
            true => is_noisy && is_leap(self.step),
            false => is_noisy || next_step.is_some_and(is_leap),
        };
        if is_stuck && self.stuck.len() < MOST_PLACES {
            self.stuck.push(stretch);
        }
    }
}

/// A field of numbers, with a watch on each element.
pub(super) struct Watched<'a> {
    pub field: &'a Field,
    pub elements: Vec<Watch>,
    position: usize,
    digest: blake3::Hasher,
}

/// A signal's fields of numbers, and a digest of their values without their times.
pub(super) fn watch<'a>(
    recording: &'a dyn Recording,
    alignment: &Alignment,
    stream: usize,
) -> Result<(Vec<Watched<'a>>, Hash)> {
    let fields = recording.catalog().streams[stream].fields.iter().enumerate();
    let numeric = fields.filter(|(_, field)| field.ty.scalar().is_some());
    let watched = numeric.map(|(position, field)| {
        let width = field.ty.element_count();
        let is_judged = width <= MOST_ELEMENTS && field.role != Some(Role::Audio);
        let elements = vec![Watch::default(); if is_judged { width } else { 0 }];
        Watched { field, elements, position, digest: blake3::Hasher::new() }
    });
    let (mut watched, mut first) = (Vec::from_iter(watched), 0);
    for batch in recording.read_all(stream, Select::All)? {
        let batch = batch?;
        let mut times = alignment.reference_times(stream, first, &batch);
        times.iter_mut().for_each(|time| *time = time.saturating_sub(origin(alignment)));
        first += batch.len() as u64;
        for Watched { field, elements, position, digest } in &mut watched {
            let (values, codes) = (&batch.values[*position], batch.codes(*position));
            digest.update(&arrays::pack(&field.ty, values)?.values);
            if elements.is_empty() {
                continue;
            }
            let (numbers, per_sample) = (arrays::numbers(values)?, field.validity_width());
            for (sample, (row, &time)) in numbers.chunks(elements.len()).zip(&times).enumerate() {
                for (at, (watch, &value)) in elements.iter_mut().zip(row).enumerate() {
                    let code = codes.get(sample * per_sample + if per_sample > 1 { at } else { 0 });
                    if value.is_finite() && code.is_none_or(|&code| code == Reason::VALID) {
                        watch.push(time, value);
                    }
                }
            }
        }
    }
    let mut digest = blake3::Hasher::new();
    for one in &mut watched {
        one.elements.iter_mut().for_each(|watch| watch.settle(None));
        digest.update(one.digest.finalize().as_bytes());
    }
    Ok((watched, Hash::of(digest.finalize().as_bytes())))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds for which ten seconds of a signal at 100 Hz are found stuck.
    fn stuck(value: impl Fn(f64) -> f64) -> Vec<[i64; 2]> {
        let mut watch = Watch::default();
        (0..1000).for_each(|at| watch.push(at * 10_000_000, value(at as f64 / 100.0)));
        watch.settle(None);
        let seconds = |ns: i64| (ns + 500_000_000) / 1_000_000_000;
        watch.stuck.iter().map(|it| [seconds(it.start), seconds(it.end)]).collect()
    }

    fn noise(time: f64) -> f64 {
        ((time * 1e3).sin() * 43_758.5).fract() * 1e-3
    }

    #[test]
    fn a_reading_that_stalls_is_stuck() {
        let stalled = |time: f64| if (3.0..5.0).contains(&time) { 3.0 } else { time };
        assert_eq!(stuck(|time| stalled(time).sin()), [[3, 5]]);
        assert_eq!(stuck(|time| 9.81 + noise(time.min(6.0))), [[6, 10]]);
        assert_eq!(stuck(|time| if time < 6.0 { 9.81 + noise(time) } else { 0.0 }), [[6, 10]]);
    }

    #[test]
    fn rest_is_not() {
        let resting = |time: f64| time.min(3.0) + (time - 5.0).clamp(0.0, 3.0);
        let none: [[i64; 2]; 0] = [];
        assert_eq!(stuck(|time| resting(time).sin()), none);
        assert_eq!(stuck(|time| ((resting(time).sin() + noise(time) / 9.0) * 651.0).round()), none);
        assert_eq!(stuck(|time| (time / 2.0).floor()), none);
        assert_eq!(stuck(|time| (time.sin() + 30.0 * noise(time)).max(0.0)), none);
    }
}
