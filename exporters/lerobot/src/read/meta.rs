//! Checks what a loader takes from the dataset's metadata: the rate, the features, the tasks, and where
//! each episode is.

use std::path::Path;

use arrow_array::RecordBatch;
use ca3_archive::document;
use ca3_format::{AtPath, Error, Manifest, Result, existing};
use ca3_tables::{ParquetFile, check_table};
use serde_json::Value as Json;

use crate::layout::details::{Details, Shared};
use crate::layout::meta::{EpisodeEntry, Totals, episodes, info, task_line, tasks_table};
use crate::layout::{self, Version};

/// The entries of `info.json` that decide what a row is. Others, such as the splits, are the user's to edit.
const DECISIVE: [&str; 7] = [
    "codebase_version",
    "fps",
    "total_episodes",
    "total_frames",
    "data_path",
    "video_path",
    "features",
];

pub(crate) fn check(
    root: &Path,
    manifests: &mut dyn Iterator<Item = Result<Manifest>>,
) -> Result<()> {
    let (mut totals, mut entries, mut first) = (Totals::default(), Vec::new(), None);
    for manifest in manifests {
        let manifest = manifest?;
        let details = Details::of(&manifest)?;
        let own =
            || Shared { fps: manifest.plan.rate, schema: details.schema.clone(), robot_type: None };
        let (_, shared) = first.get_or_insert_with(|| (details.version, own()));
        if shared.schema != details.schema || !totals.add(&details) {
            return Err(Error::mismatch(
                root.join(manifest.path()),
                "it belongs to another dataset",
            ));
        }
        let listed = EpisodeEntry::all(&manifest.name, &details);
        entries.extend(listed.map(|entry| EpisodeEntry { stats: Vec::new(), ..entry }));
    }
    let Some((version, shared)) = first else { return Ok(()) };
    entries.sort_by_key(|entry| entry.number);

    let path = existing(root, layout::INFO)?;
    let found: Json = serde_json::from_slice(&document::read_bytes(&path)?).at(&path)?;
    let expected = info(version, &shared, &totals);
    if let Some(place) =
        DECISIVE.iter().find_map(|&key| difference(key, &expected[key], &found[key]))
    {
        return Err(Error::mismatch(path, format!("{place} is not what the recordings give")));
    }
    if version == Version::V21 {
        check_lines(root, layout::TASKS_LINES, totals.tasks.iter().enumerate().map(task_line))?;
        check_lines(root, layout::EPISODES_LINES, entries.iter().map(EpisodeEntry::line))
    } else {
        check_columns(root, layout::TASKS_TABLE, tasks_table(&totals.tasks)?)?;
        check_columns(
            root,
            layout::EPISODES_TABLE,
            episodes::table(&shared, &Vec::new(), &totals.attributes, &entries)?,
        )
    }
}

/// The path of keys to the first value that differs.
fn difference(place: &str, expected: &Json, found: &Json) -> Option<String> {
    match (expected.as_object(), found.as_object()) {
        (Some(one), Some(other)) => (one.keys().chain(other.keys()))
            .find_map(|key| difference(&format!("{place}/{key}"), &expected[key], &found[key])),
        _ => (expected != found).then(|| place.to_owned()),
    }
}

fn check_columns(root: &Path, name: &str, expected: RecordBatch) -> Result<()> {
    let file = ParquetFile::open(&existing(root, name)?)?;
    let found = file.read(expected.schema(), 0..file.row_count())?;
    check_table(file.path(), [Ok(expected)], found)
}

fn check_lines(root: &Path, name: &str, expected: impl Iterator<Item = Json>) -> Result<()> {
    let path = existing(root, name)?;
    let bytes = document::read_bytes(&path)?;
    let mut found = serde_json::Deserializer::from_slice(&bytes).into_iter::<Json>();
    for (line, expected) in (1..).zip(expected.map(Some).chain([None])) {
        if found.next().transpose().at(&path)? != expected {
            return Err(Error::mismatch(
                path,
                format!("line {line} is not what the recordings give"),
            ));
        }
    }
    Ok(())
}
