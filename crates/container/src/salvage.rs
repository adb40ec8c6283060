//! Reading what is left of a cut or damaged file, with no help from its index.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use crate::checkpoint::Checkpoint;
use crate::chunk::ChunkHeader;
use crate::declaration::{Declaration, Declared};
use crate::index::StreamIndex;
use crate::layout::Layout;
use crate::record::{self, Header};
use crate::source::read_vec;
use crate::{ByteSource, Chunk, ChunkEntry, Codec, Describe, Error, Reader, Result, Select, Value};

const SCAN_BYTES: u64 = 1 << 20;

/// Something that a damaged file no longer holds.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Loss {
    /// Bytes that belong to no whole record.
    Bytes(Range<u64>),
    /// Samples that the file once had. Those after them move up.
    #[non_exhaustive]
    Samples {
        /// The stream's name.
        stream: String,
        /// Where they would stand in the salvaged stream.
        at: u64,
        /// How many there were.
        count: u64,
    },
    /// A declaration or chunk that is whole but depends on something lost.
    Unusable(String),
    /// The seal, so more may have followed.
    Seal,
}

impl std::fmt::Display for Loss {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Bytes(bytes) => {
                write!(f, "bytes {} to {} belong to no whole record", bytes.start, bytes.end)
            }
            Self::Samples { stream, at, count } => {
                write!(f, "stream {stream:?} lost {count} samples at sample {at}")
            }
            Self::Unusable(problem) => f.write_str(problem),
            Self::Seal => f.write_str(
                "the file has no seal, so whatever followed its last whole chunk is lost",
            ),
        }
    }
}

/// Every whole chunk of a file, and what is missing.
#[non_exhaustive]
pub struct Salvage {
    /// Reads what was found.
    pub reader: Reader,
    /// What was not. Empty for a sound file.
    pub losses: Vec<Loss>,
}

impl Salvage {
    /// Scans a file from its start. After damage, it goes on at the next whole record.
    pub fn scan(source: impl ByteSource + 'static, codecs: &[Arc<dyn Codec>]) -> Result<Self> {
        let size = source.size()?;
        let mut found = Found::default();
        // Records vouch for themselves, so a bad file header is only a loss if some follow it.
        let bad_header = record::check_file_header(&source, size).err();
        match bad_header {
            Some(error @ (Error::Io(_) | Error::NewerVersion { .. })) => return Err(error),
            Some(_) => found.lose_bytes(0..size.min(record::FILE_HEADER_BYTES)),
            None => {}
        }
        let mut offset = record::FILE_HEADER_BYTES;
        while offset < size {
            offset = found.take_record(&source, offset, size)?;
        }
        if let Some(error @ Error::NotCa3 { .. }) =
            bad_header.filter(|_| found.declarations.is_empty())
        {
            return Err(error);
        }
        found.assemble(Box::new(source), codecs)
    }
}

#[derive(Default)]
struct Found {
    /// By number. Checkpoints repeat declarations, which makes up for damaged ones.
    declarations: BTreeMap<u64, Declaration>,
    chunks: Vec<(Header, ChunkHeader)>,
    blobs: Vec<u64>,
    /// The most samples that any checkpoint counted, by stream number.
    counted: BTreeMap<u64, u64>,
    sealed: bool,
    losses: Vec<Loss>,
}

impl Found {
    /// Takes the record at `offset` if it is whole, and returns where to look next.
    fn take_record(&mut self, source: &dyn ByteSource, offset: u64, size: u64) -> Result<u64> {
        let next = match Header::read(source, offset) {
            Ok(header) => {
                match header.read_body(source).and_then(|body| self.take_body(header, &body)) {
                    Ok(()) => return Ok(header.end()),
                    Err(Error::Io(error)) => return Err(error.into()),
                    Err(_) => header.end().min(size),
                }
            }
            Err(Error::Io(error)) => return Err(error.into()),
            Err(_) => next_header(source, offset + 8, size)?,
        };
        self.lose_bytes(offset..next);
        Ok(next)
    }

    fn take_body(&mut self, header: Header, body: &[u8]) -> Result<()> {
        match header.tag {
            record::DECLARATION => {
                self.declarations
                    .insert(header.argument.into(), Declaration::from_value(Value::decode(body)?)?);
            }
            record::CHUNK => self.chunks.push((header, ChunkHeader::parse(body)?)),
            record::BLOB => self.blobs.push(header.offset),
            record::CHECKPOINT => {
                let checkpoint = Checkpoint::parse(body, header.offset)?;
                self.declarations.extend(
                    (u64::from(checkpoint.first_declaration)..).zip(checkpoint.declarations),
                );
                self.counted
                    .extend(checkpoint.streams.iter().map(|&[id, _, samples]| (id, samples)));
                self.sealed = checkpoint.sealed;
            }
            _ => {}
        }
        Ok(())
    }

