//! Copying the rows of a series or a table into a stream.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array};
use ca3_core::{Batch, Field, Sink, Stream};
use ca3_format::{Notes, Result};
use ca3_hdf5_io::{ColumnReader, Dataset, Group, batch_end};

use super::times::Times;
use crate::layout::objects::node::{END_SECONDS, SECONDS};

const MOST_ROWS: u64 = 1 << 18;
/// How many rows are tried to see whether their text is UTF-8.
const PROBE_ROWS: u64 = 1024;

pub(super) struct Rows {
    pub stream: Stream,
    pub group: Group,
    pub times: Times,
    /// The ends of intervals.
    pub ends: Option<Times>,
    /// One for each field.
    pub values: Vec<Values>,
}

pub(super) enum Values {
    Column(ColumnReader),
    /// The id of the list that each row is in, given where each list ends.
    Owners {
        ends: Vec<u64>,
        ids: Vec<i64>,
    },
}

/// A dataset with its indexes as a field.
pub(super) fn column(
    name: &str,
    mut data: Dataset,
    indexes: Vec<Dataset>,
) -> Result<(Field, Values)> {
    let is_unreadable =
        |data: &Dataset| data.read_elements(0..data.rows().min(PROBE_ROWS)).is_err();
    if data.element_type().fixed_size().is_none() && is_unreadable(&data) {
        data = data.with_text_as_bytes();
    }
    let reader = ColumnReader::of(data, indexes)?;
    Ok((Field::new(name, reader.ty().clone()), Values::Column(reader)))
}

impl Values {
    fn rows(&self) -> u64 {
        match self {
            Self::Column(column) => column.rows(),
            Self::Owners { ends, .. } => ends.last().copied().unwrap_or(0),
        }
    }

    fn read(&self, rows: Range<u64>) -> Result<ArrayRef> {
        match self {
            Self::Column(column) => column.read(rows, &mut []),
            Self::Owners { ends, ids } => {
                let owner = |row| ids[ends.partition_point(|&end| end <= row)];
                Ok(Arc::new(Int64Array::from_iter_values(rows.map(owner))))
            }
        }
    }
}

impl Rows {
    /// Adds the stream, and gives its number of samples.
    pub fn copy(mut self, sink: &mut dyn Sink, notes: &mut Notes) -> Result<u64> {
        self.times.describe(&mut self.stream, SECONDS);
        self.ends.iter().for_each(|ends| ends.describe(&mut self.stream, END_SECONDS));
        let count = self.whole_rows(notes);
        let index = sink.add_stream(self.stream.clone())?;
        let columns = self.values.iter().filter_map(|values| match values {
            Values::Column(column) => Some(column),
            Values::Owners { .. } => None,
        });
        let columns: Vec<_> = columns.collect();
        let (mut start, mut kept, mut endless) = (0, 0, 0);
        while start < count {
            let end = batch_end(&columns, start..count.min(start + MOST_ROWS))?;
            let batch = self.batch(start..end, &mut endless)?;
            sink.append(index, &batch)?;
            (start, kept) = (end, kept + batch.len() as u64);
        }
        if kept < count {
            let problem = format!("{} of its rows have NaN or no usable time", count - kept);
            notes.lose(self.group.error(problem).to_string());
        }
        if endless > 0 {
            let problem =
                format!("{endless} of its rows have no stop_time, and end where they start");
            notes.warn(self.group.error(problem).to_string());
        }
        Ok(kept)
    }

    /// The rows that have a time and all their values.
    fn whole_rows(&self, notes: &mut Notes) -> u64 {
        let times = std::iter::once(&self.times).chain(&self.ends).filter_map(Times::count);
        let counts: Vec<_> = times.chain(self.values.iter().map(Values::rows)).collect();
        let [fewest, most] =
            [counts.iter().min(), counts.iter().max()].map(|n| n.map_or(0, |n| *n));
        if fewest < most {
            let problem =
                format!("only the first {fewest} of {most} rows have both a time and values");
            notes.lose(self.group.error(problem).to_string());
        }
        fewest
    }

    fn batch(&self, rows: Range<u64>, endless: &mut usize) -> Result<Batch> {
        let (starts, seconds) = self.times.read(rows.clone())?;
        let ticks: Vec<_> = starts.iter().map(|tick| tick.unwrap_or(0)).collect();
        let mut times = Vec::from_iter(seconds);
        if let Some(ends) = &self.ends {
            let (ends, seconds) = ends.read(rows.clone())?;
            *endless += ends.iter().filter(|end| end.is_none()).count();
            let ends = ends.iter().zip(&ticks).map(|(end, &start)| end.unwrap_or(start));
            times.insert(0, Arc::new(Int64Array::from_iter_values(ends)));
            times.extend(seconds);
        }
        let values = self.values.iter().map(|values| values.read(rows.clone()));
        let batch = Batch::new(ticks, values.collect::<Result<_>>()?).with_times(times);
        if !starts.contains(&None) {
            return Ok(batch);
        }
        let timed = (0..).zip(&starts).filter_map(|(at, tick)| tick.map(|_| at));
        Ok(batch.take(&timed.collect::<Vec<u32>>())?)
    }
}
