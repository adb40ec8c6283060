//! The distribution of a clip's colours, from a sample of its frames and pixels.

mod choice;
mod decoder;
mod pool;

use std::path::Path;

pub use pool::end_idle_decoders;

use self::choice::Frames;
use self::decoder::Request;
use crate::mp4::Movie;
use crate::{ClipRecord, Result};

/// The standard error of a mean or a deviation, in 8-bit levels, up to which a glance is enough.
const CLOSE_ENOUGH: f64 = 2.5;

type Counts = [[u64; 256]; 3];

/// How often each 8-bit value occurs in red, green and blue.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct PixelHistograms {
    /// By channel, then by value.
    pub counts: [[u64; 256]; 3],
    /// The frames that the counts stand for.
    pub frames: u64,
}

/// Counts the colours of about `budget` frames, evenly spread over a clip's rows.
///
/// Where the clip has enough keyframes only they are taken, so there may be fewer. Where a few frames show
/// that its colours hardly change, each of those is counted for its neighbours too.
/// ffmpeg may be left waiting for the next clip, until [`end_idle_decoders`].
pub fn pixel_histograms(
    path: &Path,
    record: &ClipRecord,
    budget: usize,
) -> Result<PixelHistograms> {
    let (movie, track) = Movie::open_single(path)?;
    let frames = Frames::new(&track, record);
    let count = |positions: &[usize]| {
        let request = Request::new(path, &movie, &track, record, frames.samples(positions));
        pool::decode(&request, ("rgb24", 3), &count_colours)
    };
    let sample = frames.sample(budget);
    if let Some(glance) = frames.glance(&sample) {
        let counts = count(&glance)?;
        if counts.len() == glance.len() && is_steady(&counts) {
            return Ok(sum(counts.iter().zip(choice::weights(&glance, &sample))));
        }
    }
    Ok(sum(count(&sample)?.iter().map(|counts| (counts, 1))))
}

/// The same for a clip of depth: the frames that were counted, and how often each 12-bit code occurs.
pub fn depth_histogram(path: &Path, record: &ClipRecord, budget: usize) -> Result<(u64, Vec<u64>)> {
    const CODES: usize = 1 << 12;
    let (movie, track) = Movie::open_single(path)?;
    let frames = Frames::new(&track, record);
    let wanted = frames.samples(&frames.sample(budget));
    let request = Request::new(path, &movie, &track, record, wanted);
    let each = pool::decode(&request, ("gray12le", 2), &|pixels| {
        let mut counts = vec![0_u32; CODES];
        for &pixel in pixels.as_chunks().0 {
            counts[usize::from(u16::from_le_bytes(pixel)) % CODES] += 1;
        }
        counts
    })?;
    let total = |code: usize| each.iter().map(|counts| u64::from(counts[code])).sum();
    Ok((each.len() as u64, (0..CODES).map(total).collect()))
}

fn count_colours(pixels: &[u8]) -> Counts {
    let mut counts = [[0; 256]; 3];
    for &[red, green, blue] in pixels.as_chunks().0 {
        counts[0][usize::from(red)] += 1;
        counts[1][usize::from(green)] += 1;
        counts[2][usize::from(blue)] += 1;
    }
    counts
}

fn sum<'a>(weighted: impl Iterator<Item = (&'a Counts, u64)>) -> PixelHistograms {
    let mut all = PixelHistograms { counts: [[0; 256]; 3], frames: 0 };
    for (counts, weight) in weighted {
        let pairs = all.counts.as_flattened_mut().iter_mut().zip(counts.as_flattened());
        pairs.for_each(|(total, count)| *total += weight * count);
        all.frames += weight;
    }
    all
}

/// Whether frames that are evenly spread give each channel's mean and deviation closely enough. The error
/// of such a sample is estimated from the steps between neighbours.
fn is_steady(frames: &[Counts]) -> bool {
    let count = frames.len() as f64;
    (0..3).all(|channel| {
        let moments: Vec<_> = frames.iter().map(|it| mean_and_deviation(&it[channel])).collect();
        (0..2).all(|moment| {
            let steps = moments.windows(2).map(|pair| pair[1][moment] - pair[0][moment]);
            let squares: f64 = steps.map(|step| step * step).sum();
            (squares / (2.0 * count * (count - 1.0))).sqrt() <= CLOSE_ENOUGH
        })
    })
}

fn mean_and_deviation(counts: &[u64; 256]) -> [f64; 2] {
    let moment = |power| {
        (0_u64..).zip(counts).map(|(value, count)| value.pow(power) * count).sum::<u64>() as f64
    };
    let mean = moment(1) / moment(0);
    [mean, (moment(2) / moment(0) - mean * mean).max(0.0).sqrt()]
}
