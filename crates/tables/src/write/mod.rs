//! The Parquet writer. Row groups are encoded in parallel, and the bytes do not depend on how many at once.

mod encoder;
mod groups;
mod levels;
mod numbers;
mod output;
mod pages;
mod repeat;

use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use parquet::file::writer::SerializedFileWriter;

use self::encoder::{Encoder, append};
use self::groups::Groups;
use self::output::Output;
use ca3_format::{AtPath, Error, Result};

/// Writes a Parquet file batch by batch, with Zstandard and statistics.
pub struct ParquetWriter {
    path: PathBuf,
    schema: SchemaRef,
    groups: Groups,
    /// Made with the first row groups, whose size chooses the encodings.
    started: Option<(Encoder, SerializedFileWriter<Output>)>,
}

impl ParquetWriter {
    /// Starts a file. The schema's metadata also goes into the file's own key-value pairs, where readers
    /// that know nothing of Arrow find it.
    pub fn create(path: &Path, schema: SchemaRef) -> Result<Self> {
        Ok(Self { path: path.to_owned(), groups: Groups::new(&schema), schema, started: None })
    }

    /// Appends rows.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.groups.push(batch)?;
        if self.groups.fill_all_threads() { self.write_closed_groups() } else { Ok(()) }
    }

    /// Appends all batches and finishes the file. This thread reads and writes while others encode.
    pub fn write_all(self, batches: impl IntoIterator<Item = Result<RecordBatch>>) -> Result<()> {
        self.write_to_end(&mut batches.into_iter().fuse())
    }

    fn write_to_end(
        mut self,
        batches: &mut dyn Iterator<Item = Result<RecordBatch>>,
    ) -> Result<()> {
        let mut gather = |groups: &mut Groups| {
            while !groups.fill_all_threads() {
                let Some(batch) = batches.next() else { break };
                groups.push(&batch?)?;
            }
            Ok::<_, Error>(())
        };
        gather(&mut self.groups)?;
        if self.groups.fill_all_threads() {
            let (encoder, mut file) = self.take_started()?;
            let mut encoded = Ok(Vec::new());
            while self.groups.fill_all_threads() {
                let earlier = std::mem::replace(&mut encoded, Ok(Vec::new())).at(&self.path)?;
                let closed = self.groups.take_closed();
                rayon::in_place_scope(|scope| {
                    scope.spawn(|_| encoded = encoder.encode(closed));
                    append(&mut file, earlier).at(&self.path)?;
                    gather(&mut self.groups)
                })?;
            }
            encoded.and_then(|groups| append(&mut file, groups)).at(&self.path)?;
            self.started = Some((encoder, file));
        }
        self.finish()
    }

    /// Finishes the file.
    pub fn finish(mut self) -> Result<()> {
        self.groups.close();
        self.write_closed_groups()?;
        let (_, mut file) = self.take_started()?;
        file.finish().at(&self.path)?;
        file.inner_mut().finish().at(&self.path)
    }

    fn write_closed_groups(&mut self) -> Result<()> {
        let (encoder, mut file) = self.take_started()?;
        let written = encoder.write(self.groups.take_closed(), &mut file);
        self.started = Some((encoder, file));
        written.at(&self.path)
    }

    fn take_started(&mut self) -> Result<(Encoder, SerializedFileWriter<Output>)> {
        if let Some(started) = self.started.take() {
            return Ok(started);
        }
        let only_group = self.groups.only_group();
        Encoder::start(Output::create(&self.path).at(&self.path)?, &self.schema, only_group)
            .at(&self.path)
    }
}

#[cfg(test)]
mod tests;
