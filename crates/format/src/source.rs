//! What was recorded, with its real timing: the part of an export that is hashed, and that comes back.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{Array, ArrayRef, Float64Array, Int64Array, RecordBatch};
use arrow_schema::SchemaRef;
use ca3_core::{Batch, FrameIndex, Kind, Recording, Select};
use ca3_timesync::Alignment;

use crate::{Names, Result};

/// A recording as a target archives it: every stream at its full rate, placed on the reference clock.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Source<'a> {
    /// Its safe name, distinct within the export.
    pub name: &'a str,
    /// The recording.
    pub recording: &'a dyn Recording,
    /// The true time of each sample, and the sample behind each row.
    pub alignment: &'a Alignment,
    /// The safe names of its streams and columns.
    pub names: &'a Names,
}

/// An empty cell among derived integers. It fails as an index, and is no plausible time.
pub const EMPTY: i64 = i64::MIN;

/// The names of a stream's derived columns, which are all `Int64`.
///
/// `time_ns` and `end_ns` are on the reference clock. `row` and `end_row` are the rows in which they
/// fall, null where there is none. `frame_number` counts in presentation order, null for a hidden packet.
pub fn derived_columns(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Events => &["time_ns", "row"],
        Kind::Intervals => &["time_ns", "end_ns", "row", "end_row"],
        Kind::Frames => &["time_ns", "frame_number"],
        _ => &["time_ns"],
    }
}

/// Derived values for a format that has no nulls: they become [`EMPTY`] or NaN.
pub fn filled(values: ArrayRef) -> ArrayRef {
    match (values.as_primitive_opt::<Int64Type>(), values.as_primitive_opt::<Float64Type>()) {
        _ if values.null_count() == 0 => values,
        (Some(cells), _) => {
            Arc::new(Int64Array::from_iter_values(cells.iter().map(|cell| cell.unwrap_or(EMPTY))))
        }
        (_, Some(cells)) => {
            Arc::new(Float64Array::from_iter_values(cells.iter().map(|c| c.unwrap_or(f64::NAN))))
        }
        _ => values,
    }
}

impl<'a> Source<'a> {
    #[doc(hidden)]
    pub fn new(
        name: &'a str,
        recording: &'a dyn Recording,
        alignment: &'a Alignment,
        names: &'a Names,
    ) -> Self {
        Self { name, recording, alignment, names }
    }

    /// All of a stream's samples, each batch with its [`derived_columns`].
    pub fn read_with_derived(
        &self,
        stream: usize,
        select: Select,
    ) -> Result<impl Iterator<Item = Result<(Batch, Vec<ArrayRef>)>> + Send + use<'a>> {
        let (recording, alignment) = (self.recording, self.alignment);
        let kind = recording.catalog().stream(stream).map_err(ca3_core::Error::from)?.kind;
        let frames = if kind == Kind::Frames {
            FrameIndex::read(recording, stream)?
        } else {
            FrameIndex::default()
        };
        let mut first = 0;
        Ok(recording.read_all(stream, select)?.map(move |batch| {
            let batch = batch?;
            let rows = |times: &Int64Array| {
                times.unary_opt(|time| alignment.row_at(time).map(|row| row as i64))
            };
            let starts = Int64Array::from(alignment.reference_times(stream, first, &batch));
            let others = match kind {
                Kind::Events => vec![rows(&starts)],
                Kind::Intervals => {
                    let ends =
                        Int64Array::from(alignment.reference_end_times(stream, first, &batch));
                    vec![ends.clone(), rows(&starts), rows(&ends)]
                }
                Kind::Frames => {
                    let frames = frames.frames().iter().skip(first as usize).take(batch.len());
                    vec![frames.map(|frame| frame.map(|frame| frame as i64)).collect()]
                }
                _ => Vec::new(),
            };
            first += batch.len() as u64;
            Ok((
                batch,
                [starts]
                    .into_iter()
                    .chain(others)
                    .map(|column| Arc::new(column) as ArrayRef)
                    .collect(),
            ))
        }))
    }

    /// The timesync table.
    pub fn timesync(
        &self,
    ) -> (SchemaRef, impl Iterator<Item = Result<RecordBatch>> + Send + use<'a>) {
        let (schema, batches) = self.alignment.table(&self.names.streams);
        (schema, batches.map(|batch| Ok(batch?)))
    }
}
