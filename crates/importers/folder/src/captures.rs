//! Tells a folder of captures from one capture with a folder per sensor.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use ca3_format::{AtPath, Result};

use crate::files::{self, File, FileKind};
use crate::names;
use crate::table::heading::words;

const EPISODE_WORDS: [&str; 17] = [
    "episode",
    "ep",
    "take",
    "trial",
    "run",
    "session",
    "ses",
    "demo",
    "recording",
    "rec",
    "capture",
    "traj",
    "trajectory",
    "sequence",
    "subject",
    "sub",
    "participant",
];
const SENSOR_WORDS: [&str; 20] = [
    "left", "right", "front", "back", "rear", "top", "side", "head", "wrist", "cam", "camera",
    "imu", "sensor", "device", "arm", "leader", "follower", "rgb", "depth", "image",
];

/// Where one recording is.
#[derive(Debug, Clone, Default)]
pub struct Capture {
    /// Its name among several.
    pub name: Option<String>,
    /// A folder, or a single file.
    pub path: PathBuf,
    /// The recording.toml of a folder above, which applies if it has none.
    pub shared_settings: Option<PathBuf>,
    /// Files of the input that belong to no capture. The first capture reports them.
    pub strays: Vec<PathBuf>,
}

impl Capture {
    /// The files that it is read from.
    pub fn basis(&self) -> Result<Vec<PathBuf>> {
        let own = match self.path.is_dir() {
            true => files::list(&self.path)?.into_iter().map(|file| file.path).collect(),
            false => vec![self.path.clone()],
        };
        Ok(own.into_iter().chain(self.shared_settings.clone()).collect())
    }
}

/// The captures in a file or a folder.
pub fn find(input: &Path) -> Result<Vec<Capture>> {
    let whole = || vec![Capture { path: input.to_owned(), ..Capture::default() }];
    if !input.metadata().at(input)?.is_dir() {
        return Ok(whole());
    }
    let files = files::list(input)?;
    let top = Folder { files: &files, depth: 0 };
    if !top.holds_captures() {
        return Ok(whole());
    }
    let (mut found, mut strays) = (Vec::new(), Vec::new());
    top.collect(None, &mut found, &mut strays);
    let (places, mut captures): (Vec<_>, Vec<Capture>) = found.into_iter().unzip();
    for (capture, name) in captures.iter_mut().zip(names::shortest_distinct(&places)) {
        capture.name = Some(name);
        capture.strays = std::mem::take(&mut strays);
    }
    Ok(captures)
}

/// The files under one folder, which share their first `depth` parts.
#[derive(Clone, Copy)]
struct Folder<'a> {
    files: &'a [File],
    depth: usize,
}

impl<'a> Folder<'a> {
    fn place(self) -> &'a [String] {
        self.files.first().map_or(&[], |file| &file.parts[..self.depth])
    }

    fn own_files(self) -> impl Iterator<Item = &'a File> {
        self.files.iter().filter(move |file| file.parts.len() == self.depth + 1)
    }

    fn subfolders(self) -> impl Iterator<Item = Self> {
        let depth = self.depth + 1;
        let runs = self.files.chunk_by(move |a, b| a.parts[self.depth] == b.parts[self.depth]);
        runs.filter(move |files| files[0].parts.len() > depth)
            .map(move |files| Self { files, depth })
    }

    fn settings(self) -> Option<&'a Path> {
        self.own_files().find(|file| file.kind() == FileKind::Settings).map(|file| &*file.path)
    }

    fn holds_data(self) -> bool {
        self.files.iter().any(File::may_hold_data)
    }

    /// The words of its name, without numbers: `episode` for `episode_12`.
    fn name_words(self) -> Vec<String> {
        words(&self.place().last().map_or("", String::as_str).replace(char::is_numeric, " "))
    }

    fn is_named_among(self, known: &[&str]) -> bool {
        self.name_words().iter().any(|word| known.contains(&word.as_str()))
    }

    /// The streams in it that are not just called after the folder.
    fn stream_names(self) -> BTreeSet<String> {
        let name = |file: &File| {
            let place = match file.kind() {
                FileKind::Image => file.folders().to_vec(),
                _ => file.place_of(file.stem()),
            };
            let name = names::telling(place).get(self.depth..)?.join("/");
            (!name.is_empty() && !crate::inventory::is_timestamps_name(&name)).then_some(name)
        };
        self.files.iter().filter(|file| file.may_hold_data()).filter_map(name).collect()
    }

    fn holds_captures(self) -> bool {
        let subfolders: Vec<_> = self.subfolders().filter(|folder| folder.holds_data()).collect();
        let has_own_data =
            self.own_files().any(|file| file.may_hold_data() && file.kind() != FileKind::Image);
        if has_own_data && self.settings().is_some() {
            return false;
        }
        let episodes = subfolders.iter().filter(|folder| {
            folder.is_named_among(&EPISODE_WORDS) && !folder.is_named_among(&SENSOR_WORDS)
        });
        if episodes.count() > 1 || subfolders.iter().any(|folder| folder.settings().is_some()) {
            return true;
        }
        if has_own_data || self.settings().is_some() {
            return false;
        }
        let mut counts = BTreeMap::new();
        for folder in subfolders.iter().filter(|folder| !folder.is_named_among(&SENSOR_WORDS)) {
            folder
                .stream_names()
                .into_iter()
                .for_each(|name| *counts.entry(name).or_insert(0) += 1);
        }
        counts.values().any(|&count: &usize| count > 1 && count * 2 > subfolders.len())
            || subfolders.iter().any(|folder| folder.holds_captures())
    }

    fn collect(
        self,
        shared: Option<&'a Path>,
        found: &mut Vec<(&'a [String], Capture)>,
        strays: &mut Vec<PathBuf>,
    ) {
        let shared = self.settings().or(shared);
        let loose = self.own_files().filter(|file| file.kind() != FileKind::Settings);
        strays.extend(loose.map(|file| file.path.clone()));
        for folder in self.subfolders() {
            let first = &folder.files[0];
            let path = first.path.ancestors().nth(first.parts.len() - folder.depth);
            let path = path.unwrap_or(&first.path).to_owned();
            if !folder.holds_data() {
                strays.push(path);
            } else if folder.holds_captures() {
                folder.collect(shared, found, strays);
            } else {
                let shared_settings = shared.map(Path::to_owned);
                found.push((
                    folder.place(),
                    Capture { path, shared_settings, ..Capture::default() },
                ));
            }
        }
    }
}
