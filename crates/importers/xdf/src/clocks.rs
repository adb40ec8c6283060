//! Gives each stream its clock.

use std::ops::RangeInclusive;

use ca3_core::{Clock, Sink, SyncPair};
use ca3_format::{Notes, Result};

use crate::resets;
use crate::survey::{Offset, Source, Survey};

/// The reference: the clock of the computer that wrote the file.
const RECORDER: &str = "recorder";
/// A computer whose offsets stay below this is the recorder.
const SAME_CLOCK_NS: u64 = 1_000_000;
/// How far outside the other streams' times one may lie and still belong to their recording.
const MARGIN_NS: i64 = 1_000_000_000;

/// The clock of a stream's ticks, and the offsets by which its samples fall into segments.
pub(crate) struct Timebase<'a> {
    pub clock: String,
    pub offsets: &'a [Offset],
}

/// Declares the clocks, and returns the timebase of each stream.
pub(crate) fn declare<'a>(
    survey: &'a Survey,
    sink: &mut dyn Sink,
    notes: &mut Notes,
) -> Result<Vec<Timebase<'a>>> {
    let sources: Vec<_> = survey.sources.values().collect();
    sink.add_clock(Clock::reference(RECORDER))?;
    for source in sources.iter().filter(|source| !source.offsets.is_empty()) {
        let mut clock = Clock::against(own_clock(source), RECORDER);
        for (segment, offsets) in (0..).zip(resets::segments(&source.offsets)) {
            clock.pairs.extend(offsets.iter().map(|offset| {
                let mut pair = SyncPair::new(offset.time_ns, offset.time_ns + offset.offset_ns);
                pair.segment = segment;
                pair
            }));
        }
        sink.add_clock(clock)?;
    }
    let timebases = sources.iter().map(|&source| {
        let timebase = match source.offsets.is_empty() {
            true => without_offsets(source, &sources, notes),
            false => Timebase { clock: own_clock(source), offsets: &source.offsets },
        };
        if sink.declared().clock(&timebase.clock).is_none() {
            sink.add_clock(Clock::unlinked(&timebase.clock))?;
        }
        Ok(timebase)
    });
    timebases.collect()
}

fn own_clock(source: &Source) -> String {
    format!("stream:{}", source.name)
}

/// Links a stream that has no offsets only as far as the file gives grounds for.
fn without_offsets<'a>(source: &Source, all: &[&'a Source], notes: &mut Notes) -> Timebase<'a> {
    let plain = |clock: &str| Timebase { clock: clock.to_owned(), offsets: &[] };
    let Some((first, last)) = source.span_ns else { return plain(RECORDER) };
    let (name, host) = (&source.name, source.header.get("hostname"));
    let mut say =
        |what: &str| notes.warn(format!("the stream {name:?} has no clock offsets; {what}"));

    if let Some(recording) = recorded_span(all) {
        let overlaps = first.min(last) <= *recording.end() && first.max(last) >= *recording.start();
        let brings_in =
            |offset: &Offset| recording.contains(&first.saturating_add(offset.offset_ns));
        // All streams of a computer read one clock, unless their programs stamp them by another. So a
        // time that would fit the recording both with the computer's offsets and without is left open.
        if let Some(neighbour) = best_measured(host, all)
            && (!overlaps || is_recorder(neighbour))
            && neighbour.offsets.iter().any(brings_in)
        {
            say(&format!("it takes those of {:?}, from the same computer", neighbour.name));
            return Timebase { clock: own_clock(neighbour), offsets: &neighbour.offsets };
        }
        // A live stream always names its computer. This one was made by the program that wrote the file.
        if host.is_empty() && overlaps {
            say(
                "it names no computer and lies within the recording, so it goes by the recorder's clock",
            );
            return plain(RECORDER);
        }
    } else if host.is_empty() || Some(host) == first_host(all) {
        return plain(RECORDER);
    }
    say("to export it with the others, give --assume-synced or --offset");
    plain(&if host.is_empty() { own_clock(source) } else { format!("host:{host}") })
}

/// The computer of the first stream that has samples and names one.
fn first_host<'a>(all: &[&'a Source]) -> Option<&'a str> {
    let with_samples = all.iter().filter(|source| source.count > 0);
    with_samples.map(|source| source.header.get("hostname")).find(|host| !host.is_empty())
}

/// The stream of a computer that has the most offsets.
fn best_measured<'a>(host: &str, all: &[&'a Source]) -> Option<&'a Source> {
    let on_host = all.iter().filter(|source| source.header.get("hostname") == host);
    let measured = on_host.filter(|source| !host.is_empty() && !source.offsets.is_empty());
    measured.max_by_key(|source| source.offsets.len()).copied()
}

fn is_recorder(source: &Source) -> bool {
    let near =
        source.offsets.iter().filter(|offset| offset.offset_ns.unsigned_abs() <= SAME_CLOCK_NS);
    2 * near.count() > source.offsets.len()
}

/// The recorder's times that offsets, and the streams that have them, cover. `None` without offsets.
fn recorded_span(all: &[&Source]) -> Option<RangeInclusive<i64>> {
    let ends = all.iter().filter_map(|source| {
        let (first, last) = (source.offsets.first()?, source.offsets.last()?);
        let (start, end) = source.span_ns.unwrap_or((first.time_ns, last.time_ns));
        Some((
            start.min(first.time_ns).saturating_add(first.offset_ns),
            end.max(last.time_ns).saturating_add(last.offset_ns),
        ))
    });
    let (start, end) = ends.reduce(|one, other| (one.0.min(other.0), one.1.max(other.1)))?;
    Some(start.saturating_sub(MARGIN_NS)..=end.saturating_add(MARGIN_NS))
}
