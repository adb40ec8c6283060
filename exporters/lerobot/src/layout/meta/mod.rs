//! The files that describe a whole dataset.

pub(crate) mod episodes;
mod info;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use arrow_schema::{DataType, Field, Schema};
use ca3_archive::AttributeColumns;
use ca3_format::{AtPath, Files, Result};
use ca3_tables::ParquetWriter;
use serde_json::{Value as Json, json};

pub(crate) use episodes::{EpisodeEntry, EpisodesWriter};
pub(crate) use info::info;

use crate::layout::details::Details;
use crate::layout::episodes::TRAIN;
use crate::layout::{self, Version};

/// What the recordings so far add up to.
#[derive(Debug, Default)]
pub(crate) struct Totals {
    pub(crate) episodes: u64,
    pub(crate) rows: u64,
    /// By number.
    pub(crate) tasks: Vec<String>,
    /// For each camera, the codec and the pixel format of its first video.
    pub(crate) formats: Vec<(String, String)>,
    pub(crate) attributes: AttributeColumns,
    /// The split of each episode that is not for training.
    splits: BTreeMap<u64, String>,
}

impl Totals {
    /// The episodes of each split, as `0:90`. Appending can give one several ranges, with commas between.
    pub(crate) fn splits(&self) -> BTreeMap<&str, String> {
        let split = |number| self.splits.get(&number).map_or(TRAIN, String::as_str);
        let (mut ranges, mut start) = (BTreeMap::<_, Vec<_>>::new(), 0);
        for end in
            (1..=self.episodes).filter(|&end| end == self.episodes || split(end) != split(end - 1))
        {
            ranges.entry(split(start)).or_default().push(format!("{start}:{end}"));
            start = end;
        }
        ranges.into_iter().map(|(name, ranges)| (name, ranges.join(","))).collect()
    }

    /// Adds the next recording. `false` if its numbers do not go on from those before it.
    pub(crate) fn add(&mut self, details: &Details) -> bool {
        let allotment = &details.allotment;
        let follows =
            (allotment.first_episode, allotment.first_index) == (self.episodes, self.rows);
        if self.episodes == 0 {
            self.formats = details.pictures.iter().map(|camera| camera.format.clone()).collect();
        }
        for (episode, number, _) in details.numbered() {
            self.attributes.add(&episode.attributes);
            self.splits
                .extend((episode.split() != TRAIN).then(|| (number, episode.split().to_owned())));
        }
        self.episodes += details.episodes.len() as u64;
        self.rows = details
            .episodes
            .iter()
            .fold(self.rows, |rows, it| rows.saturating_add(it.rows.len() as u64));
        let mut tasks: Vec<_> =
            allotment.tasks.iter().map(|(task, &number)| (number as usize, task)).collect();
        tasks.sort();
        follows
            && tasks.into_iter().all(|(number, task)| {
                if number == self.tasks.len() {
                    self.tasks.push(task.clone());
                }
                self.tasks.get(number) == Some(task)
            })
    }
}

pub(crate) fn write_json(files: &Files, path: &str, json: &Json) -> Result<()> {
    files.write(path, ascii(&serde_json::to_string_pretty(json).at(path)?) + "\n")
}

/// The same JSON in ASCII, since LeRobot opens these files in the system's own encoding.
fn ascii(json: &str) -> String {
    let mut text = String::with_capacity(json.len());
    for letter in json.chars() {
        match letter.is_ascii() {
            true => text.push(letter),
            false => text.extend(
                letter.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")),
            ),
        }
    }
    text
}

pub(crate) fn write_tasks(files: &Files, version: Version, tasks: &[String]) -> Result<()> {
    if version == Version::V21 {
        let lines = tasks.iter().enumerate().map(|task| ascii(&task_line(task).to_string()) + "\n");
        return files.write(layout::TASKS_LINES, lines.collect::<String>());
    }
    let table = tasks_table(tasks)?;
    ParquetWriter::create(&files.create(layout::TASKS_TABLE)?, table.schema())?
        .write_all([Ok(table)])
}

pub(crate) fn task_line((number, task): (usize, &String)) -> Json {
    json!({"task_index": number, "task": task})
}

pub(crate) fn tasks_table(tasks: &[String]) -> Result<RecordBatch> {
    // LeRobot looks a task up in the table's pandas index. Without this, it hands out numbers.
    let column = |name, pandas, numpy| json!({"name": name, "field_name": name, "pandas_type": pandas, "numpy_type": numpy, "metadata": null});
    let columns = [column("task_index", "int64", "int64"), column("task", "unicode", "object")];
    let pandas = json!({"index_columns": ["task"], "columns": columns}).to_string();
    let fields = vec![
        Field::new("task_index", DataType::Int64, true),
        Field::new("task", DataType::Utf8, true),
    ];
    let schema =
        Arc::new(Schema::new_with_metadata(fields, HashMap::from([("pandas".to_owned(), pandas)])));
    let columns: Vec<ArrayRef> = vec![
        Arc::new(Int64Array::from_iter_values(0..tasks.len() as i64)),
        Arc::new(StringArray::from_iter_values(tasks)),
    ];
    Ok(RecordBatch::try_new(schema, columns)?)
}
