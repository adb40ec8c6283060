//! A recording read back from its stream tables.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::{ParquetFile, check_table};
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, NullArray, RecordBatch};
use arrow_schema::Schema;
use ca3_core::{Batch, Batches, Select, Stream, Type};
use ca3_format::{Error, Manifest, Names, Result, Source, Stored, View, existing, in_order};
use rayon::prelude::*;

use super::schema::Layout;
use super::table_name;

type Check = dyn Fn(&View<'_>) -> Result<()> + Send + Sync;

/// A recording's stream tables, as they are now. Its `check` covers their derived columns.
#[derive(Default)]
pub struct StreamTables {
    tables: Vec<StreamTable>,
    further_check: Option<Box<Check>>,
}

pub(crate) struct StreamTable {
    file: ParquetFile,
    layout: Layout,
    pub stream: Stream,
    edited: bool,
}

impl StreamTables {
    /// Opens the tables in the manifest's folder.
    pub fn open(root: &Path, manifest: &Manifest) -> Result<Self> {
        let names = Names::of(&manifest.catalog);
        let tables = names.streams.iter().enumerate().map(|(index, name)| {
            let file = ParquetFile::open(&existing(root, &manifest.in_folder(&table_name(name)))?)?;
            let layout = Layout::of(&manifest.catalog, &names, index);
            Ok(StreamTable::new(file, layout, manifest.catalog.streams[index].clone()))
        });
        Ok(Self { tables: tables.collect::<Result<_>>()?, further_check: None })
    }

    /// Adds the check of the target's other files. The default value has no tables, which suits a lossy export.
    pub fn also_checking(
        self,
        check: impl Fn(&View<'_>) -> Result<()> + Send + Sync + 'static,
    ) -> Box<dyn Stored> {
        Box::new(Self { further_check: Some(Box::new(check)), ..self })
    }
}

impl StreamTable {
    pub fn new(file: ParquetFile, mut layout: Layout, mut stream: Stream) -> Self {
        let (mut edited, with_nulls) = (false, file.columns_with_nulls());
        for (field, columns) in &mut layout.fields {
            let field = &mut stream.fields[*field];
            let is_flat =
                field.ty.scalar().is_some() || matches!(field.ty, Type::Text | Type::Bytes);
            if field.validity.is_none()
                && is_flat
                && with_nulls.contains(columns.values().name().as_str())
            {
                (*field, edited) = (columns.admit_nulls().clone(), true);
            }
        }
        Self { file, layout, stream, edited }
    }

    pub fn read(&self, samples: Range<u64>, select: Select) -> Result<Batches<'_>> {
        let fields = self.fields_to_read(select).flat_map(|(_, columns)| columns.arrow_fields());
        let schema =
            Schema::new(self.layout.times.iter().cloned().chain(fields).collect::<Vec<_>>());
        let batches = self.file.read(Arc::new(schema), samples)?;
        Ok(Box::new(batches.map(move |read| Ok(self.to_batch(&read?, select)?))))
    }

    fn to_batch(&self, table: &RecordBatch, select: Select) -> Result<Batch> {
        let mut columns = table.columns().iter();
        let mut times: Vec<_> = columns.by_ref().take(self.layout.times.len()).cloned().collect();
        let unread = Arc::new(NullArray::new(table.num_rows())) as ArrayRef;
        let ticks = times.remove(0).as_primitive::<Int64Type>().clone();
        let mut batch = Batch::new(ticks, vec![unread; self.stream.fields.len()]).with_times(times);
        for (field, field_columns) in self.fields_to_read(select) {
            let read: Vec<_> =
                columns.by_ref().take(field_columns.arrow_fields().count()).collect();
            let with_nulls = || {
                Error::mismatch(
                    self.file.path(),
                    format!("column {:?} has nulls", field_columns.values().name()),
                )
            };
            (batch.values[*field], batch.validity[*field]) =
                field_columns.to_batch(read[0], read.get(1).copied())?.ok_or_else(with_nulls)?;
        }
        Ok(batch.selected(&self.stream, select))
    }

    /// A field with validity is always read, since its nulls count as codes.
    fn fields_to_read(
        &self,
        select: Select,
    ) -> impl Iterator<Item = &(usize, super::FieldColumns)> {
        self.layout.fields.iter().filter(move |(field, _)| {
            let field = &self.stream.fields[*field];
            select == Select::All
                || field.validity.is_some()
                || (select == Select::Fixed && field.ty.fixed_size().is_some())
        })
    }

    fn check(&self, source: &Source<'_>, stream: usize) -> Result<()> {
        self.file.check_no_other_columns(&self.layout.schema(Default::default()))?;
        let schema = Arc::new(Schema::new(self.layout.derived.clone()));
        let expected = source.read_with_derived(stream, Select::Timing)?;
        let expected = expected.map(|read| Ok(RecordBatch::try_new(schema.clone(), read?.1)?));
        check_table(
            self.file.path(),
            expected,
            self.file.read(schema.clone(), 0..self.file.row_count())?,
        )
    }
}

impl Stored for StreamTables {
    fn sample_count(&self, stream: usize) -> u64 {
        self.tables.get(stream).map_or(0, |table| table.file.row_count())
    }

    fn read(&self, stream: usize, samples: Range<u64>, select: Select) -> Result<Batches<'_>> {
        let table = self.tables.get(stream).ok_or_else(|| {
            ca3_core::Error::invalid(format!("there is no stream number {stream}"))
        })?;
        table.read(samples, select)
    }

    fn file(&self, stream: usize) -> PathBuf {
        self.tables.get(stream).map(|table| table.file.path().to_owned()).unwrap_or_default()
    }

    fn edited_descriptor(&self, stream: usize) -> Option<&Stream> {
        self.tables.get(stream).filter(|table| table.edited).map(|table| &table.stream)
    }

    fn check(&self, view: &View<'_>) -> Result<()> {
        let tables = self
            .tables
            .par_iter()
            .enumerate()
            .map(|(stream, table)| table.check(&view.source, stream));
        let (tables, further) = rayon::join(
            || in_order(tables),
            || self.further_check.iter().try_for_each(|check| check(view)),
        );
        tables.and(further)
    }
}
