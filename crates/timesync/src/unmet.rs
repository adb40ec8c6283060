//! Finds events, intervals, packets and held values that lie far from everything else.

use ca3_core::Kind;

use crate::alignment::Aligned;
use crate::arith::{SECOND, difference, seconds};
use crate::doubts::shell_word;
use crate::{Alignment, Doubt, Policy};

/// A mark or two may well be set a moment before the sensors start, or after they stop.
const MARK_MARGIN_NS: i64 = 5 * SECOND;
const FEW_MARKS: usize = 2;
const MARGIN_NS: i64 = SECOND;
/// A held value may be set well before, but hardly by more than this and than the recording lasts.
const HELD_MARGIN_NS: i64 = 10 * SECOND;
/// Nor by more than this, however long that is.
const STALE_NS: i64 = 3600 * SECOND;

pub(crate) fn doubts(alignment: &Alignment) -> impl Iterator<Item = Doubt> {
    let extent = sampled_extent(alignment);
    alignment.by_name().filter_map(move |(_, aligned)| {
        let place = match aligned.plan.policy {
            Some(Policy::Hold) if aligned.meets_no_row(alignment.row_count()) => {
                outside(aligned, extent?)
            }
            Some(Policy::Hold) => stale(alignment, aligned),
            Some(_) => None,
            None => outside(aligned, extent?),
        }?;
        let name = aligned.track.name();
        let message = format!(
            "{place}, which usually means that it has the wrong clock; give the difference with \
             --offset {word}=TIME, or leave it out with --exclude",
            word = shell_word(name)
        );
        Some(Doubt::new("far-from-rows", message).about(name))
    })
}

/// The times of the rows, and of the continuous streams that reach into them.
fn sampled_extent(alignment: &Alignment) -> Option<(i64, i64)> {
    let rows = (*alignment.row_times().first()?, *alignment.row_times().last()?);
    let continuous = (alignment.streams.iter()).filter(|aligned| aligned.plan.is_continuous());
    let extents = continuous.filter_map(|aligned| aligned.track.extent());
    let meeting = extents.filter(|&(first, last)| first <= rows.1 && last >= rows.0);
    Some(meeting.fold(rows, |one, other| (one.0.min(other.0), one.1.max(other.1))))
}

/// Whether all the changes of a held value came long before the rows.
fn stale(alignment: &Alignment, aligned: &Aligned) -> Option<String> {
    let (track, rows) = (&aligned.track, alignment.row_times());
    let last = track.times().last().filter(|_| track.times().len() > 1)?;
    let (age, length) = (difference(*rows.first()?, last), difference(*rows.last()?, rows[0]));
    let is_stale = age > length.clamp(HELD_MARGIN_NS.into(), STALE_NS.into());
    (is_stale && (age > STALE_NS.into() || !track.source.is_logged_in_time())).then(|| {
        let (name, age) = (track.name(), seconds(age));
        format!("every row holds the last sample of {name:?}, from {age} before the first")
    })
}

/// Where a stream that is not matched lies, if none of it is near the sampled times.
fn outside(aligned: &Aligned, (start, end): (i64, i64)) -> Option<String> {
    let (track, source) = (&aligned.track, &aligned.track.source);
    if source.is_logged_in_time() {
        return None;
    }
    let places = track.times().iter().enumerate().map(|(position, first)| {
        let last = match source.stream.kind {
            Kind::Intervals => {
                let sample = track.sample_at(position);
                track.end_time(sample, source.end_ticks(sample))
            }
            _ => first,
        };
        (difference(start, last), "before").max((difference(first, end), "after"))
    });
    let (distance, side) = places.min()?;
    let margin = if track.times().len() > FEW_MARKS { MARGIN_NS } else { MARK_MARGIN_NS };
    (distance > margin.into()).then(|| {
        let (name, distance) = (track.name(), seconds(distance));
        format!("the stream {name:?} meets no row: it lies {distance} {side} the rest")
    })
}
