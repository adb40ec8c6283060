//! How a stream was sampled, whatever the rows show of it.

use std::ops::Range;

use crate::arith::{difference, div_round, pause_limit};
use crate::packed::Packed;
use crate::slots::{HORIZON, drops};
use crate::{Alignment, Match, Policy};

/// When a stream takes its samples.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sampling {
    /// At a steady rate, so that a dropped sample can be told.
    Regular,
    /// All the time, but at no steady rate.
    Irregular,
    /// When its value changes.
    OnChange,
    /// It holds events, intervals or packets.
    Unmatched,
}

/// One sample on the timeline.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Placed {
    /// As [`Match::frame_number`].
    pub frame_number: u64,
    /// Its time on the reference clock.
    pub time_ns: i64,
    /// The samples that a regular stream dropped just before it.
    pub dropped_before: u64,
    /// Whether a long pause lies before it. Nothing counts as dropped in one.
    pub after_pause: bool,
    /// Whether some of its values are absent.
    pub absent: bool,
}

impl Alignment {
    /// When a stream takes its samples.
    pub fn sampling(&self, stream: usize) -> Sampling {
        let Some(aligned) = self.streams.get(stream).filter(|_| self.is_matched(stream)) else {
            return Sampling::Unmatched;
        };
        let track = &aligned.track;
        let sporadic =
            track.cadence().is_none_or(|cadence| cadence.is_sporadic(track.times().len()));
        match (sporadic, aligned.plan.policy == Some(Policy::Hold)) {
            _ if track.source.stream.on_change => Sampling::OnChange,
            (true, true) => Sampling::OnChange,
            (true, false) => Sampling::Irregular,
            (false, _) => Sampling::Regular,
        }
    }

    /// A stream's samples in the order in which they are matched. Those of a clock segment that
    /// nothing places are left out.
    pub fn placed(&self, stream: usize) -> impl Iterator<Item = Placed> {
        let regular = self.sampling(stream) == Sampling::Regular;
        self.streams.get(stream).into_iter().flat_map(move |aligned| {
            let (track, times) = (&aligned.track, aligned.track.times());
            let period = aligned.plan.period_ns.unwrap_or(1);
            let pause = match Some(track.name()) == self.plan.rows.reference.as_ref() {
                true => self.plan.rows.max_gap_ns,
                false => pause_limit(period),
            };
            times.runs(pause).flat_map(move |run| {
                let Range { start, end } = run;
                let judged = if regular { run.len() } else { 0 };
                let mut missing = drops(move |index| times.get(start + index), judged, period);
                run.map(move |position| {
                    let sample = track.sample_at(position);
                    let missing = missing.next().unwrap_or(0);
                    Placed {
                        frame_number: track.item_at(position) as u64,
                        time_ns: match aligned.plan.dejitter {
                            Some(_) => track.real_time(sample),
                            None => times.get(position),
                        },
                        dropped_before: never_made_up(missing, times, position..end, period),
                        after_pause: position == start && start > 0,
                        absent: track.source.has_absent_value(sample),
                    }
                })
            })
        })
    }

    /// The time of each sample that is stamped earlier than the one stored before it.
    pub fn backward_steps(&self, stream: usize) -> impl Iterator<Item = i64> {
        self.streams.get(stream).into_iter().flat_map(|aligned| {
            let track = &aligned.track;
            let mut before = i64::MIN;
            track
                .source
                .samples()
                .filter(|&sample| !track.is_guessed(sample))
                .map(|sample| track.real_time(sample))
                .filter(move |&time| time < std::mem::replace(&mut before, time))
        })
    }

    /// The standard error of a match's time, in nanoseconds; `None` where it is unknown.
    pub fn uncertainty(&self, stream: usize, matched: &Match) -> Option<i64> {
        self.streams.get(stream)?.uncertainty(matched.sample, matched.capture_ns)
    }
}

/// Takes from `missing` what a burst at the start of `rest` makes up. The rule for rows looks only a
/// few samples ahead, and a stalled link can deliver many more at once.
fn never_made_up(missing: i64, times: &Packed, rest: Range<usize>, period: i64) -> u64 {
    if missing == 0 {
        return 0;
    }
    let period = i128::from(period);
    let steps = rest.skip(1).map(|at| difference(times.get(at), times.get(at - 1)));
    let burst = steps.take_while(|step| 4 * step < 3 * period).skip(HORIZON);
    let made_up = div_round(burst.map(|step| period - step).sum(), period);
    (i128::from(missing) - made_up).max(0) as u64
}
