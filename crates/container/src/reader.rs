use std::ops::Range;
use std::sync::Arc;

use crate::checkpoint::{Checkpoint, Found};
use crate::declaration::Declared;
use crate::error::require;
use crate::index::{ENTRY_BYTES, Run, StreamIndex};
use crate::layout::Layout;
use crate::record::{self, Header};
use crate::source::read_vec;
use crate::{
    Addresses, ByteSource, Catalog, Chunk, ChunkEntry, Codec, Error, Result, Select, chunk,
};

/// An open CA3 file. It never changes once open and holds no lock, so threads and forked processes can
/// share it.
pub struct Reader {
    source: Box<dyn ByteSource>,
    codecs: Vec<Arc<dyn Codec>>,
    listed: Arc<Listed>,
}

/// What a file's checkpoints list.
struct Listed {
    declared: Declared,
    layouts: Vec<Layout>,
    indexes: Vec<StreamIndex>,
    /// For a sealed file, the content hash that its seal carries, if any.
    seal: Option<Option<[u8; 32]>>,
}

/// The last record of a sealed file, and what it lists, for [`Reader::open_knowing`].
pub struct Seal {
    offset: u64,
    record: Vec<u8>,
    listed: Arc<Listed>,
}

impl Seal {
    /// Its size in the file, with which its memory grows.
    pub fn stored_bytes(&self) -> usize {
        self.record.len()
    }

    /// Whether a file of this size ends in these very bytes.
    fn ends(&self, source: &dyn ByteSource, size: u64) -> Result<bool> {
        Ok(size == self.offset + self.record.len() as u64
            && read_vec(source, self.offset, self.record.len() as u64)? == self.record)
    }
}

impl Reader {
    /// Opens a sealed file, reading only its header and its seal.
    pub fn open(source: impl ByteSource + 'static, codecs: &[Arc<dyn Codec>]) -> Result<Self> {
        Ok(Self::open_knowing(source, codecs, None)?.0)
    }

    /// The same, but a seal that is byte for byte the `known` one is not parsed again. Any other is
    /// given with the reader, for the next time.
    pub fn open_knowing(
        source: impl ByteSource + 'static,
        codecs: &[Arc<dyn Codec>],
        known: Option<&Seal>,
    ) -> Result<(Self, Option<Seal>)> {
        let size = source.size()?;
        record::check_file_header(&source, size)?;
        if let Some(known) = known
            && known.ends(&source, size)?
        {
            let listed = Arc::clone(&known.listed);
            return Ok((Self { source: Box::new(source), codecs: codecs.to_vec(), listed }, None));
        }
        let found = Checkpoint::ending_at(&source, size)?.filter(|found| found.checkpoint.sealed);
        let Found { offset, record, checkpoint } = found.ok_or(Error::Unsealed)?;
        let reader = Self::from_checkpoints(Box::new(source), codecs, Some((offset, checkpoint)))?;
        let seal = Seal { offset, record, listed: Arc::clone(&reader.listed) };
        Ok((reader, Some(seal)))
    }

    /// Opens a file that may still be growing, as it stood at its last whole checkpoint.
    pub fn open_live(source: impl ByteSource + 'static, codecs: &[Arc<dyn Codec>]) -> Result<Self> {
        let size = source.size()?;
        let last = match record::check_file_header(&source, size) {
            Ok(()) => Checkpoint::last(&source, size)?,
            Err(Error::Unsealed) => None,
            Err(Error::NotCa3 { .. }) if size == 0 => None,
            Err(error) => return Err(error),
        };
        Self::from_checkpoints(Box::new(source), codecs, last)
    }

    fn from_checkpoints(
        source: Box<dyn ByteSource>,
        codecs: &[Arc<dyn Codec>],
        last: Option<(u64, Checkpoint)>,
    ) -> Result<Self> {
        let seal = last
            .as_ref()
            .filter(|(_, last)| last.sealed)
            .map(|(_, last)| last.content_hash[..].try_into().ok());
        let mut chain = Vec::from_iter(last);
        while let Some(offset) =
            chain.last().filter(|_| seal.is_none()).and_then(|(_, newer)| newer.previous)
        {
            chain.push((offset, Checkpoint::read(&source, offset)?));
        }
        let mut declared = Declared::default();
        let mut runs = Vec::new();
        for (offset, checkpoint) in chain.into_iter().rev() {
            replay(checkpoint, offset, &mut declared, &mut runs)
                .map_err(|error| error.at(offset))?;
        }
        let indexes = runs.into_iter().map(StreamIndex::Stored).collect();
        Ok(Self::new(source, codecs, declared, indexes, seal))
    }

