//! A recording without a file.

use std::ops::Range;

use crate::{
    Attachment, Batch, Batches, Catalog, Clock, Error, Frame, Recording, Result, Segment, Select,
    Sink, Stream, SyncPair, units,
};

/// A recording held in memory, under the same rules as a file.
#[derive(Debug, Clone, Default)]
pub struct MemoryRecording {
    catalog: Catalog,
    /// Each stream's batches, with the number of each one's first sample.
    streams: Vec<Vec<(u64, Batch)>>,
    attachments: Vec<Vec<u8>>,
}

impl Recording for MemoryRecording {
    fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    fn sample_count(&self, stream: usize) -> u64 {
        let last = self.streams.get(stream).and_then(|batches| batches.last());
        last.map_or(0, |(first, batch)| first + batch.len() as u64)
    }

    fn read(&self, stream: usize, samples: Range<u64>, select: Select) -> Result<Batches<'_>> {
        let descriptor = self.catalog.stream(stream)?;
        Ok(Box::new(self.streams[stream].iter().filter_map(move |(first, batch)| {
            let (start, end) =
                (samples.start.max(*first), samples.end.min(first + batch.len() as u64));
            let part = || {
                batch
                    .slice((start - first) as usize, (end - start) as usize)
                    .selected(descriptor, select)
            };
            (start < end).then(|| Ok(part()))
        })))
    }

    fn attachment(&self, index: usize) -> Result<Vec<u8>> {
        self.attachments
            .get(index)
            .cloned()
            .ok_or_else(|| Error::invalid(format!("there is no attachment number {index}")))
    }
}

impl Sink for MemoryRecording {
    fn declared(&self) -> &Catalog {
        &self.catalog
    }

    fn add_clock(&mut self, clock: Clock) -> Result<()> {
        Ok(self.catalog.add_clock(clock)?)
    }

    fn add_sync_pairs(&mut self, clock: &str, pairs: &[SyncPair]) -> Result<()> {
        Ok(self.catalog.add_sync_pairs(clock, pairs)?)
    }

    fn add_frame(&mut self, frame: Frame) -> Result<()> {
        Ok(self.catalog.add_frame(frame)?)
    }

    fn add_stream(&mut self, stream: Stream) -> Result<usize> {
        units::check_stream(&stream)?;
        let index = self.catalog.add_stream(stream)?;
        self.streams.push(Vec::new());
        Ok(index)
    }

    fn append(&mut self, stream: usize, batch: &Batch) -> Result<()> {
        let (descriptor, first) = (self.catalog.stream(stream)?, self.sample_count(stream));
        let samples = batch.to_samples(descriptor)?;
        samples.check(descriptor, first)?;
        self.streams[stream].push((first, Batch::from_samples(descriptor, &samples, Select::All)?));
        Ok(())
    }

    fn start_segment(&mut self, stream: usize, number: u32) -> Result<()> {
        let first_sample = self.sample_count(stream);
        Ok(self.catalog.add_segment(stream, Segment { first_sample, number })?)
    }

    fn add_metadata(&mut self, key: &str, value: &str) -> Result<()> {
        self.catalog.metadata.push((key.to_owned(), value.to_owned()));
        Ok(())
    }

    fn add_attachment(&mut self, attachment: Attachment, bytes: &[u8]) -> Result<()> {
        self.catalog.add_attachment(attachment)?;
        self.attachments.push(bytes.to_vec());
        Ok(())
    }
}
