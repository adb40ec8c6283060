use crate::error::check_limit;
use crate::{Result, Stream, limits};

/// Where a stream's columns lie in a chunk.
#[derive(Debug, Clone)]
pub(crate) struct Layout {
    /// Time columns, the tick included.
    pub times: usize,
    pub fields: Vec<Slot>,
    /// Bytes per sample in the rows section.
    pub row_bytes: usize,
    /// Bytes per sample in the head section: times, lengths and validity.
    pub head_bytes: usize,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Slot {
    /// The offset in a row and the size of a fixed-size field; `None` for one in the heap.
    pub in_row: Option<(usize, usize)>,
    pub validity_width: usize,
}

impl Layout {
    /// Sums saturate, so that with 32-bit addresses too a sample over the limit is seen to be.
    pub fn of(stream: &Stream) -> Self {
        let aligned = |bytes: usize, to| bytes.checked_next_multiple_of(to).unwrap_or(usize::MAX);
        let times = 1 + stream.times.len();
        let (mut row_bytes, mut row_alignment, mut head_bytes) = (0_usize, 1, 8 * times);
        let slots = stream.fields.iter().map(|field| {
            let in_row = field.ty.fixed_size().map(|size| {
                let alignment = field.ty.alignment();
                let offset = aligned(row_bytes, alignment);
                row_alignment = row_alignment.max(alignment);
                row_bytes = offset.saturating_add(size);
                (offset, size)
            });
            let length_bytes = if in_row.is_none() { 4 } else { 0 };
            head_bytes = head_bytes.saturating_add(field.validity_width() + length_bytes);
            Slot { in_row, validity_width: field.validity_width() }
        });
        let fields = slots.collect();
        Self { times, fields, row_bytes: aligned(row_bytes, row_alignment), head_bytes }
    }

    /// Bytes per sample outside the heap.
    pub fn fixed_bytes(&self) -> usize {
        self.head_bytes.saturating_add(self.row_bytes)
    }

    /// Refuses more samples than a chunk can hold. The sizes of fewer cannot overflow.
    pub fn check_count(&self, count: u32) -> Result<()> {
        let bytes = (count as usize).saturating_mul(self.fixed_bytes());
        check_limit("bytes in one chunk", bytes, limits::CHUNK_BYTES)
    }

    /// The size of the head section, padded so that the rows are aligned.
    pub fn head_section(&self, count: usize) -> usize {
        (count * self.head_bytes).next_multiple_of(8)
    }
}
