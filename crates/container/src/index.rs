//! Finding a stream's chunks without reading the others' entries.

use std::ops::{Range, RangeInclusive};

use crate::crc::crc32;
use crate::cursor::Cursor;
use crate::error::require;
use crate::source::read_vec;
use crate::{ByteSource, Error, Result, Samples};

pub(crate) const ENTRY_BYTES: usize = 48;
/// Entries fetched by one read.
const PAGE_ENTRIES: u64 = 128;

/// Where a chunk is, and which samples it holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ChunkEntry {
    pub(crate) stream: u32,
    pub(crate) count: u32,
    pub(crate) first_sample: u64,
    pub(crate) min_tick: i64,
    pub(crate) max_tick: i64,
    pub(crate) offset: u64,
    pub(crate) length: u32,
}

impl ChunkEntry {
    pub(crate) fn new(
        stream: u32,
        first_sample: u64,
        samples: &Samples<'_>,
        offset: u64,
        length: u32,
    ) -> Self {
        let widen = |(low, high): (i64, i64), tick: i64| (low.min(tick), high.max(tick));
        let (min_tick, max_tick) = samples.ticks().fold((i64::MAX, i64::MIN), widen);
        Self {
            stream,
            count: samples.len() as u32,
            first_sample,
            min_tick,
            max_tick,
            offset,
            length,
        }
    }

    /// The samples it holds.
    pub fn samples(&self) -> Range<u64> {
        self.first_sample..self.first_sample.saturating_add(u64::from(self.count))
    }

    /// Its smallest and largest tick.
    pub fn ticks(&self) -> RangeInclusive<i64> {
        self.min_tick..=self.max_tick
    }

    /// The bytes of its record.
    pub fn bytes(&self) -> Range<u64> {
        self.offset..self.offset.saturating_add(u64::from(self.length))
    }

    pub(crate) fn encode(&self, out: &mut Vec<u8>) {
        let start = out.len();
        out.extend(self.stream.to_le_bytes());
        out.extend(self.count.to_le_bytes());
        out.extend(self.first_sample.to_le_bytes());
        out.extend(self.min_tick.to_le_bytes());
        out.extend(self.max_tick.to_le_bytes());
        out.extend(self.offset.to_le_bytes());
        out.extend(self.length.to_le_bytes());
        out.extend(crc32(&[&out[start..]]).to_le_bytes());
    }

    /// A chunk comes before the entry that lists it, at `offset`.
    fn parse(bytes: &[u8; ENTRY_BYTES], offset: u64) -> Result<Self> {
        let mut cursor = Cursor(bytes);
        let entry = Self {
            stream: cursor.u32()?,
            count: cursor.u32()?,
            first_sample: cursor.u64()?,
            min_tick: cursor.i64()?,
            max_tick: cursor.i64()?,
            offset: cursor.u64()?,
            length: cursor.u32()?,
        };
        require!(
            cursor.u32()? == crc32(&[&bytes[..ENTRY_BYTES - 4]]),
            "an index entry fails its checksum"
        );
        require!(
            entry.count > 0 && entry.bytes().end <= offset,
            "an index entry points at no chunk"
        );
        Ok(entry)
    }
}

fn unchecked_first_sample(entry: &[u8; ENTRY_BYTES]) -> u64 {
    u64::from_le_bytes(entry.as_chunks().0[1])
}

/// Consecutive index entries of one stream. A sealed file has one run per stream, and a live file one
/// per checkpoint.
#[derive(Debug, Clone)]
pub(crate) struct Run {
    pub offset: u64,
    pub entries: u64,
    pub samples: Range<u64>,
}

