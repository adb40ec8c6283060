//! Reading a CA3 file.

use std::fs::File;
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};

use ca3_container::Reader;

use crate::{
    Batch, Batches, ByteSource, Catalog, ContainerError, Error, Hash, Recording, Result, Seal,
    Select, zstd_codec,
};

/// A CA3 file, open for reading.
pub struct Ca3File {
    reader: Reader,
    path: PathBuf,
}

impl Ca3File {
    /// Opens a sealed file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_source(open_file(path.as_ref())?, path)
    }

    /// The same, but a seal that is byte for byte the `known` one is not parsed again. Any other is
    /// given with the file, for the next time.
    pub fn open_knowing(path: PathBuf, known: Option<&Seal>) -> Result<(Self, Option<Seal>)> {
        let opened = Reader::open_knowing(open_file(&path)?, &[zstd_codec()], known);
        let (reader, seal) = opened.map_err(in_file(&path))?;
        Ok((Self { reader, path }, seal))
    }

    /// Opens a sealed file from any bytes. `name` is what errors call it.
    pub fn from_source(source: impl ByteSource + 'static, name: impl AsRef<Path>) -> Result<Self> {
        Self::from_reader(Reader::open(source, &[zstd_codec()]), name.as_ref())
    }

    /// Opens a file that may still be growing, as it stood at its last whole checkpoint.
    pub fn open_live(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_reader(
            Reader::open_live(open_file(path.as_ref())?, &[zstd_codec()]),
            path.as_ref(),
        )
    }

    pub(crate) fn from_reader(reader: Result<Reader, ContainerError>, path: &Path) -> Result<Self> {
        Ok(Self { reader: reader.map_err(in_file(path))?, path: path.to_owned() })
    }

    /// What errors call it.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The container's own reader, for its index, provenance and raw rows.
    pub fn container(&self) -> &Reader {
        &self.reader
    }

    /// The content hash that the writer put in the seal. Nothing has checked it.
    pub fn sealed_hash(&self) -> Option<Hash> {
        self.reader.sealed_hash().map(Hash::from)
    }

    /// A stream's smallest and largest tick, from the index alone. `None` if it has no samples.
    pub fn tick_range(&self, stream: usize) -> Result<Option<RangeInclusive<i64>>> {
        self.reader.chunks(stream, 0..u64::MAX).try_fold(
            None,
            |range: Option<RangeInclusive<i64>>, entry| {
                let ticks = entry.map_err(in_file(&self.path))?.ticks();
                let range = range.unwrap_or(ticks.clone());
                Ok(Some(*range.start().min(ticks.start())..=*range.end().max(ticks.end())))
            },
        )
    }

    /// Checks every byte against its checksum and the content against the seal, and gives the content hash.
    pub fn verify(&self) -> Result<Hash> {
        let check_records = || {
            self.reader.check_records().try_for_each(|checked| {
                checked.map_err(in_file(&self.path)).and(crate::Cancellation::check())
            })
        };
        let (hash, records) = rayon::join(|| crate::content_hash(self), check_records);
        let hash = hash?;
        records?;
        match self.sealed_hash() {
            Some(sealed) if sealed != hash => Err(in_file(&self.path)(ContainerError::Invalid(
                format!("its content has the hash {hash}, but its seal says {sealed}"),
            ))),
            _ => Ok(hash),
        }
    }
}

impl Recording for Ca3File {
    fn catalog(&self) -> &Catalog {
        self.reader.catalog()
    }

    fn sample_count(&self, stream: usize) -> u64 {
        self.reader.sample_count(stream)
    }

    fn read(&self, stream: usize, samples: Range<u64>, select: Select) -> Result<Batches<'_>> {
        let descriptor = self.catalog().stream(stream)?;
        Ok(Box::new(self.reader.chunks(stream, samples.clone()).map(move |entry| {
            crate::Cancellation::check()?;
            let entry = entry.map_err(in_file(&self.path))?;
            let chunk =
                self.reader.read_chunk(stream, &entry, select).map_err(in_file(&self.path))?;
            let within = |sample: u64| {
                usize::try_from(sample.saturating_sub(entry.samples().start)).unwrap_or(usize::MAX)
            };
            Batch::from_chunk(descriptor, chunk, within(samples.start)..within(samples.end), select)
                .map_err(|error| in_file(&self.path)(ContainerError::Invalid(error.to_string())))
        })))
    }

    fn attachment(&self, index: usize) -> Result<Vec<u8>> {
        self.reader.attachment(index).map_err(in_file(&self.path))
    }
}

pub(crate) fn open_file(path: &Path) -> Result<File> {
    File::open(path).map_err(|error| in_file(path)(error.into()))
}

pub(crate) fn in_file(path: &Path) -> impl FnOnce(ContainerError) -> Error {
    move |problem| Error::File { path: path.to_owned(), problem }
}