    fn lose_bytes(&mut self, bytes: Range<u64>) {
        match self.losses.last_mut() {
            Some(Loss::Bytes(last)) if last.end == bytes.start => last.end = bytes.end,
            _ => self.losses.push(Loss::Bytes(bytes)),
        }
    }

    fn assemble(
        mut self,
        source: Box<dyn ByteSource>,
        codecs: &[Arc<dyn Codec>],
    ) -> Result<Salvage> {
        let mut declared = Declared::default();
        for declaration in std::mem::take(&mut self.declarations).into_values() {
            match &declaration {
                Declaration::Attachment(stored)
                    if self.blobs.binary_search(&stored.blob).is_err() =>
                {
                    self.losses.push(Loss::Unusable(format!(
                        "attachment {:?} is lost",
                        stored.attachment.name
                    )));
                }
                _ => self.losses.extend(
                    declared.apply(declaration).err().map(|e| Loss::Unusable(e.to_string())),
                ),
            }
        }
        let mut by_stream = BTreeMap::<u32, Vec<_>>::new();
        self.chunks
            .iter()
            .for_each(|chunk| by_stream.entry(chunk.0.argument).or_default().push(*chunk));
        let mut indexes = Vec::new();
        for (stream, &id) in declared.catalog.streams.iter_mut().zip(&declared.stream_ids) {
            let layout = Layout::of(stream);
            let (mut entries, mut originals) = (Vec::new(), Vec::new());
            let (mut kept, mut expected) = (0, 0);
            let lost = |at, count| Loss::Samples { stream: stream.name.clone(), at, count };
            for (record, header) in by_stream.remove(&id).unwrap_or_default() {
                let (offset, length) = (record.offset, (record.end() - record.offset) as u32);
                let count = header.count;
                let probe = ChunkEntry {
                    stream: id,
                    count,
                    first_sample: 0,
                    min_tick: 0,
                    max_tick: 0,
                    offset,
                    length,
                };
                let chunk = match Chunk::read(&source, &probe, &layout, Select::Timing, codecs) {
                    Ok(chunk) if count > 0 && header.first_sample >= expected => chunk,
                    Err(error @ (Error::Io(_) | Error::UnknownCodec(_))) => return Err(error),
                    _ => {
                        self.losses.push(Loss::Bytes(probe.bytes()));
                        continue;
                    }
                };
                self.losses.extend(
                    (header.first_sample > expected)
                        .then(|| lost(kept, header.first_sample - expected)),
                );
                entries.push(ChunkEntry::new(
                    id,
                    kept,
                    &chunk.samples(0..count as usize),
                    offset,
                    length,
                ));
                expected = header.first_sample.saturating_add(count.into());
                originals.push(header.first_sample..expected);
                kept += u64::from(count);
            }
            let counted = self.counted.get(&id.into()).filter(|&&counted| counted > expected);
            self.losses.extend(counted.map(|counted| lost(kept, counted - expected)));
            renumber_segments(&mut stream.segments, &originals);
            indexes.push(StreamIndex::Scanned(entries));
        }
        for (id, chunks) in by_stream {
            let problem =
                format!("{} chunks of stream number {id} have lost their descriptor", chunks.len());
            self.losses.push(Loss::Unusable(problem));
        }
        self.losses.extend((!self.sealed).then_some(Loss::Seal));
        Ok(Salvage {
            reader: Reader::new(source, codecs, declared, indexes, None),
            losses: self.losses,
        })
    }
}

/// Moves each reset up by the samples lost before it. Of several that meet, the last holds.
fn renumber_segments(segments: &mut Vec<crate::Segment>, kept: &[Range<u64>]) {
    let end = kept.last().map_or(0, |last| last.end);
    for segment in segments.iter_mut() {
        let first = segment.first_sample;
        let kept_before: u64 =
            kept.iter().map(|range| first.clamp(range.start, range.end) - range.start).sum();
        segment.first_sample = kept_before + first.saturating_sub(end);
    }
    segments.reverse();
    segments.dedup_by_key(|segment| segment.first_sample);
    segments.reverse();
}

/// The offset of the first sound record header at or after `offset`, or `size`.
fn next_header(source: &dyn ByteSource, mut offset: u64, size: u64) -> Result<u64> {
    while offset < size {
        let length = (size - offset).min(SCAN_BYTES + record::HEADER_BYTES as u64);
        let bytes = read_vec(source, offset, length)?;
        let is_header = |&at: &usize| {
            let is_tag = bytes[at..].iter().take(4).all(u8::is_ascii_uppercase);
            is_tag && Header::parse(&bytes[at..], offset + at as u64).is_ok()
        };
        if let Some(at) = (0..bytes.len()).step_by(8).find(is_header) {
            return Ok(offset + at as u64);
        }
        offset += SCAN_BYTES;
    }
    Ok(size)
}
