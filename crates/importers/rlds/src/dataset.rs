//! A dataset's folder: its two descriptions, and the episodes in its shards.

use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ca3_format::{AtPath, Error, Result, inside};
use ca3_ingest::{file_name, first_bytes, first_few, limits, visible_in};
use serde_json::Value as Json;

use crate::features::{Features, integer};
use crate::shard::{self, Found};

const INFO: &str = "dataset_info.json";
const FEATURES: &str = "features.json";
const USUAL_TEMPLATE: &str = "{DATASET}-{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}";
/// Up to this size, damaged episodes are found and left out beforehand. Every worker of a job lists the episodes,
/// and should not read all of a larger dataset for that.
const CHECKED_BYTES: u64 = 4 << 30;

pub(crate) struct Dataset {
    pub name: String,
    pub version: String,
    pub features: Features,
    shards: Vec<Shard>,
    /// What is missing, or lies in the folder unread.
    losses: Vec<String>,
}

struct Shard {
    path: Arc<Path>,
    split: Arc<str>,
    /// The numbers that its episodes should have in their split.
    numbers: Range<u64>,
}

/// Where one episode is.
pub(crate) struct Listed {
    pub shard: Arc<Path>,
    pub split: Arc<str>,
    pub number: u64,
    pub record: Range<u64>,
}

/// Whether a path is a TFDS dataset's folder, or one of its shards.
pub(crate) fn is_dataset(path: &Path) -> bool {
    let describes = |folder: &Path| {
        let start = first_bytes(&folder.join(FEATURES), 1 << 16);
        String::from_utf8_lossy(&start).contains("tensorflow_datasets.")
    };
    match path.is_dir() {
        true => describes(path) || path.join(INFO).is_file() && !records_in(path).is_empty(),
        false => shard::stated_size(&first_bytes(path, 12)).is_some() && describes(folder_of(path)),
    }
}

/// The files that decide what the episodes of a shard are.
pub(crate) fn basis_of(shard: &Path) -> Vec<PathBuf> {
    vec![shard.to_owned(), folder_of(shard).join(INFO), folder_of(shard).join(FEATURES)]
}

impl Dataset {
    /// With only the shard that `path` names, if it is no folder.
    pub fn open(path: &Path) -> Result<Self> {
        let folder = if path.is_dir() { path } else { folder_of(path) };
        let (info, features) = (read_json(&folder.join(INFO))?, folder.join(FEATURES));
        let text = |key: &str| info[key].as_str().unwrap_or_default().to_owned();
        if !["", "tfrecord"].contains(&text("fileFormat").as_str()) {
            let problem = format!(
                "its shards are in the format {:?}, and only tfrecord is read. Convert it with `tfds convert_format`",
                text("fileFormat")
            );
            return Err(Error::file(folder.join(INFO), problem));
        }
        let features =
            Features::parse(&read_json(&features)?).map_err(|it| Error::file(&features, it))?;
        let (name, version) = (text("name"), text("version"));
        let mut dataset = Self { name, version, features, shards: Vec::new(), losses: Vec::new() };
        let (mut missing, mut known) = (Vec::new(), HashSet::new());
        for (file, split, numbers) in listed_shards(&info, &dataset.name) {
            let place = folder.join(&file);
            if !path.is_dir() && place.file_name() != path.file_name()
                || !known.insert(place.clone())
            {
                continue;
            } else if place.exists() {
                dataset.shards.push(Shard { path: inside(folder, &file)?.into(), split, numbers });
            } else {
                missing.push(file);
            }
        }
        if dataset.shards.is_empty() {
            return Err(Error::file(
                path,
                format!("it holds none of the shards that {INFO} lists"),
            ));
        }
        let unlisted = records_in(path).into_iter().filter(|file| !known.contains(file));
        let unlisted = unlisted.map(|file| file_name(&file));
        for (names, what) in
            [(first_few(missing), "are not there"), (first_few(unlisted), "are not listed")]
        {
            if !names.is_empty() {
                dataset
                    .losses
                    .push(format!("{}: these shards {what}: {names}", folder.join(INFO).display()));
            }
        }
        Ok(dataset)
    }

