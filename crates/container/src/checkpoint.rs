//! Checkpoints, and the seal, which is a checkpoint that lists everything.

use crate::cursor::Cursor;
use crate::declaration::Declaration;
use crate::describe::describe_struct;
use crate::error::require;
use crate::record::{self, FILE_HEADER_BYTES, Header};
use crate::source::read_vec;
use crate::{ByteSource, Describe, Error, Result, Value};

const TRAILER_MAGIC: [u8; 8] = *b"CA3\x89TAIL";
const TRAILER_BYTES: u64 = 16;
const SCAN_BYTES: u64 = 1 << 20;

#[derive(Debug, Clone)]
pub(crate) struct Checkpoint {
    pub sealed: bool,
    /// The offset of the checkpoint before this one.
    pub previous: Option<u64>,
    /// The number of the first of `declarations`.
    pub first_declaration: u32,
    pub declarations: Vec<Declaration>,
    /// The offset of the index record.
    pub index: u64,
    /// For each stream with entries in that record: its number, its entries there, and its samples so far.
    pub streams: Vec<[u64; 3]>,
    pub content_hash: Vec<u8>,
}
describe_struct!(Checkpoint {
    sealed,
    previous,
    first_declaration,
    declarations,
    index,
    streams,
    content_hash
});

/// A checkpoint, with the bytes that it was parsed from.
pub(crate) struct Found {
    pub offset: u64,
    pub record: Vec<u8>,
    pub checkpoint: Checkpoint,
}

impl Checkpoint {
    /// Appends the body to a record that has been begun, and will stand at `offset`.
    pub fn encode(&self, record: &mut Vec<u8>, offset: u64) {
        record.extend(self.to_value().encode());
        record.resize(record.len().next_multiple_of(8), 0);
        record.extend(offset.to_le_bytes());
        record.extend(TRAILER_MAGIC);
    }

    pub fn parse(body: &[u8], offset: u64) -> Result<Self> {
        let parse = || {
            let checkpoint = Self::from_value(Value::decode(body)?)?;
            let backward = checkpoint.index < offset
                && checkpoint.previous.is_none_or(|previous| previous < offset);
            require!(backward, "a checkpoint points past itself");
            Ok(checkpoint)
        };
        parse().map_err(|error: Error| error.at(offset))
    }

    pub fn read(source: &dyn ByteSource, offset: u64) -> Result<Self> {
        Self::parse(
            &Header::read(source, offset)?.expect(record::CHECKPOINT)?.read_body(source)?,
            offset,
        )
    }

    /// The whole checkpoint whose last byte is just before `end`.
    pub fn ending_at(source: &dyn ByteSource, end: u64) -> Result<Option<Found>> {
        if end < FILE_HEADER_BYTES + TRAILER_BYTES {
            return Ok(None);
        }
        let trailer = read_vec(source, end - TRAILER_BYTES, TRAILER_BYTES)?;
        let offset = Cursor(&trailer).u64()?;
        if trailer[8..] != TRAILER_MAGIC || offset >= end {
            return Ok(None);
        }
        let read = Header::read(source, offset).and_then(|header| {
            let is_this = header.tag == record::CHECKPOINT && header.end() == end;
            is_this.then(|| Ok((header, header.read_record(source)?))).transpose()
        });
        match read {
            Ok(Some((header, record))) => {
                let body = &record[record::HEADER_BYTES..][..header.length as usize];
                Ok(Some(Found { offset, checkpoint: Self::parse(body, offset)?, record }))
            }
            // Payload bytes may look like a trailer.
            Ok(None) | Err(Error::Damaged { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// The last whole checkpoint in the first `size` bytes, with its offset.
    pub fn last(source: &dyn ByteSource, size: u64) -> Result<Option<(u64, Self)>> {
        let mut end = size / 8 * 8;
        if let Some(found) = Self::ending_at(source, end)? {
            return Ok(Some((found.offset, found.checkpoint)));
        }
        while end > 0 {
            let start = end.saturating_sub(SCAN_BYTES);
            let bytes = read_vec(source, start, end - start)?;
            let words = bytes.as_chunks().0.iter().enumerate().rev();
            for (word, _) in words.filter(|(_, word)| **word == TRAILER_MAGIC) {
                if let Some(found) = Self::ending_at(source, start + 8 * (word as u64 + 1))? {
                    return Ok(Some((found.offset, found.checkpoint)));
                }
            }
            end = start;
        }
        Ok(None)
    }
}
