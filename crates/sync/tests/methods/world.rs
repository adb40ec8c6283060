//! Made-up causes, and the clocks and sensors that record them. The truth is known by construction.

use std::f64::consts::TAU;

use ca3_sync::{Series, Signal};

pub struct Dice(fastrand::Rng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15)))
    }

    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.0.f64()
    }

    /// As likely in each octave.
    pub fn scale(&mut self, low: f64, high: f64) -> f64 {
        self.between(low.ln(), high.ln()).exp()
    }

    pub fn chance(&mut self, share: f64) -> bool {
        self.0.f64() < share
    }

    pub fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.0.usize(..choices.len())]
    }

    /// Close to normal, and quick.
    pub fn noise(&mut self) -> f64 {
        let bits = self.0.u64(..);
        let sum: u64 = (0..4).map(|part| (bits >> (16 * part)) & 0xffff).sum();
        (sum as f64 / 65535.0 - 2.0) * 3f64.sqrt()
    }
}

/// A device's clock against true seconds.
#[derive(Clone, Copy)]
pub struct Clock {
    pub epoch_ns: i64,
    pub drift: f64,
}

impl Clock {
    /// Two clocks, up to 100 ppm and perhaps decades apart.
    pub fn pair(dice: &mut Dice) -> [Self; 2] {
        [0.0, dice.between(-100e-6, 100e-6)].map(|drift| {
            let epoch_ns = dice.one_of(&[0, 1_700_000_000_000_000_000])
                + (dice.between(-500.0, 500.0) * 1e9) as i64;
            Self { epoch_ns, drift }
        })
    }

    pub fn stamp(&self, time: f64) -> i64 {
        self.epoch_ns + (time * (1.0 + self.drift) * 1e9).round() as i64
    }

    pub fn time(&self, stamp: i64) -> f64 {
        (stamp - self.epoch_ns) as f64 / 1e9 / (1.0 + self.drift)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    Smooth,
    Walk,
    Tones,
    Bumps,
    Ringing,
    Gait,
    /// Rests, and smooth moves from one place to the next.
    Moves,
}

pub const SHAPES: [Shape; 7] = [
    Shape::Smooth,
    Shape::Walk,
    Shape::Tones,
    Shape::Bumps,
    Shape::Ringing,
    Shape::Gait,
    Shape::Moves,
];

/// A function of time with a standard deviation of one.
pub struct Cause {
    values: Vec<f64>,
    step: f64,
}

impl Cause {
    /// From 0 to `length` seconds, with most of its changes below about `hz`.
    pub fn new(dice: &mut Dice, shape: Shape, hz: f64, length: f64) -> Self {
        const STEPS: f64 = 48.0;
        let n = (length * hz * STEPS) as usize + 3;
        let lowpass = |mut values: Vec<f64>, pole: f64, order: usize| {
            for _ in 0..order {
                (1..values.len()).for_each(|i| values[i] += pole * values[i - 1]);
            }
            values.split_off(values.len() - n)
        };
        let mut white = || (0..n + 500).map(|_| dice.noise()).collect::<Vec<_>>();
        let values: Vec<f64> = match shape {
            Shape::Smooth => lowpass(white(), 0.86, 3),
            Shape::Walk => lowpass(lowpass(white(), 0.8, 2), 0.999, 1),
            Shape::Ringing => {
                let (mut x, r) = (white(), 0.975);
                (2..x.len()).for_each(|i| {
                    x[i] += 2.0 * r * (TAU / STEPS).cos() * x[i - 1] - r * r * x[i - 2]
                });
                x.split_off(500)
            }
            Shape::Gait => {
                let (pace, force) = (lowpass(white(), 0.98, 2), lowpass(white(), 0.98, 2));
                let mut phase = 0.0;
                let stride = |i: usize| {
                    phase += TAU / STEPS / 2.0 * (1.0 + pace[i] / 2000.0);
                    (1.0 + force[i] / 900.0) * (phase.sin() + 0.5 * (2.0 * phase + 1.0).sin())
                };
                (0..n).map(stride).collect()
            }
            Shape::Tones => {
                let tones: Vec<_> = (0..dice.one_of(&[5, 8, 20]))
                    .map(|_| {
                        [dice.between(0.1, 1.0), dice.between(0.0, TAU), dice.between(0.4, 1.0)]
                    })
                    .collect();
                (0..n)
                    .map(|i| {
                        tones
                            .iter()
                            .map(|[f, phase, size]| {
                                size * (TAU * f * i as f64 / STEPS + phase).sin()
                            })
                            .sum()
                    })
                    .collect()
            }
            Shape::Bumps | Shape::Moves => {
                let (mut values, mut level) = (Vec::new(), 0.0);
                while values.len() < n {
                    let (cells, next) =
                        ((dice.between(0.7, 2.0) * STEPS) as usize, dice.between(-1.0, 1.0));
                    values.extend(vec![level; (dice.scale(0.1, 5.0) * STEPS) as usize]);
                    let shares = (0..cells).map(|i| i as f64 / cells as f64);
                    if let Shape::Moves = shape {
                        values.extend(shares.map(|x| {
                            level + (next - level) * x.powi(3) * (10.0 - 15.0 * x + 6.0 * x * x)
                        }));
                        level = next;
                    } else {
                        values.extend(shares.map(|x| (1.2 + next) * (1.0 - (TAU * x).cos())));
                    }
                }
                values
            }
        };
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        let deviation =
            (values.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / values.len() as f64).sqrt();
        Self {
            values: values.iter().map(|x| (x - mean) / deviation).collect(),
            step: 1.0 / (hz * STEPS),
        }
    }

