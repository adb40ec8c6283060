//! A microphone's samples, reduced as they come.

use crate::line::Span;
use crate::numbers::{cubic, mean, median, seconds};
use crate::track::Track;
use crate::{Refusal, Side};

/// The rate that is kept. A sample of it is an eighth of a millisecond.
const KEPT_HZ: f64 = 8000.0;
/// How many kept samples share one value of loudness.
const BLOCK: usize = 16;

/// A microphone's sound, kept at about 8 kHz in 16 bits: 65 MB an hour.
#[derive(Debug, Clone)]
pub struct Sound {
    rate_hz: f64,
    /// Samples in for each one kept.
    stride: usize,
    filter: Vec<f32>,
    pending: Vec<f32>,
    received: usize,
    /// The upper halves of floats, which need no scale.
    kept: Vec<u16>,
    /// The power of the differences between samples, which includes what the filter takes away.
    loudness: Vec<f32>,
    runs: Vec<Run>,
}

/// Samples without a gap, and the least squares line through their stamps.
#[derive(Debug, Clone, Default)]
struct Run {
    first: usize,
    first_ns: i64,
    stamps: f64,
    /// The mean of the stamps' places, in nominal seconds, and of their lateness.
    place: f64,
    late: f64,
    squares: f64,
    products: f64,
    scatter: f64,
}

impl Run {
    fn slope(&self) -> f64 {
        self.products / (self.squares + 1.0)
    }

    fn lateness(&self, place: f64) -> f64 {
        self.late + self.slope() * (place - self.place)
    }

    /// Takes in a stamp, unless it is too far off to be jitter.
    fn absorbs(&mut self, place: f64, late: f64) -> bool {
        let miss = (late - self.lateness(place)).abs();
        let unknown = if self.stamps < 8.0 { 0.015 } else { 0.002 };
        if miss > (6.0 * (self.scatter / self.stamps).sqrt()).max(unknown) {
            return false;
        }
        self.stamps += 1.0;
        self.scatter += miss * miss;
        let (arm, rise, share) = (place - self.place, late - self.late, 1.0 / self.stamps);
        self.squares += arm * arm * (1.0 - share);
        self.products += arm * rise * (1.0 - share);
        self.place += arm * share;
        self.late += rise * share;
        true
    }
}

impl Sound {
    /// For samples at this nominal rate.
    pub fn new(rate_hz: f64) -> Self {
        let stride = ((rate_hz / KEPT_HZ).round() as usize).clamp(1, 1000);
        let radius = if stride == 1 { 1 } else { 3 * stride };
        let tap = |i: usize| {
            let x = std::f32::consts::PI * (i as f32 - radius as f32);
            let sinc = if i == radius {
                1.0
            } else {
                (0.9 * x / stride as f32).sin() / (0.9 * x / stride as f32)
            };
            sinc * (0.5 + 0.5 * (x / radius as f32).cos())
        };
        let filter = (0..=2 * radius).map(tap).collect();
        let (kept, loudness, runs) = (Vec::new(), Vec::new(), Vec::new());
        Self {
            rate_hz,
            stride,
            filter,
            pending: vec![0.0; radius],
            received: 0,
            kept,
            loudness,
            runs,
        }
    }

    /// Adds the next samples. Jitter in the stamps is smoothed away, and a gap is kept.
    pub fn push(&mut self, first_sample_ns: i64, mono: &[f32]) {
        if mono.is_empty() {
            return;
        }
        let continues = self.runs.last_mut().is_some_and(|run| {
            let place = (self.received - run.first) as f64 / self.rate_hz;
            run.absorbs(place, seconds(first_sample_ns, run.first_ns) - place)
        });
        if !continues {
            self.runs.push(Run {
                first: self.received,
                first_ns: first_sample_ns,
                stamps: 1.0,
                ..Run::default()
            });
        }
        self.received += mono.len();
        let (block, radius) = (BLOCK * self.stride, self.filter.len() / 2);
        for part in mono.chunks(1 << 16) {
            self.pending.extend(part.iter().map(|&x| if x.abs() < 1e15 { x } else { 0.0 }));
            let mut done = 0;
            while let Some(samples) = self.pending.get(done..done + block + 2 * radius) {
                let filtered = (0..BLOCK)
                    .map(|k| lanes(&samples[k * self.stride..], &self.filter, |x, tap| x * tap));
                self.kept.extend(filtered.map(|x| ((x.to_bits() + 0x8000) >> 16) as u16));
                self.loudness.push(lanes(
                    &samples[radius - 1..],
                    &samples[radius..][..block],
                    |x, next| (next - x) * (next - x),
                ));
                done += block;
            }
            self.pending.drain(..done);
        }
    }

    pub(crate) fn first_ns(&self) -> Option<i64> {
        self.runs.first().map(|run| run.first_ns)
    }

