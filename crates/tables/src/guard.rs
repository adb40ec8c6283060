//! What the Parquet decoder trusts, and a damaged file need not respect.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, Read};
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;

use bytes::Bytes;
use ca3_core::{ByteSource, limits};
use ca3_format::{AtPath, Error, Result};
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use super::claims;

thread_local! {
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
    /// The decoder hands its errors on as text, so that of a system call is kept here.
    static SYSTEM_ERROR: Cell<Option<i32>> = const { Cell::new(None) };
}

/// Whether a panic on this thread would come back as an error. A program's panic hook can ask, to keep quiet.
pub fn is_catching_panics() -> bool {
    IS_GUARDED.get()
}

fn note(error: &io::Error) {
    // A seek to an impossible offset is the file's fault.
    SYSTEM_ERROR.set(error.raw_os_error().filter(|_| error.kind() != io::ErrorKind::InvalidInput));
}

pub(super) fn note_cause(error: &ParquetError) {
    if let Some(cause) = std::error::Error::source(error).and_then(|cause| cause.downcast_ref()) {
        note(cause);
    }
}

/// The decoder panics on some damaged pages. That is an error here.
pub(super) fn guarded<T, E: std::fmt::Display>(
    path: &Path,
    read: impl FnOnce() -> Result<T, E>,
) -> Result<T> {
    let damaged = |why: &dyn std::fmt::Display| {
        Error::file(path, format!("it is truncated, damaged or not Parquet ({why})"))
    };
    let was_guarded = IS_GUARDED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(read));
    IS_GUARDED.set(was_guarded);
    if let Some(errno) = SYSTEM_ERROR.take() {
        return Err(io::Error::from_raw_os_error(errno)).at(path);
    }
    outcome.map_err(|_| damaged(&"a page cannot be decoded"))?.map_err(|error| damaged(&error))
}

/// Refuses a footer that would fill the memory or the stack.
pub(super) fn check_footer(file: &File, path: &Path) -> Result<()> {
    let Some(end) = file.size().at(path)?.checked_sub(8) else { return Ok(()) };
    let mut length = [0; 4];
    file.read_exact_at(end, &mut length).at(path)?;
    let length = u32::from_le_bytes(length);
    let Some(start) = end.checked_sub(length.into()) else { return Ok(()) };
    if length as usize > limits::CHUNK_BYTES {
        let problem = format!(
            "it is truncated, or its footer is over the limit of {} MiB",
            limits::CHUNK_BYTES >> 20
        );
        return Err(Error::file(path, problem));
    }
    let mut footer = vec![0; length as usize];
    file.read_exact_at(start, &mut footer).at(path)?;
    claims::in_footer(&footer).map_or(Ok(()), |claim| Err(Error::file(path, claim)))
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
        Ok(PageHeader {
            reader: self.source.get_read(start).inspect_err(note_cause)?,
            unchecked: Some(start),
        })
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        if start.saturating_add(length as u64) > self.size {
            return Err(ParquetError::EOF(format!("the page at byte {start} runs past the end")));
        }
        self.source.get_bytes(start, length).inspect_err(note_cause)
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
            && let Some(claim) = claims::in_page_header(self.reader.fill_buf().inspect_err(note)?)
        {
            return Err(io::Error::other(format!("the page at byte {start} {claim}")));
        }
        self.reader.read(buffer).inspect_err(note)
    }
}
