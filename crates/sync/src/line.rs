//! The line between two clocks, and how well readings of the lag pin it down.

use crate::Refusal;
use crate::numbers::{mean, nanoseconds};

/// The greatest drift that is searched. It includes video at 29.97 fps that is labelled 30.
pub(crate) const MOST_DRIFT: f64 = 1.2e-3;
/// The drift between two ordinary crystals, assumed where the data cannot tell.
const USUAL_DRIFT: f64 = 50e-6;

/// From when to when.
pub(crate) type Span = (f64, f64);

pub(crate) fn middle(span: Span) -> f64 {
    0.5 * (span.0 + span.1)
}

/// What holds the drift near zero while there are few readings, each good to `tolerance`.
pub(crate) fn stiffness(tolerance: f64) -> f64 {
    (tolerance / MOST_DRIFT).powi(2)
}

/// `b = a + offset + drift * (a - at)`, in seconds.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Line {
    pub at: f64,
    pub offset: f64,
    pub drift: f64,
}

impl Line {
    pub fn level(at: f64, offset: f64) -> Self {
        Self { at, offset, drift: 0.0 }
    }

    pub fn lag(&self, a: f64) -> f64 {
        self.offset + self.drift * (a - self.at)
    }

    pub fn to_b(self, a: f64) -> f64 {
        a + self.lag(a)
    }

    pub fn inverse(self) -> Self {
        Self {
            at: self.to_b(self.at),
            offset: -self.offset,
            drift: -self.drift / (1.0 + self.drift),
        }
    }

    /// What both spans cover, on A's clock. It runs backwards if that is nothing.
    pub fn overlap(self, a: Span, b: Span) -> Span {
        let back = self.inverse();
        (a.0.max(back.to_b(b.0)), a.1.min(back.to_b(b.1)))
    }

    /// The line that adds the weighted least squares fit of the readings, with `stiffness` holding
    /// the drift near zero. Infinite stiffness keeps the drift as it is.
    pub fn corrected(self, readings: &[Reading], stiffness: f64) -> Option<Self> {
        let (weight, at, spread) = moments(readings);
        let shift = readings.iter().map(|r| r.pull).sum::<f64>() / weight;
        let turn = readings.iter().map(|r| r.pull * (r.at - at)).sum::<f64>();
        let tilt = (turn - stiffness * self.drift) / (spread + stiffness);
        let tilt = if spread > 0.0 && tilt.is_finite() { tilt } else { 0.0 };
        (weight > 0.0).then(|| Self { at, offset: self.lag(at) + shift, drift: self.drift + tilt })
    }
}

/// What one stretch says of the lag that a line leaves: `pull / weight`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Reading {
    pub at: f64,
    pub pull: f64,
    pub weight: f64,
}

impl Reading {
    /// A reading that was taken against `old`, as it would be against `new`.
    pub fn against(self, old: Line, new: Line) -> Self {
        Self { pull: self.pull + self.weight * (old.lag(self.at) - new.lag(self.at)), ..self }
    }
}

/// The readings' weight, their centre in time, and their weighted squares about it.
fn moments(readings: &[Reading]) -> (f64, f64, f64) {
    let weight: f64 = readings.iter().map(|r| r.weight).sum();
    let at = readings.iter().map(|r| r.weight * r.at).sum::<f64>() / weight;
    (weight, at, readings.iter().map(|r| r.weight * (r.at - at).powi(2)).sum())
}

/// Neighbours summed into at most `count` readings.
pub(crate) fn grouped(readings: &[Reading], count: usize) -> Vec<Reading> {
    let (n, count) = (readings.len(), count.min(readings.len()));
    let sum = |group: &[Reading]| {
        let size: f64 = group.iter().map(|r| r.weight.abs()).sum();
        Reading {
            at: group.iter().map(|r| r.weight.abs() * r.at).sum::<f64>() / size.max(1e-300),
            pull: group.iter().map(|r| r.pull).sum(),
            weight: group.iter().map(|r| r.weight).sum(),
        }
    };
    (0..count).map(|k| sum(&readings[k * n / count..(k + 1) * n / count])).collect()
}

/// A line with its standard uncertainties. `line.at` is where it is best known.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Fit {
    pub line: Line,
    pub sigma: f64,
    /// `None` if no drift is fitted.
    pub drift_sigma: Option<f64>,
    /// How far the lag strays from the line, where that is clearly more than noise.
    pub stray: f64,
}

