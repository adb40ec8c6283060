//! The ends of intervals, and the texts of events and intervals.

use arrow_array::cast::AsArray;
use ca3_core::{Kind, Recording, Result, Select, Type};
use ca3_timesync::Alignment;
use serde::Serialize;

use super::Room;
use crate::bins::{Bin, Bins};
use crate::streams::{Measured, origin};
use crate::words::clipped;

/// A sample's number and its text.
#[derive(Debug, Serialize)]
pub(super) struct Label(u64, String);

/// Puts intervals into their lane at full length. Returns the samples' first text field, if they are
/// few enough for what is `left` of the room.
pub(super) fn read(
    recording: &dyn Recording,
    alignment: &Alignment,
    one: &mut Measured<'_>,
    room: Room,
    left: &mut usize,
) -> Result<Vec<Label>> {
    if one.stream.kind == Kind::Intervals && one.placed == one.timing.samples {
        one.lane.present = intervals(recording, alignment, one.index, room)?;
    }
    let field = one.stream.fields.iter().position(|field| field.ty == Type::Text);
    let fits = !one.is_continuous() && one.timing.samples <= *left as u64;
    // A lossy export gives its times, and refuses its values.
    let readable = field.filter(|_| fits).zip(recording.read_all(one.index, Select::All).ok());
    let Some((field, batches)) = readable else { return Ok(Vec::new()) };
    let mut labels = Vec::new();
    for batch in batches {
        let batch = batch?;
        let texts = batch.values.get(field).and_then(|texts| texts.as_string_opt::<i32>());
        for text in texts.into_iter().flatten() {
            labels.push(Label(labels.len() as u64, clipped(text.unwrap_or_default(), 60)));
        }
    }
    *left = left.saturating_sub(labels.len());
    Ok(labels)
}

fn intervals(
    recording: &dyn Recording,
    alignment: &Alignment,
    stream: usize,
    room: Room,
) -> Result<Bins> {
    let (mut bins, mut sample) = (Bins::new(room.per_plot(1)), 0);
    for batch in recording.read_all(stream, Select::Timing)? {
        let batch = batch?;
        let starts = alignment.reference_times(stream, sample, &batch);
        for ends in starts.into_iter().zip(alignment.reference_end_times(stream, sample, &batch)) {
            let [start, end] = [ends.0, ends.1].map(|time| time.saturating_sub(origin(alignment)));
            bins.push(Bin::stretch(start, end, sample as i64, 1));
            sample += 1;
        }
    }
    Ok(bins)
}
