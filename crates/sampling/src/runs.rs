//! Reading runs of samples from one stream of one file.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use ca3_core::{
    Addresses, Ca3File, Chunk, ChunkEntry, ContainerError, Error, Recording, Result, Select,
};

use crate::target::{Target, take};

/// Whether what is read is checked against the file's checksums.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Checksums {
    /// Whole chunks are read, and checked.
    Check,
    /// Only the wanted bytes are read. Compressed chunks, and streams with a field of varying size,
    /// are still read whole and checked.
    Skip,
}

/// Reads runs of one stream. It remembers where chunks are, so that a run in a known chunk costs one
/// read for its values and one for each time column and validity channel.
pub struct RunReader {
    file: Arc<Ca3File>,
    stream: usize,
    is_direct: bool,
    /// By the end of their samples.
    located: BTreeMap<u64, (ChunkEntry, Option<Addresses>)>,
    held: Option<(ChunkEntry, Chunk)>,
    scratch: Vec<u8>,
}

impl RunReader {
    /// A reader for the stream at a position in the file's catalog.
    pub fn new(file: Arc<Ca3File>, stream: usize, checksums: Checksums) -> Result<Self> {
        let fields = &file.catalog().stream(stream)?.fields;
        let is_direct = checksums == Checksums::Skip
            && fields.iter().all(|field| field.ty.fixed_size().is_some());
        let (located, scratch) = Default::default();
        Ok(Self { file, stream, is_direct, located, held: None, scratch })
    }

    /// Adds `samples` to the target.
    pub fn read(&mut self, mut samples: Range<u64>, target: &mut Target<'_>) -> Result<()> {
        while !samples.is_empty() {
            let (entry, addresses) = self.locate(&samples)?;
            let Range { start: first, end } = entry.samples();
            let end = end.min(samples.end);
            let within = (samples.start - first) as usize..(end - first) as usize;
            match addresses {
                Some(addresses) => self.read_direct(&addresses, within, target)?,
                None => target.push(&self.whole_chunk(entry)?.samples(within))?,
            }
            samples.start = end;
        }
        Ok(())
    }

    /// Frees the bytes of the last chunk, and keeps what is known of the chunks' places.
    pub(crate) fn rest(&mut self) {
        (self.held, self.scratch) = (None, Vec::new());
    }

    /// The chunk that holds the first of `samples`. Those of the others are looked up along with it.
    fn locate(&mut self, samples: &Range<u64>) -> Result<(ChunkEntry, Option<Addresses>)> {
        let known = |located: &BTreeMap<u64, (ChunkEntry, _)>| {
            let (_, chunk) = located.range(samples.start + 1..).next()?;
            chunk.0.samples().contains(&samples.start).then(|| chunk.clone())
        };
        if let Some(chunk) = known(&self.located) {
            return Ok(chunk);
        }
        let container = self.file.container();
        for entry in container.chunks(self.stream, samples.clone()) {
            let entry = entry.map_err(in_file(&self.file))?;
            let addresses = self.is_direct.then(|| container.addresses(self.stream, &entry));
            let addresses = addresses.transpose().map_err(in_file(&self.file))?.flatten();
            self.located.insert(entry.samples().end, (entry, addresses));
        }
        known(&self.located).ok_or_else(|| {
            let name = &self.file.catalog().streams[self.stream].name;
            let problem = format!("stream {name:?} has no sample {}", samples.start);
            in_file(&self.file)(ContainerError::Invalid(problem))
        })
    }

    fn whole_chunk(&mut self, entry: ChunkEntry) -> Result<&Chunk> {
        let chunk = match self.held.take().filter(|(held, _)| *held == entry) {
            Some((_, chunk)) => chunk,
            None => (self.file.container().read_chunk(self.stream, &entry, Select::All))
                .map_err(in_file(&self.file))?,
        };
        Ok(&self.held.insert((entry, chunk)).1)
    }

