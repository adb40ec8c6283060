//! Datasets along one time axis as the fields of a stream.

use std::ops::Range;

use arrow_array::ArrayRef;
use ca3_core::{Batch, Field, Kind, Sink, Stream, Type};
use ca3_format::{Notes, Result};

use super::describe::annotate;
use super::inventory::{Item, batches};
use super::times::{CLOCK, Times};

/// The same stream with what follows from its times.
pub(super) fn stamp(mut stream: Stream, times: &Times) -> Stream {
    stream.times.extend(times.tick_and_column().1);
    if let Some(rate) = times.rate() {
        (stream.rate, stream.nominal_times) = (Some(rate), true);
    }
    stream
}

pub(super) fn fields(items: &[&Item], notes: &mut Notes) -> Result<Vec<Field>> {
    let field = |item: &&Item| {
        let mut field = Field::new(&item.name, item.ty.clone());
        annotate(&mut field, item, notes).map(|()| field)
    };
    items.iter().map(field).collect()
}

/// Adds the stream with some rows as its samples. One that holds only text is a stream of events.
pub(super) fn write(
    name: &str,
    fields: Vec<Field>,
    items: &[&Item],
    times: &Times,
    rows: &[Range<u64>],
    sink: &mut dyn Sink,
) -> Result<()> {
    let is_events = fields.iter().all(|field| field.ty == Type::Text);
    let mut stream = stamp(Stream::signal(name, CLOCK, times.tick_and_column().0, fields), times);
    if is_events {
        stream.kind = Kind::Events;
    }
    let index = sink.add_stream(stream)?;
    // The columns of a table lie side by side, and are read together.
    let tables: Vec<_> = items
        .chunk_by(|a, b| a.column.is_some() && b.column.is_some() && a.parents == b.parents)
        .collect();
    for range in
        batches(&tables.iter().map(|columns| &columns[0].dataset).collect::<Vec<_>>(), rows)?
    {
        let (range, mut values) = (range?, Vec::<ArrayRef>::new());
        for columns in &tables {
            let read = columns[0].dataset.read(range.clone())?;
            values.extend(columns.iter().map(|column| column.pick(&read)));
        }
        let (ticks, further) = times.read(range)?;
        sink.append(index, &Batch::new(ticks, values).with_times(further))?;
    }
    Ok(())
}
