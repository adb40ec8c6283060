//! Reads two streams in step, however each is cut into batches.

use std::collections::BTreeMap;

use arrow_array::ArrayRef;
use ca3_core::{Batch, Recording, Result, Select, Stream};

pub(crate) const TICK: &str = "the tick";

/// By the words that name each in a report.
type Columns = BTreeMap<String, ArrayRef>;

/// A stream, from one of its samples on.
#[derive(Clone, Copy)]
pub(crate) struct Side<'a> {
    pub recording: &'a dyn Recording,
    pub stream: usize,
    pub first: u64,
}

/// Equally many samples of both.
pub(crate) struct Stretch {
    /// How many were read before.
    pub start: usize,
    pub length: usize,
    /// The columns that both have, with one type and shape.
    pub columns: Vec<(String, [ArrayRef; 2])>,
}

/// Reads `count` samples of each, or until `visit` finds something.
pub(crate) fn find<T>(
    [a, b]: [Side<'_>; 2],
    count: u64,
    mut visit: impl FnMut(Stretch) -> Option<T>,
) -> Result<Option<T>> {
    let stream = a.recording.catalog().stream(a.stream)?;
    let other = b.recording.catalog().stream(b.stream)?;
    let mut others = b.recording.read(b.stream, b.first..b.first + count, Select::All)?;
    let (mut unread, mut start) = (Batch::empty(other)?, 0);
    for batch in a.recording.read(a.stream, a.first..a.first + count, Select::All)? {
        let mut batch = batch?;
        while !batch.is_empty() {
            while unread.is_empty() {
                unread = others
                    .next()
                    .transpose()?
                    .ok_or_else(|| ca3_core::Error::invalid("a stream ends early"))?;
            }
            let length = batch.len().min(unread.len());
            let mut theirs = columns(other, &unread.slice(0, length));
            let pair = |(name, ours): (String, ArrayRef)| {
                let theirs = theirs.remove(&name)?;
                (theirs.data_type() == ours.data_type() && theirs.len() == ours.len())
                    .then_some((name, [ours, theirs]))
            };
            let columns = columns(stream, &batch.slice(0, length)).into_iter().filter_map(pair);
            if let Some(found) = visit(Stretch { start, length, columns: columns.collect() }) {
                return Ok(Some(found));
            }
            (batch, unread, start) =
                (batch.slice(length, usize::MAX), unread.slice(length, usize::MAX), start + length);
        }
    }
    Ok(None)
}

fn columns(stream: &Stream, batch: &Batch) -> Columns {
    let mut columns =
        BTreeMap::from([(TICK.to_owned(), std::sync::Arc::new(batch.ticks.clone()) as ArrayRef)]);
    columns.extend(
        stream
            .times
            .iter()
            .zip(&batch.times)
            .map(|(time, array)| (format!("time column {:?}", time.name), array.clone())),
    );
    for ((field, values), codes) in stream.fields.iter().zip(&batch.values).zip(&batch.validity) {
        columns.insert(format!("field {:?}", field.name), values.clone());
        columns.extend(codes.clone().map(|codes| {
            (format!("the validity of {:?}", field.name), std::sync::Arc::new(codes) as _)
        }));
    }
    columns
}