impl Run {
    /// Up to a page of the entries that hold `wanted`, starting with the first.
    fn page_from(&self, source: &dyn ByteSource, wanted: Range<u64>) -> Result<Vec<ChunkEntry>> {
        let sample = wanted.start;
        let mut window = 0..self.entries;
        // Chunks are mostly of one size, so the first guess is usually right; halving bounds the rest.
        let share = u128::from(sample - self.samples.start) * u128::from(self.entries);
        let mut guess = (share / u128::from(self.samples.end - self.samples.start)) as u64;
        while !window.is_empty() {
            let start = guess.saturating_sub(PAGE_ENTRIES / 8).max(window.start);
            let end = window.end.min(start + PAGE_ENTRIES);
            let offset = self.offset + start * ENTRY_BYTES as u64;
            let bytes = read_vec(source, offset, (end - start) * ENTRY_BYTES as u64)?;
            let page = bytes.as_chunks().0;
            let parse = |bytes| ChunkEntry::parse(bytes, offset).map_err(|error| error.at(offset));
            // A short read checks only the entries that it uses.
            let at = page.partition_point(|bytes| unchecked_first_sample(bytes) <= sample);
            let mut entries = vec![parse(&page[at.saturating_sub(1)])?];
            if entries[0].samples().contains(&sample) {
                for bytes in page.iter().skip(at.max(1)) {
                    if entries[entries.len() - 1].samples().end >= wanted.end {
                        break;
                    }
                    entries.push(parse(bytes)?);
                }
                return Ok(entries);
            }
            page.iter().try_for_each(|bytes| parse(bytes).map(drop))?;
            window = if at == 0 { window.start..start } else { end..window.end };
            guess = window.start.midpoint(window.end);
        }
        Err(Error::damaged(self.offset, format!("the index has no entry for sample {sample}")))
    }
}

/// The chunks of one stream.
#[derive(Debug, Clone)]
pub(crate) enum StreamIndex {
    Stored(Vec<Run>),
    /// Found by scanning a damaged file.
    Scanned(Vec<ChunkEntry>),
}

impl StreamIndex {
    pub fn sample_count(&self) -> u64 {
        match self {
            Self::Stored(runs) => runs.last().map_or(0, |run| run.samples.end),
            Self::Scanned(entries) => entries.last().map_or(0, |entry| entry.samples().end),
        }
    }

    /// Some entries, starting with the one that holds the first of `wanted`, which the stream has.
    fn page_from(&self, source: &dyn ByteSource, wanted: Range<u64>) -> Result<Vec<ChunkEntry>> {
        let sample = wanted.start;
        match self {
            Self::Stored(runs) => runs[runs.partition_point(|run| run.samples.end <= sample)]
                .page_from(source, wanted),
            Self::Scanned(entries) => {
                let first = entries.partition_point(|entry| entry.samples().end <= sample);
                Ok(entries[first..].iter().take(PAGE_ENTRIES as usize).copied().collect())
            }
        }
    }

    /// The entries that hold `samples`, with no hole or overlap between them. An error ends the iteration.
    pub fn entries<'a>(
        &'a self,
        source: &'a dyn ByteSource,
        samples: Range<u64>,
    ) -> impl Iterator<Item = Result<ChunkEntry>> + Send + 'a {
        let (mut next, end) = (samples.start, samples.end.min(self.sample_count()));
        let mut page = Vec::<ChunkEntry>::new().into_iter();
        let mut has_begun = false;
        std::iter::from_fn(move || {
            if next >= end {
                return None;
            }
            let entry = match page.next().filter(|entry| entry.first_sample == next) {
                Some(entry) => entry,
                None => match self.page_from(source, next..end) {
                    Ok(entries) => {
                        page = entries.into_iter();
                        page.next()?
                    }
                    Err(error) => {
                        next = end;
                        return Some(Err(error));
                    }
                },
            };
            if has_begun && entry.first_sample != next {
                let problem = format!("the index lists sample {} twice", entry.first_sample);
                next = end;
                return Some(Err(Error::damaged(entry.offset, problem)));
            }
            (has_begun, next) = (true, entry.samples().end);
            Some(Ok(entry))
        })
    }
}
