//! Writes a recording's stream tables.

use std::sync::Arc;

use crate::ParquetWriter;
use arrow_array::RecordBatch;
use ca3_core::Select;
use ca3_format::{Job, Result, in_order};
use rayon::prelude::*;

use super::schema::Layout;
use super::{file_metadata, table_name};

/// Writes every stream's table, in parallel.
pub fn write_stream_tables(job: &Job<'_>) -> Result<()> {
    let streams = 0..job.source.recording.catalog().streams.len();
    in_order(streams.into_par_iter().map(|stream| write_table(job, stream))).map(drop)
}

fn write_table(job: &Job<'_>, stream: usize) -> Result<()> {
    let source = &job.source;
    let catalog = source.recording.catalog();
    let layout = Layout::of(catalog, source.names, stream);
    let schema = layout.schema(file_metadata(source, &catalog.streams[stream..=stream]));
    let has_packets_elsewhere = layout.fields.len() < catalog.streams[stream].fields.len();
    let select = if has_packets_elsewhere { Select::Fixed } else { Select::All };
    let batches = source.read_with_derived(stream, select)?.map(|read| {
        let (batch, mut columns) = read?;
        columns.push(Arc::new(batch.ticks));
        columns.extend(batch.times);
        for (field, field_columns) in &layout.fields {
            columns.extend(
                field_columns.to_arrays(&batch.values[*field], batch.validity[*field].as_ref())?,
            );
        }
        Ok(RecordBatch::try_new(schema.clone(), columns)?)
    });
    let path = job.files.create(&job.in_folder(&table_name(&source.names.streams[stream])))?;
    ParquetWriter::create(&path, schema.clone())?.write_all(batches)
}
