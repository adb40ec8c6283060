//! A dataset's lists of episodes and of tasks.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_schema::Schema;
use ca3_core::arrays;
use ca3_format::{AtPath, Error, Result};
use ca3_ingest::visible_in;
use ca3_tables::ParquetFile;
use serde_json::{Map, Value as Json};

use super::dataset::{Dataset, parse, read_text};
use crate::layout::{self, CHUNK, Place, Version};

/// One line of a list.
type Record = Map<String, Json>;

/// An episode as the dataset lists it.
pub(super) struct Listed {
    pub(super) data: Place,
    pub(super) length: Option<u64>,
    pub(super) first_task: Option<String>,
    /// What else is said about it.
    pub(super) extras: Vec<(String, String)>,
    clips: Vec<(String, Clip)>,
}

/// Where an episode is in a camera's videos.
#[derive(Clone, Copy)]
pub(super) struct Clip {
    pub(super) place: Place,
    /// Its start and end in seconds, in a file that may hold other episodes.
    pub(super) from: Option<f64>,
    pub(super) to: Option<f64>,
    /// The start of the earliest episode in the same file.
    pub(super) file_from: f64,
    /// The start of the next one there.
    pub(super) next_from: Option<f64>,
}

impl Listed {
    pub(super) fn clip(&self, camera: &str) -> Clip {
        let own = self.clips.iter().find(|(name, _)| name == camera);
        own.map_or(
            Clip { place: self.data, from: None, to: None, file_from: 0.0, next_from: None },
            |(_, clip)| *clip,
        )
    }
}

pub(super) fn episodes(dataset: &Dataset) -> Result<Vec<Listed>> {
    let mut episodes = Vec::new();
    let mut add = |record| listed(dataset, record).map(|listed| episodes.push(listed));
    let list = match dataset.version {
        Version::V21 => dataset.root.join(layout::EPISODES_LINES),
        Version::V30 => dataset.root.join(layout::EPISODES_FOLDER),
    };
    if dataset.version == Version::V21 {
        read_lines(&list, &mut add)?;
    } else {
        parquet_files(&list)?.iter().try_for_each(|file| read_table(file, &mut add))?;
    }
    episodes.sort_by_key(|listed| listed.data.episode);
    find_file_starts(&mut episodes);
    match episodes.windows(2).find(|pair| pair[0].data.episode == pair[1].data.episode) {
        Some(pair) => {
            Err(Error::file(list, format!("it lists episode {} twice", pair[0].data.episode)))
        }
        None if episodes.is_empty() => {
            Err(Error::file(list, "it lists no episode, so the dataset holds no samples"))
        }
        None => Ok(episodes),
    }
}

fn find_file_starts(episodes: &mut [Listed]) {
    let file = |camera: usize, clip: &Clip| (camera, clip.place.chunk, clip.place.file);
    let mut starts = HashMap::<_, Vec<f64>>::new();
    for (camera, (_, clip)) in episodes.iter().flat_map(|listed| listed.clips.iter().enumerate()) {
        starts.entry(file(camera, clip)).or_default().push(clip.from.unwrap_or(0.0));
    }
    starts.values_mut().for_each(|starts| starts.sort_by(f64::total_cmp));
    for (camera, (_, clip)) in
        episodes.iter_mut().flat_map(|listed| listed.clips.iter_mut().enumerate())
    {
        let starts = &starts[&file(camera, clip)];
        let next = starts.partition_point(|&start| Some(start) <= clip.from);
        (clip.file_from, clip.next_from) = (starts[0], starts.get(next).copied());
    }
}

