//! A stream's numbers with their times, in bounded memory.

use ca3_core::{Cancellation, Recording, Select, Stream};
use ca3_format::Result;
use ca3_recipe::Selection;
use ca3_sync::{Series, Signal};

use super::signals::Signals;

/// Beyond so many numbers, neighbouring samples are averaged: over an hour, to a scalar at 1 kHz.
const MOST_VALUES: u64 = 4 << 20;
/// A value that holds until the next is sampled about so often, but not above 1 kHz.
const HELD_VALUES: i64 = 1 << 20;
/// Rows that come faster are samples, whatever they hold.
const LEAST_PULSE_GAP_NS: i64 = 20_000_000;

impl Signals<'_> {
    pub fn series(&self, selection: &Selection) -> Result<Series> {
        let (stream, width) = (selection.stream, selection.elements.len());
        let count = self.recording.sample_count(stream).saturating_mul(width as u64);
        let mut blocks = Blocks::new(width, count.div_ceil(MOST_VALUES).max(1));
        let mut samples = 0..;
        for batch in self.recording.read_all(stream, Select::All)? {
            Cancellation::check()?;
            let batch = batch?;
            let values = selection.numbers(&self.stream(stream).fields, &batch)?.values;
            let rows = values.chunks_exact(width.max(1)).zip(batch.ticks.values());
            for ((row, &ticks), sample) in rows.zip(&mut samples) {
                if let Some(time) = self.placement.time(stream, sample, ticks) {
                    blocks.push(time, row);
                }
            }
        }
        blocks.close();
        Ok(blocks.series)
    }
}

/// Averages runs of samples. A run ends early at a gap, and where a quaternion changes its sign.
struct Blocks {
    series: Series,
    length: u64,
    count: u64,
    first_ns: i64,
    last_ns: i64,
    elapsed_ns: f64,
    sums: Vec<f64>,
}

impl Blocks {
    fn new(width: usize, length: u64) -> Self {
        let series = Series::new(Vec::new(), width, Vec::new());
        Self {
            series,
            length,
            count: 0,
            first_ns: 0,
            last_ns: 0,
            elapsed_ns: 0.0,
            sums: vec![0.0; width],
        }
    }

    fn push(&mut self, time_ns: i64, row: &[f64]) {
        let is_flipped = || {
            let product: f64 = row.iter().zip(&self.sums).map(|(value, sum)| value * sum).sum();
            row.len() == 4 && (product / self.count as f64 + 1.0).abs() < 0.05
        };
        let follows = time_ns.abs_diff(self.last_ns) < LEAST_PULSE_GAP_NS as u64 * self.length;
        if self.count == self.length || (self.count > 0 && (!follows || is_flipped())) {
            self.close();
        }
        if self.count == 0 {
            self.first_ns = time_ns;
        }
        self.elapsed_ns += time_ns.saturating_sub(self.first_ns) as f64;
        self.sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
        (self.count, self.last_ns) = (self.count + 1, time_ns);
    }

    fn close(&mut self) {
        if self.count > 0 {
            let count = self.count as f64;
            self.series.times.push(self.first_ns.saturating_add((self.elapsed_ns / count) as i64));
            self.series.values.extend(self.sums.iter_mut().map(|sum| std::mem::take(sum) / count));
            (self.count, self.elapsed_ns) = (0, 0.0);
        }
    }
}

/// Tells samples from a log that has a row for each pulse, for each edge, or for each change.
pub(super) fn interpreted(stream: &Stream, series: Series) -> Signal {
    let values = &series.values;
    if series.width == 1 && values.len() > 1 && series.times.is_sorted() {
        let steps = || values.windows(2).map(|pair| pair[1] - pair[0]);
        let counts = steps().all(|step| step == 0.0)
            || steps().all(|step| step >= 1.0 && step.fract() == 0.0);
        if counts && is_sporadic(&series.times) {
            return Signal::Events(series.times);
        }
        let (low, high) = values
            .iter()
            .fold((f64::MAX, f64::MIN), |(low, high), &it| (it.min(low), it.max(high)));
        let has_two_values =
            low < high && values.iter().all(|&value| value == low || value == high);
        let changing =
            steps().filter(|&step| step != 0.0).count() as f64 / (values.len() - 1) as f64;
        let lists_edges = changing > if is_sporadic(&series.times) { 0.67 } else { 0.95 };
        if has_two_values && (stream.on_change || lists_edges) {
            let rows = series.times.windows(2).zip(values.windows(2));
            let pulses = rows.filter(|(_, levels)| **levels == [high, low]);
            return Signal::Intervals(pulses.map(|(times, _)| (times[0], times[1])).collect());
        }
    }
    Signal::Values(if stream.on_change && series.times.is_sorted() { held(series) } else { series })
}

/// Whether rows come now and then, and not at a rate.
pub(super) fn is_sporadic(times: &[i64]) -> bool {
    let mut steps: Vec<_> = times.windows(2).map(|pair| pair[1].saturating_sub(pair[0])).collect();
    steps.sort_unstable();
    let [short, long] =
        [1, 3].map(|quarters| steps.get(steps.len() * quarters / 4).map_or(0, |&it| it));
    long > LEAST_PULSE_GAP_NS && long.saturating_sub(short) > long / 5
}

/// The values at even times, each until the next.
fn held(series: Series) -> Series {
    let (Some(&first), Some(&last)) = (series.times.first(), series.times.last()) else {
        return series;
    };
    let step = (last.saturating_sub(first) / HELD_VALUES)
        .saturating_mul(series.width as i64)
        .max(1_000_000);
    let times: Vec<_> = (first..=last).step_by(step as usize).collect();
    let row = |&time: &i64| {
        let at = series.times.partition_point(|&other| other <= time) - 1;
        &series.values[at * series.width..][..series.width]
    };
    let values = times.iter().flat_map(row).copied().collect();
    Series::new(times, series.width, values)
}
