//! HDF5 files of other programs. `docs/formats/hdf5.md` says what becomes of what.

mod agibot;
mod axes;
mod constants;
mod describe;
mod droid;
mod episodes;
mod folder;
mod inventory;
mod names;
mod order;
mod pictures;
mod rates;
mod recording;
mod signals;
mod time_names;
mod times;
mod unwritten;
mod viewing;

use std::path::{Path, PathBuf};

use ca3_format::{Detection, Entry, ImportOptions, Result};
use ca3_hdf5_io::{File, Group, is_hdf5};
use ca3_ingest::pixels::Pixels;

pub use self::droid::Droid;

/// The conventions that a file follows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Layout {
    Aloha,
    Robomimic,
    AgiBot,
    Other,
}

impl Layout {
    fn of(file: &Group) -> Self {
        let has = |path| matches!(file.get(path), Ok(Some(_)));
        let has_demos = || {
            file.group("data")?
                .names()
                .map(|names| names.iter().any(|name| name.starts_with("demo_")))
        };
        if has("observations/qpos") && has("action") {
            Self::Aloha
        } else if has("timestamp") && has("state/joint") && has("action") {
            Self::AgiBot
        } else if has_demos().unwrap_or(false) {
            Self::Robomimic
        } else {
            Self::Other
        }
    }
}

/// Where one recording is.
#[derive(Debug, Clone, Default)]
struct Source {
    file: PathBuf,
    /// Its group, in a file of several.
    episode: Option<episodes::Episode>,
    /// Videos with one frame for each timestamp.
    videos: Vec<PathBuf>,
    /// What the input holds that no recording takes.
    left_behind: Vec<String>,
    pixels: Pixels,
}

pub(crate) fn detect(path: &Path) -> Detection {
    match path.is_dir() {
        true if folder::is_dataset(path) => Detection::Certain,
        // These have no times, and are read with their video as a part of a capture.
        false if ca3_hdf5_io::PoseTable::is_in(path) => Detection::No,
        false if is_hdf5(path) => Detection::Possible,
        _ => Detection::No,
    }
}

pub(crate) fn open(path: &Path, options: &ImportOptions) -> Result<Vec<Entry>> {
    let settings = times::Settings::parse(options)?;
    let pixels = Pixels::parse(options)?;
    let files = match path.is_dir() {
        true => folder::sources(path)?,
        false => vec![(None, Source { file: path.to_owned(), ..Source::default() })],
    };
    let mut entries = Vec::new();
    for (name, mut source) in files {
        let episodes = match File::open(&source.file).and_then(|file| episodes::find(&file)) {
            // Among many files, a bad one fails by itself when it is read.
            Err(_) if name.is_some() => Vec::new(),
            found => found?,
        };
        let whole = episodes.is_empty().then_some(None);
        for episode in episodes.into_iter().map(Some).chain(whole) {
            let parts: Vec<_> =
                name.iter().chain(episode.as_ref().map(|episode| &episode.name)).cloned().collect();
            let left_behind = std::mem::take(&mut source.left_behind);
            let files = source.videos.iter().chain([&source.file]);
            let basis = left_behind.is_empty().then(|| files.cloned().collect());
            let (source, settings) = (
                Source { episode, left_behind, pixels: pixels.clone(), ..source.clone() },
                settings.clone(),
            );
            let entry = Entry::new(move |sink, _| recording::read(&source, &settings, sink));
            let entry = entry.based_on(basis);
            entries.push(if parts.is_empty() { entry } else { entry.named(parts.join("_")) });
        }
    }
    Ok(entries)
}
