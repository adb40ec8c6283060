//! Finds leaps ahead that lost samples explain badly. Nothing proves them steps, so they stay.

use super::line::{Line, Pace};
use crate::arith::{MILLISECOND, difference, pause_limit, saturate, seconds};
use crate::doubts::first_few;
use crate::track::Track;
use crate::{Alignment, Doubt};

const LEAST_LEAP_NS: i128 = 100 * MILLISECOND as i128;
/// A stream that leaps more often than this loses samples.
const MOST_LEAPS: usize = 3;
/// Times may be rounded to this.
const ROUNDING_NS: i128 = MILLISECOND as i128;

struct Leap {
    /// The last time before it.
    from: i128,
    /// How much longer than a period it is.
    size: i128,
    pace: Pace,
}

impl Leap {
    fn error(&self) -> i128 {
        ROUNDING_NS + 3 * self.pace.noise
    }

    /// Whether the stream goes on as if whole samples were lost.
    fn keeps_phase(&self) -> bool {
        let rest = self.size % self.pace.period;
        rest.min(self.pace.period - rest) <= self.error()
    }

    fn is_with(&self, other: &Self) -> bool {
        let margin = LEAST_LEAP_NS + self.pace.period + other.pace.period;
        (self.from - other.from).abs() <= margin
    }
}

/// A steady stream with its few leaps.
struct Steady<'a> {
    track: &'a Track,
    period: i128,
    extent: (i64, i64),
    leaps: Vec<Leap>,
}

impl<'a> Steady<'a> {
    fn new(track: &'a Track) -> Option<Self> {
        let cadence = track.cadence().filter(|cadence| cadence.regular)?;
        let (period, line) = (i128::from(cadence.period.whole_ns()), Line::new(track));
        let is_measured = !track.source.stream.nominal_times && !track.route.is_fitted();
        let is_open = is_measured && !track.is_reordered();
        let steps = track.times().steps().enumerate();
        let long = steps.take_while(|_| is_open).filter_map(|(before, step)| {
            let size = step - period;
            (size > LEAST_LEAP_NS.max(2 * period)).then(|| {
                let pace = Pace { period, ..line.pace(before + 1) };
                Leap { from: track.times().get(before).into(), size, pace }
            })
        });
        let leaps: Vec<_> = long.take(MOST_LEAPS + 1).collect();
        (leaps.len() <= MOST_LEAPS).then_some(Self {
            track,
            period,
            extent: track.extent()?,
            leaps,
        })
    }

    fn spans(&self, leap: &Leap) -> bool {
        i128::from(self.extent.0) < leap.from && leap.from + leap.size < self.extent.1.into()
    }
}

pub(crate) fn doubt(alignment: &Alignment) -> Option<Doubt> {
    let sampled = alignment.by_name().map(|(_, aligned)| aligned);
    let sampled = sampled.filter(|it| it.plan.is_continuous());
    let streams: Vec<_> = sampled.filter_map(|aligned| Steady::new(&aligned.track)).collect();
    let leaps = streams.iter().flat_map(|one| one.leaps.iter().map(move |leap| (one, leap)));
    let mut messages = leaps.filter_map(|(one, leap)| {
        Some((one, of_all(&streams, leap, alignment).or_else(|| of_one(&streams, one, leap))?))
    });
    let (one, message) = messages.next()?;
    Some(Doubt::new("clock-leap", message).about(one.track.name()))
}

/// Sensors that run on through a stall keep their phase, and each loses a time of its own.
fn of_all(streams: &[Steady<'_>], leap: &Leap, alignment: &Alignment) -> Option<String> {
    let is_cut = leap.size + leap.pace.period > alignment.plan.rows.max_gap_ns.into();
    if is_cut || leap.keeps_phase() {
        return None;
    }
    let present: Vec<_> = streams.iter().filter(|one| one.spans(leap)).collect();
    let is_same = |own: &Leap| {
        own.is_with(leap) && (own.size - leap.size).abs() <= own.error() + leap.error()
    };
    // One loop that reads every sensor gives them one rate, and one stall.
    let rates_differ =
        present.iter().any(|one| 10 * (one.period - leap.pace.period).abs() > one.period);
    (rates_differ && present.iter().all(|one| one.leaps.iter().any(is_same))).then(|| {
        format!(
            "the times of {} all leap ahead by {} at one moment, so their clock stepped or the \
             recorder stood still. The rows take it for lost samples; to end the episode there, use \
             --max-gap {}ms",
            first_few(present.iter().map(|one| one.track.name())),
            seconds(leap.size),
            leap.size / i128::from(MILLISECOND) * 9 / 10,
        )
    })
}

/// A stream that lost samples still starts and ends with the others.
fn of_one(streams: &[Steady<'_>], one: &Steady<'_>, leap: &Leap) -> Option<String> {
    let others = || streams.iter().filter(|other| other.track.name() != one.track.name());
    let margin = |other: &Steady<'_>| leap.size.min(pause_limit(saturate(other.period)).into()) / 4;
    let is_outrun = |other: &Steady<'_>| {
        let earlier = difference(other.extent.0, one.extent.0);
        let later = difference(one.extent.1, other.extent.1);
        !other.leaps.iter().any(|own| own.is_with(leap))
            && earlier.min(later).abs() <= margin(other)
            && (earlier.max(later) - leap.size).abs() <= margin(other)
    };
    // Its own log times would have shown a step.
    (!one.track.source.has_delays() && others().next().is_some() && others().all(is_outrun)).then(|| {
        format!(
            "the times of {:?} leap ahead by {}, {} after its start, and it lasts that much longer than \
             the other streams, so its clock may have stepped. The rows take it for lost samples; if \
             none were lost, add sync pairs from both sides of the leap, or align by another column \
             with --time",
            one.track.name(),
            seconds(leap.size),
            seconds(leap.from - i128::from(one.extent.0)),
        )
    })
}
