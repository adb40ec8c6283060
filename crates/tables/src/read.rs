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

use super::guard::{CheckedPages, check_footer, guarded, note_cause};
use super::{check_table, conform, repair};
use ca3_format::{AtPath, Error, Result, Revision};

const BATCH_BYTES: usize = 2 << 20;
const BATCH_ROWS: usize = 16_384;
/// Reading so little at once takes less time than seeking to each of its pages.
const SMALL_FILE_BYTES: u64 = 256 << 10;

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

    /// Whether the statistics say that a column holds a null. For a list, an empty one counts too.
    pub fn reports_nulls(&self, column: &str) -> bool {
        let chunks = self.metadata.metadata().row_groups().iter().flat_map(|group| group.columns());
        let mut chunks = chunks
            .filter(|chunk| chunk.column_path().parts().first().is_some_and(|name| name == column));
        chunks.any(|chunk| {
            chunk.statistics().and_then(|statistics| statistics.null_count_opt()).unwrap_or(0) > 0
        })
    }

    /// The nulls in the column at a position, if the statistics count them all.
    pub fn null_count(&self, column: usize) -> Option<u64> {
        let leaves = self.metadata.parquet_schema();
        let is_its = |&leaf: &usize| leaves.get_column_root_idx(leaf) == column;
        let mut counts = (0..leaves.num_columns()).filter(is_its).flat_map(|leaf| {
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
        let roots = schema
            .fields()
            .iter()
            .map(|field| self.schema().index_of(field.name()).map_err(|_| missing(field.name())));
        let roots = roots.collect::<Result<Vec<_>>>()?;
        let mut first_row = rows.start;
        let batches = self.read_columns(&roots, rows, &schema)?.map(move |batch| {
            let batch = conformed(&batch?, &schema, first_row, &path)?;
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
    fn read_columns(
        &self,
        columns: &[usize],
        rows: Range<u64>,
        sizes: &Schema,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>> + Send + use<>> {
        let path = self.path.clone();
        let mut file = File::open(&path).at(&path)?;
        let size = file.metadata().at(&path)?.len();
        let mut reader = if size <= SMALL_FILE_BYTES {
            let mut bytes = vec![0; size as usize];
            file.read_exact(&mut bytes).at(&path)?;
            self.reader(CheckedPages::new(Bytes::from(bytes)), columns, rows, sizes)?
        } else {
            self.reader(CheckedPages::new(file), columns, rows, sizes)?
        };
        Ok(std::iter::from_fn(move || guarded(&path, || reader.next().transpose()).transpose()))
    }

    fn reader(
        &self,
        source: impl ChunkReader + 'static,
        columns: &[usize],
        rows: Range<u64>,
        sizes: &Schema,
    ) -> Result<ParquetRecordBatchReader> {
        let mask = ProjectionMask::roots(self.metadata.parquet_schema(), columns.iter().copied());
        let (mut groups, mut start, mut skipped) = (Vec::new(), 0_u64, 0);
        for (group, count) in self.group_rows().enumerate() {
            let end = start.saturating_add(count);
            if end <= rows.start {
                skipped = end;
            } else if start < rows.end {
                groups.push(group);
            }
            start = end;
        }
        let batch_rows = self.batch_rows(sizes, &groups);
        let builder =
            ParquetRecordBatchReaderBuilder::new_with_metadata(source, self.metadata.clone())
                .with_projection(mask)
                .with_row_groups(groups)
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
        match self.schema().fields().iter().find(|field| schema.index_of(field.name()).is_err()) {
            Some(field) => {
                Err(Error::mismatch(&self.path, format!("the column {:?} was added", field.name())))
            }
            None => Ok(()),
        }
    }

    fn batch_rows(&self, schema: &Schema, groups: &[usize]) -> usize {
        fn least_bytes(data_type: &DataType) -> usize {
            match data_type {
                DataType::FixedSizeList(item, length) => {
                    least_bytes(item.data_type()).saturating_mul(*length as usize)
                }
                other => other.primitive_width().unwrap_or(1).max(4),
            }
        }
        let stored = groups.iter().map(|&group| {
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
        (BATCH_BYTES / row_bytes.max(1)).clamp(1, BATCH_ROWS)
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

fn conformed(
    batch: &RecordBatch,
    schema: &SchemaRef,
    first_row: u64,
    path: &Path,
) -> Result<RecordBatch> {
    let columns = schema.fields().iter().map(|field| {
        let wrong = |problem| Error::mismatch(path, format!("column {:?}{problem}", field.name()));
        let column =
            batch.column_by_name(field.name()).ok_or_else(|| wrong(" is missing".to_owned()))?;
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
