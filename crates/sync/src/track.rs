//! A series made fit for use: in order, complete, and with its gaps known.

use crate::line::Span;
use crate::numbers::{dot, keep_top, mean, median, quantile, seconds, steps};
use crate::{Refusal, Series, Side};

const FEWEST_SAMPLES: usize = 8;
const MOST_CHANNELS: usize = 48;

#[derive(Debug, Clone)]
pub(crate) struct Track {
    pub times: Vec<f64>,
    pub channels: Vec<Vec<f64>>,
    /// Whether the signal is how fast the channels change. Sums of increments are kept so, since
    /// dividing each by its own interval would magnify the jitter of the stamps.
    pub rate: bool,
    pub period: f64,
    pub gaps: Vec<Span>,
}

/// The rows of a series that `usable` accepts, in order of time.
pub(crate) fn rows(
    series: &Series,
    origin_ns: i64,
    side: Side,
    usable: impl Fn(&[f64]) -> bool,
) -> Result<Vec<(f64, &[f64])>, Refusal> {
    if series.width == 0
        || series.times.len().checked_mul(series.width) != Some(series.values.len())
    {
        return Err(Refusal::Malformed(side));
    }
    let times = series.times.iter().map(|&time| seconds(time, origin_ns));
    let mut rows: Vec<_> =
        times.zip(series.values.chunks(series.width)).filter(|row| usable(row.1)).collect();
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    // A few stamps far from the rest, such as zeros before a clock was set, would stretch the grid.
    if let Some(last) = rows.len().checked_sub(1) {
        let (from, to) = (rows[last / 20].0, rows[last - last / 20].0);
        let reach = 10.0 * (to - from);
        rows.retain(|row| (from - reach..=to + reach).contains(&row.0));
    }
    Ok(rows)
}

impl Track {
    pub fn of(series: &Series, origin_ns: i64, side: Side) -> Result<Self, Refusal> {
        let rows = rows(series, origin_ns, side, |row| row.iter().any(|x| x.is_finite()))?;
        let times: Vec<f64> = rows.iter().map(|row| row.0).collect();
        let channel = |k: usize| filled(&times, rows.iter().map(|row| row.1[k]).collect());
        let channels = (0..series.width).filter_map(channel).map(tamed).collect();
        Self::new(times, channels, side)
    }

    /// The rate of the increments, each of which ends at its time. The first is not used.
    pub fn of_increments(
        times: Vec<f64>,
        increments: Vec<Vec<f64>>,
        side: Side,
    ) -> Result<Self, Refusal> {
        let sums = increments.into_iter().map(|channel| running_sum(tamed(channel))).collect();
        Ok(Self::new(times, sums, side)?.rate())
    }

    pub fn new(times: Vec<f64>, mut channels: Vec<Vec<f64>>, side: Side) -> Result<Self, Refusal> {
        let (period, longest) = pace(&times);
        if times.len() < FEWEST_SAMPLES || period <= 0.0 {
            return Err(Refusal::TooShort(side));
        }
        if channels.iter().all(|channel| channel.iter().all(|x| *x == channel[0])) {
            return Err(Refusal::Constant(side));
        }
        for channel in &mut channels {
            let centre = mean(channel.iter().copied());
            channel.iter_mut().for_each(|x| *x -= centre);
        }
        if channels.len() > MOST_CHANNELS {
            keep_top(&mut channels, MOST_CHANNELS, |channel| dot(channel, channel));
        }
        let gaps =
            times.windows(2).map(|t| (t[0], t[1])).filter(|gap| gap.1 - gap.0 > longest).collect();
        Ok(Self { times, channels, rate: false, period, gaps })
    }

    pub fn span(&self) -> Span {
        (self.times[0], self.times[self.times.len() - 1])
    }

    pub fn delay(&mut self, by: f64) {
        self.times.iter_mut().for_each(|time| *time += by);
        self.gaps.iter_mut().for_each(|gap| *gap = (gap.0 + by, gap.1 + by));
    }

    pub fn rate(self) -> Self {
        Self { rate: true, ..self }
    }

    /// How fast each channel moves, in either direction, over steps of about `period`.
    pub fn speeds(&self, period: f64) -> Self {
        let stride = ((period / self.period) as usize).clamp(1, self.times.len() / 2);
        let thinned = |values: &[f64]| values.iter().step_by(stride).copied().collect::<Vec<_>>();
        let travelled = |channel: &Vec<f64>| {
            running_sum([0.0].into_iter().chain(steps(&thinned(channel)).map(f64::abs)).collect())
        };
        let channels = self.channels.iter().map(travelled).collect();
        Self {
            times: thinned(&self.times),
            channels,
            rate: true,
            period: self.period * stride as f64,
            gaps: self.gaps.clone(),
        }
    }

    /// One channel: the length of each step that all channels take together.
    pub fn together(&self) -> Self {
        let step = |i: usize| {
            self.channels.iter().map(|c| (c[i] - c[i.max(1) - 1]).powi(2)).sum::<f64>().sqrt()
        };
        let channels = vec![running_sum((0..self.times.len()).map(step).collect())];
        Self {
            times: self.times.clone(),
            channels,
            rate: true,
            period: self.period,
            gaps: self.gaps.clone(),
        }
    }
}

fn running_sum(mut values: Vec<f64>) -> Vec<f64> {
    (1..values.len()).for_each(|i| values[i] += values[i - 1]);
    values
}

/// The usual time between samples, and the longest that is not a gap.
pub(crate) fn pace(times: &[f64]) -> (f64, f64) {
    let longest = 2.5 * quantile(steps(times), 0.9);
    let long: Vec<f64> = steps(times).filter(|step| *step > longest).collect();
    // Samples that are stamped in bursts tell only as much as the bursts do.
    if long.len() >= 20 && long.iter().sum::<f64>() > 0.8 * steps(times).sum::<f64>() {
        let between = median(long);
        return (between, 3.0 * between);
    }
    let period = mean(steps(times).filter(|step| *step <= longest));
    (period, longest.max(3.5 * period))
}

/// Bridges absent values with straight lines. `None` if all are absent.
fn filled(times: &[f64], mut values: Vec<f64>) -> Option<Vec<f64>> {
    let mut before = values.iter().position(|x| x.is_finite())?;
    let first = values[before];
    values[..before].fill(first);
    for i in before + 1..values.len() {
        if values[i].is_finite() {
            for k in before + 1..i {
                let share = (times[k] - times[before]) / (times[i] - times[before]).max(1e-12);
                values[k] = values[before] + share * (values[i] - values[before]);
            }
            before = i;
        }
    }
    let last = values[before];
    values[before..].fill(last);
    Some(values)
}

/// Limits values far outside the rest, such as a sensor's code for "no reading".
fn tamed(mut values: Vec<f64>) -> Vec<f64> {
    let [low, high] = [0.01, 0.99].map(|share| quantile(values.iter().copied(), share));
    let reach = if high > low { 10.0 * (high - low) } else { f64::MAX };
    let (low, high) = ((low - reach).max(-1e100), (high + reach).min(1e100));
    values.iter_mut().for_each(|x| *x = x.max(low).min(high));
    values
}
