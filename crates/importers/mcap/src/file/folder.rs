//! Finds the files that make up a bag.

use std::path::Path;

use ca3_format::{Detection, Result};
use ca3_messages::bag::{Bag, SPLIT_GAP_NS, Storage};

use super::Part;

const MCAP: Storage = Storage {
    name: "MCAP",
    endings: &[".mcap", ".mcap.zstd", ".mcap.zst", ".mcap.active"],
    continues,
};

/// Whether a file or a folder is one bag.
pub(crate) fn detect(path: &Path) -> Detection {
    match path.is_dir() {
        true => MCAP.detect(path),
        false => Part::open(path).map_or(Detection::No, |_| Detection::Certain),
    }
}

/// The files of the bag at `path`.
pub(crate) fn find_bag(path: &Path) -> Result<Bag> {
    if path.is_dir() {
        return MCAP.find(path);
    }
    // Open World Agents records its video beside the file, under the same name.
    let has_video = Part::open(path)?.profile().is_some_and(|profile| profile == "owa");
    let videos = ["mkv", "mp4"].map(|extension| path.with_extension(extension));
    let others = videos.into_iter().filter(|video| has_video && video.is_file()).collect();
    Ok(Bag { others, ..Bag::of_file(path) })
}

fn continues(first: &Path, second: &Path) -> bool {
    let end = Part::open(first).ok().and_then(|part| part.end_time());
    let start = Part::open(second).ok().and_then(|part| part.start_time());
    let gap = start.zip(end).and_then(|(start, end)| start.checked_sub(end));
    gap.is_some_and(|gap| gap <= SPLIT_GAP_NS as u64)
}