    pub(crate) fn timed(&self, origin_ns: i64, side: Side) -> Result<Timed<'_>, Refusal> {
        if !(1.0..1e8).contains(&self.rate_hz) {
            return Err(Refusal::Malformed(side));
        }
        let step = self.stride as f64 / self.rate_hz;
        let mut stretches: Vec<Stretch> = Vec::new();
        for (k, run) in self.runs.iter().enumerate() {
            let first = run.first.div_ceil(self.stride);
            let end = self
                .runs
                .get(k + 1)
                .map_or(usize::MAX, |next| next.first.div_ceil(self.stride))
                .min(self.kept.len());
            let place = (first * self.stride - run.first) as f64 / self.rate_hz;
            let start = seconds(run.first_ns, origin_ns) + place + run.lateness(place);
            stretches.extend((first < end).then(|| Stretch {
                samples: first..end,
                start,
                step: step * (1.0 + run.slope()),
            }));
        }
        stretches.sort_by(|a, b| a.start.total_cmp(&b.start));
        let (first, last) =
            stretches.first().zip(stretches.last()).ok_or(Refusal::TooShort(side))?;
        let span = (first.start, last.time(last.samples.end as f64));
        Ok(Timed { sound: self, stretches, step, span, side })
    }
}

/// The sum of `term` over the length of `b`, in eight lanes that the compiler can run at once.
fn lanes(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a[..b.len()].as_chunks::<8>(), b.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|lane| sums[lane] + term(a[lane], b[lane]));
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| term(*a, *b)).sum::<f32>()
}

struct Stretch {
    samples: std::ops::Range<usize>,
    start: f64,
    step: f64,
}

impl Stretch {
    fn time(&self, sample: f64) -> f64 {
        self.start + (sample - self.samples.start as f64) * self.step
    }
}

/// A sound with its times in seconds from an origin.
pub(crate) struct Timed<'a> {
    sound: &'a Sound,
    stretches: Vec<Stretch>,
    pub step: f64,
    pub span: Span,
    side: Side,
}

impl Timed<'_> {
    fn sample(&self, i: usize) -> f64 {
        f64::from(f32::from_bits(u32::from(self.sound.kept[i]) << 16))
    }

    /// The sound at even times, and zero where there is none.
    pub fn read(&self, start: f64, step: f64, count: usize) -> Vec<f64> {
        let mut k =
            self.stretches.partition_point(|stretch| stretch.start <= start).saturating_sub(1);
        let value = |i: usize| {
            let time = start + i as f64 * step;
            while self.stretches.get(k + 1).is_some_and(|next| next.start <= time) {
                k += 1;
            }
            let Stretch { samples, start, step } = &self.stretches[k];
            let place = (time - start) / step;
            if place < 1.0 || place + 2.0 >= samples.len() as f64 {
                return 0.0;
            }
            let (whole, first) = (place as usize, samples.start + place as usize - 1);
            cubic(place - whole as f64)
                .iter()
                .enumerate()
                .map(|(k, weight)| weight * self.sample(first + k))
                .sum()
        };
        (0..count).map(value).collect()
    }

    /// A value for each block of `size` kept samples, at the block's middle.
    fn blocks(&self, size: usize, value: impl Fn(usize) -> f64) -> (Vec<f64>, Vec<f64>) {
        let (mut times, mut values) = (Vec::new(), Vec::new());
        for stretch in &self.stretches {
            for block in stretch.samples.start.div_ceil(size)..stretch.samples.end / size {
                let time = stretch.time((block * size) as f64 + 0.5 * (size - 1) as f64);
                if times.last().is_none_or(|&last| time > last) {
                    times.push(time);
                    values.push(value(block));
                }
            }
        }
        (times, values)
    }

    /// The root mean square over blocks of about `period`.
    pub fn amplitude(&self, period: f64) -> Result<Track, Refusal> {
        let count = ((period / (self.step * BLOCK as f64)) as usize).clamp(1, 1 << 20);
        let power = |block: usize| {
            mean(self.sound.loudness[block * count..][..count].iter().map(|&x| f64::from(x)))
        };
        let (times, values) = self.blocks(count * BLOCK, |block| power(block).sqrt());
        // The first block holds the step from silence, which is no sound.
        if values.len() > 2 && values[1..].iter().all(|x| *x == 0.0) {
            return Err(Refusal::Constant(self.side));
        }
        Track::new(times, vec![values], self.side)
    }

    /// The amplitude on a scale that gives quiet sounds their say.
    pub fn level(&self, period: f64) -> Result<Track, Refusal> {
        let mut track = self.amplitude(period)?;
        let values = &mut track.channels[0];
        let least = values.iter().copied().fold(f64::MAX, f64::min);
        let usual = (median(values.iter().copied()) - least).max(-0.3 * least).max(1e-30);
        values.iter_mut().for_each(|x| *x = ((*x - least) / usual).ln_1p());
        Ok(track)
    }

    /// The sound itself, averaged over blocks of about `period`.
    pub fn waveform(&self, period: f64) -> Result<Track, Refusal> {
        let size =
            ((period / self.step) as usize).clamp(1, 1 << 20).max(self.sound.kept.len() >> 21);
        let (times, values) = self
            .blocks(size, |block| mean((block * size..(block + 1) * size).map(|i| self.sample(i))));
        Track::new(times, vec![values], self.side)
    }
}
