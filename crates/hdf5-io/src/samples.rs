//! A stream's samples, from the columns that an export keeps them in.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int64Type, UInt8Type};
use arrow_array::{ArrayRef, NullArray};
use ca3_core::arrays::elements;
use ca3_core::{Batch, Batches, Select, Stream};
use ca3_format::Result;

use crate::{ColumnReader, batch_end};

/// The columns of one stream, all with as many rows.
pub struct StreamColumns {
    /// Of `i64`.
    pub ticks: ColumnReader,
    /// The further times.
    pub times: Vec<ColumnReader>,
    /// The fields that the file holds.
    pub fields: Vec<FieldColumns>,
}

/// The columns of one field.
pub struct FieldColumns {
    /// The field's position in its stream.
    pub position: usize,
    /// One, or several that each hold some of its elements.
    pub values: Vec<ColumnReader>,
    /// Of its [`validity_type`](crate::validity_type).
    pub validity: Option<ColumnReader>,
}

/// Gives the values of one of [`StreamColumns::fields`], by its place there, as [`ColumnReader::read`] does.
type Values<'a> = dyn Fn(usize, Range<u64>, &mut [u8]) -> Result<ArrayRef> + Send + 'a;

impl StreamColumns {
    /// A range of samples in batches of bounded size. They end after an error.
    pub fn read<'a>(
        &'a self,
        stream: &'a Stream,
        mut samples: Range<u64>,
        select: Select,
        values: Box<Values<'a>>,
    ) -> Batches<'a> {
        Box::new(std::iter::from_fn(move || {
            let next = || self.batch(stream, samples.clone(), select, &values);
            let batch = (!samples.is_empty()).then(next)?;
            samples.start =
                batch.as_ref().map_or(samples.end, |it| samples.start + it.len() as u64);
            Some(batch.map_err(Into::into))
        }))
    }

    /// As many of the samples as make one batch.
    fn batch(
        &self,
        stream: &Stream,
        samples: Range<u64>,
        select: Select,
        values: &Values<'_>,
    ) -> Result<Batch> {
        // A field with validity is always read, since a value under an absent code overrules the code.
        let is_needed = |(_, field): &(usize, &FieldColumns)| {
            let is_fixed = stream.fields[field.position].ty.fixed_size().is_some();
            select == Select::All
                || (select == Select::Fixed && is_fixed)
                || field.validity.is_some()
        };
        let needed: Vec<_> = self.fields.iter().enumerate().filter(is_needed).collect();
        let columns = needed.iter().flat_map(|(_, field)| &field.values);
        let columns: Vec<_> = columns.chain(&self.times).chain([&self.ticks]).collect();
        let rows = samples.start..batch_end(&columns, samples)?;

        let plain = |column: &ColumnReader| column.read(rows.clone(), &mut []);
        let ticks = plain(&self.ticks)?.as_primitive::<Int64Type>().clone();
        let unread: ArrayRef = Arc::new(NullArray::new(ticks.len()));
        let times = self.times.iter().map(plain).collect::<Result<_>>()?;
        let mut batch = Batch::new(ticks, vec![unread; stream.fields.len()]).with_times(times);
        for (at, field) in needed {
            let codes = field.validity.as_ref().map(plain).transpose()?;
            let mut codes =
                codes.map(|it| elements(&it).as_primitive::<UInt8Type>().values().to_vec());
            batch.values[field.position] =
                values(at, rows.clone(), codes.as_deref_mut().unwrap_or_default())?;
            batch.validity[field.position] = codes.map(Into::into);
        }
        Ok(batch.selected(stream, select))
    }
}