fn listed(dataset: &Dataset, record: Record) -> Result<Listed, &'static str> {
    // Some writers put `_` for `/`.
    let get = |key: &str| record.get(key).or_else(|| record.get(&key.replace('/', "_")));
    let episode = get("episode_index").and_then(whole).ok_or("an episode has no episode_index")?;
    let place = |prefix: &str| match dataset.version {
        Version::V21 => Place {
            episode,
            chunk: episode / dataset.info.chunks_size.unwrap_or(CHUNK).max(1),
            file: 0,
        },
        Version::V30 => {
            let [chunk, file] =
                ["chunk", "file"].map(|it| get(&format!("{prefix}/{it}_index")).and_then(whole));
            Place { episode, chunk: chunk.unwrap_or(0), file: file.unwrap_or(0) }
        }
    };
    let clips = dataset.cameras.iter().filter(|_| dataset.version == Version::V30).map(|camera| {
        let [from, to] = ["from", "to"]
            .map(|end| get(&format!("videos/{camera}/{end}_timestamp")).and_then(Json::as_f64));
        (
            camera.clone(),
            Clip {
                place: place(&format!("videos/{camera}")),
                from,
                to,
                file_from: 0.0,
                next_from: None,
            },
        )
    });
    let is_layout = |key: &str| {
        let prefixes = [
            "data/",
            "data_chunk",
            "data_file",
            "dataset_from",
            "dataset_to",
            "videos/",
            "videos_",
            "meta/",
            "__index",
        ];
        ["episode_index", "length", "tasks"].contains(&key)
            || prefixes.iter().any(|it| key.starts_with(it))
    };
    let extras = record.iter().filter(|(key, value)| !is_layout(key) && !value.is_null());
    let text = |value: &Json| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    Ok(Listed {
        data: place("data"),
        length: get("length").and_then(whole),
        first_task: get("tasks")
            .and_then(|tasks| tasks.as_str().or(tasks[0].as_str()))
            .map(str::to_owned),
        extras: extras.map(|(key, value)| (key.clone(), text(value))).collect(),
        clips: clips.collect(),
    })
}

pub(super) fn tasks(root: &Path) -> Result<HashMap<i64, String>> {
    let mut tasks = HashMap::new();
    let mut add = |record: Record| {
        // A pandas index without a name gets a made-up one.
        let text =
            record.get("task").and_then(Json::as_str).or(record.values().find_map(Json::as_str));
        let number = record.get("task_index").and_then(whole).unwrap_or(tasks.len() as u64);
        tasks.insert(number as i64, text.ok_or("a task has no text")?.to_owned());
        Ok(())
    };
    let (table, lines) = (root.join(layout::TASKS_TABLE), root.join(layout::TASKS_LINES));
    if table.is_file() {
        read_table(&table, &mut add)?;
    } else if lines.is_file() {
        read_lines(&lines, &mut add)?;
    }
    Ok(tasks)
}

/// The Parquet files in the folders of a folder, in the order in which LeRobot reads them.
pub(super) fn parquet_files(path: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for chunk in visible_in(path)?.iter().filter(|chunk| chunk.is_dir()) {
        files.extend(visible_in(chunk)?);
    }
    files.retain(|file| file.extension() == Some("parquet".as_ref()));
    Ok(files)
}

/// A count, which some writers store as a float.
fn whole(value: &Json) -> Option<u64> {
    value
        .as_f64()
        .filter(|number| (0.0..1e15).contains(number) && number.fract() == 0.0)
        .map(|number| number as u64)
}

type Visit<'a> = &'a mut dyn FnMut(Record) -> Result<(), &'static str>;

fn read_lines(path: &Path, visit: Visit) -> Result<()> {
    for (number, line) in
        (1..).zip(read_text(path)?.lines()).filter(|(_, line)| !line.trim().is_empty())
    {
        let visited = parse(line).and_then(|record| Ok(visit(record)?));
        visited.map_err(|problem| Error::file(path, format!("line {number}: {problem}")))?;
    }
    Ok(())
}

fn read_table(path: &Path, visit: Visit) -> Result<()> {
    let file = ParquetFile::open(path)?;
    let fields = file.schema().fields().iter().filter(|field| !field.name().starts_with("stats/"));
    let schema = Arc::new(Schema::new(fields.cloned().collect::<Vec<_>>()));
    for batch in file.read(schema.clone(), 0..file.row_count())? {
        let batch = batch?;
        for row in 0..batch.num_rows() {
            let cells = schema.fields().iter().zip(batch.columns());
            visit(cells.map(|(field, column)| (field.name().clone(), cell(column, row))).collect())
                .at(path)?;
        }
    }
    Ok(())
}

fn cell(column: &ArrayRef, row: usize) -> Json {
    if column.is_null(row) {
        Json::Null
    } else if let Some(texts) = column.as_string_opt::<i32>() {
        texts.value(row).into()
    } else if let Some(integers) = column.as_primitive_opt::<Int64Type>() {
        integers.value(row).into()
    } else if let Some(flags) = column.as_boolean_opt() {
        flags.value(row).into()
    } else if let Some(lists) = column.as_list_opt::<i32>() {
        let items = lists.value(row);
        (0..items.len()).map(|item| cell(&items, item)).collect()
    } else if let Some(members) = column.as_struct_opt() {
        members
            .column_names()
            .into_iter()
            .zip(members.columns())
            .map(|(name, it)| (name, cell(it, row)))
            .collect()
    } else {
        arrays::numbers(&column.slice(row, 1))
            .ok()
            .and_then(|numbers| numbers.first().copied())
            .into()
    }
}
