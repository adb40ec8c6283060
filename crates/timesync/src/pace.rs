//! Decides the rate of the rows, and whether they follow a stream.

use ca3_core::Kind;

use crate::arith::{SECOND, difference, median, pause_limit, scale};
use crate::cadence::Period;
use crate::class::TELLING_SAMPLES;
use crate::plan::Spacing;
use crate::rate::{SNAP_PPB, default_rate, excess, nominal_rate, rough_rate};
use crate::rows::Rows;
use crate::track::Track;
use crate::{Error, Fps, Options, Result};

/// A faster stream would make more rows than anyone wants without asking.
const FASTEST_REFERENCE_HZ: u64 = 250;
/// A reference that is further off a dataset's rate than this has another rate.
const SAME_RIG_PPB: i128 = 100_000_000;
/// The least lag of so many rows is not moved by a late one.
const BLOCK: usize = 8;
/// The blocks over which a change of rate is measured.
const WINDOW: usize = 4;

/// How a recording's rows are spaced.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Pace {
    pub(crate) reference: Option<String>,
    pub(crate) rate: Fps,
    pub(crate) spacing: Spacing,
    pub(crate) period_ns: i64,
    /// The period of a reference that is followed, and how far off that may be, in parts per billion.
    pub(crate) measured: Option<(Period, i128)>,
}

fn rate_of(track: &Track) -> Option<Fps> {
    Some(nominal_rate(track.cadence()?, track.source.stream.rate))
}

/// `is_on_change` says what is known of a stream beyond its own spacing.
pub(crate) fn choose_reference<'a>(
    timeline: &[&'a Track],
    options: &Options,
    is_on_change: impl Fn(&Track) -> bool,
) -> Result<Option<&'a Track>> {
    if let Some(name) = &options.reference {
        let empty = || Error::Unsuitable {
            option: "reference",
            stream: Some(name.clone()),
            reason: "it has no sample",
        };
        return timeline
            .iter()
            .find(|track| track.name() == name)
            .map(|&track| Some(track))
            .ok_or_else(empty);
    }
    let of_kind =
        |kind| timeline.iter().copied().filter(move |track| track.source.stream.kind == kind);
    let camera = of_kind(Kind::Frames).find(|track| track.times().len() > 1);
    let signals = of_kind(Kind::Signal).filter_map(|track| {
        let cadence = track.cadence().filter(|cadence| cadence.regular)?;
        let sampled = !track.source.stream.on_change
            && !cadence.is_sporadic(track.times().len())
            && !is_on_change(track);
        let rate = rate_of(track)?;
        let slow_enough = rate.period_ns() >= SECOND / FASTEST_REFERENCE_HZ as i64;
        (slow_enough && (sampled || timeline.len() == 1)).then_some((rate.period_ns(), track))
    });
    Ok(camera.or_else(|| signals.min_by_key(|&(period, _)| period).map(|(_, track)| track)))
}

/// Whether a stream has only a few samples beside one with many.
pub(crate) fn is_outnumbered(track: &Track, timeline: &[&Track]) -> bool {
    track.times().len() < TELLING_SAMPLES
        && timeline.iter().any(|other| other.times().len() > 4 * TELLING_SAMPLES)
}

/// Whether times that were counted have a pause. No sample was lost there: it is how episodes are kept apart.
fn is_counted_in_parts(track: &Track, rate: Fps, options: &Options) -> bool {
    let own = track.cadence().map_or(0, |cadence| cadence.period.whole_ns());
    let limit = pause_limit(rate.period_ns().max(own));
    let limit = options.max_gap.map_or(limit, |gap| gap.as_nanos());
    track.source.stream.nominal_times && track.times().steps().any(|step| step > limit.into())
}

