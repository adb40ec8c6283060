//! One timesync table for a whole dataset, whose recordings' own tables are in an archive. It has a row for each
//! of the dataset's rows, in their order, and the columns of every recording.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch, new_null_array};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use ca3_format::{EpisodePlace, Error, Exporter, Files, Members, Result, existing};
use ca3_tables::{ParquetFile, ParquetWriter};

use crate::write::TIMESYNC_PARQUET;

/// The columns by which it joins to the dataset's rows.
const KEYS: [&str; 3] = ["episode_index", "frame_index", "index"];
/// A recording's table starts with so many columns that belong to no stream.
const ROW_COLUMNS: usize = 2;

type Batches = Box<dyn Iterator<Item = Result<RecordBatch>>>;

/// Writes it at the dataset's root.
pub fn write(files: &Files, exporter: &dyn Exporter, members: &dyn Members) -> Result<()> {
    let table = Table::of(exporter, members)?;
    ParquetWriter::create(&files.create(TIMESYNC_PARQUET)?, table.schema.clone())?
        .write_all(table.batches())
}

/// Checks it against the recordings' own tables, and names the first cell that differs.
pub fn check(root: &Path, exporter: &dyn Exporter, members: &dyn Members) -> Result<()> {
    let table = Table::of(exporter, members)?;
    let file = ParquetFile::open(&existing(root, TIMESYNC_PARQUET)?)?;
    file.check(table.schema.clone(), table.batches())
}

struct Table {
    schema: SchemaRef,
    /// Each recording's own table.
    paths: Vec<PathBuf>,
    /// With their recordings, in the dataset's order.
    episodes: Vec<(usize, EpisodePlace)>,
}

impl Table {
    fn of(exporter: &dyn Exporter, members: &dyn Members) -> Result<Self> {
        let mut fields = Vec::from(KEYS.map(|name| Field::new(name, DataType::Int64, false)));
        let (mut seen, mut paths, mut episodes) = (HashSet::new(), Vec::new(), Vec::new());
        for (recording, manifest) in members.manifests().enumerate() {
            let manifest = manifest?;
            let own = manifest.in_folder(TIMESYNC_PARQUET);
            let path = members.file(recording, &own)?;
            // Or a damaged table would pass for a fault of the dataset's, or spread to it.
            for mut record in manifest.files.iter().filter(|it| it.path == own).cloned() {
                record.path = TIMESYNC_PARQUET.into();
                record.check(path.parent().unwrap_or(&path))?;
            }
            for (at, field) in ParquetFile::open(&path)?.schema().fields().iter().enumerate() {
                if seen.insert(field.name().clone()) {
                    let is_optional = at >= ROW_COLUMNS;
                    fields.push(Field::new(field.name(), field.data_type().clone(), is_optional));
                }
            }
            paths.push(path);
            episodes
                .extend(exporter.episode_places(&manifest)?.into_iter().map(|it| (recording, it)));
        }
        episodes.sort_by_key(|(_, episode)| episode.number);
        Ok(Self { schema: Arc::new(Schema::new(fields)), paths, episodes })
    }

    fn batches(&self) -> impl Iterator<Item = Result<RecordBatch>> {
        let runs = self.episodes.chunk_by(|one, next| one.0 == next.0);
        runs.flat_map(move |run| {
            let file = ParquetFile::open(&self.paths[run[0].0]).map_err(Arc::new);
            run.iter().flat_map(move |(_, episode)| {
                let file = file.as_ref().map_err(|error| Error::Shared(error.clone()));
                let batches = file.and_then(|file| self.rows_of(file, episode));
                batches.unwrap_or_else(|error| Box::new(std::iter::once(Err(error))))
            })
        })
    }

    fn rows_of(&self, file: &ParquetFile, episode: &EpisodePlace) -> Result<Batches> {
        let &EpisodePlace { number, first_index, ref rows } = episode;
        if rows.end as u64 > file.row_count() {
            return Err(Error::mismatch(file.path(), format!("it lacks rows of episode {number}")));
        }
        let own: HashMap<_, _> =
            file.schema().fields().iter().map(|field| field.name()).zip(0..).collect();
        let shared = &self.schema.fields()[KEYS.len()..];
        let places: Vec<Option<usize>> =
            shared.iter().map(|it| own.get(it.name()).copied()).collect();
        let columns: Vec<_> = (0..file.schema().fields().len()).collect();
        let (schema, mut first) = (self.schema.clone(), 0);
        let widen = move |batch: Result<RecordBatch>| {
            let batch = batch?;
            let frames = first..first + batch.num_rows() as i64;
            first = frames.end;
            let keys = [
                Int64Array::from_value(number as i64, batch.num_rows()),
                Int64Array::from_iter_values(frames.clone()),
                Int64Array::from_iter_values(frames.map(|it| it.wrapping_add(first_index as i64))),
            ];
            let others = places.iter().zip(&schema.fields()[KEYS.len()..]).map(|(place, field)| {
                let absent = || new_null_array(field.data_type(), batch.num_rows());
                place.map_or_else(absent, |place| batch.column(place).clone())
            });
            let keys = keys.into_iter().map(|key| Arc::new(key) as ArrayRef);
            Ok(RecordBatch::try_new(schema.clone(), keys.chain(others).collect())?)
        };
        Ok(Box::new(file.read_as_stored(&columns, rows.start as u64..rows.end as u64)?.map(widen)))
    }
}
