//! The timesync table.

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use ca3_core::arrays::scalar_of;
use ca3_core::{Scalar, Type};
use ca3_format::{EMPTY, Result};

use super::Contents;
use super::table::{DynamicTable, Heading};
use crate::layout::TIMESYNC;

/// By the end of a column's name. The first that fits counts.
const MEANINGS: [(&str, &str); 9] = [
    ("_frame_number", "The index of the source sample that the row shows."),
    ("_pts", "That sample's PTS in its source video, or its tick minus the stream's first."),
    ("_capture_timestamp_ns", "That sample's time on its own clock."),
    ("_global_time", "That sample's time in seconds from row 0."),
    ("_offset_ns", "That sample's time minus the row's."),
    ("_uncertainty_ns", "The standard error of that sample's time."),
    ("_status", "ok, repeat, absent or gap."),
    ("time_ns", "The row's time on the reference clock."),
    ("row", "The row, and the frame of every aligned video, from 0."),
];

impl Contents<'_> {
    pub(super) fn timesync(&self) -> Result<()> {
        if self.source.alignment.row_count() == 0 {
            return Ok(());
        }
        let (schema, batches) = self.source.timesync();
        let headings = schema.fields().iter().map(|column| {
            let meaning = MEANINGS.iter().find(|(end, _)| column.name().ends_with(end));
            let ty = scalar_of(column.data_type()).map_or(Type::Text, Type::from);
            Heading::derived(column.name(), ty, meaning.map_or("", |(_, meaning)| meaning))
        });
        let seconds = Heading::derived("timestamp", Scalar::F64, "The row's time in seconds.");
        let description = format!(
            "The source sample behind each row of the common timeline. An empty cell is NaN, or \
             {EMPTY} among integers. The session starts at time_ns {}.",
            self.origin_ns
        );
        self.misc_module()?;
        let group = self.pass.group(TIMESYNC, "DynamicTable", Some(&description))?;
        let headings = headings.chain([seconds]).collect();
        let mut table = DynamicTable::new(self.pass, group, "the timesync table", headings)?;
        for batch in batches {
            let batch = batch?;
            let seconds = self.seconds(batch.column(1).as_primitive::<Int64Type>().values());
            table.append_derived(batch.columns().iter().cloned().chain([seconds]))?;
        }
        table.finish().map(drop)
    }
}