impl Fit {
    /// Fits readings taken against `base`. The uncertainty comes from their scatter, not from a
    /// model of the noise, so it includes whatever differs from one stretch to the next.
    /// `flattery` is the factor by which the caller knows the scatter to be too small.
    pub fn new(base: Line, readings: &[Reading], may_drift: bool, flattery: f64) -> Option<Self> {
        let level = Line::level(base.at, base.offset);
        let readings: Vec<_> = readings.iter().map(|r| r.against(base, level)).collect();
        let solve = |sloped: bool| {
            let fit = Self::solve(level, &readings, sloped)?;
            Some(Self {
                sigma: fit.sigma * flattery,
                drift_sigma: fit.drift_sigma.map(|sigma| sigma * flattery),
                ..fit
            })
        };
        // The less likely a drift of its size, the more clearly it must show.
        let shown = |fit: &Self| {
            let (drift, sigma) = (fit.line.drift.abs(), fit.drift_sigma.unwrap_or(f64::MAX));
            let clear = if readings.len() < 12 { 12.0 } else { 6.0 };
            let long = readings[readings.len() - 1].at - readings[0].at > 30.0;
            sigma < if long { 12e-6 } else { 5e-6 }
                || (long && drift > 1.5 * sigma && sigma < 35e-6)
                || (long && drift > 3.0 * sigma && drift < 4.0 * USUAL_DRIFT)
                || (drift > clear * sigma && drift < 2.0 * MOST_DRIFT)
        };
        (may_drift && readings.len() >= 4)
            .then(|| solve(true))
            .flatten()
            .filter(shown)
            .or_else(|| solve(false))
    }

    fn solve(base: Line, readings: &[Reading], sloped: bool) -> Option<Self> {
        let (weight, at, spread) = moments(readings);
        if sloped && spread <= 0.0 {
            return None;
        }
        let line = base.corrected(readings, if sloped { 0.0 } else { f64::INFINITY })?;
        let left: Vec<_> = readings.iter().map(|r| r.against(base, line)).collect();
        let (mut level, mut slope) = (0.0, 0.0);
        for r in &left {
            let arm = if sloped { (r.at - at).powi(2) / spread } else { 0.0 };
            // A reading draws the line towards itself, and so hides part of its own error.
            let square = r.pull.powi(2)
                / (1.0 - (r.weight * (1.0 / weight + arm)).clamp(0.0, 0.8)).powf(1.5);
            level += square / (weight * weight);
            slope += square * arm / spread;
        }
        let freedom = (left.len() as f64 - 1.0 - f64::from(sloped)).max(2.5);
        let student = freedom / (freedom - 2.0);
        let (wander, stray) = wander(&left);
        let sigma = (level * student + wander * wander).sqrt();
        Some(Self { line, sigma, drift_sigma: sloped.then(|| (slope * student).sqrt()), stray })
    }

    /// The readings' lags, as pairs of times, for those that weigh enough to tell one.
    pub fn pairs(base: Line, readings: &[Reading]) -> Vec<(f64, f64)> {
        let typical = mean(readings.iter().map(|r| r.weight));
        let telling = readings.iter().filter(|r| r.weight > 0.2 * typical);
        telling.map(|r| (r.at, base.to_b(r.at) + r.pull / r.weight)).collect()
    }

    /// Adds an error that no scatter shows.
    pub fn widened(self, sigma: f64) -> Self {
        Self { sigma: self.sigma.hypot(sigma), ..self }
    }

    pub fn sigma_at(&self, a: f64) -> f64 {
        self.sigma.hypot(self.drift_sigma.unwrap_or(USUAL_DRIFT) * (a - self.line.at))
    }

    /// Refuses a lag that strays from the line by more than `limit`.
    pub fn steady(self, limit: f64) -> Result<Self, Refusal> {
        match self.stray > limit {
            true => Err(Refusal::WindowsDisagree { spread_ns: nanoseconds(self.stray) }),
            false => Ok(self),
        }
    }
}

/// The standard deviation and the range of slow changes in the residuals, each zero unless
/// windows differ by clearly more than the readings within them do.
fn wander(left: &[Reading]) -> (f64, f64) {
    if left.len() < 12 {
        return (0.0, 0.0);
    }
    let windows = grouped(left, (left.len() / 3).min(8));
    let (n, count) = (left.len(), windows.len());
    let typical = mean(windows.iter().map(|w| w.weight));
    let lag = |w: &Reading| w.pull / w.weight.max(0.5 * typical);
    let within = |(k, window): (usize, &Reading)| {
        let group = &left[k * n / count..(k + 1) * n / count];
        group.iter().map(|r| (r.pull - r.weight * lag(window)).powi(2)).sum::<f64>()
    };
    let noise = windows.iter().enumerate().map(within).sum::<f64>() / (n - count) as f64 * n as f64
        / count as f64;
    let between = mean(windows.iter().map(|w| w.pull * w.pull));
    let (low, high) =
        windows.iter().map(lag).fold((0.0, 0.0), |(low, high), x| (x.min(low), x.max(high)));
    let deviation = if between > 4.0 * noise { (between - noise).sqrt() / typical } else { 0.0 };
    (deviation, if between > 10.0 * noise { high - low } else { 0.0 })
}