    pub fn at(&self, time: f64) -> f64 {
        let place = (time / self.step).clamp(0.0, self.values.len() as f64 - 1.001);
        let i = place as usize;
        self.values[i] + (place - i as f64) * (self.values[i + 1] - self.values[i])
    }
}

/// When a device samples, and how it stamps.
pub struct Sensor {
    /// The true time of each sample, and its stamp.
    pub samples: Vec<(f64, i64)>,
}

impl Sensor {
    /// Starts late and stops early by up to a fifth of `length`. Some sample unevenly, some stamp
    /// with jitter, some drop samples and some have a gap.
    pub fn new(dice: &mut Dice, clock: Clock, hz: f64, length: f64) -> Self {
        let (from, to) = (dice.between(0.0, 0.2) * length, dice.between(0.8, 1.0) * length);
        let (uneven, jitter, dropped) = (
            dice.one_of(&[0.0, 0.0, 0.4]),
            dice.one_of(&[0.0, 0.0, 0.05]),
            dice.one_of(&[0.0, 0.0, 0.05]),
        );
        let gap = dice.between(from, to);
        let gap = gap..gap + dice.one_of(&[0.0, 0.0, 0.1]) * length;
        let sample = |i: usize| {
            let time = from + (i as f64 + uneven * dice.between(-1.0, 1.0)) / hz;
            let stamp = clock.stamp(time + jitter * dice.noise() / hz);
            (!gap.contains(&time) && !dice.chance(dropped)).then_some((time, stamp))
        };
        Self { samples: (0..((to - from) * hz) as usize).filter_map(sample).collect() }
    }

    pub fn record<const N: usize>(&self, mut row: impl FnMut(f64) -> [f64; N]) -> Series {
        let values = self.samples.iter().flat_map(|sample| row(sample.0)).collect();
        Series::new(self.samples.iter().map(|sample| sample.1).collect(), N, values)
    }
}

/// Two signals, their clocks, and the error in seconds that a match may have.
pub struct Trial {
    pub signals: [Signal; 2],
    pub clocks: [Clock; 2],
    pub limit: f64,
    pub label: String,
}

impl Trial {
    pub fn true_b(&self, a_ns: i64) -> i64 {
        self.clocks[1].stamp(self.clocks[0].time(a_ns))
    }

    pub fn either_way(mut self, dice: &mut Dice) -> Self {
        if dice.chance(0.5) {
            self.signals.reverse();
            self.clocks.reverse();
        }
        self
    }
}

pub const SECOND: i64 = 1_000_000_000;

/// `cause` at 100 Hz over `span` with a little noise, each sample stamped `late(time)` seconds late.
pub fn plain(
    seed: u64,
    span: (f64, f64),
    late: impl Fn(f64) -> f64,
    cause: impl Fn(f64) -> f64,
) -> Series {
    let mut dice = Dice::new(seed);
    let times = (0..((span.1 - span.0) * 100.0) as usize).map(|i| span.0 + i as f64 / 100.0);
    let (times, values) = times
        .map(|time| (((time + late(time)) * 1e9) as i64, cause(time) + 0.02 * dice.noise()))
        .unzip();
    Series::scalar(times, values)
}

pub fn events(times: impl IntoIterator<Item = f64>) -> Signal {
    Signal::Events(times.into_iter().map(|time| (time * 1e9).round() as i64).collect())
}

#[track_caller]
pub fn assert_offset(found: Result<ca3_sync::Found, ca3_sync::Refusal>, seconds: f64, within: f64) {
    let offset = found.unwrap().offset_ns as f64 / 1e9;
    assert!((offset - seconds).abs() < within, "{offset} s is not {seconds} s");
}
