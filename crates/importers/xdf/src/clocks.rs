//! Gives each stream its clock.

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
        |what: String| notes.warn(format!("the stream {name:?} has no clock offsets; {what}"));
    let mut with_samples = all.iter().filter(|other| other.span_ns.is_some());

    if let Some((start, end)) = recorded_span(all) {
        let overlaps = first.min(last) <= end.saturating_add(MARGIN_NS)
            && first.max(last) >= start.saturating_sub(MARGIN_NS);
        let neighbours =
            all.iter().filter(|other| !host.is_empty() && other.header.get("hostname") == host);
        let neighbour = neighbours
            .filter(|other| !other.offsets.is_empty())
            .max_by_key(|other| other.offsets.len());
        // All streams of a computer read one clock, unless their programs stamp them by another. So a
        // time that would fit the recording both with the computer's offsets and without is left open.
        if let Some(neighbour) = neighbour
            && (!overlaps || is_recorder(neighbour))
            && fits(first, neighbour, (start, end))
        {
            say(format!(
                "it takes those of {:?}, which came from the same computer",
                neighbour.name
            ));
            return Timebase { clock: own_clock(neighbour), offsets: &neighbour.offsets };
        }
        // A live stream always names its computer. This one was made by the program that wrote the file.
        if host.is_empty() && overlaps {
            say("it names no computer and its times fall within the recording, so they are taken as the recorder's".into());
            return plain(RECORDER);
        }
    } else if with_samples
        .find_map(|other| Some(other.header.get("hostname")).filter(|host| !host.is_empty()))
        .is_none_or(|first| host == first || host.is_empty())
    {
        return plain(RECORDER);
    }
    say(format!(
        "its clock is linked to no other. To export it with the others, give --assume-synced or --offset \"{name}=...\""
    ));
    plain(&if host.is_empty() { own_clock(source) } else { format!("host:{host}") })
}

fn is_recorder(source: &Source) -> bool {
    let near =
        source.offsets.iter().filter(|offset| offset.offset_ns.unsigned_abs() <= SAME_CLOCK_NS);
    2 * near.count() > source.offsets.len()
}

/// Whether a time falls within the recording under one of another stream's offsets.
fn fits(time: i64, other: &Source, (start, end): (i64, i64)) -> bool {
    let within = start.saturating_sub(MARGIN_NS)..=end.saturating_add(MARGIN_NS);
    other.offsets.iter().any(|offset| within.contains(&time.saturating_add(offset.offset_ns)))
}

/// The recorder's times that offsets, and the streams that have them, cover. `None` without offsets.
fn recorded_span(all: &[&Source]) -> Option<(i64, i64)> {
    let ends = all.iter().filter_map(|source| {
        let (first, last) = (source.offsets.first()?, source.offsets.last()?);
        let (start, end) = source.span_ns.unwrap_or((first.time_ns, last.time_ns));
        Some((
            start.min(first.time_ns).saturating_add(first.offset_ns),
            end.max(last.time_ns).saturating_add(last.offset_ns),
        ))
    });
    ends.reduce(|one, other| (one.0.min(other.0), one.1.max(other.1)))
}
