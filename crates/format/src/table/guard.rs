//! What the Parquet decoder trusts, and a damaged file need not respect.

use std::cell::Cell;
use std::io::{self, BufRead, Read};
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::Once;

use bytes::Bytes;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use crate::{Error, Result, limits};

thread_local! {
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// The decoder panics on some damaged pages. That is an error here, and is not printed as a panic.
pub(super) fn guarded<T, E: std::fmt::Display>(
    path: &Path,
    read: impl FnOnce() -> Result<T, E>,
) -> Result<T> {
    static QUIET_HOOK: Once = Once::new();
    QUIET_HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_GUARDED.get() {
                report(panic);
            }
        }));
    });
    let damaged = |why: &dyn std::fmt::Display| {
        Error::file(path, format!("it is truncated, damaged or not Parquet ({why})"))
    };
    let was_guarded = IS_GUARDED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(read));
    IS_GUARDED.set(was_guarded);
    outcome.map_err(|_| damaged(&"a page cannot be decoded"))?.map_err(|error| damaged(&error))
}

/// A file whose page headers are checked first, since the decoder allocates whatever they claim.
pub(super) struct CheckedPages<R> {
    source: R,
    size: u64,
}

impl<R: ChunkReader> CheckedPages<R> {
    pub fn new(source: R) -> Self {
        Self { size: source.len(), source }
    }
}

impl<R> Length for CheckedPages<R> {
    fn len(&self) -> u64 {
        self.size
    }
}

impl<R: ChunkReader<T: BufRead>> ChunkReader for CheckedPages<R> {
    type T = PageHeader<R::T>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(PageHeader { reader: self.source.get_read(start)?, unchecked: Some(start) })
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        if start.saturating_add(length as u64) > self.size {
            return Err(ParquetError::EOF(format!("the page at byte {start} runs past the end")));
        }
        self.source.get_bytes(start, length)
    }
}

/// The decoder opens readers in other places too, but reads from one only at a page header.
pub(super) struct PageHeader<R> {
    reader: R,
    /// Its place in the file, until it has been checked.
    unchecked: Option<u64>,
}

impl<R: BufRead> Read for PageHeader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(start) = self.unchecked.take()
            && let Some(claim) = impossible_claim(self.reader.fill_buf()?)
        {
            return Err(io::Error::other(format!("the page at byte {start} {claim}")));
        }
        self.reader.read(buffer)
    }
}

/// Reads the numbers at the start of a `PageHeader`, which is in Thrift's compact protocol.
fn impossible_claim(mut header: &[u8]) -> Option<String> {
    const INTEGER: u8 = 5;
    const UNCOMPRESSED_SIZE: u8 = 2;
    const DICTIONARY_HEADER: u8 = 7;
    let (mut field, mut size) = (0_u8, 0);
    loop {
        let tag = *header.split_off_first()?;
        field = field.checked_add(tag >> 4)?;
        if field == DICTIONARY_HEADER {
            // Its first member counts the values, of which none is smaller than a byte.
            let count = integer(&mut header.get(1..)?)?;
            return (count > size).then(|| format!("claims {count} values in {size} bytes"));
        } else if tag & 0xf != INTEGER {
            return None;
        }
        let number = integer(&mut header)?;
        if field == UNCOMPRESSED_SIZE {
            size = number;
        }
        if size > limits::CHUNK_BYTES as u64 {
            return Some(format!("is over the limit of {} MiB", limits::CHUNK_BYTES >> 20));
        }
    }
}

/// Takes the size of a zigzag-coded integer.
fn integer(bytes: &mut &[u8]) -> Option<u64> {
    let length = bytes.iter().position(|byte| byte & 0x80 == 0)? + 1;
    let digits = bytes.split_off(..length)?.iter().rev();
    Some(digits.fold(0_u64, |number, byte| number << 7 | u64::from(byte & 0x7f)) >> 1)
}
