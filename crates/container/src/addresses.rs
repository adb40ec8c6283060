use crate::error::require;
use crate::layout::Layout;
use crate::{ChunkEntry, Result, chunk};

/// The file offsets of an uncompressed chunk's columns, at its first sample. With them any run of
/// samples is one read per column. A checksum covers a whole section, so such a read cannot be checked.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Addresses {
    /// The ticks, then each further time column.
    pub times: Vec<u64>,
    /// Each field's validity codes, of which it may have none.
    pub codes: Vec<u64>,
    /// The rows, which hold the fields of fixed size.
    pub rows: u64,
}

impl Addresses {
    /// `start` is the beginning of the chunk's record, up to its payload.
    pub(crate) fn of(start: &[u8], entry: &ChunkEntry, layout: &Layout) -> Result<Option<Self>> {
        if chunk::headers(start, entry)?.1.codec != 0 {
            return Ok(None);
        }
        let count = u64::from(entry.count);
        let head = (count * layout.head_bytes as u64).next_multiple_of(8);
        let needed = chunk::PAYLOAD as u64 + head + count * layout.row_bytes as u64;
        require!(needed <= entry.length.into(), "a chunk is too short for its {count} samples");

        let mut next = entry.offset + chunk::PAYLOAD as u64;
        let rows = next + head;
        let mut column = |width: usize| {
            next += count * width as u64;
            next - count * width as u64
        };
        let times = (0..layout.times).map(|_| column(8)).collect();
        column(4 * layout.fields.iter().filter(|slot| slot.in_row.is_none()).count());
        let codes = layout.fields.iter().map(|slot| column(slot.validity_width)).collect();
        Ok(Some(Self { times, codes, rows }))
    }
}
