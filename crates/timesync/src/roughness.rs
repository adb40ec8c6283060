//! Tells when a stream's timestamps are too rough for small drops to be counted.
//!
//! Amplifiers and audio devices often stamp whole blocks as they arrive. The times then jump ahead,
//! which looks like a drop, and later jump back, which no drop does.

use std::collections::BTreeMap;

use crate::{Alignment, Placed, Sampling};

/// The least lag of so many samples is not moved by a late one, nor much by a rate that is a little off.
const BLOCK: usize = 16;
const FEWEST_FALLS: u64 = 3;

/// How rough a stream's timestamps are.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Roughness {
    /// Up to so many samples in a row may seem dropped, and not be.
    pub hides: u64,
    /// The period when those are not counted.
    pub period_ns: f64,
}

impl Alignment {
    /// `None` unless the times of a regular stream fall back about as often as samples seem dropped.
    pub fn roughness(&self, stream: usize) -> Option<Roughness> {
        let aligned = self.streams.get(stream)?;
        // Most streams show no drop at all, and so need no visit.
        if self.sampling(stream) != Sampling::Regular || !aligned.track.cadence()?.has_drops {
            return None;
        }
        Roughness::of(self.placed(stream), aligned.plan.period_ns?)
    }
}

impl Roughness {
    fn of(samples: impl Iterator<Item = Placed>, period_ns: i64) -> Option<Self> {
        let mut places_by_size = BTreeMap::<u64, u64>::new();
        let (mut steps, mut length, mut falls, mut deepest) = (0, 0.0, 0, 0.0_f64);
        // In periods: how far the samples are behind their slots, and the least of that in two blocks.
        let (mut lag, mut least, mut least_before) = (0.0, 0.0_f64, f64::MIN);
        let mut before = None::<i64>;
        for sample in samples {
            let earlier = before.replace(sample.time_ns).filter(|_| !sample.after_pause);
            let Some(step) = earlier.map(|time| sample.time_ns.saturating_sub(time) as f64) else {
                continue;
            };
            (steps, length) = (steps + 1, length + step);
            lag += step / period_ns as f64 - 1.0 - sample.dropped_before as f64;
            least = least.min(lag);
            if sample.dropped_before > 0 {
                *places_by_size.entry(sample.dropped_before).or_default() += 1;
            }
            if steps % BLOCK == 0 {
                falls += u64::from(least_before - least > 0.75);
                deepest = deepest.max(least_before - least);
                (least_before, least) = (least, f64::MAX);
            }
        }
        let places: u64 = places_by_size.values().sum();
        if places == 0 || falls < FEWEST_FALLS || 3 * falls < places {
            return None;
        }
        // A fall can be split between two blocks.
        let hides = (2.0 * deepest).ceil() as u64;
        let sure = places_by_size.iter().filter(|(size, _)| **size > hides);
        let dropped: f64 = sure.map(|(&size, &places)| size as f64 * places as f64).sum();
        Some(Self { hides, period_ns: length / (steps as f64 + dropped) })
    }

    /// The samples that are surely missing between two. The false drops have made the period that
    /// they were counted with too short.
    pub fn dropped_between(&self, before: &Placed, sample: &Placed) -> u64 {
        let slots = sample.time_ns.abs_diff(before.time_ns) as f64 / self.period_ns;
        match sample.dropped_before > self.hides {
            true => sample.dropped_before.min((slots.round() as u64).saturating_sub(1)),
            false => 0,
        }
    }
}
