//! `ca3 diff`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use ca3_core::json::to_json;
use ca3_core::{Hash, Recording, content_hash};
use ca3_tables::first_difference;
use serde::Serialize;
use serde_json::Value as Json;

use crate::input::{self, Origin};
use crate::new_file::scratch_in;
use crate::side_by_side::{self, Side};
use crate::{Error, Notes, Options, Result};

/// How two recordings differ.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct DiffReport {
    /// Their content hashes.
    pub hashes: [Hash; 2],
    /// One line per difference, with the first differing sample of each stream. Empty exactly when the
    /// hashes are equal.
    pub differences: Vec<String>,
    /// What the user should hear about an export among the two.
    #[serde(flatten)]
    pub notes: Notes,
}

/// Compares two recordings, each in any format that can be imported.
pub fn diff(a: &Path, b: &Path, options: &Options) -> Result<DiffReport> {
    let scratch = scratch_in(&std::env::temp_dir())?;
    let mut notes = Notes::default();
    let mut open = |path: &Path| {
        let (sources, general) = input::find(&[PathBuf::from(path)], options)?;
        let [source] = &sources[..] else {
            return Err(Error::usage(format!(
                "{} holds {} recordings; import it, and compare one",
                path.display(),
                sources.len()
            )));
        };
        let staged = source.stage(scratch.path(), options)?;
        if matches!(source.readable().origin, Origin::Ours(_)) {
            notes.extend(general);
            notes.extend(staged.notes.clone());
        }
        Ok((source.open(&staged)?, staged))
    };
    let (a, b) = (open(a)?, open(b)?);
    let (a, b) = (&*a.0, &*b.0);
    let streams = a.catalog().streams.iter().chain(&b.catalog().streams);
    options.descriptions.check(streams.map(|it| &it.name))?;
    let hashes = [content_hash(a)?, content_hash(b)?];
    let mut differences = Vec::new();
    if hashes[0] != hashes[1] {
        differences = declared_differences(&declared(a)?, &declared(b)?);
        for (index, stream) in a.catalog().streams.iter().enumerate() {
            if let Some(other) = b.catalog().stream_index(&stream.name) {
                let found = sample_differences((a, index), (b, other))?;
                differences.extend(
                    found
                        .into_iter()
                        .map(|difference| format!("stream {:?}: {difference}", stream.name)),
                );
            }
        }
    }
    Ok(DiffReport { hashes, differences, notes })
}

/// Everything but the samples, under the words that name it in a report.
fn declared(recording: &dyn Recording) -> Result<BTreeMap<String, Json>> {
    let catalog = recording.catalog();
    let mut items = BTreeMap::from([("the metadata".to_owned(), to_json(&catalog.metadata))]);
    items.extend(
        catalog.clocks.iter().map(|clock| (format!("clock {:?}", clock.name), to_json(clock))),
    );
    items.extend(
        catalog.frames.iter().map(|frame| (format!("frame {:?}", frame.name), to_json(frame))),
    );
    items.extend(
        catalog.streams.iter().map(|stream| (format!("stream {:?}", stream.name), to_json(stream))),
    );
    for (index, attachment) in catalog.attachments.iter().enumerate() {
        let owner = attachment
            .stream
            .as_ref()
            .map_or(String::new(), |stream| format!(" of stream {stream:?}"));
        let described = serde_json::json!({ "media_type": attachment.media_type, "bytes": Hash::of(&recording.attachment(index)?) });
        items.insert(format!("attachment {:?}{owner}", attachment.name), described);
    }
    Ok(items)
}

fn declared_differences(a: &BTreeMap<String, Json>, b: &BTreeMap<String, Json>) -> Vec<String> {
    let names: BTreeSet<_> = a.keys().chain(b.keys()).collect();
    let difference = |name: &String| match (a.get(name), b.get(name)) {
        (Some(a), Some(b)) => first_json_difference(a, b, String::new())
            .map(|difference| format!("{name}: {difference}")),
        (Some(_), None) => Some(format!("{name} is only in the first")),
        _ => Some(format!("{name} is only in the second")),
    };
    names.into_iter().filter_map(difference).collect()
}

fn first_json_difference(a: &Json, b: &Json, place: String) -> Option<String> {
    match (a, b) {
        (Json::Object(left), Json::Object(right)) => left
            .keys()
            .chain(right.keys())
            .find_map(|key| first_json_difference(&a[key], &b[key], format!("{place}.{key}"))),
        (Json::Array(left), Json::Array(right)) => (0..left.len().max(right.len()))
            .find_map(|at| first_json_difference(&a[at], &b[at], format!("{place}[{at}]"))),
        // As text, since 0.0 and -0.0 compare equal.
        _ => {
            let [a, b] = [a, b]
                .map(|json| if json.is_null() { "nothing".to_owned() } else { json.to_string() });
            (a != b)
                .then(|| format!("{} is {a:.80} against {b:.80}", place.trim_start_matches('.')))
        }
    }
}

fn sample_differences(
    (a, left): (&dyn Recording, usize),
    (b, right): (&dyn Recording, usize),
) -> Result<Vec<String>> {
    let (count, other_count) = (a.sample_count(left), b.sample_count(right));
    let mut differences = Vec::from_iter(
        (count != other_count).then(|| format!("{count} samples against {other_count}")),
    );
    let sides =
        [(a, left), (b, right)].map(|(recording, stream)| Side { recording, stream, first: 0 });
    differences.extend(side_by_side::find(sides, count.min(other_count), |stretch| {
        let differing = stretch.columns.iter().filter_map(|(name, [ours, theirs])| {
            Some((first_difference(ours, theirs)? / (ours.len() / stretch.length), name))
        });
        let (sample, name) = differing.min()?;
        Some(format!("{name} first differs at sample {}", stretch.start + sample))
    })?);
    Ok(differences)
}
