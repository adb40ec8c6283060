//! A track on even grids, each twice as coarse as the last.

use std::cell::OnceCell;
use std::ops::Range;

use crate::line::Span;
use crate::matrix::{Rows, blend, whitening};
use crate::numbers::{dot, quantile, running_mean};
use crate::track::Track;

/// How many of the strongest blends are compared. Each one more can fit chance as well as signal.
const WIDTHS: [usize; 3] = [1, 3, 8];

/// Which band: its level, and its place in [`WIDTHS`].
#[derive(Debug, Clone, Copy)]
pub(crate) struct Scale {
    pub level: usize,
    pub width: usize,
}

/// How a signal changes at one scale of time. Bias and slow wander are gone.
pub(crate) struct Band {
    pub start: f64,
    pub step: f64,
    /// Uncorrelated blends of the channels, each of power one, and zero where absent.
    pub channels: Rows,
    pub present: Vec<bool>,
}

impl Band {
    pub fn time(&self, cell: usize) -> f64 {
        self.start + cell as f64 * self.step
    }

    pub fn cells(&self, span: Span) -> Range<usize> {
        let cell =
            |time: f64| (((time - self.start) / self.step).ceil() as usize).min(self.present.len());
        cell(span.0)..cell(span.1).max(cell(span.0))
    }

    pub fn span(&self) -> Span {
        (self.start, self.time(self.present.len()))
    }

    pub fn power(&self) -> Vec<f64> {
        power(&self.channels, self.present.len())
    }
}

fn power(channels: &[Vec<f64>], length: usize) -> Vec<f64> {
    let mut power = vec![0.0; length];
    for channel in channels {
        power.iter_mut().zip(channel).for_each(|(sum, x)| *sum += x * x);
    }
    power
}

pub(crate) struct Pyramid {
    pub span: Span,
    step: f64,
    gaps: Vec<Span>,
    /// Each level smoothed, and its bands once they have been asked for.
    levels: Vec<(Rows, [OnceCell<Band>; 3])>,
}

impl Pyramid {
    /// The takes follow one another in time, and have the same channels.
    pub fn new(takes: &[&Track], step: f64) -> Self {
        let span = (takes[0].span().0, takes[takes.len() - 1].span().1);
        let cells = ((span.1 - span.0) / step) as usize + 1;
        let mut grid = vec![vec![0.0; cells]; takes[0].channels.len()];
        for (k, cells) in grid.iter_mut().enumerate() {
            takes.iter().for_each(|take| average(take, k, span.0, step, cells));
        }
        let between = takes.windows(2).map(|pair| (pair[0].span().1, pair[1].span().0));
        let ends = [(f64::NEG_INFINITY, span.0), (span.1, f64::INFINITY)];
        let gaps = takes
            .iter()
            .flat_map(|take| take.gaps.iter().copied())
            .chain(between)
            .chain(ends)
            .collect();
        let mut levels = Vec::new();
        while grid[0].len() >= 16 {
            let smooth: Rows = grid.iter().map(|channel| smoothed(channel)).collect();
            grid =
                smooth.iter().map(|channel| channel.iter().step_by(2).copied().collect()).collect();
            levels.push((smooth, Default::default()));
        }
        Self { span, step, gaps, levels }
    }

    pub fn levels(&self) -> usize {
        self.levels.len()
    }

    pub fn step(&self, level: usize) -> f64 {
        self.step * f64::from(1 << level)
    }

    pub fn cells(&self, level: usize) -> usize {
        self.levels[level].0[0].len()
    }

    /// The scales of a level at which this and another differ from the narrower ones.
    pub fn scales(&self, other: &Self, level: usize) -> impl Iterator<Item = Scale> + use<> {
        let widest = Scale { level, width: WIDTHS.len() - 1 };
        let blends = self.band(widest).channels.len().max(other.band(widest).channels.len());
        let adds = move |&width: &usize| width == 0 || blends > WIDTHS[width - 1];
        (0..WIDTHS.len()).filter(adds).map(move |width| Scale { level, width })
    }

    pub fn band(&self, Scale { level, width }: Scale) -> &Band {
        let (smooth, bands) = &self.levels[level];
        if width + 1 < WIDTHS.len() {
            let widest = self.band(Scale { level, width: WIDTHS.len() - 1 });
            let narrowed = || Band {
                channels: widest.channels[..WIDTHS[width]].to_vec(),
                present: widest.present.clone(),
                ..*widest
            };
            return if widest.channels.len() <= WIDTHS[width] {
                widest
            } else {
                bands[width].get_or_init(narrowed)
            };
        }
        bands[width].get_or_init(|| {
            let (step, n) = (self.step(level), smooth[0].len());
            let mut band =
                Band { start: self.span.0, step, channels: Vec::new(), present: vec![true; n] };
            let margin = 3.0 * step;
            for gap in self.gaps.iter().filter(|gap| gap.1 - gap.0 > 1.5 * step) {
                let cells = band.cells((gap.0 - margin, gap.1 + margin));
                band.present[cells].fill(false);
            }
            let changes = smooth.iter().map(|channel| change(channel, &band.present));
            band.channels = blends(changes.collect(), &band.present);
            band
        })
    }
}

