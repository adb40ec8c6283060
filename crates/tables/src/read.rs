//! Reads chosen rows and columns of a Parquet file, in batches of a bounded size.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::{DataType, Schema, SchemaRef};
use bytes::Bytes;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader,
    ParquetRecordBatchReaderBuilder,
};
use parquet::arrow::{ProjectionMask, parquet_to_arrow_schema};
use parquet::file::reader::ChunkReader;

use super::bands::{self, BAND_COLUMNS};
use super::guard::{CheckedPages, check_footer, guarded, note_cause};
use super::{check_table, conform, repair};
use ca3_core::limits::widened;
use ca3_format::{AtPath, Error, Result, Revision};

const BATCH_BYTES: usize = 2 << 20;
const BATCH_ROWS: usize = 16_384;
/// The largest row group of a wide table that is held whole, which ours all are.
const WHOLE_GROUP_BYTES: usize = 64 << 20;
/// Reading so little at once takes less time than seeking to each of its pages.
const SMALL_FILE_BYTES: u64 = 256 << 10;

type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// A Parquet file whose footer has been read. It is opened again for each read, so many can be held.
#[derive(Debug, Clone)]
pub struct ParquetFile {
    path: PathBuf,
    metadata: ArrowReaderMetadata,
}

impl ParquetFile {
    /// Reads the footer. Arrow's type hints are ignored, so a file reads the same whichever program
    /// saved it last.
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_as(path, Revision::NEWEST)
    }

    /// The same for an importer. Its first revision reads no rows where the footer counts none.
    pub fn open_as(path: &Path, revision: Revision) -> Result<Self> {
        let file = File::open(path).at(path)?;
        check_footer(&file, path)?;
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        Ok(Self {
            metadata: guarded(path, || {
                let loaded = ArrowReaderMetadata::load(&file, options).inspect_err(note_cause)?;
                match loaded.metadata().file_metadata().num_rows() {
                    0 if revision.is_first() => Ok(loaded),
                    _ => repair::recount(loaded),
                }
            })?,
            path: path.to_owned(),
        })
    }

    /// From now on reads INT96 columns as microseconds if their dates do not fit in nanoseconds. Returns the
    /// names of those that had finer digits.
    pub fn fit_dates(&mut self) -> Result<Vec<String>> {
        let source = Arc::new(CheckedPages::new(File::open(&self.path).at(&self.path)?));
        let (metadata, cut) = guarded(&self.path, || repair::fit_dates(&self.metadata, &source))?;
        self.metadata = metadata;
        Ok(cut)
    }

    /// Its path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its columns.
    pub fn schema(&self) -> &SchemaRef {
        self.metadata.schema()
    }

    /// Its columns as their writer meant them, with their metadata, if the file says so.
    pub fn hinted_schema(&self) -> Option<Schema> {
        let pairs = self.metadata.metadata().file_metadata().key_value_metadata();
        guarded(&self.path, || parquet_to_arrow_schema(self.metadata.parquet_schema(), pairs)).ok()
    }

    /// Its key-value pairs.
    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        let pairs = self.metadata.metadata().file_metadata().key_value_metadata();
        let pairs = pairs.into_iter().flatten();
        pairs.map(|pair| (pair.key.as_str(), pair.value.as_deref().unwrap_or_default()))
    }

    /// The value under a key.
    pub fn value_of(&self, key: &str) -> Option<&str> {
        self.pairs().find(|pair| pair.0 == key).map(|pair| pair.1)
    }

    /// Its rows.
    pub fn row_count(&self) -> u64 {
        self.group_rows().fold(0, u64::saturating_add)
    }

    /// Whether its rows are read at all: see [`Self::open_as`].
    pub fn gives_rows(&self) -> bool {
        self.metadata.metadata().file_metadata().num_rows() != 0
            && !self.schema().fields().is_empty()
    }

    /// The columns that hold a null, as far as the statistics say. For a list, an empty one counts too.
    pub(crate) fn columns_with_nulls(&self) -> HashSet<&str> {
        let chunks = self.metadata.metadata().row_groups().iter().flat_map(|group| group.columns());
        let with_nulls = chunks.filter(|chunk| {
            chunk.statistics().and_then(|statistics| statistics.null_count_opt()).unwrap_or(0) > 0
        });
        with_nulls.filter_map(|chunk| Some(chunk.column_path().parts().first()?.as_str())).collect()
    }

    /// The nulls in the column at a position, if the statistics count them all.
    pub fn null_count(&self, column: usize) -> Option<u64> {
        let leaves = self.metadata.parquet_schema();
        let root = |leaf: &usize| leaves.get_column_root_idx(*leaf);
        // Where the columns before it are flat, its leaves begin at its own position.
        let before =
            column.checked_sub(1).filter(|it| *it < leaves.num_columns() && root(it) < column);
        let own = (before.unwrap_or(0)..leaves.num_columns()).skip_while(|it| root(it) < column);
        let mut counts = own.take_while(|it| root(it) == column).flat_map(|leaf| {
            let groups = self.metadata.metadata().row_groups().iter();
            groups.map(move |group| group.columns().get(leaf)?.statistics()?.null_count_opt())
        });
        counts.try_fold(0_u64, |sum, count| sum.checked_add(count?))
    }

    fn group_rows(&self) -> impl Iterator<Item = u64> {
        self.metadata.metadata().row_groups().iter().map(|group| group.num_rows().max(0) as u64)
    }

    /// A range of rows of the schema's columns, found by name and given its types.
    pub fn read(
        &self,
        schema: SchemaRef,
        rows: Range<u64>,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>> + Send + use<>> {
        let path = self.path.clone();
        let missing =
            |name: &str| Error::mismatch(&path, format!("the column {name:?} is missing"));
        let stored = positions(self.schema());
        let names = schema.fields().iter().map(|field| field.name().as_str());
        let roots = names.map(|name| stored.get(name).copied().ok_or_else(|| missing(name)));
        let roots = roots.collect::<Result<Vec<_>>>()?;
        // They are read in the file's order.
        let mut rising = roots.clone();
        rising.sort_unstable();
        rising.dedup();
        let places: Vec<_> =
            roots.iter().map(|root| rising.partition_point(|it| it < root)).collect();
        let mut first_row = rows.start;
        let batches = self.read_columns(&rising, rows, &schema)?.map(move |batch| {
            let batch = conformed(&batch?, &places, &schema, first_row, &path)?;
            first_row += batch.num_rows() as u64;
            Ok(batch)
        });
        Ok(until_error(batches))
    }

    /// A range of rows of the columns at these rising positions, with the types of [`Self::schema`].
    pub fn read_as_stored(
        &self,
        columns: &[usize],
        rows: Range<u64>,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>> + Send + use<>> {
        let schema = self.hinted_schema().unwrap_or_else(|| Schema::clone(self.schema()));
        Ok(until_error(self.read_columns(columns, rows, &schema.project(columns)?)?))
    }

    /// `sizes` has the lengths of lists, which the file's own types do not.
    fn read_columns(&self, columns: &[usize], rows: Range<u64>, sizes: &Schema) -> Result<Batches> {
        let groups: Vec<_> = self.groups_in(rows.clone()).collect();
        let row_bytes = self.row_bytes(sizes, groups.iter().map(|(group, _)| *group));
        let batch_rows = (widened(BATCH_BYTES, columns.len()) / row_bytes).clamp(1, BATCH_ROWS);
        let is_small = |(_, all): &(usize, Range<u64>)| {
            all.end - all.start <= (WHOLE_GROUP_BYTES / row_bytes) as u64
        };
        if columns.len() <= BAND_COLUMNS || !groups.iter().all(is_small) {
            return self.batches(columns, rows, batch_rows);
        }
        let wanted =
            |(_, all): (usize, Range<u64>)| all.start.max(rows.start)..all.end.min(rows.end);
        let stretches = groups.into_iter().map(wanted).filter(|rows| !rows.is_empty());
        let file = self.clone();
        let whole = move |band: &[usize], rows: Range<u64>| {
            let count = (rows.end - rows.start) as usize;
            let batch = file.batches(band, rows, count)?.next().transpose()?;
            let short = || Error::file(&file.path, "it is damaged: a row group lacks rows");
            batch.filter(|batch| batch.num_rows() == count).ok_or_else(short)
        };
        Ok(Box::new(bands::read(columns.to_vec(), stretches.collect(), batch_rows, whole)))
    }

    fn batches(&self, columns: &[usize], rows: Range<u64>, batch_rows: usize) -> Result<Batches> {
        let path = self.path.clone();
        let mut file = File::open(&path).at(&path)?;
        let size = file.metadata().at(&path)?.len();
        let mut reader = if size <= SMALL_FILE_BYTES {
            let mut bytes = vec![0; size as usize];
            file.read_exact(&mut bytes).at(&path)?;
            self.reader(CheckedPages::new(Bytes::from(bytes)), columns, rows, batch_rows)?
        } else {
            self.reader(CheckedPages::new(file), columns, rows, batch_rows)?
        };
        let next = move || guarded(&path, || reader.next().transpose()).transpose();
        Ok(Box::new(std::iter::from_fn(next)))
    }

    /// The row groups that hold some of these rows, each with all of its own.
    fn groups_in(&self, rows: Range<u64>) -> impl Iterator<Item = (usize, Range<u64>)> {
        let follow =
            |end: &mut u64, count| Some(std::mem::replace(end, end.saturating_add(count))..*end);
        let groups = self.group_rows().scan(0, follow).enumerate();
        groups.filter(move |(_, all)| all.end > rows.start && all.start < rows.end)
    }

    fn reader(
        &self,
        source: impl ChunkReader + 'static,
        columns: &[usize],
        rows: Range<u64>,
        batch_rows: usize,
    ) -> Result<ParquetRecordBatchReader> {
        let mask = ProjectionMask::roots(self.metadata.parquet_schema(), columns.iter().copied());
        let skipped = self.groups_in(rows.clone()).next().map_or(rows.start, |(_, all)| all.start);
        let builder =
            ParquetRecordBatchReaderBuilder::new_with_metadata(source, self.metadata.clone())
                .with_projection(mask)
                .with_row_groups(self.groups_in(rows.clone()).map(|(group, _)| group).collect())
                .with_batch_size(batch_rows)
                .with_offset(rows.start.saturating_sub(skipped) as usize)
                .with_limit(rows.end.saturating_sub(rows.start) as usize);
        guarded(&self.path, || builder.build())
    }

    /// Checks that the file holds exactly these columns and rows, and names the first cell that differs.
    pub fn check(
        &self,
        schema: SchemaRef,
        expected: impl IntoIterator<Item = Result<RecordBatch>>,
    ) -> Result<()> {
        self.check_no_other_columns(&schema)?;
        check_table(&self.path, expected, self.read(schema, 0..self.row_count())?)
    }

    /// Refuses a column that the schema does not have.
    pub fn check_no_other_columns(&self, schema: &Schema) -> Result<()> {
        let known = positions(schema);
        match self.schema().fields().iter().find(|field| !known.contains_key(field.name().as_str()))
        {
            Some(field) => {
                Err(Error::mismatch(&self.path, format!("the column {:?} was added", field.name())))
            }
            None => Ok(()),
        }
    }

    /// About what a row of these groups takes in memory; never zero.
    fn row_bytes(&self, schema: &Schema, groups: impl Iterator<Item = usize>) -> usize {
        fn least_bytes(data_type: &DataType) -> usize {
            match data_type {
                DataType::FixedSizeList(item, length) => {
                    least_bytes(item.data_type()).saturating_mul(*length as usize)
                }
                other => other.primitive_width().unwrap_or(1).max(4),
            }
        }
        let stored = groups.map(|group| {
            let group = self.metadata.metadata().row_group(group);
            (group.total_byte_size() / group.num_rows().max(1)) as usize
        });
        let row_bytes = stored.fold(
            schema
                .fields()
                .iter()
                .map(|field| least_bytes(field.data_type()))
                .fold(0, usize::saturating_add),
            usize::max,
        );
        row_bytes.max(1)
    }
}

fn until_error<T>(items: impl Iterator<Item = Result<T>>) -> impl Iterator<Item = Result<T>> {
    let mut items = Some(items);
    std::iter::from_fn(move || {
        let item = items.as_mut()?.next()?;
        items.take_if(|_| item.is_err());
        Some(item)
    })
}

/// The first column of each name.
pub(crate) fn positions(schema: &Schema) -> HashMap<&str, usize> {
    schema
        .fields()
        .iter()
        .enumerate()
        .rev()
        .map(|(at, field)| (field.name().as_str(), at))
        .collect()
}

/// `places` has the position in the batch of each of the schema's columns.
fn conformed(
    batch: &RecordBatch,
    places: &[usize],
    schema: &SchemaRef,
    first_row: u64,
    path: &Path,
) -> Result<RecordBatch> {
    let columns = schema.fields().iter().zip(places).map(|(field, &place)| {
        let wrong = |problem| Error::mismatch(path, format!("column {:?}{problem}", field.name()));
        let column = batch.columns().get(place).ok_or_else(|| wrong(" is missing".to_owned()))?;
        let first_null = column.nulls().and_then(|nulls| nulls.iter().position(|present| !present));
        if let Some(row) = first_null.filter(|_| !field.is_nullable()) {
            return Err(wrong(format!(", row {}: the value is null", first_row + row as u64)));
        }
        conform(column, field.data_type())
            .map_err(|problem| wrong(format!(", from row {first_row}: {problem}")))
    });
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    RecordBatch::try_new_with_options(schema.clone(), columns.collect::<Result<_>>()?, &options)
        .at(path)
}
