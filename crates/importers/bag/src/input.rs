//! Bytes by their position, in a file or in an unpacked chunk.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use ca3_format::{AtPath, Result};

/// How much of a file is read at a time.
const WINDOW_BYTES: usize = 256 << 10;

pub(crate) trait Input {
    fn length(&self) -> u64;

    /// `count` bytes, or as many as there are.
    fn bytes(&mut self, at: u64, count: usize) -> Result<&[u8]>;
}

impl Input for &[u8] {
    fn length(&self) -> u64 {
        self.len() as u64
    }

    #[inline]
    fn bytes(&mut self, at: u64, count: usize) -> Result<&[u8]> {
        let rest = &self[at.min(self.length()) as usize..];
        Ok(&rest[..count.min(rest.len())])
    }
}

/// A file, of which the part last asked for is in memory.
pub(crate) struct Window<'a> {
    path: &'a Path,
    file: File,
    length: u64,
    start: u64,
    held: Vec<u8>,
}

impl<'a> Window<'a> {
    /// What lies beyond `length` is not seen.
    pub fn open(path: &'a Path, length: u64) -> Result<Self> {
        Ok(Self { path, file: File::open(path).at(path)?, length, start: 0, held: Vec::new() })
    }

    #[cold]
    fn load(&mut self, at: u64, count: usize) -> std::io::Result<()> {
        self.held.resize((self.length - at).min(count.max(WINDOW_BYTES) as u64) as usize, 0);
        self.start = at;
        self.file.seek(SeekFrom::Start(at))?;
        self.file.read_exact(&mut self.held)
    }
}

impl Input for Window<'_> {
    fn length(&self) -> u64 {
        self.length
    }

    #[inline]
    fn bytes(&mut self, at: u64, count: usize) -> Result<&[u8]> {
        let count = self.length.saturating_sub(at).min(count as u64) as usize;
        if count == 0 {
            return Ok(&[]);
        } else if at < self.start || at + count as u64 > self.start + self.held.len() as u64 {
            self.load(at, count).at(self.path)?;
        }
        Ok(&self.held[(at - self.start) as usize..][..count])
    }
}