impl Pace {
    pub(crate) fn of(timeline: &[&Track], reference: Option<&Track>, options: &Options) -> Self {
        let cadence = reference.and_then(Track::cadence);
        let (rate, spacing) = match (options.fps, reference, cadence) {
            (Some(rate), Some(track), _) if is_counted_in_parts(track, rate, options) => {
                (rate, Spacing::UniformRuns)
            }
            (Some(rate), ..) => (rate, Spacing::Uniform),
            (None, Some(track), Some(cadence)) => (
                nominal_rate(cadence, track.source.stream.rate),
                if cadence.regular { Spacing::Follow } else { Spacing::UniformRuns },
            ),
            (None, Some(track), None) => {
                (track.source.stream.rate.map_or_else(default_rate, Fps::capped), Spacing::Follow)
            }
            (None, None, _) => {
                let rates = timeline.iter().filter_map(|track| rate_of(track));
                let fastest = rates.min_by_key(|rate| rate.period_ns());
                let slower = fastest.filter(|rate| rate.period_ns() > default_rate().period_ns());
                (slower.unwrap_or_else(default_rate), Spacing::UniformRuns)
            }
        };
        let measured = cadence.filter(|_| spacing == Spacing::Follow).map(|cadence| {
            let [short, long] = cadence.quartiles.map(|it| excess(rate.ratio(), it).unwrap_or(0));
            (cadence.period, (long - short).min(SAME_RIG_PPB / 2))
        });
        Self {
            reference: reference.map(|track| track.name().clone()),
            rate,
            spacing,
            period_ns: measured.map_or(rate.period_ns(), |(period, _)| period.whole_ns()),
            measured,
        }
    }

    fn grid(&self, rate: Fps) -> Self {
        let (spacing, period_ns) = (Spacing::UniformRuns, rate.period_ns());
        Self { reference: self.reference.clone(), rate, spacing, period_ns, measured: None }
    }

    /// This pace at a dataset's rate. `None` if it has that rate already, or is to keep its own.
    /// Unless the dataset `needs_one`, only a rate that the times cannot tell from its own is taken.
    pub(crate) fn at(&self, rate: Fps, needs_one: bool) -> Option<Self> {
        if rate == self.rate || self.spacing == Spacing::Uniform {
            return None;
        }
        let Some((period, scatter)) = self.measured else {
            let grid = self.grid(rate);
            return needs_one.then_some(Self { spacing: self.spacing, ..grid });
        };
        let off = excess(rate.ratio(), period)?.abs();
        if off <= scatter || (needs_one && off <= SNAP_PPB) {
            return Some(Self { rate, ..self.clone() });
        }
        (needs_one && off <= SAME_RIG_PPB).then(|| self.grid(rate))
    }

    /// Where rows that follow the reference would stretch time: a grid at its usual rate, and by how many
    /// nanoseconds they would.
    pub(crate) fn unstretched(&self, rows: &Rows) -> Option<(Self, i128)> {
        self.measured?;
        let runs = || rows.runs.iter().map(|run| &rows.times[run.clone()]);
        let stretch = runs().filter_map(|times| stretch(times, self.period_ns)).max()?;
        let steps = runs().flat_map(|times| times.windows(2).map(|pair| pair[1] - pair[0]));
        // A repeated stamp is no step.
        let steps: Vec<_> = steps.filter(|&step| step > self.period_ns / 16).collect();
        let mut lengths: Vec<i64> = steps.chunks_exact(BLOCK).map(|it| it.iter().sum()).collect();
        let usual =
            Period { ns: median(&mut lengths).filter(|&ns| ns > 0)?.into(), slots: BLOCK as i128 };
        Some((self.grid(rough_rate(usual, None).map_or(self.rate, Fps::capped)), stretch))
    }
}

/// How far the times of a run part from an even spacing, if that is more than jitter and a little wander.
fn stretch(times: &[i64], period: i64) -> Option<i128> {
    let lag = |row: usize| difference(times[row], times[0]) - row as i128 * i128::from(period);
    let blocks =
        (0..times.len() / BLOCK).filter_map(|n| (n * BLOCK..(n + 1) * BLOCK).map(lag).min());
    let lags: Vec<_> = blocks.collect();
    let stretch = lags.iter().max()? - lags.iter().min()?;
    let noticeable = i128::from(scale(period, 5, 2));
    let apart = WINDOW.min(lags.len() - 1);
    let is_abrupt =
        lags.iter().zip(&lags[apart..]).any(|(one, later)| (later - one).abs() > noticeable);
    let is_large = 100 * stretch > difference(*times.last()?, times[0]);
    (stretch > noticeable.max((SECOND / 10).into()) && (is_abrupt || is_large)).then_some(stretch)
}