    pub(crate) fn new(
        source: Box<dyn ByteSource>,
        codecs: &[Arc<dyn Codec>],
        declared: Declared,
        indexes: Vec<StreamIndex>,
        seal: Option<Option<[u8; 32]>>,
    ) -> Self {
        let layouts = declared.catalog.streams.iter().map(Layout::of).collect();
        let listed = Arc::new(Listed { declared, layouts, indexes, seal });
        Self { source, codecs: codecs.to_vec(), listed }
    }

    /// What the file declares.
    pub fn catalog(&self) -> &Catalog {
        &self.listed.declared.catalog
    }

    /// How the file came about: key-value pairs that are no part of its content.
    pub fn provenance(&self) -> &[(String, String)] {
        &self.listed.declared.provenance
    }

    /// The content hash that the writer put in the seal. Nothing has checked it.
    pub fn sealed_hash(&self) -> Option<[u8; 32]> {
        self.listed.seal.flatten()
    }

    /// The samples in a stream; 0 for a stream that does not exist.
    pub fn sample_count(&self, stream: usize) -> u64 {
        self.listed.indexes.get(stream).map_or(0, StreamIndex::sample_count)
    }

    /// The index entries of the chunks that hold a range of samples.
    pub fn chunks(
        &self,
        stream: usize,
        samples: Range<u64>,
    ) -> impl Iterator<Item = Result<ChunkEntry>> + Send {
        self.listed
            .indexes
            .get(stream)
            .into_iter()
            .flat_map(move |index| index.entries(&self.source, samples.clone()))
    }

    /// Reads a chunk of a stream and checks it.
    pub fn read_chunk(&self, stream: usize, entry: &ChunkEntry, select: Select) -> Result<Chunk> {
        self.catalog().stream(stream)?;
        let read = || {
            require!(
                self.listed.declared.stream_ids[stream] == entry.stream,
                "the chunk belongs to another stream"
            );
            Chunk::read(&self.source, entry, &self.listed.layouts[stream], select, &self.codecs)
        };
        read().map_err(|error| self.in_chunk(error, stream, entry))
    }

    /// As [`Self::read_chunk`] with [`Select::Timing`], and fills `rows` with the chunk's rows, which are
    /// checked too. Large samples then need no copy.
    pub fn read_chunk_into(
        &self,
        stream: usize,
        entry: &ChunkEntry,
        rows: &mut [u8],
    ) -> Result<Chunk> {
        let chunk = self.read_chunk(stream, entry, Select::Timing)?;
        let filled = chunk.read_rows(&self.source, entry, rows);
        filled.map(|()| chunk).map_err(|error| self.in_chunk(error, stream, entry))
    }

    fn in_chunk(&self, error: Error, stream: usize, entry: &ChunkEntry) -> Error {
        let name = &self.catalog().streams[stream].name;
        match error.at(entry.offset) {
            Error::Damaged { offset, problem } => Error::damaged(
                offset,
                format!("{problem} (stream {name:?}, samples {:?})", entry.samples()),
            ),
            other => other,
        }
    }

    /// The bytes per sample that [`Self::read_rows`] gives.
    pub fn row_bytes(&self, stream: usize) -> usize {
        self.listed.layouts.get(stream).map_or(0, |layout| layout.row_bytes)
    }

    /// Where a field of fixed size lies in each row.
    pub fn row_slot(&self, stream: usize, field: usize) -> Option<Range<usize>> {
        let (offset, size) = self.listed.layouts.get(stream)?.fields.get(field)?.in_row?;
        Some(offset..offset + size)
    }

