//! Finds events, intervals and held values that lie far from everything else.

use ca3_core::Kind;

use crate::alignment::Aligned;
use crate::arith::{SECOND, difference, seconds};
use crate::{Alignment, Doubt, Policy};

/// A mark may well be set a moment before the sensors start, or after they stop.
const MARGIN_NS: i64 = 5 * SECOND;
/// A held value may be set well before, but hardly by more than this and than the recording lasts.
const HELD_MARGIN_NS: i64 = 10 * SECOND;
/// Nor by more than this, however long that is.
const STALE_NS: i64 = 3600 * SECOND;

pub(crate) fn doubts(alignment: &Alignment) -> impl Iterator<Item = Doubt> {
    let sampled = alignment.streams.iter().filter(|aligned| aligned.plan.policy.is_some());
    let extent = sampled.filter_map(|aligned| aligned.track.extent());
    let extent = extent.reduce(|one, other| (one.0.min(other.0), one.1.max(other.1)));
    alignment.by_name().filter_map(move |(_, aligned)| {
        let (name, place) = (aligned.track.name(), place(alignment, aligned, extent?)?);
        let message = format!(
            "{place}, which usually means that it has the wrong clock; give the difference with \
             --offset {name}=TIME, or leave it out with --exclude"
        );
        Some(Doubt::new("far-from-rows", message).about(name))
    })
}

/// Where a stream lies, if that is far outside the times of the signals and cameras.
fn place(alignment: &Alignment, aligned: &Aligned, (start, end): (i64, i64)) -> Option<String> {
    let (track, source) = (&aligned.track, &aligned.track.source);
    let (name, (first, mut last)) = (track.name(), track.extent()?);
    if aligned.plan.policy == Some(Policy::Hold) && track.times().len() > 1 {
        let rows = alignment.row_times();
        let (age, length) = (difference(*rows.first()?, last), difference(*rows.last()?, rows[0]));
        let is_stale = age > length.clamp(HELD_MARGIN_NS.into(), STALE_NS.into());
        return (is_stale && (age > STALE_NS.into() || !source.is_logged_in_time())).then(|| {
            format!(
                "every row holds the last sample of {name:?}, from {} before the first",
                seconds(age)
            )
        });
    }
    if aligned.plan.policy.is_some() || source.is_logged_in_time() {
        return None;
    }
    if source.stream.kind == Kind::Intervals {
        let samples = 0..source.item_count() as u64;
        last = samples.map(|sample| track.end_time(sample, source.end_ticks(sample))).max()?;
    }
    let (distance, side) =
        (difference(start, last), "before").max((difference(first, end), "after"));
    (distance > MARGIN_NS.into()).then(|| {
        format!("the stream {name:?} meets no row: it lies {} {side} the rest", seconds(distance))
    })
}
