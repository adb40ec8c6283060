//! Walks the chunks of a file, going on after damage.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use ca3_core::limits;
use ca3_format::{AtPath, Result};
use ca3_ingest::bytes::{skip_magic, take, unless_damaged};
use ca3_ingest::first_bytes;

const MAGIC: [u8; 4] = *b"XDF:";
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// The content of a boundary chunk, which a recorder writes now and then for readers to recover by.
const BOUNDARY: [u8; 16] = 0x43a5_46dc_cbf5_410f_b30e_d546_7383_cbe4_u128.to_be_bytes();
/// The longest length, and the tag.
const HEAD_BYTES: usize = 11;
const READ_BYTES: usize = 256 << 10;

pub(crate) const FILE_HEADER: u16 = 1;
pub(crate) const STREAM_HEADER: u16 = 2;
pub(crate) const SAMPLES: u16 = 3;
pub(crate) const CLOCK_OFFSET: u16 = 4;
pub(crate) const BOUNDARY_TAG: u16 = 5;
pub(crate) const STREAM_FOOTER: u16 = 6;

/// What a walk meets.
pub(crate) enum Item<'a> {
    Chunk(Chunk<'a>),
    /// Bytes that are no chunks, by their place in the file.
    Damage {
        start: u64,
        end: u64,
    },
    /// The file ends inside the chunk that begins here.
    Cut {
        start: u64,
    },
}

pub(crate) struct Chunk<'a> {
    pub tag: u16,
    pub start: u64,
    pub content: &'a [u8],
    pub is_whole: bool,
}

/// A file, as long as it was when first seen: a recorder may still be adding to it.
pub(crate) struct XdfFile {
    pub path: PathBuf,
    length: u64,
    is_compressed: bool,
}

impl XdfFile {
    /// Fails unless the file begins as XDF does.
    pub fn open(path: &Path) -> Result<Self> {
        let length = std::fs::metadata(path).at(path)?.len();
        let file = Self {
            path: path.to_owned(),
            length,
            is_compressed: first_bytes(path, 2) == GZIP_MAGIC,
        };
        file.after_magic().map(|_| file)
    }

    fn after_magic(&self) -> Result<Box<dyn Read>> {
        let file = File::open(&self.path).at(&self.path)?.take(self.length);
        let mut input: Box<dyn Read> = match self.is_compressed {
            true => Box::new(flate2::read::MultiGzDecoder::new(file)),
            false => Box::new(file),
        };
        skip_magic(&mut input, &MAGIC, &self.path, "an XDF file").map(|()| input)
    }

    pub fn walk(&self, mut visit: impl FnMut(Item<'_>) -> Result<()>) -> Result<()> {
        let input = self.after_magic()?;
        let mut window = Window {
            file: self,
            input,
            bytes: Vec::new(),
            at: 0,
            offset: MAGIC.len() as u64,
            is_cut: false,
        };
        loop {
            let start = window.offset;
            let bytes = window.fill(HEAD_BYTES)?;
            if bytes.is_empty() {
                return if window.is_cut { visit(Item::Cut { start }) } else { Ok(()) };
            }
            if let Some((tag, head, total)) = head(bytes) {
                let bytes = window.fill(total)?;
                let is_whole = bytes.len() >= total;
                // A length that reaches past the end is wrong if the file goes on to another boundary.
                if is_whole || memchr::memmem::find(bytes, &BOUNDARY).is_none() {
                    let content = &bytes[head..total.min(bytes.len())];
                    visit(Item::Chunk(Chunk { tag, start, content, is_whole }))?;
                    if !is_whole {
                        return visit(Item::Cut { start });
                    }
                    window.advance(total);
                    continue;
                }
            } else if bytes.len() < HEAD_BYTES {
                return visit(Item::Cut { start });
            }
            window.pass_boundary()?;
            visit(Item::Damage { start, end: window.offset })?;
        }
    }
}

/// Takes a number that is preceded by its own size.
pub(crate) fn take_length(bytes: &mut &[u8]) -> Option<usize> {
    let size = usize::from(*bytes.split_off_first().filter(|size| [1, 4, 8].contains(size))?);
    let mut number = [0; 8];
    number[..size].copy_from_slice(bytes.split_off(..size)?);
    u64::from_le_bytes(number).try_into().ok()
}

/// A chunk's tag, where its content begins and where it ends.
fn head(bytes: &[u8]) -> Option<(u16, usize, usize)> {
    let mut rest = bytes;
    let length =
        take_length(&mut rest).filter(|length| (2..=limits::CHUNK_BYTES).contains(length))?;
    let tag = take(&mut rest).map(u16::from_le_bytes).filter(|tag| (1..256).contains(tag))?;
    let head = bytes.len() - rest.len();
    Some((tag, head, head + length - 2))
}

/// The part of the file around the reading position.
struct Window<'a> {
    file: &'a XdfFile,
    input: Box<dyn Read>,
    bytes: Vec<u8>,
    at: usize,
    /// The place of `at` in the file.
    offset: u64,
    /// Whether decompression has failed.
    is_cut: bool,
}

impl Window<'_> {
    /// What lies ahead: at least `count` bytes, unless the file ends first.
    fn fill(&mut self, count: usize) -> Result<&[u8]> {
        if self.bytes.len() - self.at < count && !self.is_cut {
            self.bytes.drain(..std::mem::take(&mut self.at));
            let wanted = (count - self.bytes.len()).max(READ_BYTES) as u64;
            let outcome = self.input.by_ref().take(wanted).read_to_end(&mut self.bytes);
            self.is_cut = unless_damaged(outcome, &self.file.path)?.is_none();
        }
        Ok(&self.bytes[self.at..])
    }

    fn advance(&mut self, count: usize) {
        self.at += count;
        self.offset += count as u64;
    }

    /// Moves past the next boundary, or to the end.
    fn pass_boundary(&mut self) -> Result<()> {
        loop {
            let bytes = self.fill(READ_BYTES)?;
            let (count, is_done) = match memchr::memmem::find(bytes, &BOUNDARY) {
                Some(place) => (place + BOUNDARY.len(), true),
                None if bytes.len() < READ_BYTES => (bytes.len(), true),
                None => (bytes.len() - BOUNDARY.len(), false),
            };
            self.advance(count);
            if is_done {
                return Ok(());
            }
        }
    }
}
