//! Finds the files that make up a bag.

use std::path::{Path, PathBuf};

use ca3_format::{AtPath, Error, Result};
use ca3_ingest::{first_bytes, limits};

use super::rosbag::Description;
use super::{Bag, Part};

const DESCRIPTION: &str = "metadata.yaml";
const ROS1_MAGIC: &[u8] = b"#ROSBAG ";
/// The longest silence between two files that still makes them parts of one bag.
const SPLIT_GAP_NS: u64 = 500_000_000;

/// Whether a file or a folder is one bag. Bags that are not stored as MCAP count too, so that they get
/// an error that says what to do.
pub(crate) fn is_bag(path: &Path) -> bool {
    match path.is_dir() {
        true => {
            // Opening the bag tells why its description cannot be read.
            has_description(path).unwrap_or(true)
                || contents(path).is_ok_and(|(parts, _)| is_split_bag(path, &parts))
        }
        false => Part::open(path).is_ok() || first_bytes(path, 8) == ROS1_MAGIC,
    }
}

/// The files of the bag at `path`.
pub(crate) fn find_bag(path: &Path) -> Result<Bag> {
    if first_bytes(path, 8) == ROS1_MAGIC {
        return Err(Error::file(path, "it is a ROS 1 bag. Turn it into MCAP with `mcap convert`"));
    } else if !path.is_dir() {
        // Open World Agents records its video beside the file, under the same name.
        let has_video = Part::open(path)?.profile().is_some_and(|profile| profile == "owa");
        let videos = ["mkv", "mp4"].map(|extension| path.with_extension(extension));
        let others = videos.into_iter().filter(|video| has_video && video.is_file()).collect();
        return Ok(Bag { files: vec![path.to_owned()], others, ..Bag::default() });
    }
    let (files, others) = contents(path)?;
    if has_description(path)? {
        Ok(Bag { others, ..described_bag(path, files)? })
    } else if is_split_bag(path, &files) {
        Ok(Bag { is_inferred: files.len() > 1, files, others, ..Bag::default() })
    } else {
        Err(Error::file(path, "it has no metadata.yaml, and holds no numbered parts of one bag"))
    }
}

/// The MCAP files of a folder by name, with numbers by value, and whatever else is in sight there.
fn contents(folder: &Path) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    let entries = std::fs::read_dir(folder).at(folder)?.map(|entry| Ok(entry.at(folder)?.path()));
    let mut paths = entries.collect::<Result<Vec<_>>>()?;
    paths.retain(|path| !file_name(path).starts_with('.') && file_name(path) != DESCRIPTION);
    paths.sort();
    let is_part = |path: &PathBuf| stem(path) != file_name(path);
    let (mut parts, others): (Vec<_>, Vec<_>) = paths.into_iter().partition(is_part);
    parts.sort_by_key(|part| stem(part).len());
    // Playing a compressed bag leaves each part decompressed beside it.
    parts.dedup_by(|compressed, plain| compressed.with_extension("") == *plain);
    Ok((parts, others))
}

fn described_bag(folder: &Path, mut parts: Vec<PathBuf>) -> Result<Bag> {
    let text =
        limits::read_whole(&folder.join(DESCRIPTION), limits::DESCRIPTION_BYTES, "a description")?;
    let Description { files, custom_data, is_understood } =
        Description::parse(&String::from_utf8_lossy(&text));
    if parts.is_empty() {
        let problem = match files.iter().any(|file| file.contains(".db3")) {
            true => {
                "this bag is stored in SQLite. Turn it into MCAP with `ros2 bag convert` or `rosbags-convert`"
            }
            false => "none of this bag's MCAP files is here. Copy the whole folder again",
        };
        return Err(Error::file(folder, problem));
    }
    let listed: Vec<_> = files.iter().map(|file| stem(Path::new(file))).collect();
    parts.sort_by_cached_key(|part| {
        listed.iter().position(|name| *name == stem(part)).unwrap_or(usize::MAX)
    });
    let present: Vec<_> = parts.iter().map(|part| stem(part)).collect();
    let missing = files.into_iter().filter(|file| !present.contains(&stem(Path::new(file))));
    // Renaming a bag's only file loses nothing.
    let missing = missing.filter(|_| (listed.len(), parts.len()) != (1, 1)).collect();
    let annotated = (!is_understood).then(|| folder.join(DESCRIPTION));
    Ok(Bag { files: parts, custom_data, missing, annotated, ..Bag::default() })
}

/// Whether files are the parts of a bag whose recorder stopped before it wrote `metadata.yaml`. They are
/// numbered, and are named after their folder or each begin where the one before ends.
fn is_split_bag(folder: &Path, parts: &[PathBuf]) -> bool {
    let series = |part: &PathBuf| {
        let stem = stem(part);
        let (series, number) = stem.rsplit_once('_')?;
        number
            .parse::<u32>()
            .ok()
            .filter(|parsed| parsed.to_string() == number)
            .map(|_| series.to_owned())
    };
    let Some(first) = parts.first().and_then(series) else { return false };
    let continues = |pair: &[PathBuf]| {
        let end = Part::open(&pair[0]).ok().and_then(|part| part.end_time());
        let start = Part::open(&pair[1]).ok().and_then(|part| part.start_time());
        start.zip(end).is_some_and(|(start, end)| {
            start.checked_sub(end).is_some_and(|gap| gap <= SPLIT_GAP_NS)
        })
    };
    parts.iter().all(|part| series(part).as_ref() == Some(&first))
        && (first == file_name(&folder.canonicalize().unwrap_or_default())
            || (parts.len() > 1 && parts.windows(2).all(continues)))
}

fn has_description(folder: &Path) -> Result<bool> {
    Ok(Description::is_announced_by(&limits::read_start(&folder.join(DESCRIPTION), 1024)?))
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// A file's name without the ending that marks it as MCAP.
fn stem(path: &Path) -> String {
    let mut name = file_name(path);
    let lower = name.to_ascii_lowercase();
    let ending = [".mcap", ".mcap.zstd", ".mcap.zst", ".mcap.active"]
        .into_iter()
        .find(|ending| lower.ends_with(ending));
    name.truncate(name.len() - ending.map_or(0, str::len));
    name
}
