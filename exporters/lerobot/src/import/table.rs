//! An episode's rows in a data file.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_schema::{DataType, Schema};
use ca3_core::arrays;
use ca3_format::{Error, Result};
use ca3_tables::ParquetFile;

use super::dataset::Dataset;
use super::listing::{Listed, parquet_files};
use crate::layout::Version;

/// Some rows of a data file.
#[derive(Clone)]
pub(super) struct DataRows {
    file: Arc<ParquetFile>,
    rows: Range<u64>,
}

/// What is remembered of the v3.0 data files from one episode to the next.
#[derive(Default)]
pub(super) struct DataFiles {
    /// The file that was read last, in which the next episode most likely is too.
    last: Mutex<Option<(DataRows, EpisodeRows)>>,
    /// Where the episodes really are, once one was not where it is listed.
    places: OnceLock<HashMap<i64, PathBuf>>,
}

type EpisodeRows = HashMap<i64, Range<u64>>;

impl DataRows {
    pub(super) fn of(dataset: &Dataset, listed: &Listed) -> Result<Self> {
        let (path, number) = (dataset.data_path(listed.data)?, listed.data.episode);
        if dataset.version == Version::V21 {
            return Self::whole(&path);
        }
        let mut last = dataset.tables.last.lock().unwrap_or_else(PoisonError::into_inner);
        let mut rows_in = |path: &Path| {
            let (whole, episodes) = match &mut *last {
                Some(last) if last.0.path() == path => last,
                other => {
                    let whole = Self::whole(path)?;
                    let episodes = whole.episodes()?;
                    other.insert((whole, episodes))
                }
            };
            let rows = episodes.get(&(number as i64)).cloned();
            Ok::<_, Error>(rows.map(|rows| Self { file: whole.file.clone(), rows }))
        };
        let listed = rows_in(&path);
        if let Ok(Some(table)) = listed {
            return Ok(table);
        }
        // LeRobot's loader reads all data files and never looks at these places, so wrong ones go unnoticed.
        let found = dataset.tables.places.get_or_init(|| Self::places(&dataset.root));
        let elsewhere = found.get(&(number as i64)).map(|path| rows_in(path)).transpose()?;
        let problem = format!("it has no row of episode {number}, which is listed as being here");
        elsewhere.flatten().ok_or_else(|| listed.err().unwrap_or(Error::file(&path, problem)))
    }

    /// The data file of each episode that lies in exactly one of those that can be read.
    fn places(root: &Path) -> HashMap<i64, PathBuf> {
        let mut places = HashMap::new();
        for path in parquet_files(&root.join("data")).unwrap_or_default() {
            let episodes = Self::whole(&path).and_then(|table| table.episodes());
            for episode in episodes.unwrap_or_default().into_keys() {
                places.entry(episode).and_modify(|it| *it = None).or_insert(Some(path.clone()));
            }
        }
        places.into_iter().filter_map(|(episode, path)| Some((episode, path?))).collect()
    }

    fn whole(path: &Path) -> Result<Self> {
        if !path.is_file() {
            return Err(Error::file(path, "the file is missing; download the whole dataset"));
        }
        let file = ParquetFile::open(path)?;
        Ok(Self { rows: 0..file.row_count(), file: Arc::new(file) })
    }

    fn episodes(&self) -> Result<HashMap<i64, Range<u64>>> {
        let (mut episodes, mut start) = (HashMap::new(), 0);
        for run in self.integers("episode_index")?.chunk_by(|a, b| a == b) {
            if episodes.insert(run[0], start..start + run.len() as u64).is_some() {
                return Err(self.error(format!(
                    "row {start}: episode {} goes on after another; sort the rows by index",
                    run[0]
                )));
            }
            start += run.len() as u64;
        }
        Ok(episodes)
    }

    pub(super) fn path(&self) -> &Path {
        self.file.path()
    }

    pub(super) fn error(&self, problem: impl std::fmt::Display) -> Error {
        Error::file(self.path(), problem)
    }

    pub(super) fn len(&self) -> usize {
        (self.rows.end - self.rows.start) as usize
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &String> {
        self.file.schema().fields().iter().map(|field| field.name())
    }

    pub(super) fn data_type(&self, column: &str) -> Option<&DataType> {
        Some(self.file.schema().column_with_name(column)?.1.data_type())
    }

    /// Some columns in batches, each with the number of its first row in the episode.
    pub(super) fn read(
        &self,
        columns: &[&str],
    ) -> Result<impl Iterator<Item = Result<(usize, Vec<ArrayRef>)>> + use<>> {
        let field = |name: &&str| {
            let found = self.file.schema().field_with_name(name).cloned();
            found.map_err(|_| self.error(format!("it has no column {name:?}")))
        };
        let schema = Schema::new(columns.iter().map(field).collect::<Result<Vec<_>>>()?);
        let mut next = 0;
        Ok(self.file.read(Arc::new(schema), self.rows.clone())?.map(move |batch| {
            let batch = batch?;
            next += batch.num_rows();
            Ok((next - batch.num_rows(), batch.columns().to_vec()))
        }))
    }

    /// A column of one number per row.
    pub(super) fn numbers(&self, column: &str) -> Result<Vec<f64>> {
        self.scalars(column, |values| arrays::numbers(values).ok())
    }

    /// The same for whole numbers, which some writers store as floats.
    pub(super) fn integers(&self, column: &str) -> Result<Vec<i64>> {
        self.scalars(column, |values| match values.as_primitive_opt::<Int64Type>() {
            Some(integers) => Some(integers.values().to_vec()),
            None => arrays::numbers(values)
                .ok()?
                .iter()
                .map(|it| (it.fract() == 0.0).then_some(*it as i64))
                .collect(),
        })
    }

    fn scalars<T>(
        &self,
        column: &str,
        convert: impl Fn(&ArrayRef) -> Option<Vec<T>>,
    ) -> Result<Vec<T>> {
        let wrong =
            || self.error(format!("the column {column:?} does not hold one number in each row"));
        let mut all = Vec::new();
        for batch in self.read(&[column])? {
            let values = &batch?.1[0];
            // Some writers wrap each number in a list.
            let values = values.as_list_opt::<i32>().map_or(values, |lists| lists.values());
            all.extend(convert(values).filter(|_| values.null_count() == 0).ok_or_else(wrong)?);
        }
        if all.len() == self.len() { Ok(all) } else { Err(wrong()) }
    }
}
