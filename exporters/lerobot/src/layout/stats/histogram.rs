//! The statistics of pictures, from how often each pixel value occurs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Figures, Stats, figures};

/// Of the 24 bits of a float, 13 are left: a millimetre in ten metres.
const DROPPED_BITS: u32 = 11;

/// The pixel values of the sampled frames of one camera.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Histogram {
    frames: u64,
    /// For each channel, the values that occur and how often.
    channels: Vec<BTreeMap<u32, u64>>,
    /// Whether the values are distances, each under its [`key`].
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    floats: bool,
}

impl Histogram {
    /// From a count for every value of each channel, taken over `frames` frames.
    pub(crate) fn new<'a>(frames: u64, channels: impl IntoIterator<Item = &'a [u64]>) -> Self {
        let occurring = |counts: &[u64]| {
            (0..).zip(counts.iter().copied()).filter(|&(_, count)| count > 0).collect()
        };
        Self { frames, channels: channels.into_iter().map(occurring).collect(), floats: false }
    }

    /// From distances, each with its count over `frames` frames. Only finite ones count.
    pub(crate) fn of_floats(frames: u64, counts: impl IntoIterator<Item = (f32, u64)>) -> Self {
        let mut channel = BTreeMap::new();
        for (value, count) in
            counts.into_iter().filter(|&(value, count)| value.is_finite() && count > 0)
        {
            *channel.entry(key(value)).or_default() += count;
        }
        Self { frames, channels: vec![channel], floats: true }
    }

    /// From the distances in one frame. All but the least and the greatest lose their last bits, so that few differ.
    pub(crate) fn of_float_frame(mut values: Vec<f32>) -> Self {
        values.retain(|value| value.is_finite());
        values.sort_unstable_by(f32::total_cmp);
        if let [low, between @ .., high] = &mut values[..] {
            let half = 1 << (DROPPED_BITS - 1);
            let rounded = |value: f32| {
                f32::from_bits((value.to_bits() + half) >> DROPPED_BITS << DROPPED_BITS)
            };
            between.iter_mut().for_each(|value| *value = rounded(*value).max(*low).min(*high));
        }
        Self::of_floats(1, values.chunk_by(PartialEq::eq).map(|run| (run[0], run.len() as u64)))
    }

    /// Whether it counts distances, and not stored values.
    pub(crate) fn has_floats(&self) -> bool {
        self.floats
    }

    /// Scales the counts as if `rows` frames had been seen, so that a long episode weighs more than
    /// a short one of which as many frames were sampled.
    pub(crate) fn standing_for(mut self, rows: usize) -> Self {
        for count in self.channels.iter_mut().flat_map(BTreeMap::values_mut) {
            *count = count.saturating_mul(rows as u64).div_ceil(self.frames.max(1));
        }
        self
    }

    pub(crate) fn add(&mut self, other: &Self) {
        // Depth video was once counted as if it showed colours, and such counts say nothing of its distances.
        match (self.floats, other.floats) {
            (true, false) => return,
            (false, true) => *self = Self { floats: true, ..Self::default() },
            _ => {}
        }
        self.frames = self.frames.saturating_add(other.frames);
        self.channels.resize(self.channels.len().max(other.channels.len()), BTreeMap::new());
        for (own, other) in self.channels.iter_mut().zip(&other.channels) {
            for (&value, &count) in other {
                let total = own.entry(value).or_default();
                *total = total.saturating_add(count);
            }
        }
    }

    /// The statistics of the values divided by `full_scale`.
    pub(crate) fn stats(&self, channels: usize, full_scale: f64) -> Stats {
        // The readers of v2.1 want three channels even of depth, so the only one is repeated.
        let channel = |at| self.channels.get(at).or(self.channels.first());
        let elements = (0..channels)
            .map(|at| Some(describe(channel(at)?, self.floats)?.map(|figure| figure / full_scale)))
            .collect();
        Stats { count: self.frames, elements, is_picture: true }
    }
}

const SIGN: u32 = 1 << 31;

/// A float as an integer that sorts as it does.
fn key(value: f32) -> u32 {
    if value.is_sign_negative() { !value.to_bits() } else { value.to_bits() | SIGN }
}

fn describe(counts: &BTreeMap<u32, u64>, floats: bool) -> Option<Figures> {
    let value = |key: u32| match floats {
        true => f64::from(f32::from_bits(if key & SIGN == 0 { !key } else { key ^ SIGN })),
        false => f64::from(key),
    };
    let pairs = || counts.iter().map(|(&key, &count)| (value(key), count));
    let (low, high) = (pairs().next()?.0, pairs().next_back()?.0);
    let total = counts.values().try_fold(0_u64, |total, &count| total.checked_add(count))?;
    let average = |term: &dyn Fn(f64) -> f64| {
        pairs().map(|(value, count)| term(value) * count as f64).sum::<f64>() / total.max(1) as f64
    };
    let mean = average(&|value| value);
    let deviation = average(&|value| (value - mean) * (value - mean)).sqrt();
    let at_rank = |rank| {
        let mut seen = 0;
        let reaches = |&(_, count): &(f64, u64)| {
            seen += count;
            seen > rank
        };
        pairs().find(reaches).map_or(high, |(value, _)| value)
    };
    Some(figures([low, high, mean, deviation], total, at_rank))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn episodes_weigh_by_their_length() {
        let mut total = Histogram::new(1, [&[10, 0, 0, 0, 0][..]]).standing_for(3);
        total.add(&Histogram::new(1, [&[0, 0, 0, 0, 10][..]]).standing_for(1));
        let stats = total.stats(1, 4.0);
        let deviation = 3_f64.sqrt() / 4.0;
        assert_eq!(stats.count, 2);
        assert_eq!(stats.elements, [Some([0.0, 1.0, 0.25, deviation, 0.0, 0.0, 0.0, 1.0, 1.0])]);
    }
}
