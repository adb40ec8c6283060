//! Measures how often and how evenly a stream was sampled.

use crate::arith::{SECOND, difference, div_round, median, pause_limit, saturate};
use crate::packed::Packed;
use crate::slots::{HORIZON, drops};

/// A long stream is judged by this many evenly spread excerpts.
const EXCERPTS: usize = 16;
const EXCERPT_LEN: usize = 16_384;

/// A period as an exact fraction: `ns` nanoseconds for `slots` samples. Both are positive.
#[derive(Debug, Clone, Copy, serde::Serialize, serde::Deserialize)]
pub(crate) struct Period {
    pub(crate) ns: i128,
    pub(crate) slots: i128,
}

impl Period {
    pub(crate) fn whole_ns(self) -> i64 {
        saturate(div_round(self.ns, self.slots)).max(1)
    }

    pub(crate) fn hertz(self) -> f64 {
        SECOND as f64 * self.slots as f64 / self.ns as f64
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Cadence {
    /// The slope of time against slot number; for an irregular stream, the mean step.
    pub(crate) period: Period,
    /// The lower and upper quartile of the slopes behind `period`.
    pub(crate) quartiles: [Period; 2],
    /// Whether rows can follow the stream.
    pub(crate) regular: bool,
    /// The period of most steps, if those are so even that a timer must have made them.
    pub(crate) timer: Option<Period>,
    /// Whether a regular stream seems to have dropped samples.
    pub(crate) has_drops: bool,
    pub(crate) median_step: i64,
    /// Half of the time outside pauses passes in steps at least this long.
    pub(crate) typical_wait: i64,
}

impl Cadence {
    /// Measures sorted times that lie within 2^62 ns. `None` if fewer than two of them differ.
    pub(crate) fn measure(times: &Packed) -> Option<Self> {
        let excerpts = excerpts(times);
        let mut steps: Vec<i64> = excerpts.iter().flat_map(|times| steps_of(times)).collect();
        if steps.iter().all(|&step| step == 0) {
            // The excerpts may have missed the only change.
            let ns = difference(times.last()?, times.first()?);
            let period = Period { ns, slots: times.len() as i128 - 1 };
            return (ns > 0).then(|| Self::irregular(period, 0, period.whole_ns()));
        }
        let median_step = median(&mut steps)?;
        steps.sort_unstable();
        let positive = &steps[steps.partition_point(|&step| step == 0)..];
        let pause = pause_limit(positive[(positive.len() - 1) / 2]);
        let unpaused = &steps[..steps.partition_point(|&step| step <= pause)];
        let mut cadence = Self::irregular(mean(unpaused), median_step, typical_wait(unpaused));

        // Averaging the ordinary steps undoes coarse rounding, as in 33, 33, 34 ms.
        let median_step = median_step.min(unpaused[unpaused.len() / 2]);
        let ordinary = within(unpaused, median_step, median_step / 2);
        if median_step > 0 {
            let guess = mean(ordinary).whole_ns();
            let even = within(&steps, guess, guess / 10);
            cadence.timer = (5 * even.len() >= 4 * steps.len()).then(|| mean(even));
            let runs = excerpts.iter().flat_map(|times| times.chunk_by(|a, b| b - a <= pause));
            if let Some((period, quartiles, has_drops)) = slope(runs, guess) {
                cadence = Self { period, quartiles, has_drops, regular: true, ..cadence };
            }
        }
        Some(cadence)
    }

    fn irregular(period: Period, median_step: i64, typical_wait: i64) -> Self {
        let quartiles = [period; 2];
        let (regular, timer, has_drops) = (false, None, false);
        Self { period, quartiles, regular, timer, has_drops, median_step, typical_wait }
    }

    /// Whether the samples look like changes of state that came when they came.
    pub(crate) fn is_sporadic(&self, samples: usize) -> bool {
        samples < 3
            || !self.regular
            || (self.timer.is_none() && self.period.whole_ns() > SECOND / 4)
    }
}

fn excerpts(times: &Packed) -> Vec<Vec<i64>> {
    if times.len() <= EXCERPTS * EXCERPT_LEN {
        return vec![times.iter().collect()];
    }
    let stride = (times.len() - EXCERPT_LEN) / (EXCERPTS - 1);
    (0..EXCERPTS).map(|n| (0..EXCERPT_LEN).map(|i| times.get(n * stride + i)).collect()).collect()
}

fn steps_of(times: &[i64]) -> impl Iterator<Item = i64> + '_ {
    times.windows(2).map(|pair| pair[1] - pair[0])
}

fn within(sorted: &[i64], centre: i64, margin: i64) -> &[i64] {
    let start = sorted.partition_point(|&value| value < centre - margin);
    &sorted[start..sorted.partition_point(|&value| value <= centre + margin)]
}

fn mean(steps: &[i64]) -> Period {
    Period { ns: steps.iter().map(|&step| i128::from(step)).sum(), slots: steps.len() as i128 }
}

fn typical_wait(sorted_steps: &[i64]) -> i64 {
    let mut remaining = mean(sorted_steps).ns / 2;
    let wait = sorted_steps.iter().rev().find(|&&step| {
        remaining -= i128::from(step);
        remaining <= 0
    });
    wait.copied().unwrap_or(0)
}

/// The interquartile mean of slopes taken across half of each run, their quartiles and whether there
/// were drops; `None` where the times fit no grid.
///
/// One odd interval would tilt a least-squares line from 30 to 29.97.
fn slope<'a>(
    runs: impl Iterator<Item = &'a [i64]>,
    guess: i64,
) -> Option<(Period, [Period; 2], bool)> {
    let (mut steps, mut on_grid, mut dropped) = (0i128, 0i128, 0i128);
    // The steps that were taken for drops, and how far they are off the grid in all.
    let (mut long_steps, mut long_error) = (0i128, 0i128);
    let mut slopes = Vec::new();
    for run in runs.filter(|run| run.len() > 1) {
        let (mut slots, mut catches_up) = (vec![0i128], false);
        let missing = drops(|i| run[i], run.len(), guess).skip(1);
        for (at, (step, missing)) in (1..).zip(steps_of(run).zip(missing)) {
            catches_up = missing > 0 || (catches_up && step < guess / 2);
            if step <= guess / 16 && !catches_up && is_extra(run, &slots, at, guess) {
                slots.push(slots[at - 1]);
                steps += 1;
                continue;
            }
            let advance = i128::from(missing) + 1;
            let error = i128::from(step) - advance * i128::from(guess);
            steps += 1;
            on_grid += i128::from(2 * error.abs() < guess.into());
            dropped += i128::from(missing);
            if missing > 0 {
                (long_steps, long_error) = (long_steps + 1, long_error + error);
            }
            slots.push(slots[slots.len() - 1] + advance);
        }
        let lag = run.len() / 2;
        let slope = |i: usize| Period {
            ns: difference(run[i], run[i - lag]),
            slots: slots[i] - slots[i - lag],
        };
        slopes.extend((lag..run.len()).map(slope).filter(|slope| slope.slots > 0));
    }
    // Real drops are whole periods. Many that fall short are a rate that varies.
    let varies = 50 * long_steps > steps
        && long_steps > 2
        && -4 * long_error > long_steps * i128::from(guess);
    if steps == 0 || 5 * on_grid < 4 * steps || dropped > steps || varies {
        return None;
    }
    slopes.sort_by(|a, b| (a.ns * b.slots).cmp(&(b.ns * a.slots)));
    let middle = &slopes[slopes.len() / 4..slopes.len() - slopes.len() / 4];
    let ns = middle.iter().map(|slope| slope.ns).sum();
    let slots = middle.iter().map(|slope| slope.slots).sum();
    (ns > 0).then_some((Period { ns, slots }, [*middle.first()?, *middle.last()?], dropped > 0))
}

/// Whether the sample `at`, whose time repeats, is one too many. One that only has a wrong stamp leaves
/// the later ones in their slots.
fn is_extra(run: &[i64], slots: &[i128], at: usize, period: i64) -> bool {
    let lag = |index: usize, slot: i128| i128::from(run[index]) - slot * i128::from(period);
    let before = (at.saturating_sub(HORIZON + 1)..at).map(|index| lag(index, slots[index])).min();
    let later = (at..run.len()).take(HORIZON).zip(slots[at - 1] + 1..);
    let mut after: Vec<_> = later.map(|(index, slot)| lag(index, slot)).collect();
    after.sort_unstable();
    before.is_some_and(|before| 2 * (before - after[after.len() / 2]) > period.into())
}
