//! The aligned table: `row`, `time_ns`, and `<stream>.<field>` for every signal or a recipe's features.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use ca3_format::{Result, View};
use ca3_tables::{FieldColumns, file_metadata};

pub(crate) const ALIGNED: &str = "aligned.parquet";

pub(crate) fn aligned_table<'a>(
    view: &View<'a>,
) -> Result<(SchemaRef, impl Iterator<Item = Result<RecordBatch>> + use<'a>)> {
    let View { recording, alignment, .. } = *view;
    let (mut shown_streams, mut signals) = (Vec::new(), Vec::new());
    for stream in view.signals() {
        let shown = alignment.aligned_stream(stream)?;
        let sources = &recording.catalog().streams[stream].fields;
        let columns = shown.fields.iter().zip(sources).enumerate().map(|(at, (field, source))| {
            let columns = FieldColumns::new(&shown, field, &view.column(stream, at));
            // Without a channel of its own, a null can only be a gap, which the timesync table states.
            if source.validity.is_some() { columns } else { columns.without_validity() }
        });
        signals.push((columns.collect::<Vec<_>>(), alignment.values(recording, stream)));
        shown_streams.push(shown);
    }
    let leading = ["row", "time_ns"].map(|name| Field::new(name, DataType::Int64, false));
    let fields =
        signals.iter().flat_map(|(columns, _)| columns).flat_map(FieldColumns::arrow_fields);
    let schema = Schema::new(leading.into_iter().chain(fields).collect::<Vec<_>>());
    let schema = Arc::new(schema.with_metadata(file_metadata(&view.source, &shown_streams)));

    let batch_schema = schema.clone();
    let batches = alignment.row_times().chunks(alignment.batch_rows()).enumerate().map(
        move |(number, times)| {
            let first = (number * alignment.batch_rows()) as i64;
            let mut arrays: Vec<ArrayRef> = vec![
                Arc::new(Int64Array::from_iter_values(first..first + times.len() as i64)),
                Arc::new(Int64Array::from(times.to_vec())),
            ];
            for (columns, values) in &mut signals {
                let Some(batch) = values.next().transpose()? else { continue };
                for ((columns, values), codes) in
                    columns.iter().zip(&batch.values).zip(&batch.validity)
                {
                    arrays.extend(columns.to_arrays(values, codes.as_ref())?);
                }
            }
            Ok(RecordBatch::try_new(batch_schema.clone(), arrays)?)
        },
    );
    Ok((schema, batches))
}
