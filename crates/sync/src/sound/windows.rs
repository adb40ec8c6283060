//! Where short windows of two sounds fit, by the phase of their spectra alone.

use super::store::Timed;
use crate::fourier::{Spectrum, circular, spectrum};
use crate::line::{Line, Span};
use crate::numbers::{keep_top, mean, median, most, summits, vertex};
use crate::track::Track;

const MOST_WINDOWS: usize = 48;
/// How far a peak must stand above the lags around it, in their standard deviations.
const CLEAR: f64 = 4.5;

/// A lag at which one window fits.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Peak {
    pub lag: f64,
    /// One for identical sounds.
    pub height: f64,
    /// Whether many samples make the peak. Any two clicks give a clear one.
    pub rich: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct Window {
    /// On A's clock.
    pub at: f64,
    pub length: f64,
    /// The product of the two sides' highest levels.
    pub loudness: f64,
    pub peaks: Vec<Peak>,
}

pub(crate) struct Listener<'a> {
    pub sounds: [&'a Timed<'a>; 2],
    pub levels: [&'a Track; 2],
}

impl Listener<'_> {
    fn step(&self) -> f64 {
        self.sounds[0].step.max(self.sounds[1].step)
    }

    /// The samples in a window: up to two seconds, and fewer if the span holds few of those.
    fn size(&self, span: Span) -> Option<usize> {
        let samples = ((span.1 - span.0) / self.step()) as usize;
        (samples >= 1024).then(|| (samples / 8).next_power_of_two().clamp(1024, 1 << 14))
    }

    /// Windows across the overlap at a line, each with the peaks near the line.
    pub fn windows(&self, line: Line) -> Vec<Window> {
        let ([a, b], step) = (self.sounds, self.step());
        let overlap = line.overlap(a.span, b.span);
        let Some(size) = self.size(overlap) else { return Vec::new() };
        let length = size as f64 * step;
        let lively = |at: f64| {
            liveliness(self.levels[0], at, length)
                * liveliness(self.levels[1], line.to_b(at), length)
        };
        let window = |(k, at): (usize, f64)| {
            // The windows' own edges would fit each other, so they are never put on the line.
            let aside = length / 8.0 * (2.0 * (0.618 * (k + 1) as f64).fract() - 1.0);
            let from = at - 0.5 * length;
            let ours = whitened(a.read(from, step, size));
            let theirs = whitened(b.read(line.to_b(from) + aside, step * (1.0 + line.drift), size));
            let mut peaks = peaks(&ours, &theirs, step);
            peaks.iter_mut().for_each(|peak| peak.lag += line.lag(at) + aside);
            let highest = |side: usize, at: f64| {
                middle_of(self.levels[side], at, length).iter().copied().fold(0.0, f64::max)
            };
            Window { at, length, loudness: highest(0, at) * highest(1, line.to_b(at)), peaks }
        };
        centres(overlap, length, MOST_WINDOWS, lively).into_iter().enumerate().map(window).collect()
    }

    /// Slides a few windows of A along all of B, for sounds whose loudness tells nothing.
    pub fn probe(&self) -> Vec<Line> {
        let ([a, b], step) = (self.sounds, self.step());
        let Some(size) = self.size(a.span) else { return Vec::new() };
        let length = size as f64 * step;
        let centres = centres(a.span, length, 5, |at| liveliness(self.levels[0], at, length));
        let mut probes: Vec<_> = centres
            .into_iter()
            .map(|at| (at, whitened(a.read(at - 0.5 * length, step, size)), Vec::new()))
            .collect();
        let (times, mut from) = (&self.levels[1].times, b.span.0 - 0.25 * length);
        while let Some(next) = times.get(times.partition_point(|&time| time < from)) {
            from = from.max(next - 0.5 * length);
            let theirs = whitened(b.read(from, step, size));
            for (at, ours, found) in &mut probes {
                let peaks = peaks(ours, &theirs, step).into_iter();
                found.extend(
                    peaks.map(|peak| Peak { lag: peak.lag + from + 0.5 * length - *at, ..peak }),
                );
            }
            from += 0.5 * length;
        }
        let best = |(at, _, mut found): (f64, Spectrum, Vec<Peak>)| {
            keep_top(&mut found, 3, |peak| peak.height);
            found.into_iter().map(move |peak| Line::level(at, peak.lag))
        };
        probes.into_iter().flat_map(best).collect()
    }
}

/// The level in the middle half of a window.
fn middle_of(level: &Track, at: f64, length: f64) -> &[f64] {
    let [from, to] =
        [-0.25, 0.25].map(|side| level.times.partition_point(|&time| time < at + side * length));
    &level.channels[0][from..to]
}

