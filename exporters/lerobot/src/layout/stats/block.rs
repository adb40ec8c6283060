//! Some rows of numeric columns, from which one element's values are quick to take.

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, UInt8Type};
use arrow_array::{ArrayRef, RecordBatch};
use arrow_buffer::ScalarBuffer;
use ca3_core::arrays;
use ca3_format::Result;

use super::exact::Exact;
use crate::layout::rows::are_all;

#[derive(Debug)]
pub(super) struct Block {
    rows: usize,
    columns: Vec<Values>,
}

/// The elements of a column, row by row.
#[derive(Debug)]
enum Values {
    /// Most masks are all ones.
    Constant(f64),
    Singles(ScalarBuffer<f32>),
    Doubles(Vec<f64>),
}

/// Where one element's values are in a block.
#[derive(Debug, Clone, Copy)]
pub(super) struct Place {
    pub(super) column: usize,
    pub(super) offset: usize,
}

/// The range that takes in two others.
pub(super) fn widest(one: [f64; 2], other: [f64; 2]) -> [f64; 2] {
    [one[0].min(other[0]), one[1].max(other[1])]
}

impl Block {
    pub(super) fn of(batch: &RecordBatch) -> Result<Self> {
        Ok(Self {
            rows: batch.num_rows(),
            columns: batch.columns().iter().map(Values::of).collect::<Result<_>>()?,
        })
    }

    /// Feeds a tally one element's values, but for those that a mask flags as filled in. Returns the
    /// least and the greatest of those.
    pub(super) fn feed(
        &self,
        tally: &mut Exact,
        value: Place,
        mask: Option<Place>,
        buffer: &mut Vec<f64>,
    ) -> Option<[f64; 2]> {
        let mask = mask.filter(|mask| !matches!(self.columns[mask.column], Values::Constant(1.0)));
        if let (Values::Constant(constant), None) = (&self.columns[value.column], mask) {
            tally.feed_constant(*constant, self.rows);
            return None;
        }
        self.gather(value, buffer);
        let mut filled = None;
        if let Some(mask) = mask {
            let mut flags = Vec::new();
            self.gather(mask, &mut flags);
            let flagged = flags.iter().zip(&*buffer).filter(|(flag, _)| **flag == 0.0);
            filled = flagged.map(|(_, &value)| [value; 2]).reduce(widest);
            let mut flags = flags.into_iter();
            buffer.retain(|_| flags.next() != Some(0.0));
        }
        tally.feed(buffer);
        filled
    }

    fn gather(&self, Place { column, offset }: Place, buffer: &mut Vec<f64>) {
        fn strided<T: Copy + Into<f64>>(
            all: &[T],
            rows: usize,
            offset: usize,
        ) -> impl Iterator<Item = f64> {
            all.chunks_exact((all.len() / rows.max(1)).max(1)).map(move |row| row[offset].into())
        }
        buffer.clear();
        match &self.columns[column] {
            Values::Constant(constant) => buffer.resize(self.rows, *constant),
            Values::Singles(all) => buffer.extend(strided(all, self.rows, offset)),
            Values::Doubles(all) => buffer.extend(strided(all, self.rows, offset)),
        }
    }
}

impl Values {
    fn of(column: &ArrayRef) -> Result<Self> {
        let elements = arrays::elements(column);
        let flags = elements.as_primitive_opt::<UInt8Type>();
        if flags.is_some_and(|flags| are_all(flags.values(), 1)) {
            return Ok(Self::Constant(1.0));
        }
        if let Some(singles) = elements.as_primitive_opt::<Float32Type>() {
            return Ok(Self::Singles(singles.values().clone()));
        }
        let doubles = arrays::numbers(column)?;
        let constant = doubles.first().filter(|&first| doubles.iter().all(|value| value == first));
        Ok(constant.copied().map_or(Self::Doubles(doubles), Self::Constant))
    }
}
