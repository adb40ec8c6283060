//! A stream's samples, from its table and its series.

use std::ops::Range;

use arrow_array::{Array, ArrayRef};
use ca3_core::arrays::{elements, reshape};
use ca3_core::{Field, Scalar, Stream, Type};
use ca3_format::Result;
use ca3_hdf5_io::{ColumnReader, FieldColumns, Group, Naming, StreamColumns};

use crate::layout::{FieldPlaces, Home, Places, Series, TICK, stored_type};

/// The fields are in the order of [`Places::fields`], each with its column or the data of its series.
pub(super) fn open(file: &Group, stream: &Stream, places: &Places) -> Result<StreamColumns> {
    let table = file.group(&places.table)?;
    let ticks = ColumnReader::open(&table, TICK, &Scalar::I64.into(), Naming::Table)?;
    let open = |group: &Group, name: &str, ty: &Type| {
        let column = ColumnReader::open(group, name, ty, Naming::Table)?;
        let (rows, expected) = (column.rows(), ticks.rows());
        let problem = format!("stream {:?}: {name:?} has {rows} rows, not {expected}", stream.name);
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
        Ok(FieldColumns { position: places.position, values, validity: validity.transpose()? })
    };
    let times = times.collect::<Result<_>>()?;
    let fields = places.fields.iter().map(field).collect::<Result<_>>()?;
    Ok(StreamColumns { ticks, times, fields })
}

/// Some rows of a field in its own shape, given their validity codes.
pub(super) fn values(
    field: &Field,
    home: &Home,
    columns: &[ColumnReader],
    rows: Range<u64>,
    codes: &mut [u8],
) -> Result<ArrayRef> {
    let values = match (home, columns) {
        (Home::Series(parts), [_, _, ..]) => join(field, parts, columns, rows, codes)?,
        _ => columns[0].read(rows, codes)?,
    };
    Ok(reshape(elements(&values).clone(), &field.ty.shape())?)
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