    /// Fills `rows` with the fixed-size fields of consecutive samples, by one read per uncompressed chunk.
    /// A checksum covers a whole section, so these bytes are **not** checked against one.
    pub fn read_rows(&self, stream: usize, samples: Range<u64>, mut rows: &mut [u8]) -> Result<()> {
        let name = &self.catalog().stream(stream)?.name;
        let layout = &self.listed.layouts[stream];
        let wanted = samples.end.saturating_sub(samples.start).checked_mul(layout.row_bytes as u64);
        require!(
            samples.end <= self.sample_count(stream),
            "stream {name:?} has no samples {samples:?}"
        );
        require!(
            wanted == Some(rows.len() as u64),
            "the buffer does not fit samples {samples:?} of stream {name:?}"
        );
        for entry in self.chunks(stream, samples.clone()) {
            let entry = entry?;
            layout.check_count(entry.count)?;
            let start = (samples.start.max(entry.first_sample) - entry.first_sample) as usize;
            let end = (samples.end.min(entry.samples().end) - entry.first_sample) as usize;
            let part;
            (part, rows) = rows.split_at_mut((end - start) * layout.row_bytes);
            let headers = chunk::headers(
                &read_vec(&self.source, entry.offset, chunk::PAYLOAD as u64)?,
                &entry,
            );
            let (_, header) = headers.map_err(|error| error.at(entry.offset))?;
            let from = layout.head_section(entry.count as usize) + start * layout.row_bytes;
            if header.codec == 0 && chunk::PAYLOAD + from + part.len() <= entry.length as usize {
                self.source.read_exact_at(entry.offset + (chunk::PAYLOAD + from) as u64, part)?;
            } else {
                part.copy_from_slice(
                    self.read_chunk(stream, &entry, Select::All)?.payload(from..from + part.len()),
                );
            }
        }
        Ok(())
    }

    /// Where a chunk's columns lie in [`Self::source`]; `None` if it is compressed.
    pub fn addresses(&self, stream: usize, entry: &ChunkEntry) -> Result<Option<Addresses>> {
        self.catalog().stream(stream)?;
        let start = read_vec(&self.source, entry.offset, chunk::PAYLOAD as u64)?;
        Addresses::of(&start, entry, &self.listed.layouts[stream])
            .map_err(|error| error.at(entry.offset))
    }

    /// The file's bytes, for reading at [`Addresses`].
    pub fn source(&self) -> &dyn ByteSource {
        &self.source
    }

    /// The bytes of the attachment at a position in the catalog.
    pub fn attachment(&self, index: usize) -> Result<Vec<u8>> {
        let offset = self.listed.declared.blobs.get(index);
        let offset = offset
            .ok_or_else(|| Error::Invalid(format!("there is no attachment number {index}")))?;
        Header::read(&self.source, *offset)?.expect(record::BLOB)?.read_body(&self.source)
    }

    /// Checks every byte of a sealed file against its checksum, a record at each step.
    pub fn check_records(&self) -> impl Iterator<Item = Result<()>> {
        let mut next = Some(record::FILE_HEADER_BYTES);
        std::iter::from_fn(move || {
            let checked = next.take().map(|offset| {
                let header = Header::read(&self.source, offset)?;
                header.read_body(&self.source)?;
                Ok(Some(header.end()).filter(|&end| Some(end) != self.source.size().ok()))
            })?;
            Some(checked.map(|following| next = following))
        })
    }
}

/// Adds what the checkpoint at `offset` lists.
fn replay(
    checkpoint: Checkpoint,
    offset: u64,
    declared: &mut Declared,
    runs: &mut Vec<Vec<Run>>,
) -> Result<()> {
    checkpoint.declarations.into_iter().try_for_each(|declaration| declared.apply(declaration))?;
    runs.resize(declared.stream_ids.len(), Vec::new());
    let mut position = checkpoint.index + record::HEADER_BYTES as u64;
    for [id, entries, end] in checkpoint.streams {
        let stream = u32::try_from(id).ok().and_then(|id| declared.position_of(id));
        let runs = &mut runs[stream
            .ok_or_else(|| Error::Invalid(format!("stream number {id} is not declared")))?];
        let start = runs.last().map_or(0, |run| run.samples.end);
        let next = position.saturating_add(entries.saturating_mul(ENTRY_BYTES as u64));
        let possible =
            start < end && end - start <= entries.saturating_mul(u32::MAX.into()) && next <= offset;
        require!(possible, "the index of stream number {id} is impossible");
        runs.push(Run { offset: position, entries, samples: start..end });
        position = next;
    }
    Ok(())
}
