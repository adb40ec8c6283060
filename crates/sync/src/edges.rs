//! When a signal switches on and off.

use crate::numbers::{mean, median, quantile, seconds, steps};
use crate::track::{Track, pace, rows};
use crate::{Refusal, Series, Side};

/// The edges of a train of pulses, each list in order.
#[derive(Debug, Clone, Default)]
pub(crate) struct Train {
    /// Where it leaves the level at which it rests.
    pub onsets: Vec<f64>,
    pub ends: Vec<f64>,
    /// The time between the samples that the edges were read from, or zero.
    pub resolution: f64,
    /// Whether no sample caught an edge halfway, so that each is known only to the resolution.
    pub abrupt: bool,
    /// For edges that were given as times, the step of which all are multiples, or zero.
    pub tick: f64,
}

/// A change between the samples `after - 1` and `after`, from one level to another.
struct Switch {
    after: usize,
    from: f64,
    to: f64,
}

impl Train {
    pub fn of_times(
        onsets: impl Iterator<Item = i64>,
        ends: impl Iterator<Item = i64>,
        origin_ns: i64,
    ) -> Self {
        let (onsets, ends): (Vec<i64>, Vec<i64>) = (onsets.collect(), ends.collect());
        let tick = seconds(tick_ns(&onsets), 0);
        let ordered = |mut times: Vec<i64>| {
            times.sort_unstable();
            times.dedup();
            times.into_iter().map(|time| seconds(time, origin_ns)).collect()
        };
        Self { onsets: ordered(onsets), ends: ordered(ends), tick, ..Self::default() }
    }

    pub fn of_series(series: &Series, origin_ns: i64, side: Side) -> Result<Self, Refusal> {
        if series.width != 1 {
            return Err(Refusal::Malformed(side));
        }
        let rows = rows(series, origin_ns, side, |row| row[0].is_finite())?;
        let (times, values): (Vec<f64>, Vec<f64>) =
            rows.iter().map(|row| (row.0, row.1[0])).unzip();
        Self::of_samples(&times, &values, side)
    }

    /// The moments at which a sound sets in: clicks, beeps and claps.
    pub fn of_loudness(amplitude: &Track) -> Self {
        let (times, values) = (&amplitude.times, &amplitude.channels[0]);
        let usual = median(values.iter().copied());
        let noise = usual - quantile(values.iter().copied(), 0.16);
        let [memory, attack] =
            [0.04, 0.006].map(|time| ((time / amplitude.period) as usize).max(2));
        let highest = |values: &[f64]| values.iter().fold(0.0, |most: f64, x| most.max(x - usual));
        let (mut found, mut i) = (Vec::new(), memory);
        while i + attack < values.len() {
            let here = values[i] - usual;
            if here > 8.0 * noise && here > 2.5 * highest(&values[i - memory..i - 1]) {
                let peak = highest(&values[i..i + attack]);
                let loud =
                    (i - 1..i + attack).find(|&k| values[k] - usual > 0.4 * peak).unwrap_or(i);
                found.push((times[loud] - 0.2 * amplitude.period, peak));
                i += memory;
            }
            i += 1;
        }
        let loud = quantile(found.iter().map(|onset| onset.1), 0.9);
        let onsets =
            found.into_iter().filter(|onset| onset.1 > 0.15 * loud).map(|onset| onset.0).collect();
        Self { onsets, ends: Vec::new(), resolution: amplitude.period, abrupt: true, tick: 0.0 }
    }

    fn of_samples(times: &[f64], values: &[f64], side: Side) -> Result<Self, Refusal> {
        if values.len() < 2 {
            return Err(Refusal::TooShort(side));
        }
        if values.iter().all(|x| *x == values[0]) {
            return Err(Refusal::Constant(side));
        }
        let switches =
            two_levels(values).map_or_else(|| jumps(values), |levels| crossings(values, levels));
        // A line that is logged only when it changes has its edges at the samples, not between.
        let logged = switches.len() as f64 > 0.6 * values.len() as f64;
        let (period, longest) = pace(times);
        let mut train = Self { resolution: if logged { 0.0 } else { period }, ..Self::default() };
        let (mut halfway, mut high) = (0, 0.0);
        for (k, &Switch { after, from, to }) in switches.iter().enumerate() {
            let interval = times[after] - times[after - 1];
            // A frame exposed across the edge is lit in proportion to its time after it.
            let [early, late] =
                [after - 1, after].map(|i| ((values[i] - from) / (to - from)).clamp(0.0, 1.0));
            let between = times[after] - interval * (early + late - 0.5).clamp(0.0, 1.0);
            halfway += usize::from(early > 0.15 || late < 0.85);
            if to > from {
                high += switches.get(k + 1).map_or(0.0, |next| times[next.after] - times[after]);
            }
            if logged || interval <= longest {
                let edges = if to > from { &mut train.onsets } else { &mut train.ends };
                edges.push(if logged { times[after] } else { between });
            }
        }
        train.abrupt = 4 * halfway < switches.len();
        if let [first, .., last] = &switches[..]
            && high > 0.75 * (times[last.after] - times[first.after])
        {
            std::mem::swap(&mut train.onsets, &mut train.ends);
        }
        Ok(train)
    }
}