/// Fills the cells that a track covers with one channel's mean over each.
fn average(track: &Track, channel: usize, start: f64, step: f64, cells: &mut [f64]) {
    let (times, values, span) = (&track.times, &track.channels[channel], track.span());
    let mut i = 0;
    // The integral from the last time asked for, or for a rate the value itself.
    let mut advance = |from: f64, to: f64| {
        let mut sum = 0.0;
        loop {
            let slope = (values[i + 1] - values[i]) / (times[i + 1] - times[i]).max(1e-12);
            let (low, high) = (from.max(times[i]), to.min(times[i + 1]));
            sum += (high - low).max(0.0) * (values[i] + slope * (0.5 * (low + high) - times[i]));
            if times[i + 1] >= to || i + 2 == times.len() {
                return if track.rate { values[i] + slope * (high - times[i]) } else { sum };
            }
            i += 1;
        }
    };
    let mut before = values[0];
    let first = ((span.0 - start) / step).round() as usize;
    for (cell, slot) in cells.iter_mut().enumerate().skip(first) {
        let centre = start + cell as f64 * step;
        let (from, to) = ((centre - 0.5 * step).max(span.0), (centre + 0.5 * step).min(span.1));
        if from >= span.1 {
            break;
        }
        let reached = advance(from, to);
        *slot = if track.rate { reached - before } else { reached } / (to - from).max(1e-3 * step);
        before = reached;
    }
}

fn smoothed(values: &[f64]) -> Vec<f64> {
    let last = values.len() - 1;
    let around = |i: usize, by: usize| values[i.saturating_sub(by)] + values[(i + by).min(last)];
    (0..=last).map(|i| (6.0 * values[i] + 4.0 * around(i, 1) + around(i, 2)) / 16.0).collect()
}

/// The slope less its local mean, which leaves about two octaves. Without that, the slowest
/// changes would rule every level, and a short take would seem to hold only a few facts.
fn change(values: &[f64], present: &[bool]) -> Vec<f64> {
    let last = values.len() - 1;
    let mask: Vec<f64> = present.iter().map(|&present| f64::from(present)).collect();
    let slope = |i: usize| mask[i] * (values[(i + 1).min(last)] - values[i.saturating_sub(1)]);
    let slopes: Vec<f64> = (0..=last).map(slope).collect();

    let [sums, counts] = [&slopes, &mask].map(|x| running_mean(&running_mean(x, 6), 6));
    (0..=last).map(|i| if present[i] { slopes[i] - sums[i] / counts[i] } else { 0.0 }).collect()
}

fn blends(mut channels: Rows, present: &[bool]) -> Rows {
    let count = present.iter().filter(|present| **present).count();
    // One channel in large units must not crowd out the others, nor a still one's noise be raised.
    let lengths: Vec<f64> = channels.iter().map(|channel| dot(channel, channel).sqrt()).collect();
    let largest = lengths.iter().copied().fold(0.0, f64::max);
    let usual =
        quantile(lengths.iter().copied().filter(|length| *length > 0.0), 0.7).max(1e-6 * largest);
    for (channel, length) in channels.iter_mut().zip(lengths) {
        let scale = 1.0 / length.max(usual).max(1e-150);
        channel.iter_mut().for_each(|x| *x *= scale);
    }
    // One jolt must not outweigh everything else.
    let loudness = running_mean(&running_mean(&power(&channels, present.len()), 2), 2);
    let mut limit = f64::MAX;
    for _ in 0..3 {
        limit = 8.0 * loudness.iter().map(|x| x.min(limit)).sum::<f64>() / count.max(1) as f64;
    }
    for (i, loudness) in loudness.iter().enumerate().filter(|(_, loudness)| **loudness > limit) {
        channels.iter_mut().for_each(|channel| channel[i] *= (limit / loudness).sqrt());
    }
    let unit = |weights: Vec<f64>| {
        blend(&weights, &channels).iter().map(|x| x * (count as f64).sqrt()).collect()
    };
    whitening(&channels)
        .into_iter()
        .take((count / 40).clamp(WIDTHS[1], WIDTHS[2]))
        .map(unit)
        .collect()
}
