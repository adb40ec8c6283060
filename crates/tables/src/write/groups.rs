//! Cuts batches into row groups.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::{ArrowError, DataType, Schema};
use arrow_select::concat::{concat, concat_batches};

/// A group holds an eighth of the rows before it, within these bounds. So a query on time can skip most
/// of a short file, and a long file has few groups.
const FEWEST_ROWS: usize = 8192;
const MOST_ROWS: usize = 131_072;
const GROUP_BYTES: usize = 4 << 20;
/// A wide table gets larger groups, or its footer would outweigh its values.
const COLUMN_BYTES: usize = 32 << 10;
const WIDE_GROUP_BYTES: usize = 32 << 20;
/// More threads than this on one file would only cost memory.
const MOST_THREADS: usize = 8;
/// Batches of a few rows are joined so many at a time, since each costs more memory than its values.
const LOOSE_BATCHES: usize = 64;

/// The rows of one row group.
#[derive(Default)]
pub(super) struct Group {
    batches: Vec<RecordBatch>,
    pub rows: usize,
    pub bytes: usize,
}

impl Group {
    /// A column, as it lies in the batches.
    pub fn pieces(&self, column: usize) -> impl Iterator<Item = &ArrayRef> {
        self.batches.iter().map(move |batch| batch.column(column))
    }

    /// Some rows of a column, copied only if they lie in several batches.
    pub fn rows_of(&self, column: usize, rows: Range<usize>) -> Result<ArrayRef, ArrowError> {
        let (mut parts, mut first) = (Vec::new(), 0);
        for piece in self.pieces(column) {
            let (start, end) = (rows.start.max(first), rows.end.min(first + piece.len()));
            if start < end {
                parts.push(piece.slice(start - first, end - start));
            }
            first += piece.len();
        }
        concat(&parts.iter().map(AsRef::as_ref).collect::<Vec<_>>())
    }

    pub fn column_bytes(&self, column: usize) -> usize {
        self.pieces(column).map(|piece| value_bytes(piece)).sum()
    }
}

/// The row groups that have not been encoded. With rows of one size, the cuts do not depend on the batches.
pub(super) struct Groups {
    closed: Vec<Group>,
    open: Group,
    loose_batches: usize,
    closed_rows: usize,
    group_bytes: usize,
}

impl Groups {
    pub fn new(schema: &Schema) -> Self {
        Self {
            closed: Vec::new(),
            open: Group::default(),
            loose_batches: 0,
            closed_rows: 0,
            group_bytes: (schema.fields().len() * COLUMN_BYTES)
                .clamp(GROUP_BYTES, WIDE_GROUP_BYTES),
        }
    }

    pub fn push(&mut self, batch: &RecordBatch) -> Result<(), ArrowError> {
        let bytes: usize = batch.columns().iter().map(|column| value_bytes(column)).sum();
        let row_bytes = bytes.div_ceil(batch.num_rows().max(1)).max(1);
        let mut first = 0;
        while first < batch.num_rows() {
            let most_rows = (self.closed_rows / 8).clamp(FEWEST_ROWS, MOST_ROWS);
            let room = (self.group_bytes.saturating_sub(self.open.bytes) / row_bytes)
                .clamp(1, most_rows - self.open.rows);
            let count = room.min(batch.num_rows() - first);
            self.add(batch.slice(first, count), count * row_bytes)?;
            first += count;
            if count == room {
                self.close();
            }
        }
        Ok(())
    }

    fn add(&mut self, batch: RecordBatch, bytes: usize) -> Result<(), ArrowError> {
        let (open, schema) = (&mut self.open, batch.schema());
        (open.rows, open.bytes) = (open.rows + batch.num_rows(), open.bytes + bytes);
        open.batches.push(batch);
        self.loose_batches += 1;
        if self.loose_batches == LOOSE_BATCHES {
            let loose = open.batches.split_off(open.batches.len() - LOOSE_BATCHES);
            open.batches.push(concat_batches(&schema, &loose)?);
            self.loose_batches = 0;
        }
        Ok(())
    }

    pub fn close(&mut self) {
        if self.open.rows > 0 {
            (self.closed_rows, self.loose_batches) = (self.closed_rows + self.open.rows, 0);
            self.closed.push(std::mem::take(&mut self.open));
        }
    }

    /// Whether enough groups are closed to be worth encoding. That takes two, so that a file of one
    /// group is known to be so when it is started.
    pub fn fill_all_threads(&self) -> bool {
        let wanted = 2 * GROUP_BYTES * rayon::current_num_threads().min(MOST_THREADS);
        self.closed.len() > 1
            && self.closed.iter().map(|group| group.bytes).sum::<usize>() >= wanted
    }

    pub fn only_group(&self) -> Option<&Group> {
        self.closed.first().filter(|_| self.closed.len() == 1)
    }

    pub fn take_closed(&mut self) -> Vec<Group> {
        std::mem::take(&mut self.closed)
    }
}

/// The size of an array's own values, whatever the buffers that it is a slice of.
fn value_bytes(array: &dyn Array) -> usize {
    let span = |offsets: &[i32]| (offsets[array.len()] - offsets[0]) as usize;
    match array.data_type() {
        DataType::FixedSizeList(..) => value_bytes(array.as_fixed_size_list().values()),
        DataType::Struct(_) => array.as_struct().columns().iter().map(|it| value_bytes(it)).sum(),
        DataType::Utf8 => 4 * array.len() + span(array.as_string::<i32>().value_offsets()),
        DataType::Binary => 4 * array.len() + span(array.as_binary::<i32>().value_offsets()),
        DataType::List(_) => {
            let list = array.as_list::<i32>();
            let offsets = list.value_offsets();
            4 * array.len() + value_bytes(&list.values().slice(offsets[0] as usize, span(offsets)))
        }
        other => other.primitive_width().unwrap_or(1) * array.len(),
    }
}
