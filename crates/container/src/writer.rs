use std::io::Write;
use std::sync::Arc;

use crate::checkpoint::Checkpoint;
use crate::declaration::{Declaration, Declared, StoredAttachment};
use crate::error::{check_limit, require};
use crate::layout::Layout;
use crate::record::{self, Tag};
use crate::stream_state::StreamState;
use crate::{
    Attachment, Catalog, ChunkEntry, Clock, Codec, Describe, Frame, Result, Samples, Segment,
    Stream, SyncPair, chunk, limits,
};

/// With many streams, all are flushed once this much waits.
const PENDING_BYTES: usize = 64 << 20;

/// How a [`Writer`] cuts and stores chunks. None of it changes what the file means.
#[derive(Clone)]
#[non_exhaustive]
pub struct WriterOptions {
    /// A chunk is written once it holds this many bytes for every 512 fields, up to 16 times as many.
    pub chunk_bytes: usize,
    /// A chunk is written once it holds this many samples.
    pub chunk_samples: usize,
    /// Compression for the chunks that it makes smaller.
    pub codec: Option<Arc<dyn Codec>>,
}

impl Default for WriterOptions {
    fn default() -> Self {
        Self { chunk_bytes: 1 << 20, chunk_samples: usize::MAX, codec: None }
    }
}

/// Appends records to a CA3 file, each with one write and never to be touched again.
///
/// A call that is refused for its arguments leaves the writer as it was.
pub struct Writer<W: Write> {
    output: W,
    options: WriterOptions,
    offset: u64,
    record: Vec<u8>,
    declared: Declared,
    declarations: Vec<Declaration>,
    declaration_bytes: usize,
    listed_declarations: usize,
    streams: Vec<StreamState>,
    pending_bytes: usize,
    last_checkpoint: Option<u64>,
    /// After a failed write the offset is unknown, and after a failed compression only a part of an
    /// append is held, so nothing more may follow.
    failed: bool,
}

impl<W: Write> Writer<W> {
    /// Starts a file.
    pub fn new(mut output: W, options: WriterOptions) -> Result<Self> {
        require!(
            options.codec.as_ref().is_none_or(|codec| codec.id() != 0),
            "a codec cannot have the number 0, which marks uncompressed chunks"
        );
        output.write_all(&record::file_header())?;
        Ok(Self {
            output,
            options,
            offset: record::FILE_HEADER_BYTES,
            record: Vec::new(),
            declared: Declared::default(),
            declarations: Vec::new(),
            declaration_bytes: 0,
            listed_declarations: 0,
            streams: Vec::new(),
            pending_bytes: 0,
            last_checkpoint: None,
            failed: false,
        })
    }

    /// What has been declared so far.
    pub fn catalog(&self) -> &Catalog {
        &self.declared.catalog
    }

    /// The samples appended to a stream so far.
    pub fn sample_count(&self, stream: usize) -> u64 {
        self.streams.get(stream).map_or(0, |state| state.written + state.pending.len() as u64)
    }

    /// The output.
    pub fn output(&self) -> &W {
        &self.output
    }

    /// Declares a clock. The first is the reference.
    pub fn add_clock(&mut self, clock: Clock) -> Result<()> {
        self.declare(Declaration::Clock(Box::new(clock)))
    }

    /// Adds evidence to a clock.
    pub fn add_sync_pairs(&mut self, clock: &str, pairs: &[SyncPair]) -> Result<()> {
        self.declare(Declaration::Pairs(Box::new((clock.to_owned(), pairs.to_vec()))))
    }

    /// Declares a coordinate frame.
    pub fn add_frame(&mut self, frame: Frame) -> Result<()> {
        self.declare(Declaration::Frame(Box::new(frame)))
    }

