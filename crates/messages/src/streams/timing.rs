//! Which of a message's times becomes its tick.

use std::ops::RangeInclusive;

use ca3_core::{Ratio, TimeColumn, TimeKind};
use ca3_ingest::time::SECOND;

/// No transport takes this long, so stamps that are always further from the log times than this
/// come from another clock: a simulator's, or that of a device that counts from its start.
const OTHER_CLOCK_NS: u64 = 60 * SECOND as u64;

/// The times and the counters of one message.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Moment {
    pub log_time: i64,
    pub publish_time: i64,
    pub sequence: u32,
    /// Zero where there is none.
    pub stamp: i64,
    /// The counter in a ROS 1 header.
    pub header_sequence: u32,
}

/// What the times of a stream's messages are like.
#[derive(Debug, Clone, Default)]
pub(super) struct Timing {
    pub count: u64,
    pub stamped: u64,
    pub first: Moment,
    first_stamped: Moment,
    stamp_changes: bool,
    has_sequence: bool,
    has_header_sequence: bool,
    /// The least and the most by which the log time exceeds the stamp.
    delays: (i64, i64),
    /// How near a stamp ever comes to its log time.
    pub least_distance: u64,
    /// For stamps on another clock, the log time and the stamp of the promptest message of each
    /// tenth of a second.
    pairs: Vec<(i64, i64)>,
}

impl Timing {
    #[inline]
    pub fn observe(&mut self, moment: Moment) {
        if self.count == 0 {
            self.first = moment;
        }
        self.count += 1;
        self.has_sequence |= moment.sequence != 0;
        self.has_header_sequence |= moment.header_sequence != 0;
        if moment.stamp == 0 {
            return;
        }
        let delay = moment.log_time.saturating_sub(moment.stamp);
        if self.stamped == 0 {
            (self.first_stamped, self.delays, self.least_distance) =
                (moment, (delay, delay), u64::MAX);
        }
        self.stamped += 1;
        self.stamp_changes |= moment.stamp != self.first_stamped.stamp;
        self.delays = (self.delays.0.min(delay), self.delays.1.max(delay));
        self.least_distance = self.least_distance.min(delay.unsigned_abs());
        if self.least_distance > OTHER_CLOCK_NS {
            keep_promptest(&mut self.pairs, (moment.log_time, moment.stamp), SECOND / 10);
        }
    }

    /// The log times and stamps that link a clock to the log's: one pair a second, which is the more
    /// likely to be prompt, or ten for a simulator's clock, whose rate varies.
    pub fn pairs(&self) -> Vec<(i64, i64)> {
        let mut sparse = Vec::new();
        self.pairs.iter().for_each(|&pair| keep_promptest(&mut sparse, pair, SECOND));
        let is_steady = sparse.first().zip(sparse.last()).is_none_or(|(&first, &last)| {
            delay(first).abs_diff(delay(last)) <= first.0.abs_diff(last.0) / 1000
        });
        if is_steady { sparse } else { self.pairs.clone() }
    }

    /// Whether the stamps tell when things were measured. One that never changes does not, unless it is
    /// a lone message's and near its log time.
    pub fn uses_stamps(&self) -> bool {
        self.stamp_changes || (self.stamped == 1 && self.least_distance <= OTHER_CLOCK_NS)
    }

    /// The range of log time minus stamp, if the ticks are stamps from another clock than the log's.
    pub fn foreign_delays(&self) -> Option<RangeInclusive<i64>> {
        let is_foreign = self.uses_stamps() && self.least_distance > OTHER_CLOCK_NS;
        is_foreign.then_some(self.delays.0..=self.delays.1)
    }

    pub fn timer(&self) -> Timer {
        let uses_stamps = self.uses_stamps();
        let keeps_stamp = self.stamped > 0 && (self.stamped < self.count || !uses_stamps);
        let wanted = [
            (Time::Log, true),
            (Time::Publish, true),
            (Time::Stamp, keeps_stamp),
            (Time::Sequence, self.has_sequence),
            (Time::HeaderSequence, self.has_header_sequence),
        ];
        let first_delay = self.first_stamped.log_time.saturating_sub(self.first_stamped.stamp);
        Timer {
            uses_stamps,
            foreign_delay: self.foreign_delays().map(|_| first_delay),
            further: wanted.into_iter().filter(|wanted| wanted.1).map(|wanted| wanted.0).collect(),
        }
    }
}

fn delay((log_time, stamp): (i64, i64)) -> i64 {
    log_time.saturating_sub(stamp)
}

/// Adds a pair, but keeps only the promptest of each `period` of log time.
fn keep_promptest(pairs: &mut Vec<(i64, i64)>, pair: (i64, i64), period: i64) {
    match pairs.last_mut().filter(|last| last.0 / period == pair.0 / period) {
        Some(last) if delay(pair) < delay(*last) => *last = pair,
        Some(_) => {}
        None => pairs.push(pair),
    }
}

#[derive(Debug, Clone, Copy)]
enum Time {
    Log,
    Publish,
    Stamp,
    Sequence,
    HeaderSequence,
}

/// Gives each message of a stream its tick and its further times.
pub(super) struct Timer {
    uses_stamps: bool,
    /// For stamps on another clock, the latest log time minus stamp.
    foreign_delay: Option<i64>,
    further: Vec<Time>,
}

impl Timer {
    pub fn columns(&self, log_clock: &str) -> Vec<TimeColumn> {
        let column = |time: &Time| {
            let (name, tick, clock) = match time {
                Time::Log => ("log_time", Ratio::NANOSECOND, Some(log_clock)),
                Time::Publish => ("publish_time", Ratio::NANOSECOND, Some(log_clock)),
                Time::Stamp => ("stamp", Ratio::NANOSECOND, None),
                Time::Sequence => ("sequence", Ratio::ONE, None),
                Time::HeaderSequence => ("header.seq", Ratio::ONE, None),
            };
            TimeColumn::new(name, TimeKind::I64, tick, clock.map(String::from))
        };
        self.further.iter().map(column).collect()
    }

    /// The tick, then the further times.
    #[inline]
    pub fn times(&mut self, moment: Moment) -> impl Iterator<Item = i64> {
        let tick = if self.uses_stamps && moment.stamp != 0 {
            if let Some(delay) = &mut self.foreign_delay {
                *delay = moment.log_time.saturating_sub(moment.stamp);
            }
            moment.stamp
        } else {
            moment.log_time.saturating_sub(self.foreign_delay.unwrap_or(0))
        };
        std::iter::once(tick).chain(self.further.iter().map(move |time| match time {
            Time::Log => moment.log_time,
            Time::Publish => moment.publish_time,
            Time::Stamp => moment.stamp,
            Time::Sequence => moment.sequence.into(),
            Time::HeaderSequence => moment.header_sequence.into(),
        }))
    }
}
