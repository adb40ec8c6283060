//! The list of episodes: a table in v3.0, and two files of JSON lines in v2.1.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, ListArray, RecordBatch, StringArray};
use arrow_buffer::OffsetBuffer;
use arrow_schema::Field;
use ca3_archive::AttributeColumns;
use ca3_format::{AtPath, Files, Result};
use ca3_recipe::Attributes;
use ca3_tables::ParquetWriter;
use serde_json::{Map, Value as Json, json};

use super::ascii;
use crate::layout::details::{Details, Shared};
use crate::layout::rows::seconds;
use crate::layout::stats::{self, FeatureStats, Stats};
use crate::layout::{self, Place, Version};

/// The column, or key, that names the recording an episode was cut from.
const RECORDING: &str = "ca3.recording";

pub(crate) struct EpisodeEntry {
    pub(crate) number: u64,
    pub(crate) first_index: u64,
    pub(crate) length: u64,
    pub(crate) tasks: Vec<String>,
    pub(crate) recording: String,
    pub(crate) attributes: Attributes,
    /// For each camera, the frame of its video that shows the first row.
    pub(crate) first_frames: Vec<u64>,
    /// In the order of the dataset's statistics.
    pub(crate) stats: Vec<Stats>,
}

impl EpisodeEntry {
    /// A recording's episodes, with the statistics of the cameras alone.
    pub(crate) fn all(recording: &str, details: &Details) -> impl Iterator<Item = Self> {
        details.numbered().into_iter().enumerate().map(
            move |(at, (episode, number, first_index))| {
                let pictures = details.pictures.iter().map(|camera| &camera.episodes[at]);
                Self {
                    number,
                    first_index,
                    length: episode.rows.len() as u64,
                    tasks: episode.tasks.clone(),
                    recording: recording.to_owned(),
                    attributes: episode.attributes.clone(),
                    first_frames: pictures.clone().map(|it| it.first_frame).collect(),
                    stats: pictures.map(|it| it.stats.clone()).collect(),
                }
            },
        )
    }

    pub(crate) fn line(&self) -> Json {
        let Self { number, tasks, length, recording, .. } = self;
        let mut line = json!({"episode_index": number, "tasks": tasks, "length": length, RECORDING: recording});
        self.attributes.iter().for_each(|(name, value)| line[attribute_name(name)] = value.clone());
        line
    }
}

/// LeRobot gives a meaning to its own columns, and to any with a slash.
fn attribute_name(name: &str) -> String {
    let own =
        ["episode_index", "tasks", "length", "dataset_from_index", "dataset_to_index", RECORDING];
    AttributeColumns::name(name, |name| own.contains(&name) || name.contains('/'))
}

pub(crate) struct EpisodesWriter<'a> {
    shared: &'a Shared,
    stats: &'a FeatureStats,
    attributes: &'a AttributeColumns,
    output: Output,
}

enum Output {
    Table(Box<ParquetWriter>),
    Lines { episodes: Lines, stats: Lines },
}

impl<'a> EpisodesWriter<'a> {
    pub(crate) fn create(
        files: &Files,
        version: Version,
        shared: &'a Shared,
        stats: &'a FeatureStats,
        attributes: &'a AttributeColumns,
    ) -> Result<Self> {
        let output = match version {
            Version::V21 => Output::Lines {
                episodes: Lines::create(files, layout::EPISODES_LINES)?,
                stats: Lines::create(files, layout::EPISODE_STATS_LINES)?,
            },
            Version::V30 => {
                let path = files.create(layout::EPISODES_TABLE)?;
                Output::Table(Box::new(ParquetWriter::create(
                    &path,
                    table(shared, stats, attributes, &[])?.schema(),
                )?))
            }
        };
        Ok(Self { shared, stats, attributes, output })
    }

    pub(crate) fn write(&mut self, entries: &[EpisodeEntry]) -> Result<()> {
        match &mut self.output {
            Output::Table(writer) => {
                writer.write(&table(self.shared, self.stats, self.attributes, entries)?)
            }
            Output::Lines { episodes, stats } => entries.iter().try_for_each(|entry| {
                episodes.write(&entry.line())?;
                let named = self
                    .stats
                    .iter()
                    .zip(&entry.stats)
                    .map(|((name, _), own)| (name.clone(), own.to_json()));
                stats.write(
                    &json!({"episode_index": entry.number, "stats": named.collect::<Map<_, _>>()}),
                )
            }),
        }
    }