/// The coarsest step of a device's timer that all the intervals are multiples of.
fn tick_ns(times: &[i64]) -> i64 {
    const TICKS_NS: [i64; 8] =
        [10_000_000, 5_000_000, 4_000_000, 2_000_000, 1_000_000, 500_000, 200_000, 100_000];
    let fits =
        |&tick: &i64| times.windows(2).all(|t| t[0].rem_euclid(tick) == t[1].rem_euclid(tick));
    TICKS_NS.into_iter().find(fits).unwrap_or(0)
}

/// The two levels at which the values rest, if they do.
pub(crate) fn two_levels(values: &[f64]) -> Option<(f64, f64)> {
    let finite = || values.iter().copied().filter(|x| x.is_finite());
    // The extremes find the rarest pulses, and the percentiles see past a few wild values.
    [0.0, 0.002].into_iter().find_map(|wild| {
        let cut = 0.5 * (quantile(finite(), wild) + quantile(finite(), 1.0 - wild));
        let (below, above) = (|| finite().filter(|x| *x <= cut), || finite().filter(|x| *x > cut));
        let (low, high) = (median(below()), median(above()));
        let near = |x: f64, level: f64| f64::from((x - level).abs() < 0.15 * (high - low));
        let rests = mean(below().map(|x| near(x, low))) > 0.85
            && mean(above().map(|x| near(x, high))) > 0.85;
        (rests && high > low && below().count().min(above().count()) >= 3).then_some((low, high))
    })
}

/// Crossings of the middle that go on to the other level, so that noise on an edge counts once.
fn crossings(values: &[f64], (low, high): (f64, f64)) -> Vec<Switch> {
    let share = |i: usize| (values[i] - low) / (high - low);
    let (mut on, mut crossed, mut switches) = (share(0) > 0.5, 1, Vec::new());
    for i in 1..values.len() {
        if (share(i) > 0.5) != (share(i - 1) > 0.5) {
            crossed = i;
        }
        if if on { share(i) < 0.35 } else { share(i) > 0.65 } {
            let (from, to) = if on { (high, low) } else { (low, high) };
            switches.push(Switch { after: crossed, from, to });
            on = !on;
        }
    }
    switches
}

/// Sudden changes, each against the levels just around it: the light in a room does not stay put.
fn jumps(values: &[f64]) -> Vec<Switch> {
    let changes: Vec<f64> = steps(values).collect();
    // Of normal noise, two fifths lie within 0.52 standard deviations.
    let noise = quantile(changes.iter().map(|x| x.abs()), 0.4) / 0.52;
    let mut switches: Vec<Switch> = Vec::new();
    for (i, &change) in changes.iter().enumerate() {
        let along =
            |k: Option<usize>| k.and_then(|k| changes.get(k)).map_or(0.0, |x| x * change.signum());
        let (before, after) = (along(i.checked_sub(1)), along(Some(i + 1)));
        if change.abs() > before && change.abs() >= after {
            // An edge within a frame's exposure takes two steps.
            let rest = before.max(after).max(0.0) * change.signum();
            let (from, to) = if before > after {
                (values[i] - rest, values[i + 1])
            } else {
                (values[i], values[i + 1] + rest)
            };
            if (to - from).abs() > 4.5 * noise {
                switches.push(Switch { after: i + 1, from, to });
            }
        }
    }
    // The size of the light's own jumps, which lesser changes approach from below.
    let sizes = || switches.iter().map(|switch| (switch.to - switch.from).abs());
    let mut size = mean(sizes());
    for _ in 0..4 {
        size = median(sizes().filter(|x| *x >= 0.7 * size)).max(size.min(quantile(sizes(), 0.9)));
    }
    switches.retain(|switch| (switch.to - switch.from).abs() > 0.45 * size);
    switches
}
