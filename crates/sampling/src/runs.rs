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
            let chunk = self.locate(&samples)?;
            samples.start = self.read_from(chunk, &samples, target)?;
        }
        Ok(())
    }

    /// The same for a reader's only run, which is spared remembering the chunks.
    pub fn read_once(mut self, mut samples: Range<u64>, target: &mut Target<'_>) -> Result<()> {
        let file = Arc::clone(&self.file);
        for entry in file.container().chunks(self.stream, samples.clone()) {
            let chunk = self.with_addresses(entry.map_err(in_file(&file))?)?;
            samples.start = self.read_from(chunk, &samples, target)?;
        }
        // Any that are left do not exist, which this reports.
        self.read(samples, target)
    }

    /// Adds those of `samples` that are in the chunk with the first, and gives where they end.
    fn read_from(
        &mut self,
        (entry, addresses): (ChunkEntry, Option<Addresses>),
        samples: &Range<u64>,
        target: &mut Target<'_>,
    ) -> Result<u64> {
        let Range { start: first, end } = entry.samples();
        let end = end.min(samples.end);
        let within = (samples.start - first) as usize..(end - first) as usize;
        match addresses {
            Some(addresses) => self.read_direct(&addresses, within, target)?,
            None if within.len() as u64 == entry.samples().end - first && self.fills_rows() => {
                self.read_in_place(&entry, within, target)?
            }
            None => target.push(&self.whole_chunk(entry)?.samples(within))?,
        }
        Ok(end)
    }

    fn with_addresses(&self, entry: ChunkEntry) -> Result<(ChunkEntry, Option<Addresses>)> {
        let addresses =
            self.is_direct.then(|| self.file.container().addresses(self.stream, &entry));
        Ok((entry, addresses.transpose().map_err(in_file(&self.file))?.flatten()))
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
            self.located.insert(entry.samples().end, self.with_addresses(entry)?);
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

    /// Whether the stream has one field, whose values are its rows with no padding.
    fn fills_rows(&self) -> bool {
        let container = self.file.container();
        self.file.catalog().streams[self.stream].fields.len() == 1
            && container.row_slot(self.stream, 0) == Some(0..container.row_bytes(self.stream))
    }

    /// Reads and checks all of a chunk where it is wanted.
    fn read_in_place(
        &self,
        entry: &ChunkEntry,
        all: Range<usize>,
        target: &mut Target<'_>,
    ) -> Result<()> {
        let container = self.file.container();
        let rows = target.take_values(all.len() * container.row_bytes(self.stream))?;
        let chunk = container.read_chunk_into(self.stream, entry, rows);
        target.push(&chunk.map_err(in_file(&self.file))?.samples(all))
    }

    fn read_direct(
        &mut self,
        addresses: &Addresses,
        within: Range<usize>,
        target: &mut Target<'_>,
    ) -> Result<()> {
        let fills_rows = self.fills_rows();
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
        if fills_rows {
            return read(addresses.rows, row, target.take_values(count * row)?);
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
    use ca3_core::{
        Ca3Writer, Clock, Column, Field, Ratio, Samples, Scalar, Sink, Stream, WriterOptions, copy,
        testing, zstd_codec,
    };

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

    #[test]
    fn a_changed_byte_in_a_chunk_that_is_read_in_place_is_noticed() {
        let mut writer = Ca3Writer::new(Vec::new(), "test", WriterOptions::default()).unwrap();
        writer.add_clock(Clock::reference("host")).unwrap();
        let fields = vec![Field::new("x", Scalar::U64)];
        writer.add_stream(Stream::signal("s", "host", Ratio::ONE, fields)).unwrap();
        let columns = vec![Column { values: b"a value.".into(), ..Column::default() }];
        writer.append_samples(0, &Samples { times: vec![b"the tick".into()], columns }).unwrap();
        let sound = writer.seal().unwrap().0;
        let read = |bytes: Vec<u8>| {
            let (mut tick, mut value) = ([0; 8], [0; 8]);
            let fields = vec![FieldTarget::new(&mut value, &mut [], 0)];
            let mut target = Target { times: vec![&mut tick], fields };
            let file = Arc::new(Ca3File::from_source(bytes, "test")?);
            RunReader::new(file, 0, Checksums::Check)?.read(0..1, &mut target)?;
            Ok::<_, Error>([tick, value])
        };
        assert_eq!(read(sound.clone()).unwrap(), [*b"the tick", *b"a value."]);
        let start = sound.windows(16).position(|it| it == b"the ticka value.").unwrap();
        for at in start..start + 16 {
            let mut changed = sound.clone();
            changed[at] ^= 1;
            assert!(read(changed).unwrap_err().to_string().contains("checksum"));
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
