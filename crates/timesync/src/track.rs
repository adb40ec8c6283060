//! A stream on the timeline: its items in order of time.

use std::sync::OnceLock;

use crate::cadence::Cadence;
use crate::clock::Route;
use crate::options::is_matched;
use crate::packed::Packed;
use crate::plan::{Dejitter, MAX_SPAN_NS};
use crate::sort::Sorted;
use crate::source::Source;
use crate::{Error, Result};

/// A *position* counts a stream's items in order of matching time.
#[derive(Debug)]
pub(crate) struct Track {
    pub(crate) source: Source,
    pub(crate) route: Route,
    sorted: Sorted,
    cadence: OnceLock<Option<Cadence>>,
}

impl Track {
    pub(crate) fn new(source: Source, route: Route, dejitter: Option<Dejitter>) -> Result<Self> {
        let mut times = Packed::default();
        for item in 0..source.item_count() {
            let sample = source.sample_of(item);
            let time = source.own_time(sample).and_then(|time| route.map(&source, sample, time));
            times.push(time.ok_or_else(|| Error::TimeOutOfRange {
                stream: source.stream.name.clone(),
                sample,
            })?);
        }
        if let Some(dejitter) = dejitter {
            times = dejitter.apply(&times);
        }
        let sorted = Sorted::new(times, |item| !route.is_guessed(&source, source.sample_of(item)));
        Ok(Self { source, route, sorted, cadence: OnceLock::new() })
    }

    pub(crate) fn name(&self) -> &String {
        &self.source.stream.name
    }

    /// The matching times, by position.
    pub(crate) fn times(&self) -> &Packed {
        &self.sorted.times
    }

    /// The first and the last matching time.
    pub(crate) fn extent(&self) -> Option<(i64, i64)> {
        self.times().first().zip(self.times().last())
    }

    /// How many of the matching times equal the one before.
    pub(crate) fn repeats(&self) -> usize {
        self.sorted.repeats
    }

    /// Whether its positions are not simply its items.
    pub(crate) fn is_reordered(&self) -> bool {
        self.sorted.is_reordered()
    }

    pub(crate) fn is_guessed(&self, sample: u64) -> bool {
        self.route.is_guessed(&self.source, sample)
    }

    pub(crate) fn item_at(&self, position: usize) -> usize {
        self.sorted.origin(position)
    }

    pub(crate) fn sample_at(&self, position: usize) -> u64 {
        self.source.sample_of(self.item_at(position))
    }

    /// A time of the stream's own clock on the timeline. What does not fit is clamped: only an
    /// interval's end or a hidden frame can fail to, as every item was tried in `new`.
    #[inline]
    pub(crate) fn timeline_time(&self, sample: u64, own_time: Option<i64>, sign: i64) -> i64 {
        let time = own_time.and_then(|time| self.route.map(&self.source, sample, time));
        time.unwrap_or(if sign < 0 { i64::MIN } else { i64::MAX })
    }

    /// A sample's real time on the timeline, whatever the matching time.
    pub(crate) fn real_time(&self, sample: u64) -> i64 {
        self.timeline_time(sample, self.source.own_time(sample), 1)
    }

    /// The time on the timeline of an interval's end.
    pub(crate) fn end_time(&self, sample: u64, ticks: i64) -> i64 {
        self.timeline_time(sample, self.source.stream.tick.ticks_to_ns(ticks), ticks)
    }

    pub(crate) fn cadence(&self) -> Option<&Cadence> {
        let measure = || {
            self.extent().filter(|(first, last)| first.abs_diff(*last) <= MAX_SPAN_NS)?;
            Cadence::measure(self.times())
        };
        self.cadence.get_or_init(measure).as_ref()
    }
}

/// The streams that rows are made for, by name: signals and cameras, or failing those, the rest.
pub(crate) fn timeline_tracks(tracks: &[Track]) -> Result<Vec<&Track>> {
    let mut chosen: Vec<_> = tracks.iter().filter(|track| track.extent().is_some()).collect();
    if chosen.iter().any(|track| is_matched(track.source.stream.kind)) {
        chosen.retain(|track| is_matched(track.source.stream.kind));
    }
    chosen.sort_by_key(|track| track.name());
    let first =
        chosen.iter().filter_map(|track| Some((track.times().first()?, track.name()))).min();
    let last = chosen.iter().filter_map(|track| Some((track.times().last()?, track.name()))).max();
    match first.zip(last) {
        Some((first, last)) if first.0.abs_diff(last.0) > MAX_SPAN_NS => {
            Err(Error::SpanTooLong { first: first.1.clone(), last: last.1.clone() })
        }
        _ => Ok(chosen),
    }
}