    /// Declares a stream and returns its position.
    pub fn add_stream(&mut self, mut stream: Stream) -> Result<usize> {
        let index = self.streams.len();
        stream.name_standard_reasons();
        self.declare(Declaration::Stream(Box::new((index as u32, stream))))?;
        let layout = Layout::of(self.catalog().stream(index)?);
        self.streams.push(StreamState::new(layout));
        Ok(index)
    }

    /// Records a clock reset: the stream's next sample is the first of segment `number`.
    pub fn start_segment(&mut self, stream: usize, number: u32) -> Result<()> {
        let name = self.catalog().stream(stream)?.name.clone();
        self.declare(Declaration::Segment(Box::new((
            name,
            Segment { first_sample: self.sample_count(stream), number },
        ))))
    }

    /// Adds a metadata pair to the recording.
    pub fn add_metadata(&mut self, key: &str, value: &str) -> Result<()> {
        self.declare(Declaration::Metadata(Box::new((key.to_owned(), value.to_owned()))))
    }

    /// Notes how the file came about. Provenance is no part of the content.
    pub fn add_provenance(&mut self, key: &str, value: &str) -> Result<()> {
        self.declare(Declaration::Provenance(Box::new((key.to_owned(), value.to_owned()))))
    }

    /// Stores a named blob.
    pub fn add_attachment(&mut self, attachment: Attachment, bytes: &[u8]) -> Result<()> {
        check_limit("bytes in one attachment", bytes.len(), limits::CHUNK_BYTES)?;
        let blob = self.offset;
        let declaration = Declaration::Attachment(Box::new(StoredAttachment { attachment, blob }));
        let encoded = self.accept(declaration)?;
        self.write_body(record::BLOB, 0, bytes)?;
        self.write_body(record::DECLARATION, self.declarations.len() as u32 - 1, &encoded)
    }

    /// Appends samples to a stream. They reach the output when their chunk is full, or at a checkpoint.
    pub fn append(&mut self, stream: usize, samples: &Samples<'_>) -> Result<()> {
        samples.check(self.catalog().stream(stream)?, self.sample_count(stream))?;
        let fixed_bytes = self.streams[stream].layout.fixed_bytes();
        let in_heap: Vec<_> =
            samples.columns.iter().filter(|column| !column.lengths.is_empty()).collect();
        let size_of = |sample: usize| {
            fixed_bytes
                + in_heap.iter().map(|column| column.lengths[sample] as usize).sum::<usize>()
        };
        if !in_heap.is_empty() {
            check_limit(
                "bytes in one sample",
                (0..samples.len()).map(size_of).max().unwrap_or(0),
                limits::SAMPLE_BYTES,
            )?;
        }
        let chunk_bytes = limits::widened(self.options.chunk_bytes, samples.columns.len());
        let chunk_bytes = chunk_bytes.clamp(1, limits::CHUNK_BYTES / 4);
        let chunk_samples = self.options.chunk_samples.max(1);
        let mut consumed = vec![0; samples.columns.len()];
        let mut next = 0;
        while next < samples.len() {
            let state = &mut self.streams[stream];
            let (first, bytes_before) = (next, state.pending_bytes);
            let last = samples.len().min(first.saturating_add(chunk_samples - state.pending.len()));
            while next < last && state.pending_bytes < chunk_bytes {
                state.pending_bytes += size_of(next);
                next += 1;
            }
            state.take(samples, first..next, &mut consumed);
            self.pending_bytes += state.pending_bytes - bytes_before;
            if state.pending_bytes >= chunk_bytes || state.pending.len() >= chunk_samples {
                self.write_chunk(stream)?;
            }
        }
        if self.pending_bytes > PENDING_BYTES.max(chunk_bytes) {
            self.write_pending()?;
            self.streams.iter_mut().for_each(StreamState::release_buffers);
        }
        Ok(())
    }

    /// Writes what is pending and a checkpoint, so that live readers see everything appended so far.
    pub fn checkpoint(&mut self) -> Result<()> {
        self.write_checkpoint(false, None)
    }

