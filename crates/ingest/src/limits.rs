//! Bounds on other programs' files, beside those on a recording. `docs/limits.md` lists them all.

use std::io::Read;
use std::path::Path;

pub use ca3_core::limits::*;

use ca3_core::{Catalog, Clock, Field, Ratio, Stream};
use ca3_format::{AtPath, Error, Result};

/// Bytes in a text that describes data: a `recording.toml`, an XDF header, a message schema.
pub const DESCRIPTION_BYTES: usize = 16 << 20;

/// A whole file, which is refused unread if it is over `limit`. `what` completes "the limit for".
pub fn read_whole(path: &Path, limit: usize, what: &str) -> Result<Vec<u8>> {
    let size = std::fs::metadata(path).at(path)?.len();
    check_size(path, size, limit, what)?;
    let mut bytes = Vec::with_capacity(size as usize);
    // A device states no size, and a file may be growing.
    std::fs::File::open(path)
        .and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes))
        .at(path)?;
    check_size(path, bytes.len() as u64, limit, what).map(|()| bytes)
}

/// Refuses a file of `size` bytes that is over `limit`.
pub fn check_size(path: &Path, size: u64, limit: usize, what: &str) -> Result<()> {
    if size > limit as u64 {
        let problem = format!("it is over the limit of {} MiB for {what}", limit >> 20);
        return Err(Error::file(path, problem));
    }
    Ok(())
}

/// Up to `count` bytes from the start of a file.
pub fn read_start(path: &Path, count: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    // Opening a pipe would wait for a writer.
    if path.is_file() {
        let read = |file: std::fs::File| file.take(count).read_to_end(&mut bytes);
        std::fs::File::open(path).and_then(read).at(path)?;
    }
    Ok(bytes)
}

/// The same for telling a file's format: none if it cannot be read.
pub fn first_bytes(path: &Path, count: u64) -> Vec<u8> {
    read_start(path, count).unwrap_or_default()
}

/// Whether a stream can have these fields. It cannot have ones that are nested too deeply, for example.
pub fn allows_fields(fields: Vec<Field>) -> bool {
    let mut catalog = Catalog::default();
    let stream = Stream::events("trial", "trial", Ratio::ONE, fields);
    catalog.add_clock(Clock::reference("trial")).and_then(|()| catalog.add_stream(stream)).is_ok()
}