fn liveliness(level: &Track, at: f64, length: f64) -> f64 {
    mean(middle_of(level, at, length).iter().map(|x| x * x))
}

/// The liveliest moment in each of up to `count` parts of the span, no two of them in one window.
fn centres(span: Span, length: f64, count: usize, lively: impl Fn(f64) -> f64) -> Vec<f64> {
    let (from, room) = (span.0 + 0.4 * length, span.1 - span.0 - 0.8 * length);
    let places = (4.0 * room / length).min(1e5) as usize + 1;
    let count = count.min(places.div_ceil(4));
    let time = |place: usize| from + room * (place as f64 + 0.5) / places as f64;
    let part = |k: usize| {
        most(
            (k * places / count..(k + 1) * places / count)
                .map(|place| (time(place), lively(time(place)))),
            |best| best.1,
        )
    };
    let mut best: Vec<_> = (0..count).filter_map(part).filter(|best| best.1 > 0.0).collect();
    keep_top(&mut best, count, |best| best.1);
    let mut centres: Vec<f64> = Vec::new();
    for (at, _) in best {
        if centres.iter().all(|other| (other - at).abs() > 0.7 * length) {
            centres.push(at);
        }
    }
    centres.sort_by(f64::total_cmp);
    centres
}

/// The spectrum with every frequency equally strong, so that hum and colour count for nothing.
fn whitened(mut samples: Vec<f64>) -> Spectrum {
    let (size, centre) = (samples.len(), mean(samples.iter().copied()));
    samples.iter_mut().for_each(|x| *x -= centre);
    let fade = size / 16;
    for i in 0..fade {
        let gain = 0.5 - 0.5 * (std::f64::consts::PI * (i as f64 + 0.5) / fade as f64).cos();
        samples[i] *= gain;
        samples[size - 1 - i] *= gain;
    }
    let mut spectrum = spectrum(samples, size);
    let floor = 0.02 * mean(spectrum.iter().map(|x| x.norm_sqr().sqrt())) + 1e-100;
    spectrum.iter_mut().for_each(|x| *x /= x.norm_sqr().sqrt() + floor);
    spectrum
}

/// The clear peaks within three eighths of a window, highest first.
fn peaks(a: &Spectrum, b: &Spectrum, step: f64) -> Vec<Peak> {
    let mut sums = circular(a, b);
    let (size, reach) = (sums.len(), 3 * sums.len() / 8);
    sums.rotate_right(reach);
    let heights: Vec<f64> = sums[..=2 * reach].iter().map(|x| x.abs()).collect();
    // Noise alone reaches this in one window of thousands.
    let least = 7.2 * mean(heights.iter().copied());
    let mut places: Vec<usize> = summits(&heights).filter(|&i| heights[i] > least).collect();
    keep_top(&mut places, 24, |&i| heights[i]);
    let mut found: Vec<(usize, Peak)> = Vec::new();
    for i in places {
        if found.len() == 4 || found.iter().any(|other| other.0.abs_diff(i) < 16) {
            continue;
        }
        let around = &heights[i.saturating_sub(160)..heights.len().min(i + 160)];
        let clarity = heights[i] / (1.48 * median(around.iter().copied()));
        if clarity > CLEAR {
            let sign = sums[i].signum();
            let lag = i as f64 - reach as f64
                + vertex(sign * sums[i - 1], heights[i], sign * sums[i + 1]);
            let alone = around.iter().filter(|x| **x > 0.5 * heights[i]).count() <= 4;
            let rich = found.is_empty()
                && clarity > 6.0
                && richness(a, b, (i + size - reach) % size) > if alone { 3.5 } else { 6.0 };
            // Less of the windows overlaps at a greater lag.
            found.push((
                i,
                Peak {
                    lag: lag * step,
                    height: heights[i] / (1.0 - lag.abs() / size as f64),
                    rich,
                },
            ));
        }
    }
    found.into_iter().map(|found| found.1).collect()
}

/// The sum of the products at a lag, in the standard deviations that those products alone imply.
fn richness(a: &Spectrum, b: &Spectrum, lag: usize) -> f64 {
    let flat = vec![1.0.into(); a.len()];
    let (a, b) = (circular(&flat, a), circular(&flat, b));
    let products = a.iter().zip(b.iter().cycle().skip(lag)).map(|(a, b)| a * b);
    let (sum, squares) =
        products.fold((0.0, 1e-300), |(sum, squares), x| (sum + x, squares + x * x));
    f64::abs(sum) / f64::sqrt(squares)
}