    fn read_direct(
        &mut self,
        addresses: &Addresses,
        within: Range<usize>,
        target: &mut Target<'_>,
    ) -> Result<()> {
        let Self { file, stream, scratch, .. } = self;
        let (container, count) = (file.container(), within.len());
        let read = |column: u64, width: usize, buffer: &mut [u8]| {
            let offset = column + (within.start * width) as u64;
            container
                .source()
                .read_exact_at(offset, buffer)
                .map_err(|error| in_file(file)(error.into()))
        };
        for (room, &column) in target.times.iter_mut().zip(&addresses.times) {
            read(column, 8, take(room, 8 * count)?)?;
        }
        let fields = file.catalog().streams[*stream].fields.iter().zip(&addresses.codes);
        for (room, (field, &column)) in target.fields.iter_mut().zip(fields) {
            scratch.resize(count * field.validity_width(), 0);
            read(column, field.validity_width(), scratch)?;
            room.push_codes(scratch, count)?;
        }
        let row = container.row_bytes(*stream);
        if let [only] = &mut target.fields[..]
            && container.row_slot(*stream, 0) == Some(0..row)
        {
            return read(addresses.rows, row, take(&mut only.values, count * row)?);
        }
        scratch.resize(count * row, 0);
        read(addresses.rows, row, scratch)?;
        for (field, room) in target.fields.iter_mut().enumerate() {
            let Some(slot) = container.row_slot(*stream, field) else { continue };
            let values = take(&mut room.values, count * slot.len())?.chunks_mut(slot.len());
            for (value, row) in values.zip(scratch.chunks(row)) {
                value.copy_from_slice(&row[slot.clone()]);
            }
        }
        Ok(())
    }
}

pub(crate) fn in_file(file: &Ca3File) -> impl FnOnce(ContainerError) -> Error {
    |problem| Error::File { path: file.path().to_owned(), problem }
}

#[cfg(test)]
mod tests {
    use ca3_core::{Ca3Writer, WriterOptions, copy, testing, zstd_codec};

    use super::*;
    use crate::FieldTarget;

    #[test]
    fn runs_hold_what_the_recording_does_however_they_are_read() {
        for seed in 0..60 {
            let recording = testing::random_recording(seed).unwrap();
            let mut options = WriterOptions::default();
            options.chunk_samples = 7;
            options.codec = (seed % 3 == 0).then(zstd_codec);
            let mut writer = Ca3Writer::new(Vec::new(), "test", options).unwrap();
            copy(&recording, &mut writer).unwrap();
            let file = Arc::new(Ca3File::from_source(writer.seal().unwrap().0, "test").unwrap());
            for stream in 0..file.catalog().streams.len() {
                compare(&file, stream, Checksums::Check);
                compare(&file, stream, Checksums::Skip);
            }
        }
    }

    fn compare(file: &Arc<Ca3File>, stream: usize, checksums: Checksums) {
        let (descriptor, count) = (&file.catalog().streams[stream], file.sample_count(stream));
        let runs = [count / 2..count, count / 5..count / 2];
        let positions: Vec<_> = runs.iter().cloned().flatten().map(|at| at as u32).collect();
        let batch =
            file.read_batch(stream, 0..count, Select::All).unwrap().take(&positions).unwrap();
        let expected = batch.to_samples(descriptor).unwrap();

        let mut found = expected.clone();
        fn spoiled<'a>(bytes: &'a mut std::borrow::Cow<'_, [u8]>) -> &'a mut [u8] {
            bytes.to_mut().fill(0xAA);
            bytes.to_mut()
        }
        let fields = found.columns.iter_mut().zip(&descriptor.fields).map(|(column, field)| {
            let (values, codes) = (spoiled(&mut column.values), spoiled(&mut column.validity));
            FieldTarget::new(values, codes, field.validity_width())
        });
        let mut target = Target {
            times: found.times.iter_mut().map(spoiled).collect(),
            fields: fields.collect(),
        };
        let mut reader = RunReader::new(Arc::clone(file), stream, checksums).unwrap();
        runs.into_iter().for_each(|run| reader.read(run, &mut target).unwrap());
        assert!(reader.read(count..count + 1, &mut target).is_err());
        let heaps: Vec<_> =
            target.fields.into_iter().map(|field| (field.heap, field.lengths)).collect();
        for (column, (heap, lengths)) in found.columns.iter_mut().zip(heaps) {
            if !column.lengths.is_empty() {
                (column.values, column.lengths) = (heap.into(), lengths);
            }
        }
        assert_eq!(found, expected, "{descriptor:?} {checksums:?}");
    }
}
