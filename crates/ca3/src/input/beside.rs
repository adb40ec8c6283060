//! `--join`: which of the files beside a recording are its own. That depends only on what the folder holds, and not on
//! how the recording was named, so a worker of a job finds the same.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use ca3_format::{AtPath, Detection, Registry, Result};
use ca3_import_folder::Beside;

use crate::formats::CAPTURE_FOLDER;

/// How far below a folder recordings are looked for.
const DEPTH: usize = 8;

/// The folders that were looked at, since many recordings share one.
#[derive(Default)]
pub(super) struct Surroundings(HashMap<PathBuf, Contents>);

struct Contents {
    /// The names of what is a recording, or holds one.
    recordings: Vec<String>,
    others: Vec<String>,
    settings: Option<PathBuf>,
}

impl Surroundings {
    /// A recording that is alone in its folder gets all that is there. Otherwise it gets what is named after it.
    pub fn beside(&mut self, recording: &Path, registry: &Registry) -> Result<Beside> {
        let full = super::absolute(recording);
        let folder = full.parent().unwrap_or(&full);
        if !self.0.contains_key(folder) {
            self.0.insert(folder.to_owned(), Contents::of(folder, registry)?);
        }
        let Contents { recordings, others, settings } = &self.0[folder];
        let stem = |name: &str| match folder.join(name).is_dir() {
            true => name.to_owned(),
            false => name_of(&Path::new(name).with_extension("")),
        };
        let (is_alone, prefix) = (recordings.len() <= 1, stem(&name_of(&full)));
        // `run_2.csv` is not that of `run`, where there is a `run_2`.
        let is_own = |name: &&String| {
            let mut rivals = recordings
                .iter()
                .filter(|other| other.len() > prefix.len() && other.starts_with(&prefix));
            is_alone
                || is_named_after(name, &prefix)
                    && !rivals.any(|it| stem(it) != prefix && is_named_after(name, &stem(it)))
        };
        // They are spelled as the recording is, where that names its folder.
        let spelled =
            recording.parent().filter(|_| recording.file_name().is_some()).unwrap_or(folder);
        let paths = others.iter().filter(is_own).map(|name| spelled.join(name)).collect();
        let shared = || Beside::settings_in(folder.parent().filter(|_| is_alone)?);
        let settings = settings.clone().or_else(shared);
        let prefix = if is_alone { String::new() } else { prefix };
        Ok(Beside { recording: recording.to_owned(), paths, prefix, settings })
    }
}

impl Contents {
    fn of(folder: &Path, registry: &Registry) -> Result<Self> {
        let settings = Beside::settings_in(folder);
        let mut paths = children(folder)?;
        paths.retain(|path| Some(path) != settings.as_ref());
        let (recordings, others): (Vec<_>, Vec<_>) =
            paths.iter().partition(|it| holds_recording(it, registry));
        let names = |paths: Vec<&PathBuf>| paths.into_iter().map(|path| name_of(path)).collect();
        Ok(Self { recordings: names(recordings), others: names(others), settings })
    }
}

/// What a folder holds in sight, without what was made of recordings.
fn children(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries =
        folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = entries.at(folder)?;
    let is_output = |path: &Path| name_of(path).ends_with(".ca3") || super::is_output(path);
    paths.retain(|path| !name_of(path).starts_with('.') && !is_output(path));
    paths.sort();
    Ok(paths)
}

/// Whether a path is a recording in a format of its own, or a folder with one in it.
pub(super) fn holds_recording(path: &Path, registry: &Registry) -> bool {
    holds_within(path, registry, DEPTH)
}

fn holds_within(path: &Path, registry: &Registry, depth: usize) -> bool {
    let mut importers =
        registry.importers().iter().filter(|importer| importer.name() != CAPTURE_FOLDER);
    // A damaged one counts, so that its files do not go to its neighbour.
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    importers.any(|it| {
        it.extensions().iter().any(|known| extension == *known) || it.detect(path) > Detection::No
    }) || depth > 0
        && path.is_dir()
        && children(path)
            .unwrap_or_default()
            .iter()
            .any(|child| holds_within(child, registry, depth - 1))
}

fn is_named_after(name: &str, stem: &str) -> bool {
    name.strip_prefix(stem)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '_', '-', ' ']))
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
