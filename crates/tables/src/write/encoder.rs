//! Encodes row groups: numbers by [`super::numbers`], and all else by the `parquet` crate.

use arrow_schema::{DataType, SchemaRef};
use bytes::Bytes;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{
    ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, ArrowWriterOptions,
    compute_leaves,
};
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{ColumnPath, SchemaDescriptor};
use rayon::prelude::*;

use super::groups::Group;
use super::numbers;
use super::output::Output;

/// Below this, setting up a compressor for a column takes longer than writing it.
const SMALL_COLUMN_BYTES: usize = 32 << 10;
/// Below this, sharing a group's columns among threads takes longer than encoding them.
const SMALL_GROUP_BYTES: usize = 512 << 10;

pub(super) struct Encoder {
    schema: SchemaRef,
    leaves: SchemaDescriptor,
    writers: ArrowRowGroupWriterFactory,
}

pub(super) struct EncodedGroup(Vec<Chunk>);

enum Chunk {
    Numbers(Bytes, ColumnCloseResult),
    Other(ArrowColumnChunk),
}

impl Encoder {
    /// `only_group` is all of the file, if that is one row group.
    pub fn start(
        output: Output,
        schema: &SchemaRef,
        only_group: Option<&Group>,
    ) -> Result<(Self, SerializedFileWriter<Output>)> {
        let options = ArrowWriterOptions::new().with_properties(properties(schema, only_group));
        let writer = ArrowWriter::try_new_with_options(output, schema.clone(), options)?;
        let (file, writers) = writer.into_serialized_writer()?;
        Ok((Self { schema: schema.clone(), leaves: file.schema_descr().clone(), writers }, file))
    }

    pub fn encode(&self, groups: Vec<Group>) -> Result<Vec<EncodedGroup>> {
        groups.into_par_iter().with_max_len(1).map(|group| self.encode_group(&group)).collect()
    }

    fn encode_group(&self, group: &Group) -> Result<EncodedGroup> {
        let mut columns: Vec<Vec<_>> = self.schema.fields().iter().map(|_| Vec::new()).collect();
        // The group's number matters only to encryption.
        for (leaf, writer) in self.writers.create_column_writers(0)?.into_iter().enumerate() {
            columns[self.leaves.get_column_root_idx(leaf)].push((leaf, writer));
        }
        let together = if group.bytes < SMALL_GROUP_BYTES { columns.len().max(1) } else { 1 };
        let columns = columns.into_par_iter().enumerate().with_min_len(together);
        let chunks = columns.map(|(column, leaves)| self.encode_column(group, column, leaves));
        Ok(EncodedGroup(chunks.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect()))
    }

    fn encode_column(
        &self,
        group: &Group,
        column: usize,
        leaves: Vec<(usize, ArrowColumnWriter)>,
    ) -> Result<Vec<Chunk>> {
        let field = self.schema.field(column);
        if let Some(found) = group.pieces(column).find(|it| it.data_type() != field.data_type()) {
            let (name, found) = (field.name(), found.data_type());
            return Err(ParquetError::General(format!("column {name:?} was given {found} values")));
        }
        if let [(leaf, _)] = leaves[..]
            && let Some((bytes, closed)) =
                numbers::encode(group, column, field, self.leaves.column(leaf))?
        {
            return Ok(vec![Chunk::Numbers(bytes, closed)]);
        }
        let values = compute_leaves(field, &group.rows_of(column, 0..group.rows)?)?;
        let chunks = leaves.into_iter().zip(values).map(|((_, mut writer), values)| {
            writer.write(&values)?;
            writer.close().map(Chunk::Other)
        });
        chunks.collect()
    }
}

impl EncodedGroup {
    pub fn append_to(self, file: &mut SerializedFileWriter<Output>) -> Result<()> {
        let mut group = file.next_row_group()?;
        for chunk in self.0 {
            match chunk {
                Chunk::Numbers(bytes, closed) => group.append_column(&bytes, closed)?,
                Chunk::Other(chunk) => chunk.append_to_row_group(&mut group)?,
            }
        }
        group.close().map(drop)
    }
}

fn properties(schema: &SchemaRef, only_group: Option<&Group>) -> WriterProperties {
    let pairs = schema.metadata().iter();
    let mut pairs: Vec<_> =
        pairs.map(|(key, value)| KeyValue::new(key.clone(), value.clone())).collect();
    pairs.sort_by(|a, b| a.key.cmp(&b.key));
    let mut properties = WriterProperties::builder()
        .set_created_by("ca3".to_owned())
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_key_value_metadata(Some(pairs))
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true)
        .set_write_batch_size(8192)
        .set_dictionary_enabled(false);
    for (column, field) in schema.fields().iter().enumerate() {
        let path = || ColumnPath::new(vec![field.name().clone()]);
        properties = match field.data_type() {
            DataType::Int64 => {
                properties.set_column_encoding(path(), Encoding::DELTA_BINARY_PACKED)
            }
            DataType::Utf8 => properties.set_column_dictionary_enabled(path(), true),
            DataType::Boolean => properties,
            _ => continue,
        };
        // These three encodings leave a compressor little to gain.
        if only_group.is_some_and(|group| group.column_bytes(column) < SMALL_COLUMN_BYTES) {
            properties = properties.set_column_compression(path(), Compression::UNCOMPRESSED);
        }
    }
    properties.build()
}
