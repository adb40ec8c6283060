//! Recordings that are folders, and device files among other files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use ca3_ingest::{file_name, visible_in};

use super::signs::{Device, OPEN_EPHYS, ZARR};
use super::{Sighting, by_first_bytes, extension, recognise};

/// How far below a folder files are looked for.
const DEPTH: usize = 6;
/// A message needs only a few, and must not wait for a walk over a whole disk.
const MOST_LOOKED_AT: usize = 2000;

const MEDIA: [&str; 9] = ["mp4", "m4v", "mov", "mkv", "webm", "avi", "mts", "m2ts", "wav"];
const TABLES_AND_IMAGES: [&str; 5] = ["csv", "tsv", "png", "jpg", "jpeg"];
/// Those of the files that make their folder a recording.
const FOLDER_SIGNS: [&str; 6] = ["oebin", "continuous", "meta", "ncs", "nse", "ntt"];

/// The device whose recording a folder is.
pub(super) fn device_of(folder: &Path) -> Option<&'static Device> {
    if is_zarr(folder) {
        return Some(&ZARR);
    }
    let (folders, files): (Vec<_>, Vec<_>) =
        children(folder).into_iter().partition(|it| it.is_dir());
    let signs = files.iter().filter(|file| FOLDER_SIGNS.contains(&&*extension(file)));
    let own = signs.take(16).filter_map(|file| by_first_bytes(file)).find(|it| it.is_folder);
    let mut levels = folders.iter().filter(|it| is_level(it) && !it.is_symlink());
    own.or_else(|| levels.find_map(|level| device_of(level).filter(|it| is_level_of(level, it))))
}

/// The folder of the whole recording that a file is in.
pub(super) fn root_of(file: &Path, device: &Device) -> PathBuf {
    let root = file.ancestors().skip(1).find(|folder| !is_level_of(folder, device));
    root.filter(|root| !root.as_os_str().is_empty()).unwrap_or(Path::new(".")).to_owned()
}

fn is_level(folder: &Path) -> bool {
    is_level_of(folder, &OPEN_EPHYS) || is_probe(folder)
}

/// Whether a folder is named as one that the device makes within a recording.
fn is_level_of(folder: &Path, device: &Device) -> bool {
    match std::ptr::eq(device, &OPEN_EPHYS) {
        // People give their sessions such names too.
        true if matches!(numbered(folder), Some("experiment" | "recording")) => {
            !children(folder).iter().any(|child| is_node(child))
        }
        true => is_node(folder),
        false => is_probe(folder),
    }
}

fn is_node(folder: &Path) -> bool {
    numbered(folder) == Some("Record Node ")
}

fn is_probe(folder: &Path) -> bool {
    numbered(folder).is_some_and(|name| name.ends_with("_imec"))
}

/// What stands before the number at the end of a name.
fn numbered(path: &Path) -> Option<&str> {
    let name = path.file_name()?.to_str()?;
    Some(name.trim_end_matches(|it: char| it.is_ascii_digit())).filter(|it| it.len() < name.len())
}

fn is_zarr(folder: &Path) -> bool {
    [".zgroup", ".zarray", "zarr.json"].iter().any(|name| folder.join(name).is_file())
}

/// What a device's folder holds of the files that a capture has: video, sound, tables, images and their folders.
pub(crate) fn strangers(root: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    if is_zarr(root) {
        return found;
    }
    for child in children(root) {
        if !child.is_dir() {
            let name = file_name(&child).to_lowercase();
            let is_times = name.ends_with(".txt") && name.contains("times");
            if is_ordinary(&child) || is_times || name == "recording.toml" {
                found.push(child);
            }
        } else if is_level(&child) && !child.is_symlink() {
            // Spike sorters leave folders with tables and plots here, which are no streams.
            let has_media = |it: &PathBuf| !it.is_dir() || files_under(it).any(|it| is_media(&it));
            found.extend(strangers(&child).into_iter().filter(has_media));
        } else if !child.join("ca3.json").exists() && files_under(&child).any(|it| is_ordinary(&it))
        {
            found.push(child);
        }
    }
    found
}

/// The recordings of devices in a folder, as far as a short look finds them.
pub fn within(folder: &Path) -> Vec<Sighting> {
    match recognise(folder) {
        Some(seen) => vec![seen],
        None => among(folder, files_under(folder)),
    }
}

/// Those that some files under `folder` are, or are parts of.
pub fn among(folder: &Path, files: impl IntoIterator<Item = PathBuf>) -> Vec<Sighting> {
    let (mut seen, mut visited) = (BTreeMap::new(), BTreeSet::new());
    for file in files.into_iter().filter(|file| !is_ordinary(file)).take(MOST_LOOKED_AT) {
        let above = file.ancestors().skip(1).take_while(|it| it.starts_with(folder));
        let new = above.take_while(|it| visited.insert(it.to_path_buf()));
        let store = new.filter(|it| is_zarr(it)).last().map(Path::to_owned);
        if !file.ancestors().any(|it| seen.contains_key(it)) {
            seen.extend(recognise(&store.unwrap_or(file)).map(|it| (it.path.clone(), it)));
        }
    }
    seen.into_values().collect()
}

fn is_media(file: &Path) -> bool {
    MEDIA.contains(&&*extension(file))
}

fn is_ordinary(file: &Path) -> bool {
    is_media(file) || TABLES_AND_IMAGES.contains(&&*extension(file))
}

fn files_under(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let mut waiting = vec![(folder.to_owned(), 0)];
    let paths = std::iter::from_fn(move || {
        let (path, depth) = waiting.pop()?;
        let inside = if depth < DEPTH { children(&path) } else { Vec::new() };
        waiting.extend(inside.into_iter().rev().map(|child| (child, depth + 1)));
        Some(path)
    });
    paths.take(MOST_LOOKED_AT).filter(|path| path.is_file())
}

/// What a folder holds in sight, in order.
fn children(folder: &Path) -> Vec<PathBuf> {
    visible_in(folder).unwrap_or_default()
}
