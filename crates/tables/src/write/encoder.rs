//! Encodes row groups: numbers by [`super::numbers`], and all else by the `parquet` crate.

use std::ops::Range;
use std::sync::Arc;

use arrow_schema::{DataType, Schema, SchemaRef};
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
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesPtr};
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::types::{ColumnPath, SchemaDescriptor, Type};
use rayon::prelude::*;

use super::groups::Group;
use super::numbers;
use super::output::Output;

/// Below this, setting up a compressor for a column takes longer than writing it.
const SMALL_COLUMN_BYTES: usize = 32 << 10;
/// Below this, sharing a group's columns among threads takes longer than encoding them.
const SMALL_GROUP_BYTES: usize = 512 << 10;
/// An encoded column takes kilobytes however short it is, so no more of them wait to be written.
const COLUMNS_AT_ONCE: usize = 2048;

pub(super) struct Encoder {
    schema: SchemaRef,
    leaves: SchemaDescriptor,
    /// The first leaf of each column, and the end of the last one's.
    first_leaves: Vec<usize>,
    properties: WriterPropertiesPtr,
}

pub(super) struct EncodedGroup(Vec<Chunk>);

/// Boxed, since each is large, and a table can have a hundred thousand.
enum Chunk {
    Numbers(Bytes, Box<ColumnCloseResult>),
    Other(Box<ArrowColumnChunk>),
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
        let (file, _) = writer.into_serialized_writer()?;
        let (leaves, properties) = (file.schema_descr().clone(), file.properties().clone());
        let mut first_leaves: Vec<_> = (0..leaves.num_columns()).collect();
        first_leaves.dedup_by_key(|leaf| leaves.get_column_root_idx(*leaf));
        first_leaves.push(leaves.num_columns());
        Ok((Self { schema: schema.clone(), leaves, first_leaves, properties }, file))
    }

    pub fn encode(&self, groups: Vec<Group>) -> Result<Vec<EncodedGroup>> {
        let all = |group: Group| self.encode_columns(&group, 0..self.schema.fields().len());
        groups.into_par_iter().with_max_len(1).map(all).collect()
    }

    pub fn write(&self, groups: Vec<Group>, file: &mut SerializedFileWriter<Output>) -> Result<()> {
        let count = self.schema.fields().len();
        if count <= COLUMNS_AT_ONCE {
            return append(file, self.encode(groups)?);
        }
        for group in groups {
            let mut written = file.next_row_group()?;
            for first in (0..count).step_by(COLUMNS_AT_ONCE) {
                let columns = first..count.min(first + COLUMNS_AT_ONCE);
                self.encode_columns(&group, columns)?.add_to(&mut written)?;
            }
            written.close()?;
        }
        Ok(())
    }

    fn encode_columns(&self, group: &Group, columns: Range<usize>) -> Result<EncodedGroup> {
        let together = if group.bytes < SMALL_GROUP_BYTES { columns.len().max(1) } else { 1 };
        let columns = columns.into_par_iter().with_min_len(together);
        let chunks = columns.map(|column| self.encode_column(group, column));
        Ok(EncodedGroup(chunks.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect()))
    }

    /// The `parquet` crate's writers for one column. It makes them only for a whole table, and each takes up to a
    /// megabyte, so the column is given a table of its own.
    fn writers(&self, column: usize) -> Result<Vec<ArrowColumnWriter>> {
        let root = self.leaves.root_schema();
        let alone = Type::group_type_builder(root.name())
            .with_fields(root.get_fields()[column..=column].to_vec());
        let file = SerializedFileWriter::new(
            std::io::sink(),
            alone.build()?.into(),
            self.properties.clone(),
        )?;
        let schema = Arc::new(Schema::new(&self.schema.fields()[column..=column]));
        // The group's number matters only to encryption.
        ArrowRowGroupWriterFactory::try_new(&file, schema)?.create_column_writers(0)
    }

    fn encode_column(&self, group: &Group, column: usize) -> Result<Vec<Chunk>> {
        let field = self.schema.field(column);
        if let Some(found) = group.pieces(column).find(|it| it.data_type() != field.data_type()) {
            let (name, found) = (field.name(), found.data_type());
            return Err(ParquetError::General(format!("column {name:?} was given {found} values")));
        }
        if let Some(&[leaf, end]) = self.first_leaves.get(column..column + 2)
            && end == leaf + 1
            && let Some((bytes, closed)) =
                numbers::encode(group, column, field, self.leaves.column(leaf))?
        {
            return Ok(vec![Chunk::Numbers(bytes, closed.into())]);
        }
        let values = compute_leaves(field, &group.rows_of(column, 0..group.rows)?)?;
        let chunks = self.writers(column)?.into_iter().zip(values).map(|(mut writer, values)| {
            writer.write(&values)?;
            writer.close().map(|chunk| Chunk::Other(chunk.into()))
        });
        chunks.collect()
    }
}

pub(super) fn append(
    file: &mut SerializedFileWriter<Output>,
    groups: Vec<EncodedGroup>,
) -> Result<()> {
    groups.into_iter().try_for_each(|encoded| {
        let mut group = file.next_row_group()?;
        encoded.add_to(&mut group)?;
        group.close().map(drop)
    })
}

impl EncodedGroup {
    fn add_to(self, group: &mut SerializedRowGroupWriter<Output>) -> Result<()> {
        self.0.into_iter().try_for_each(|chunk| match chunk {
            Chunk::Numbers(bytes, closed) => group.append_column(&bytes, *closed),
            Chunk::Other(chunk) => chunk.append_to_row_group(group),
        })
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