    /// The whole episodes, and what is lost of the others.
    pub fn episodes(&self) -> Result<(Vec<Listed>, Vec<String>)> {
        let sizes =
            self.shards.iter().map(|shard| Ok(shard.path.metadata().at(&*shard.path)?.len()));
        let checks_data = sizes.sum::<Result<u64>>()? <= CHECKED_BYTES;
        let (mut episodes, mut losses) = (Vec::<Listed>::new(), self.losses.clone());
        for Shard { path, split, numbers } in &self.shards {
            let last = episodes.last().filter(|last| last.split == *split);
            let first = last.map_or(0, |last| last.number + 1).max(numbers.start);
            let (before, mut flaws) = (episodes.len(), Vec::new());
            for (number, found) in (first..).zip(shard::scan(path, checks_data)?) {
                match found {
                    Found::Record(record) => {
                        episodes.push(Listed {
                            shard: path.clone(),
                            split: split.clone(),
                            number,
                            record,
                        });
                    }
                    Found::Flaw(problem) => flaws.push(format!("{problem} (episode {number})")),
                }
            }
            let (whole, stated) = ((episodes.len() - before) as u64, numbers.end - numbers.start);
            if whole < stated || !flaws.is_empty() {
                let why = if flaws.is_empty() { "it ends early".into() } else { first_few(flaws) };
                losses.push(format!(
                    "{}: {why}; {whole} of its {stated} episodes were read",
                    path.display()
                ));
            }
        }
        Ok((episodes, losses))
    }
}

/// Each shard's file, its split, and the numbers of its episodes.
fn listed_shards(info: &Json, dataset: &str) -> Vec<(String, Arc<str>, Range<u64>)> {
    let mut shards = Vec::new();
    for split in info["splits"].as_array().into_iter().flatten() {
        let name: Arc<str> = split["name"].as_str().unwrap_or_default().into();
        let template = split["filepathTemplate"]
            .as_str()
            .filter(|it| !it.is_empty())
            .unwrap_or(USUAL_TEMPLATE);
        let lengths = split["shardLengths"].as_array().map_or(&[][..], Vec::as_slice);
        // Beyond this, a few lines could stand for gigabytes of names that no file has.
        if [template, dataset, &name].iter().any(|text| text.len() > 255) {
            continue;
        }
        let mut first = 0;
        for (index, length) in lengths.iter().enumerate() {
            let file = (template.replace("{SHARD_X_OF_Y}", "{SHARD_INDEX}-of-{NUM_SHARDS}"))
                .replace("{SHARD_INDEX}", &format!("{index:05}"))
                .replace("{NUM_SHARDS}", &format!("{:05}", lengths.len()))
                .replace("{FILEFORMAT}", "tfrecord")
                .replacen("{SPLIT}", &name, 2)
                .replacen("{DATASET}", dataset, 2);
            let length = integer(length).and_then(|length| u32::try_from(length).ok()).unwrap_or(0);
            shards.push((file, name.clone(), first..first + u64::from(length)));
            first += u64::from(length);
        }
    }
    shards
}

fn records_in(folder: &Path) -> Vec<PathBuf> {
    let mut paths = visible_in(folder).unwrap_or_default();
    paths.retain(|path| file_name(path).contains(".tfrecord"));
    paths
}

fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn read_json(path: &Path) -> Result<Json> {
    if !path.exists() {
        return Err(Error::file(
            path,
            "it is missing, and the shards cannot be read without it. Copy it too",
        ));
    }
    let bytes = limits::read_whole(path, limits::DESCRIPTION_BYTES, "a description")?;
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    serde_json::from_slice(bytes)
        .map_err(|error| Error::file(path, format!("it is no JSON: {error}")))
}
