//! Writing a CA3 file.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use ca3_container::Writer;

use crate::file::in_file;
use crate::{
    Attachment, Batch, Catalog, Clock, ContainerError, Error, Frame, Hash, Result, Samples, Sink,
    Stream, StreamHasher, SyncPair, WriterOptions, combine_hashes, units,
};

/// Writes a CA3 file and computes its content hash on the way.
pub struct Ca3Writer<W: Write = File> {
    writer: Writer<W>,
    path: PathBuf,
    streams: Vec<StreamHasher>,
    attachments: Vec<Hash>,
}

impl Ca3Writer {
    /// Starts a file that does not exist yet.
    pub fn create(path: impl AsRef<Path>, options: WriterOptions) -> Result<Self> {
        let file = File::create_new(&path).map_err(|error| in_file(path.as_ref())(error.into()))?;
        Self::new(file, path, options)
    }
}

impl<W: Write> Ca3Writer<W> {
    /// Starts a file on any output. `name` is what errors call it.
    pub fn new(output: W, name: impl AsRef<Path>, options: WriterOptions) -> Result<Self> {
        let path = name.as_ref().to_owned();
        let writer = Writer::new(output, options).map_err(in_file(&path))?;
        Ok(Self { writer, path, streams: Vec::new(), attachments: Vec::new() })
    }

    /// Notes how the file came about. Provenance is no part of the content hash.
    pub fn add_provenance(&mut self, key: &str, value: &str) -> Result<()> {
        self.writer.add_provenance(key, value).map_err(blame(&self.path))
    }

    /// Appends samples that are already packed.
    pub fn append_samples(&mut self, stream: usize, samples: &Samples<'_>) -> Result<()> {
        crate::Cancellation::check()?;
        self.writer.append(stream, samples).map_err(blame(&self.path))?;
        self.streams[stream].update(samples);
        Ok(())
    }

    /// Writes everything appended so far, and makes it visible to live readers.
    pub fn checkpoint(&mut self) -> Result<()> {
        self.writer.checkpoint().map_err(blame(&self.path))
    }

    /// The output, for instance to sync it after a checkpoint.
    pub fn output(&self) -> &W {
        self.writer.output()
    }

    /// Finishes the file, and gives back the output and the content hash.
    pub fn seal(self) -> Result<(W, Hash)> {
        let catalog = self.writer.catalog();
        let streams = self
            .streams
            .iter()
            .zip(&catalog.streams)
            .map(|(hasher, stream)| hasher.finish(stream).hash);
        let hash = combine_hashes(catalog, &streams.collect::<Vec<_>>(), &self.attachments);
        Ok((self.writer.seal(Some(hash.into())).map_err(blame(&self.path))?, hash))
    }
}

/// A failed write is the file's fault, and a broken rule the caller's.
fn blame(path: &Path) -> impl FnOnce(ContainerError) -> Error {
    move |problem| {
        if matches!(problem, ContainerError::Io(_)) {
            in_file(path)(problem)
        } else {
            problem.into()
        }
    }
}

impl<W: Write + Send> Sink for Ca3Writer<W> {
    fn declared(&self) -> &Catalog {
        self.writer.catalog()
    }

    fn add_clock(&mut self, clock: Clock) -> Result<()> {
        self.writer.add_clock(clock).map_err(blame(&self.path))
    }

    fn add_sync_pairs(&mut self, clock: &str, pairs: &[SyncPair]) -> Result<()> {
        self.writer.add_sync_pairs(clock, pairs).map_err(blame(&self.path))
    }

    fn add_frame(&mut self, frame: Frame) -> Result<()> {
        self.writer.add_frame(frame).map_err(blame(&self.path))
    }

    fn add_stream(&mut self, stream: Stream) -> Result<usize> {
        units::check_stream(&stream)?;
        let hasher = StreamHasher::new(&stream);
        let index = self.writer.add_stream(stream).map_err(blame(&self.path))?;
        self.streams.push(hasher);
        Ok(index)
    }

    fn append(&mut self, stream: usize, batch: &Batch) -> Result<()> {
        let samples = batch.to_samples(self.declared().stream(stream)?)?;
        self.append_samples(stream, &samples)
    }

    fn start_segment(&mut self, stream: usize, number: u32) -> Result<()> {
        self.writer.start_segment(stream, number).map_err(blame(&self.path))
    }

    fn add_metadata(&mut self, key: &str, value: &str) -> Result<()> {
        self.writer.add_metadata(key, value).map_err(blame(&self.path))
    }

    fn add_attachment(&mut self, attachment: Attachment, bytes: &[u8]) -> Result<()> {
        self.writer.add_attachment(attachment, bytes).map_err(blame(&self.path))?;
        self.attachments.push(Hash::of(bytes));
        Ok(())
    }
}
