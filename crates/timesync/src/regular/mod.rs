//! Gives evenly spaced times to samples that were taken steadily, but stamped in bursts.
//!
//! [`breaks`] finds where samples were lost, [`fit`] lays a line through the stamps between those
//! places, and [`doubts`] says where the result is not one line or does not suit the stamps.

mod breaks;
mod doubts;
mod fit;

use serde::{Deserialize, Serialize};

pub(crate) use self::doubts::doubts;
use crate::arith::{SECOND, difference, div_round, saturate};
use crate::packed::Packed;
use crate::track::Track;
use crate::{Error, Result};

/// In periods.
const LONGEST_HICCUP: f64 = 4.0;

/// Items that follow each other without a loss, and are evenly spaced from the first to the last.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Stretch {
    /// Its first sample; for a camera, its first frame in presentation order.
    pub first_item: u64,
    /// Its last, which belongs to it.
    pub last_item: u64,
    /// The time of the first on the timeline.
    pub first_ns: i64,
    /// The time of the last.
    pub last_ns: i64,
}

impl Stretch {
    /// The time of an item, if one of these stretches holds it.
    pub(crate) fn time_among(stretches: &[Self], item: u64) -> Option<i64> {
        let it = stretches.get(stretches.partition_point(|it| it.last_item < item))?;
        let risen = difference(it.last_ns, it.first_ns)
            .checked_mul(item.checked_sub(it.first_item)?.into())?;
        let steps = (it.last_item - it.first_item).max(1);
        Some(saturate(i128::from(it.first_ns) + div_round(risen, steps.into())))
    }

    pub(crate) fn are_sound(stretches: &[Self]) -> bool {
        stretches.iter().all(|it| it.first_item <= it.last_item && it.first_ns <= it.last_ns)
            && stretches.is_sorted_by(|a, b| a.last_item < b.first_item)
    }
}

/// A stream's times in the order of its items, and roughly how they come.
struct Stamps {
    times: Packed,
    /// The usual time from one burst to the next; without bursts, the period.
    wait: f64,
    /// The fewest items among which one is sure to be stamped promptly.
    block: usize,
}

impl Stamps {
    const BURSTS_PER_BLOCK: f64 = 4.0;
    const SHORTEST_BLOCK_NS: f64 = SECOND as f64 / 4.0;
    const FEWEST_PER_BLOCK: usize = 8;

    /// `None` for a stream without two different times.
    fn of(track: &Track) -> Option<Self> {
        let source = &track.source;
        let period = track.cadence()?.period.whole_ns() as f64;
        let times = source
            .samples()
            .map(|sample| track.route.stamped(source, sample, source.own_time(sample)?));
        let times: Packed = times.collect::<Option<_>>()?;
        let wait = usual_wait(&times, period);
        let block = (Self::length_of_block(wait) / period).ceil() as usize;
        Some(Self { times, wait, block: block.max(Self::FEWEST_PER_BLOCK) })
    }

    fn length_of_block(wait: f64) -> f64 {
        (Self::BURSTS_PER_BLOCK * wait).max(Self::SHORTEST_BLOCK_NS)
    }

    /// A sample that is later than this was held up, and says nothing about the rate.
    fn stall(&self) -> f64 {
        Self::length_of_block(self.wait)
    }

    fn elapsed(&self, from: usize, to: usize) -> f64 {
        difference(self.times.get(to), self.times.get(from)) as f64
    }

    /// How much later an item is stamped than one period for each since `origin` makes it.
    fn lag(&self, origin: usize, item: usize, period: f64) -> f64 {
        self.elapsed(origin, item) - (item as f64 - origin as f64) * period
    }
}

/// The median of the steps that end a burst, among the first so many.
fn usual_wait(times: &Packed, period: f64) -> f64 {
    let steps = times.steps().map(|step| step as f64);
    let mut waits: Vec<_> = steps.filter(|&step| step > period / 2.0).take(1 << 16).collect();
    quantile(&mut waits, 0.5).unwrap_or(period).max(period)
}

/// Reorders `values`.
fn quantile(values: &mut [f64], share: f64) -> Option<f64> {
    let at = (values.len().checked_sub(1)? as f64 * share) as usize;
    Some(*values.select_nth_unstable_by(at, f64::total_cmp).1)
}

/// The stretches of a track that still has its own stamps.
pub(crate) fn stretches(track: &Track) -> Result<Vec<Stretch>> {
    if track.times().len() < 2 {
        return Ok(Vec::new());
    }
    let unsuitable = || Error::Unsuitable {
        option: "regular",
        stream: Some(track.name().clone()),
        reason: "its times do not rise, so they show no rate",
    };
    let (stamps, cadence) = Stamps::of(track).zip(track.cadence()).ok_or_else(unsuitable)?;
    let is_guessed = |item: usize| track.is_guessed(track.source.sample_of(item));
    let (mut pieces, period) =
        breaks::unbroken(&stamps, cadence.period.whole_ns() as f64, is_guessed);
    let mut lines = fit::lines(&stamps, &pieces, period);
    if let Some((wander, _)) = doubts::farthest(&stamps, &lines) {
        // A loop that sleeps between samples never makes up a hiccup, and has lost nothing by it.
        let hiccup = period..period + (wander / 2.0).min(LONGEST_HICCUP * period);
        pieces.dedup_by(|next, last| {
            let joins = last.end == next.start
                && hiccup.contains(&stamps.elapsed(last.end - 1, next.start));
            last.end = if joins { next.end } else { last.end };
            joins
        });
        lines = fit::lines(&stamps, &pieces, period);
    }
    Some(lines).filter(|it| Stretch::are_sound(it)).ok_or_else(unsuitable)
}