    /// Writes the whole index and the seal, and hands back the output. The seal can carry the content hash.
    pub fn seal(mut self, content_hash: Option<[u8; 32]>) -> Result<W> {
        self.listed_declarations = 0;
        self.streams.iter_mut().for_each(|state| state.listed = 0);
        self.write_checkpoint(true, content_hash)?;
        Ok(self.output)
    }

    fn declare(&mut self, declaration: Declaration) -> Result<()> {
        let encoded = self.accept(declaration)?;
        self.write_body(record::DECLARATION, self.declarations.len() as u32 - 1, &encoded)
    }

    /// Checks a declaration, takes it into the catalog and returns its bytes.
    fn accept(&mut self, declaration: Declaration) -> Result<Vec<u8>> {
        let encoded = declaration.to_value().encode();
        let total = self.declaration_bytes + encoded.len();
        check_limit(
            "bytes of descriptors, metadata and sync pairs",
            total,
            limits::DECLARATION_BYTES,
        )?;
        self.declared.apply(declaration.clone())?;
        self.declarations.push(declaration);
        self.declaration_bytes = total;
        Ok(encoded)
    }

    fn write_pending(&mut self) -> Result<()> {
        (0..self.streams.len()).try_for_each(|stream| self.write_chunk(stream))
    }

    fn write_chunk(&mut self, stream: usize) -> Result<()> {
        let state = &mut self.streams[stream];
        let count = state.pending.len();
        if count == 0 {
            return Ok(());
        }
        record::begin(&mut self.record);
        chunk::encode(
            &mut self.record,
            &state.layout,
            &state.pending,
            state.written,
            self.options.codec.as_deref(),
        )
        .inspect_err(|_| self.failed = true)?;
        let length = self.record.len().next_multiple_of(8) as u32;
        let entry =
            ChunkEntry::new(stream as u32, state.written, &state.pending, self.offset, length);
        state.entries.push(entry);
        state.written += count as u64;
        self.pending_bytes -= state.pending_bytes;
        state.clear();
        self.write_record(record::CHUNK, stream as u32)
    }

    fn write_checkpoint(&mut self, sealed: bool, content_hash: Option<[u8; 32]>) -> Result<()> {
        self.write_pending()?;
        let index = self.offset;
        let mut streams = Vec::new();
        record::begin(&mut self.record);
        for (id, state) in self
            .streams
            .iter_mut()
            .enumerate()
            .filter(|(_, state)| state.listed < state.entries.len())
        {
            let entries = &state.entries[state.listed..];
            entries.iter().for_each(|entry| entry.encode(&mut self.record));
            streams.push([id as u64, entries.len() as u64, state.written]);
            state.listed = state.entries.len();
        }
        self.write_record(record::INDEX, 0)?;
        let checkpoint = Checkpoint {
            sealed,
            previous: self.last_checkpoint.replace(self.offset),
            first_declaration: self.listed_declarations as u32,
            declarations: self.declarations[self.listed_declarations..].to_vec(),
            index,
            streams,
            content_hash: content_hash.map_or(Vec::new(), Vec::from),
        };
        self.listed_declarations = self.declarations.len();
        record::begin(&mut self.record);
        checkpoint.encode(&mut self.record, self.offset);
        self.write_record(record::CHECKPOINT, 0)?;
        Ok(self.output.flush()?)
    }

    fn write_body(&mut self, tag: Tag, argument: u32, body: &[u8]) -> Result<()> {
        record::begin(&mut self.record);
        self.record.extend_from_slice(body);
        self.write_record(tag, argument)
    }

    fn write_record(&mut self, tag: Tag, argument: u32) -> Result<()> {
        require!(!self.failed, "an earlier write failed, so the file cannot be continued");
        record::finish(&mut self.record, tag, argument, self.offset);
        self.output.write_all(&self.record).inspect_err(|_| self.failed = true)?;
        self.offset += self.record.len() as u64;
        Ok(())
    }
}
