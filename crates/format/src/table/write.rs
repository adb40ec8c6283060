use std::fs::File;
use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;
use arrow_schema::{DataType, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;

use crate::{AtPath, Result};

/// Small enough that a query on time skips most of a file, and that memory stays bounded.
const GROUP_ROWS: usize = 65_536;
const GROUP_BYTES: usize = 16 << 20;

/// Writes a Parquet file batch by batch, with Zstandard and statistics.
pub struct ParquetWriter {
    writer: ArrowWriter<File>,
    path: PathBuf,
}

impl ParquetWriter {
    /// Starts a file. The schema's metadata also goes into the file's own key-value pairs, where readers
    /// that know nothing of Arrow find it.
    pub fn create(path: &Path, schema: SchemaRef) -> Result<Self> {
        let mut pairs: Vec<_> = schema
            .metadata()
            .iter()
            .map(|(key, value)| KeyValue::new(key.clone(), value.clone()))
            .collect();
        pairs.sort_by(|a, b| a.key.cmp(&b.key));
        let mut properties = WriterProperties::builder()
            .set_created_by("ca3".to_owned())
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_max_row_group_row_count(Some(GROUP_ROWS))
            .set_key_value_metadata(Some(pairs))
            .set_dictionary_enabled(false);
        for field in schema.fields() {
            let column = vec![field.name().clone()].into();
            properties = match field.data_type() {
                DataType::Int64 => {
                    properties.set_column_encoding(column, Encoding::DELTA_BINARY_PACKED)
                }
                DataType::Utf8 => properties.set_column_dictionary_enabled(column, true),
                _ => properties,
            };
        }
        let writer =
            ArrowWriter::try_new(File::create(path).at(path)?, schema, Some(properties.build()))
                .at(path)?;
        Ok(Self { writer, path: path.to_owned() })
    }

    /// Appends rows.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.writer.write(batch).at(&self.path)?;
        if self.writer.memory_size() >= GROUP_BYTES { self.end_row_group() } else { Ok(()) }
    }

    /// Ends the current row group.
    pub fn end_row_group(&mut self) -> Result<()> {
        self.writer.flush().at(&self.path)
    }

    /// Appends all batches and finishes the file.
    pub fn write_all(
        mut self,
        batches: impl IntoIterator<Item = Result<RecordBatch>>,
    ) -> Result<()> {
        batches.into_iter().try_for_each(|batch| self.write(&batch?))?;
        self.finish()
    }

    /// Finishes the file.
    pub fn finish(self) -> Result<()> {
        self.writer.close().map(drop).at(&self.path)
    }
}
