//! Goes through a stream one sample at a time.

use ca3_core::{Batch, Column, Field, Reason, Stream, Type};
use ca3_format::Result;

use super::Moment;
use super::values::{contents, push_sized};

type TimedBatches<'a> = Box<dyn Iterator<Item = Result<(Batch, Vec<Moment>)>> + Send + 'a>;

pub(crate) struct Cursor<'a> {
    stream: Stream,
    batches: TimedBatches<'a>,
    block: Block,
    row: usize,
}

/// One batch as packed values.
#[derive(Default)]
struct Block {
    rows: usize,
    times: Vec<Vec<u8>>,
    columns: Vec<Packed>,
    moments: Vec<Moment>,
}

struct Packed {
    values: Vec<u8>,
    /// For a type of varying size, where each value starts and where the last ends.
    starts: Vec<usize>,
    codes: Vec<u8>,
}

impl<'a> Cursor<'a> {
    /// The batches have all the stream's fields. They may come without moments.
    pub fn new(
        stream: &Stream,
        batches: impl Iterator<Item = Result<(Batch, Vec<Moment>)>> + Send + 'a,
    ) -> Result<Self> {
        let (stream, batches) = (stream.clone(), Box::new(batches));
        let mut cursor = Self { stream, batches, block: Block::default(), row: 0 };
        cursor.load().map(|()| cursor)
    }

    /// `None` after the last.
    pub fn sample(&self) -> Option<Sample<'_>> {
        let Self { stream, block, row, .. } = self;
        (*row < block.rows).then_some(Sample { fields: &stream.fields, block, row: *row })
    }

    pub fn advance(&mut self) -> Result<()> {
        self.row += 1;
        self.load()
    }

    fn load(&mut self) -> Result<()> {
        while self.row >= self.block.rows {
            (self.block, self.row) = (Block::default(), 0);
            let Some((batch, moments)) = self.batches.next().transpose()? else { break };
            let samples = batch.to_samples(&self.stream)?;
            self.block = Block {
                rows: batch.len(),
                times: samples.times.into_iter().map(|times| times.into_owned()).collect(),
                columns: samples.columns.into_iter().zip(&self.stream.fields).map(pack).collect(),
                moments,
            };
        }
        Ok(())
    }
}

fn pack((column, field): (Column<'_>, &Field)) -> Packed {
    let (mut starts, codes) = (Vec::new(), column.validity.to_vec());
    if !matches!(field.ty, Type::Text | Type::Bytes) {
        starts.extend(column.spans().map(|span| span.start));
        starts.extend((!starts.is_empty()).then_some(column.values.len()));
        return Packed { values: column.values.into_owned(), starts, codes };
    }
    let mut values = Vec::with_capacity(column.values.len() + 4 * column.lengths.len());
    starts.push(0);
    for span in column.spans() {
        push_sized(&column.values[span], &mut values);
        starts.push(values.len());
    }
    Packed { values, starts, codes }
}

/// Appends a packed value to a column, where text and bytes are without their length.
pub(crate) fn push_value(column: &mut Column<'_>, ty: &Type, value: &[u8]) {
    let value = if matches!(ty, Type::Text | Type::Bytes) { contents(value) } else { value };
    column.values.to_mut().extend_from_slice(value);
    column.lengths.extend(ty.fixed_size().is_none().then_some(value.len() as u32));
}

#[derive(Clone, Copy)]
pub(crate) struct Sample<'a> {
    pub fields: &'a [Field],
    block: &'a Block,
    row: usize,
}

impl<'a> Sample<'a> {
    pub fn moment(&self) -> Moment {
        self.block.moments.get(self.row).copied().unwrap_or_default()
    }

    /// The bytes of the tick, then those of each further time.
    pub fn times(&self) -> impl Iterator<Item = &'a [u8]> {
        self.block.times.iter().map(|times| self.share(times))
    }

    pub fn value(&self, field: usize) -> &'a [u8] {
        let Packed { values, starts, .. } = &self.block.columns[field];
        match starts.get(self.row..self.row + 2) {
            Some(&[start, end]) => &values[start..end],
            _ => self.share(values),
        }
    }

    /// Empty for a field without validity.
    pub fn codes(&self, field: usize) -> &'a [u8] {
        self.share(&self.block.columns[field].codes)
    }

    pub fn is_absent(&self, field: usize, element: usize) -> bool {
        let codes = self.codes(field);
        codes.get(element).or(codes.first()).is_some_and(|&code| Reason::is_absent(code))
    }

    fn share(&self, bytes: &'a [u8]) -> &'a [u8] {
        let size = bytes.len() / self.block.rows;
        &bytes[self.row * size..][..size]
    }
}
