//! The timesync table: the source sample behind every row.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray};
use arrow_schema::{DataType, Field, Schema, SchemaRef};

use crate::alignment::Aligned;
use crate::arith::{SECOND, difference, saturate};
use crate::{Alignment, Match, Result, Status};

const STREAM_COLUMNS: [(&str, DataType); 7] = [
    ("frame_number", DataType::Int64),
    ("pts", DataType::Int64),
    ("capture_timestamp_ns", DataType::Int64),
    ("global_time", DataType::Float64),
    ("offset_ns", DataType::Int64),
    ("uncertainty_ns", DataType::Int64),
    ("status", DataType::Utf8),
];
const CELLS_PER_BATCH: usize = 1 << 19;

impl Alignment {
    /// The timesync table, in batches of bounded size: `row`, `time_ns`, then seven columns for
    /// each signal and camera, in order of stream name. `names[i]` is the column prefix of stream
    /// `i`; where it is missing, the stream's name is used.
    pub fn table<'a>(
        &'a self,
        names: &[String],
    ) -> (SchemaRef, impl Iterator<Item = Result<RecordBatch>> + Send + use<'a>) {
        let streams: Vec<_> = self.by_name().filter(|&(index, _)| self.is_matched(index)).collect();
        let mut fields = vec![
            Field::new("row", DataType::Int64, false),
            Field::new("time_ns", DataType::Int64, false),
        ];
        for &(index, aligned) in &streams {
            let prefix = names.get(index).unwrap_or(aligned.track.name());
            fields.extend(STREAM_COLUMNS.map(|(suffix, ty)| {
                Field::new(format!("{prefix}_{suffix}"), ty, suffix != "status")
            }));
        }
        let batch_rows = (CELLS_PER_BATCH / fields.len()).clamp(1, 16_384);
        let schema = Arc::new(Schema::new(fields));
        let batch_schema = Arc::clone(&schema);
        let batches = (0..self.row_count()).step_by(batch_rows).map(move |start| {
            let rows = start..self.row_count().min(start + batch_rows);
            let mut columns: Vec<ArrayRef> = vec![
                Arc::new(Int64Array::from_iter_values(rows.clone().map(|row| row as i64))),
                Arc::new(Int64Array::from(self.row_times()[rows.clone()].to_vec())),
            ];
            columns.extend(
                streams.iter().flat_map(|(_, aligned)| self.stream_columns(aligned, rows.clone())),
            );
            Ok(RecordBatch::try_new(Arc::clone(&batch_schema), columns)?)
        });
        (schema, batches)
    }

    fn stream_columns(&self, aligned: &Aligned, rows: Range<usize>) -> [ArrayRef; 7] {
        let matches: Vec<_> = rows.clone().map(|row| aligned.matched(row)).collect();
        let times = &self.row_times()[rows];
        let integers = |cell: &dyn Fn(&Match, i64) -> Option<i64>| -> ArrayRef {
            let cells =
                matches.iter().zip(times).map(|(matched, &time)| cell(matched.as_ref()?, time));
            Arc::new(cells.collect::<Int64Array>())
        };
        let seconds = |matched: Match| {
            difference(matched.time_ns, self.row_times()[0]) as f64 / SECOND as f64
        };
        let statuses = matches
            .iter()
            .map(|matched| matched.map_or(Status::Gap, |matched| matched.status).as_str());
        [
            integers(&|matched, _| Some(matched.frame_number as i64)),
            integers(&|matched, _| Some(matched.pts)),
            integers(&|matched, _| Some(matched.capture_ns)),
            Arc::new(matches.iter().map(|matched| matched.map(seconds)).collect::<Float64Array>()),
            integers(&|matched, time| Some(saturate(difference(matched.time_ns, time)))),
            integers(&|matched, _| aligned.uncertainty(matched.sample, matched.capture_ns)),
            Arc::new(StringArray::from_iter_values(statuses)),
        ]
    }
}
