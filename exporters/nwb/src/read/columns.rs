//! A stream's samples, from its table and its series.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int64Type, UInt8Type};
use arrow_array::{Array, ArrayRef, NullArray};
use ca3_core::arrays::{elements, reshape};
use ca3_core::{Batch, Field, Scalar, Select, Stream, Type};
use ca3_format::Result;
use ca3_hdf5_io::{ColumnReader, Group, Naming, batch_end};

use crate::layout::{FieldPlaces, Home, Places, Series, TICK, stored_type};

pub(super) struct StreamColumns {
    ticks: ColumnReader,
    times: Vec<ColumnReader>,
    /// In the order of [`Places::fields`].
    fields: Vec<FieldColumns>,
}

struct FieldColumns {
    /// Its column, or the data of each of its series.
    values: Vec<ColumnReader>,
    validity: Option<ColumnReader>,
}

impl StreamColumns {
    pub fn open(file: &Group, stream: &Stream, places: &Places) -> Result<Self> {
        let table = file.group(&places.table)?;
        let ticks = ColumnReader::open(&table, TICK, &Scalar::I64.into(), Naming::Table)?;
        let open = |group: &Group, name: &str, ty: &Type| {
            let column = ColumnReader::open(group, name, ty, Naming::Table)?;
            let (rows, expected) = (column.rows(), ticks.rows());
            let problem =
                format!("stream {:?}: {name:?} has {rows} rows, not {expected}", stream.name);
            if rows == expected { Ok(column) } else { Err(group.mismatch(problem)) }
        };
        let times = stream
            .times
            .iter()
            .zip(&places.times)
            .map(|(time, name)| open(&table, name, &time.kind.scalar().into()));
        let field = |places: &FieldPlaces| {
            let data = |series: &Series| open(&file.group(&series.path)?, "data", &series.row);
            let values = match &places.values {
                Home::Column(name) | Home::Elsewhere(name) => {
                    vec![open(&table, name, &stored_type(&stream.fields[places.position].ty))?]
                }
                Home::Series(series) => series.iter().map(data).collect::<Result<_>>()?,
            };
            let validity = places.validity.as_ref().map(|(name, ty)| open(&table, name, ty));
            Ok(FieldColumns { values, validity: validity.transpose()? })
        };
        let times = times.collect::<Result<_>>()?;
        let fields = places.fields.iter().map(field).collect::<Result<_>>()?;
        Ok(Self { ticks, times, fields })
    }

    pub fn rows(&self) -> u64 {
        self.ticks.rows()
    }

    /// As many of the samples as make one batch.
    pub fn read(
        &self,
        stream: &Stream,
        places: &Places,
        samples: Range<u64>,
        select: Select,
    ) -> Result<Batch> {
        // A field with validity is always read, since a value under an absent code overrules the code.
        let is_needed = |(places, _): &(&FieldPlaces, _)| {
            let field = &stream.fields[places.position];
            let is_fixed = select == Select::Fixed && field.ty.fixed_size().is_some();
            select == Select::All || is_fixed || field.validity.is_some()
        };
        let needed: Vec<_> = places.fields.iter().zip(&self.fields).filter(is_needed).collect();
        let values = needed.iter().flat_map(|(_, columns)| &columns.values);
        let columns: Vec<_> = values.chain(&self.times).chain([&self.ticks]).collect();
        let rows = samples.start..batch_end(&columns, samples)?;

        let plain = |column: &ColumnReader| column.read(rows.clone(), &mut []);
        let ticks = plain(&self.ticks)?.as_primitive::<Int64Type>().clone();
        let unread: ArrayRef = Arc::new(NullArray::new(ticks.len()));
        let times = self.times.iter().map(plain).collect::<Result<_>>()?;
        let mut batch = Batch::new(ticks, vec![unread; stream.fields.len()]).with_times(times);
        for (places, columns) in needed {
            let field = &stream.fields[places.position];
            let codes = columns.validity.as_ref().map(plain).transpose()?;
            let mut codes =
                codes.map(|it| elements(&it).as_primitive::<UInt8Type>().values().to_vec());
            let (rows, own_codes) = (rows.clone(), codes.as_deref_mut().unwrap_or_default());
            let values = match (&places.values, &columns.values[..]) {
                (Home::Series(parts), [_, _, ..]) => {
                    join(field, parts, &columns.values, rows, own_codes)?
                }
                _ => columns.values[0].read(rows, own_codes)?,
            };
            batch.values[places.position] = reshape(elements(&values).clone(), &field.ty.shape())?;
            batch.validity[places.position] = codes.map(Into::into);
        }
        Ok(batch.selected(stream, select))
    }
}

/// The elements of a field that is split among several series, flat and in their own order.
fn join(
    field: &Field,
    parts: &[Series],
    columns: &[ColumnReader],
    rows: Range<u64>,
    codes: &mut [u8],
) -> Result<ArrayRef> {
    let (count, width) = ((rows.end - rows.start) as usize, field.ty.element_count());
    let (mut sources, mut arrays) = (vec![(0, 0); count * width], Vec::new());
    for (part, (series, column)) in parts.iter().zip(columns).enumerate() {
        let positions = series.positions(count, width);
        positions.iter().enumerate().for_each(|(own, &at)| sources[at] = (part, own));
        if codes.len() == sources.len() {
            let mut own: Vec<_> = positions.iter().map(|&at| codes[at]).collect();
            arrays.push(column.read(rows.clone(), &mut own)?);
            positions.iter().zip(own).for_each(|(&at, code)| codes[at] = code);
        } else {
            arrays.push(column.read(rows.clone(), codes)?);
        }
    }
    let flat: Vec<&dyn Array> = arrays.iter().map(|array| elements(array).as_ref()).collect();
    Ok(arrow_select::interleave::interleave(&flat, &sources)?)
}
