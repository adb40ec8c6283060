//! A run of one stream's samples: head (times, lengths, validity), rows, heap.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use crate::crc::crc32;
use crate::cursor::Cursor;
use crate::error::{check_limit, require};
use crate::layout::Layout;
use crate::record::{self, Header};
use crate::source::read_vec;
use crate::{ByteSource, ChunkEntry, Codec, Column, Error, Result, Samples, limits};

const HEADER_BYTES: usize = 32;
/// Where the payload starts, counted from the start of the record.
pub(crate) const PAYLOAD: usize = record::HEADER_BYTES + HEADER_BYTES;

/// How much of each sample to read. Each level reads only the bytes it needs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Select {
    /// Times and validity.
    Timing,
    /// Also the fields of fixed size: for video, all but the packets.
    Fixed,
    /// Everything.
    All,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct ChunkHeader {
    pub first_sample: u64,
    pub count: u32,
    pub codec: u32,
    heap_bytes: u64,
    rows_crc: u32,
    head_crc: u32,
}

impl ChunkHeader {
    pub fn parse(body: &[u8]) -> Result<Self> {
        let mut cursor = Cursor(body);
        Ok(Self {
            first_sample: cursor.u64()?,
            count: cursor.u32()?,
            codec: cursor.u32()?,
            heap_bytes: cursor.u64()?,
            rows_crc: cursor.u32()?,
            head_crc: cursor.u32()?,
        })
    }
}

/// Appends a chunk's body to a record that has been begun.
pub(crate) fn encode(
    record: &mut Vec<u8>,
    layout: &Layout,
    samples: &Samples<'_>,
    first_sample: u64,
    codec: Option<&dyn Codec>,
) -> Result<()> {
    let count = samples.len();
    record.resize(PAYLOAD, 0);
    samples.times.iter().for_each(|times| record.extend_from_slice(times));
    samples
        .columns
        .iter()
        .for_each(|column| record.extend(column.lengths.iter().flat_map(|n| n.to_le_bytes())));
    samples.columns.iter().for_each(|column| record.extend_from_slice(&column.validity));
    let rows = PAYLOAD + layout.head_section(count);
    let heap = rows + count * layout.row_bytes;
    record.resize(heap, 0);
    for (slot, column) in layout.fields.iter().zip(&samples.columns) {
        match slot.in_row {
            Some((_, size)) if size == layout.row_bytes => {
                record[rows..heap].copy_from_slice(&column.values)
            }
            Some((offset, size)) => {
                copy_strided(
                    &column.values,
                    size,
                    &mut record[rows + offset..heap],
                    layout.row_bytes,
                    size,
                );
            }
            None => record.extend_from_slice(&column.values),
        }
    }
    let heap_bytes = (record.len() - heap) as u64;
    // Compression is kept only where it pays, so that packets stay addressable.
    let compressed = match codec {
        Some(codec) => Some((codec.id(), codec.compress(&record[PAYLOAD..])?)),
        None => None,
    };
    let compressed =
        compressed.filter(|(_, bytes)| bytes.len() < (record.len() - PAYLOAD) / 16 * 15);
    let mut header = Vec::with_capacity(HEADER_BYTES);
    header.extend(first_sample.to_le_bytes());
    header.extend((count as u32).to_le_bytes());
    header.extend(compressed.as_ref().map_or(0, |(id, _)| *id).to_le_bytes());
    header.extend(heap_bytes.to_le_bytes());
    header.extend(crc32(&[&record[rows..heap]]).to_le_bytes());
    header.extend(crc32(&[&header, &record[PAYLOAD..rows]]).to_le_bytes());
    record[record::HEADER_BYTES..PAYLOAD].copy_from_slice(&header);
    if let Some((_, bytes)) = compressed {
        record.truncate(PAYLOAD);
        record.extend(bytes);
    }
    Ok(())
}

