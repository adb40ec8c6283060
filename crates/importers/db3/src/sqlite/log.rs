//! The write-ahead log, which holds the newest pages of a database that was not closed.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use ca3_format::{AtPath, Result};

use super::number;

/// Its lowest bit says that the checksums add big-endian words.
const MAGIC: u32 = 0x377f_0682;
const HEADER_BYTES: usize = 32;
const FRAME_HEADER_BYTES: usize = 24;

#[derive(Default)]
pub(super) struct Log {
    /// Where the latest committed content of each page lies.
    pub frames: HashMap<u32, u64>,
    /// The size of the database after the last commit.
    pub page_count: u32,
    /// The bytes after that commit, unless they are left over from an earlier round of the log.
    pub unfinished_bytes: u64,
}

impl Log {
    /// Like SQLite, it stops at the first frame that fails its checksum.
    pub fn read(path: &Path, page_size: usize) -> Result<Self> {
        let length = std::fs::metadata(path).at(path)?.len();
        let mut input = BufReader::new(File::open(path).at(path)?.take(length));
        let mut next = |size: usize, bytes: &mut Vec<u8>| {
            bytes.clear();
            input.by_ref().take(size as u64).read_to_end(bytes).at(path).map(|read| read == size)
        };
        let (mut header, mut frame) = (Vec::new(), Vec::new());
        let is_whole = next(HEADER_BYTES, &mut header)?;
        let magic = number(&header, 0, 4).unwrap_or(0);
        let mut sum = Checksum { is_big_endian: magic & 1 == 1, sums: [0; 2] };
        let is_ours =
            is_whole && magic & !1 == MAGIC && number(&header, 8, 4) == Some(page_size as u32);
        if !(is_ours && sum.add(&header[..24]).equals(&header[24..])) {
            return Ok(Self { unfinished_bytes: length, ..Self::default() });
        }
        let (mut log, mut pending) = (Self::default(), Vec::new());
        let (mut at, mut committed) = (HEADER_BYTES as u64, HEADER_BYTES as u64);
        let is_current = |frame: &[u8]| frame.get(8..16).is_none_or(|salt| *salt == header[16..24]);
        while next(FRAME_HEADER_BYTES + page_size, &mut frame)?
            && is_current(&frame)
            && sum.add(&frame[..8]).add(&frame[FRAME_HEADER_BYTES..]).equals(&frame[16..24])
        {
            pending.extend(number(&frame, 0, 4).map(|page| (page, at + FRAME_HEADER_BYTES as u64)));
            at += frame.len() as u64;
            if let Some(count @ 1..) = number(&frame, 4, 4) {
                log.frames.extend(pending.drain(..));
                (log.page_count, committed) = (count, at);
            }
        }
        // A frame with another salt is an old one, unless current ones follow it.
        let mut has_more = !frame.is_empty() && is_current(&frame);
        while !has_more && next(FRAME_HEADER_BYTES + page_size, &mut frame)? {
            has_more = is_current(&frame);
        }
        log.unfinished_bytes = if has_more { length } else { at } - committed;
        Ok(log)
    }
}

/// It runs on from each frame into the next.
struct Checksum {
    is_big_endian: bool,
    sums: [u32; 2],
}

impl Checksum {
    fn add(&mut self, bytes: &[u8]) -> &mut Self {
        let word = if self.is_big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
        let [first, second] = &mut self.sums;
        for [one, other] in bytes.as_chunks::<4>().0.as_chunks::<2>().0 {
            *first = first.wrapping_add(word(*one)).wrapping_add(*second);
            *second = second.wrapping_add(word(*other)).wrapping_add(*first);
        }
        self
    }

    fn equals(&self, stored: &[u8]) -> bool {
        self.sums.map(u32::to_be_bytes).as_flattened() == stored
    }
}
