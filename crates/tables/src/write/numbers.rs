//! Column chunks of numbers, or of a fixed shape of them: nearly all the bytes of a recording.
//!
//! A general writer works out the nesting of each value. Here it is the same in every row, so a page is
//! made from slices. That earns this code its place: `measurement/parquet-pages` finds it about twice as
//! fast as the `parquet` crate's writer on shaped columns, though no faster on plain ones.

use std::sync::{Mutex, PoisonError};

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type, UInt8Type, UInt16Type,
    UInt32Type, UInt64Type,
};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType};
use arrow_schema::{DataType, Field};
use bytes::Bytes;
use ca3_core::arrays::elements;
use parquet::column::page::CompressedPage;
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::Result;
use parquet::file::statistics::{Statistics, ValueStatistics};
use parquet::schema::types::ColumnDescPtr;
use rayon::prelude::*;

use super::groups::Group;
use super::levels::Levels;
use super::pages::{Number, Pages};

/// A page and its compressor's tables fit a core's own cache.
const PAGE_VALUES: usize = 128 << 10;

/// The bytes and the metadata of a column chunk. `None` for a column of another kind.
pub(super) fn encode(
    group: &Group,
    column: usize,
    field: &Field,
    leaf: ColumnDescPtr,
) -> Result<Option<(Bytes, ColumnCloseResult)>> {
    let (mut shape, mut item) = (Vec::new(), field);
    while let DataType::FixedSizeList(inner, length @ 1..) = item.data_type() {
        shape.push(*length as usize);
        item = inner;
    }
    if group.pieces(column).any(|piece| has_other_nulls(piece, item.is_nullable())) {
        return Ok(None);
    }
    let encode = match item.data_type() {
        DataType::Int8 => encode_as::<Int8Type>,
        DataType::Int16 => encode_as::<Int16Type>,
        DataType::Int32 => encode_as::<Int32Type>,
        // By themselves these are mostly times and counts, which are smaller as differences.
        DataType::Int64 if !shape.is_empty() => encode_as::<Int64Type>,
        DataType::UInt8 => encode_as::<UInt8Type>,
        DataType::UInt16 => encode_as::<UInt16Type>,
        DataType::UInt32 => encode_as::<UInt32Type>,
        DataType::UInt64 => encode_as::<UInt64Type>,
        DataType::Float32 => encode_as::<Float32Type>,
        DataType::Float64 => encode_as::<Float64Type>,
        _ => return Ok(None),
    };
    encode(group, column, &shape, leaf).map(Some)
}

/// Whether there is any null but that of a nullable element.
fn has_other_nulls(array: &ArrayRef, is_nullable: bool) -> bool {
    match array.as_fixed_size_list_opt() {
        Some(list) => list.null_count() > 0 || has_other_nulls(list.values(), is_nullable),
        None => !is_nullable && array.null_count() > 0,
    }
}

fn encode_as<T: ArrowPrimitiveType<Native: Number>>(
    group: &Group,
    column: usize,
    shape: &[usize],
    leaf: ColumnDescPtr,
) -> Result<(Bytes, ColumnCloseResult)> {
    let width: usize = shape.iter().product();
    let page_rows = (PAGE_VALUES / width).max(1);
    let levels = Levels::new(shape, leaf.max_def_level());
    let mut pages = Pages::new(group.rows * width * size_of::<T::Native>());
    let whole = Mutex::new(Summary::default());
    let page = |pages: &Pages, number: usize| {
        let (mut summary, mut present) = (Summary::default(), Vec::new());
        let first = number * page_rows;
        let rows = group.rows_of(column, first..group.rows.min(first + page_rows))?;
        let slots = elements(&rows).as_primitive::<T>();
        let nulls = slots.nulls().filter(|nulls| nulls.null_count() > 0);
        let mut values = &slots.values()[..];
        if let Some(nulls) = nulls {
            nulls.valid_slices().for_each(|(start, end)| present.extend(&values[start..end]));
            values = &present;
        }
        summary.nulls = slots.null_count() as u64;
        // No reader can use the range of what is inside lists.
        if shape.is_empty() {
            summary.add(values);
        }
        whole.lock().unwrap_or_else(PoisonError::into_inner).join(&summary);
        Ok((pages.page(&levels.of_page(rows.len(), nulls), values, slots.len())?, summary.nulls))
    };
    add_pages(&mut pages, group.rows.div_ceil(page_rows), &page)?;
    let whole = whole.into_inner().unwrap_or_else(PoisonError::into_inner);
    pages.finish(leaf, group.rows, whole.statistics(shape.is_empty()))
}

/// Makes the page with a number, and counts its nulls.
type MakePage<'a> = dyn Fn(&Pages, usize) -> Result<(CompressedPage, u64)> + Sync + 'a;

fn add_pages(pages: &mut Pages, count: usize, page: &MakePage<'_>) -> Result<()> {
    let mut left = 0..count;
    while !left.is_empty() {
        // Pages are shared out singly, so that no thread waits long for another's group to end.
        let made = if pages.has_encoding() && left.len() > 1 {
            let numbers = std::mem::take(&mut left).into_par_iter().with_max_len(1);
            numbers.map(|number| page(pages, number)).collect::<Result<Vec<_>>>()?
        } else {
            left.start += 1;
            vec![page(pages, left.start - 1)?]
        };
        made.into_iter().try_for_each(|(page, nulls)| pages.push(page, nulls))?;
    }
    Ok(())
}

#[derive(Default)]
struct Summary<N> {
    range: Option<(N, N)>,
    nulls: u64,
    nans: u64,
}

impl<N: Number> Summary<N> {
    fn add(&mut self, values: &[N]) {
        let Some(&first) = values.first() else { return };
        let widen = |(least, most): (N, N), &value: &N| {
            let least = if value.is_lt(least) { value } else { least };
            (least, if value.is_gt(most) { value } else { most })
        };
        self.range = Some(values.iter().fold(self.range.unwrap_or((first, first)), widen));
        self.nans +=
            values.iter().filter(|value| value.partial_cmp(value).is_none()).count() as u64;
    }

    /// The outcome does not depend on the order, since floats are compared by their total order.
    fn join(&mut self, other: &Self) {
        let nans = self.nans + other.nans;
        other.range.into_iter().for_each(|(least, most)| self.add(&[least, most]));
        (self.nulls, self.nans) = (self.nulls + other.nulls, nans);
    }

    /// Readers disagree on where a NaN sorts, so beside one there is no range.
    fn statistics(&self, is_flat: bool) -> Statistics {
        let range = self.range.filter(|_| self.nans == 0);
        let (least, most) = range.map(|(least, most)| (least.physical(), most.physical())).unzip();
        let statistics = ValueStatistics::new(least, most, None, Some(self.nulls), false);
        let nans = (is_flat && N::IS_FLOAT).then_some(self.nans);
        N::statistics(statistics.with_nan_count(nans))
    }
}