/// Copies `size` bytes from every `from_step` to every `to_step`.
fn copy_strided(from: &[u8], from_step: usize, to: &mut [u8], to_step: usize, size: usize) {
    #[inline(always)]
    fn copy(from: &[u8], from_step: usize, to: &mut [u8], to_step: usize, size: usize) {
        for (from, to) in from.chunks(from_step).zip(to.chunks_mut(to_step)) {
            to[..size].copy_from_slice(&from[..size]);
        }
    }
    // A constant size turns the call to memcpy into one move.
    match size {
        4 => copy(from, from_step, to, to_step, 4),
        8 => copy(from, from_step, to, to_step, 8),
        _ => copy(from, from_step, to, to_step, size),
    }
}

/// A chunk's bytes in memory, checked against their checksums.
#[derive(Debug)]
pub struct Chunk {
    layout: Layout,
    select: Select,
    count: usize,
    bytes: Vec<u8>,
    /// Where the payload starts in `bytes`.
    payload: usize,
    rows_crc: u32,
}

impl Chunk {
    pub(crate) fn read(
        source: &dyn ByteSource,
        entry: &ChunkEntry,
        layout: &Layout,
        select: Select,
        codecs: &[Arc<dyn Codec>],
    ) -> Result<Self> {
        let count = entry.count as usize;
        layout.check_count(entry.count)?;
        let head_end = layout.head_section(count);
        let rows_end = head_end + count * layout.row_bytes;
        let stored = entry.length as usize;
        let wanted = match select {
            Select::Timing => stored.min(PAYLOAD + head_end),
            Select::Fixed => stored.min(PAYLOAD + rows_end),
            Select::All => stored,
        };
        let mut bytes = read_vec(source, entry.offset, wanted as u64)?;
        let (record, header) = headers(&bytes, entry)?;
        if header.codec != 0 && wanted < stored {
            bytes = read_vec(source, entry.offset, stored as u64)?;
        }
        let whole = bytes.len() == stored;
        if whole {
            record.check_body(&bytes[record::HEADER_BYTES..])?;
        }
        let size =
            rows_end.saturating_add(usize::try_from(header.heap_bytes).unwrap_or(usize::MAX));
        let stored_payload = (record.length as usize).saturating_sub(HEADER_BYTES);
        let mut payload = PAYLOAD;
        if header.codec != 0 {
            check_limit("decompressed bytes in one chunk", size, limits::CHUNK_BYTES)?;
            let codec = codecs.iter().find(|codec| codec.id() == header.codec);
            let codec = codec.ok_or(Error::UnknownCodec(header.codec))?;
            let restored = codec.decompress(&bytes[PAYLOAD..PAYLOAD + stored_payload], size);
            bytes = restored
                .map_err(|error| Error::Invalid(format!("a chunk does not decompress: {error}")))?;
            payload = 0;
        }
        let found = if header.codec == 0 { stored_payload } else { bytes.len() };
        require!(
            found == size,
            "a chunk holds {found} bytes where its {count} samples need {size}"
        );
        if !whole {
            let head =
                [&bytes[record::HEADER_BYTES..PAYLOAD - 4], &bytes[PAYLOAD..PAYLOAD + head_end]];
            let rows_sound = select == Select::Timing
                || crc32(&[&bytes[PAYLOAD + head_end..]]) == header.rows_crc;
            if crc32(&head) != header.head_crc || !rows_sound {
                return Err(record.bad_checksum());
            }
        }
        let rows_crc = header.rows_crc;
        let chunk = Self { layout: layout.clone(), select, count, bytes, payload, rows_crc };
        let heap_bytes: u64 =
            chunk.all_lengths().iter().map(|&length| u64::from(u32::from_le_bytes(length))).sum();
        require!(
            heap_bytes == header.heap_bytes,
            "a chunk's value lengths do not add up to its heap"
        );
        Ok(chunk)
    }