    pub(crate) fn finish(self) -> Result<()> {
        match self.output {
            Output::Table(writer) => writer.finish(),
            Output::Lines { episodes, stats } => episodes.finish().and(stats.finish()),
        }
    }
}

struct Lines(BufWriter<File>, PathBuf);

impl Lines {
    fn create(files: &Files, name: &str) -> Result<Self> {
        let path = files.create(name)?;
        Ok(Self(BufWriter::new(File::create(&path).at(&path)?), path))
    }

    fn write(&mut self, json: &Json) -> Result<()> {
        writeln!(self.0, "{}", ascii(&json.to_string())).at(&self.1)
    }

    fn finish(mut self) -> Result<()> {
        self.0.flush().at(&self.1)
    }
}

pub(crate) fn table(
    shared: &Shared,
    stats: &FeatureStats,
    attributes: &AttributeColumns,
    entries: &[EpisodeEntry],
) -> Result<RecordBatch> {
    let integers = |cell: &dyn Fn(&EpisodeEntry) -> u64| -> ArrayRef {
        Arc::new(Int64Array::from_iter_values(entries.iter().map(|entry| cell(entry) as i64)))
    };
    let times = |frame: &dyn Fn(&EpisodeEntry) -> u64| -> ArrayRef {
        Arc::new(Float64Array::from_iter_values(
            entries.iter().map(|it| seconds(frame(it), shared.fps.ratio())),
        ))
    };
    let (chunks, files) =
        (integers(&|it| Place::own(it.number).chunk), integers(&|it| Place::own(it.number).file));
    let tasks =
        StringArray::from_iter_values(entries.iter().flat_map(|it| &it.tasks).collect::<Vec<_>>());
    let leading = [
        ("episode_index", integers(&|it| it.number)),
        ("tasks", lists(Arc::new(tasks), entries.iter().map(|it| it.tasks.len()))?),
        ("length", integers(&|it| it.length)),
        ("data/chunk_index", chunks.clone()),
        ("data/file_index", files.clone()),
        ("dataset_from_index", integers(&|it| it.first_index)),
        ("dataset_to_index", integers(&|it| it.first_index.saturating_add(it.length))),
        ("meta/episodes/chunk_index", integers(&|_| 0)),
        ("meta/episodes/file_index", integers(&|_| 0)),
        (
            RECORDING,
            Arc::new(StringArray::from_iter_values(entries.iter().map(|it| &it.recording))),
        ),
    ];
    let mut columns: Vec<_> = leading.map(|(name, column)| (name.to_owned(), column)).into();
    let known: Vec<_> = entries.iter().map(|entry| &entry.attributes).collect();
    columns.extend(attributes.arrays(&known).map(|(name, column)| (attribute_name(name), column)));
    for (at, camera) in
        shared.schema.cameras.iter().enumerate().filter(|(_, camera)| !camera.is_depth)
    {
        let own = [
            ("chunk_index", chunks.clone()),
            ("file_index", files.clone()),
            ("from_timestamp", times(&|it| it.first_frames[at])),
            ("to_timestamp", times(&|it| it.first_frames[at].saturating_add(it.length))),
        ];
        columns.extend(
            own.map(|(name, column)| (format!("videos/{}/{name}", camera.feature), column)),
        );
    }
    for (at, (feature, all)) in stats.iter().enumerate() {
        for (figure, name) in stats::NAMES.iter().enumerate() {
            let values = entries.iter().flat_map(|entry| entry.stats[at].figure(figure));
            let mut values: ArrayRef = Arc::new(Float64Array::from_iter_values(values));
            if all.is_picture {
                values = singles(singles(values)?)?;
            }
            let lengths = entries.iter().map(|entry| entry.stats[at].elements.len());
            columns.push((format!("stats/{feature}/{name}"), lists(values, lengths)?));
        }
        columns
            .push((format!("stats/{feature}/count"), singles(integers(&|it| it.stats[at].count))?));
    }
    Ok(RecordBatch::try_from_iter_with_nullable(
        columns.into_iter().map(|(name, column)| (name, column, true)),
    )?)
}

fn lists(items: ArrayRef, lengths: impl IntoIterator<Item = usize>) -> Result<ArrayRef> {
    let item = Arc::new(Field::new_list_field(items.data_type().clone(), true));
    Ok(Arc::new(ListArray::try_new(item, OffsetBuffer::from_lengths(lengths), items, None)?))
}

/// Each item in a list of its own.
fn singles(items: ArrayRef) -> Result<ArrayRef> {
    let count = items.len();
    lists(items, std::iter::repeat_n(1, count))
}