    /// Fills `rows` with all its rows, checked. They are read now unless it holds them.
    pub(crate) fn read_rows(
        &self,
        source: &dyn ByteSource,
        entry: &ChunkEntry,
        rows: &mut [u8],
    ) -> Result<()> {
        require!(
            rows.len() == self.count * self.layout.row_bytes,
            "the buffer does not fit the chunk's rows"
        );
        let start = self.payload + self.layout.head_section(self.count);
        match self.bytes.get(start..start + rows.len()) {
            Some(held) => rows.copy_from_slice(held),
            None => {
                source.read_exact_at(entry.offset + start as u64, rows)?;
                if crc32(&[rows]) != self.rows_crc {
                    return Err(Header::parse(&self.bytes, entry.offset)?.bad_checksum());
                }
            }
        }
        Ok(())
    }

    /// How many samples it holds.
    pub fn sample_count(&self) -> usize {
        self.count
    }

    /// Its memory, and where in that its rows lie. They are empty if only the timing was selected.
    pub fn into_rows(self) -> (Vec<u8>, Range<usize>) {
        let start = self.payload + self.layout.head_section(self.count);
        let count = if self.select == Select::Timing { 0 } else { self.count };
        (self.bytes, start..start + count * self.layout.row_bytes)
    }

    pub(crate) fn payload(&self, range: Range<usize>) -> &[u8] {
        &self.bytes[self.payload..][range]
    }

    /// The lengths of all values in the heap, field after field.
    fn all_lengths(&self) -> &[[u8; 4]] {
        let heap_fields = self.layout.fields.iter().filter(|slot| slot.in_row.is_none()).count();
        let start = self.payload + 8 * self.layout.times * self.count;
        self.bytes[start..start + 4 * heap_fields * self.count].as_chunks().0
    }

    /// The samples in `range`, counted from the chunk's first and cut to its size. Values that were not
    /// selected are empty.
    pub fn samples(&self, range: Range<usize>) -> Samples<'_> {
        let Self { layout, count, .. } = self;
        let end = range.end.min(*count);
        let start = range.start.min(end);
        let payload = &self.bytes[self.payload..];
        let cut = |base: usize, width: usize| &payload[base + start * width..base + end * width];
        let total = |lengths: &[[u8; 4]]| {
            lengths.iter().map(|&n| u32::from_le_bytes(n) as usize).sum::<usize>()
        };

        let mut lengths = self.all_lengths();
        let mut validity = 8 * layout.times * count + 4 * lengths.len();
        let rows = layout.head_section(*count);
        let mut heap = rows + count * layout.row_bytes;
        let columns = layout.fields.iter().map(|slot| {
            let mut column =
                Column { validity: cut(validity, slot.validity_width).into(), ..Column::default() };
            validity += count * slot.validity_width;
            match slot.in_row {
                Some(_) if self.select == Select::Timing || start == end => {}
                Some((_, size)) if size == layout.row_bytes => {
                    column.values = cut(rows, size).into()
                }
                Some((offset, size)) => {
                    let mut values = vec![0; (end - start) * size];
                    copy_strided(
                        &cut(rows, layout.row_bytes)[offset..],
                        layout.row_bytes,
                        &mut values,
                        size,
                        size,
                    );
                    column.values = values.into();
                }
                None => {
                    let own;
                    (own, lengths) = lengths.split_at(*count);
                    column.lengths =
                        own[start..end].iter().map(|&n| u32::from_le_bytes(n)).collect();
                    if self.select == Select::All {
                        let from = heap + total(&own[..start]);
                        column.values = payload[from..from + total(&own[start..end])].into();
                        heap += total(own);
                    }
                }
            }
            column
        });
        let columns = columns.collect();
        Samples {
            times: (0..layout.times).map(|index| Cow::from(cut(8 * index * count, 8))).collect(),
            columns,
        }
    }
}

/// The two headers at the start of a chunk record, checked against its index entry.
pub(crate) fn headers(bytes: &[u8], entry: &ChunkEntry) -> Result<(Header, ChunkHeader)> {
    let record = Header::parse(bytes, entry.offset)?.expect(record::CHUNK)?;
    let header = ChunkHeader::parse(&bytes[record::HEADER_BYTES..])?;
    let agrees = record.argument == entry.stream
        && header.count == entry.count
        && record.end() - entry.offset == u64::from(entry.length);
    require!(agrees, "a chunk differs from its index entry");
    Ok((record, header))
}
