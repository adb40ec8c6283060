//! The files in a folder, and what each may be.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use ca3_format::{AtPath, Result};
use ca3_ingest::{file_name, first_bytes};
use ca3_media::VideoFile;

use crate::names::natural_order;
use crate::source::wav;
use crate::{text, tracking};

const SETTINGS: &str = "recording.toml";
const LITTER: [&str; 6] =
    ["thumbs.db", "desktop.ini", "__macosx", "icon\r", "$recycle.bin", "system volume information"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    Settings,
    /// Meant as a table, so a fault in it is an error.
    Table,
    /// A table, or any other text.
    Text,
    /// Of a kind that only trackers write.
    Tracking,
    Video,
    Image,
    Sound,
    Other,
}

/// A file of a capture.
#[derive(Debug, Clone)]
pub struct File {
    pub path: PathBuf,
    /// The folders between the capture and the file, then its name.
    pub parts: Vec<String>,
}

impl File {
    /// A file that is a capture by itself.
    pub fn single(path: &Path) -> Self {
        Self { path: path.to_owned(), parts: vec![file_name(path)] }
    }

    /// The folder that its parts are counted from.
    pub fn capture(&self) -> &Path {
        self.path.ancestors().nth(self.parts.len()).unwrap_or(Path::new(""))
    }

    pub fn name(&self) -> &str {
        self.parts.last().map_or("", String::as_str)
    }

    pub fn folders(&self) -> &[String] {
        self.parts.split_last().map_or(&[], |(_, folders)| folders)
    }

    fn split_name(&self) -> (&str, &str) {
        self.name()
            .rsplit_once('.')
            .filter(|(stem, _)| !stem.is_empty())
            .unwrap_or((self.name(), ""))
    }

    pub fn stem(&self) -> &str {
        self.split_name().0
    }

    /// In lower case.
    pub fn extension(&self) -> String {
        self.split_name().1.to_lowercase()
    }

    /// Its path within the capture, with `/` on every system.
    pub fn relative(&self) -> String {
        self.parts.join("/")
    }

    /// Its folders, then `stem`.
    pub fn place_of(&self, stem: &str) -> Vec<String> {
        [self.folders(), &[stem.to_owned()]].concat()
    }

    /// What its name says it is.
    pub fn kind(&self) -> FileKind {
        match self.extension().as_str() {
            "toml" if self.name().eq_ignore_ascii_case(SETTINGS) => FileKind::Settings,
            "csv" | "tsv" => FileKind::Table,
            "txt" | "dat" | "log" | "tab" => FileKind::Text,
            "trc" => FileKind::Tracking,
            "mp4" | "m4v" | "m4a" | "mov" | "mkv" | "webm" | "avi" | "mts" | "m2ts" => {
                FileKind::Video
            }
            "png" | "jpg" | "jpeg" => FileKind::Image,
            "wav" | "wave" => FileKind::Sound,
            _ => FileKind::Other,
        }
    }

    /// Whether its name suggests samples, and not a description of them.
    pub fn may_hold_data(&self) -> bool {
        const PROSE: [&str; 7] = ["readme", "licen", "note", "info", "calib", "meta", "descr"];
        let is_prose = || PROSE.iter().any(|start| self.stem().to_lowercase().starts_with(start));
        match self.kind() {
            FileKind::Settings => false,
            FileKind::Other => self.extension() == "h5" && tracking::is_hdf5(&self.path),
            FileKind::Tracking => true,
            FileKind::Text => !is_prose(),
            FileKind::Table | FileKind::Video | FileKind::Image | FileKind::Sound => true,
        }
    }

    /// Whether its first bytes are those of text, video or sound.
    pub fn kind_by_content(&self) -> Option<FileKind> {
        // Reading a pipe would use it up.
        if !self.path.is_file() {
            return None;
        }
        let head = first_bytes(&self.path, text::START_BYTES);
        let is_still = [b"heic", b"heix", b"mif1", b"avif", b"crx "]
            .iter()
            .any(|brand| head.get(8..12) == Some(&brand[..]));
        match text::likely_encoding(&head) {
            _ if wav::recognises(&head) => Some(FileKind::Sound),
            Some(_) => Some(FileKind::Table),
            None if tracking::is_hdf5(&self.path) => Some(FileKind::Tracking),
            None => (VideoFile::recognises(&head) && !is_still).then_some(FileKind::Video),
        }
    }
}

/// All files under a folder in natural order, without litter, CA3 files and exports.
pub fn list(folder: &Path) -> Result<Vec<File>> {
    let mut files = Vec::new();
    let _ = walk(folder, &[], &[], &mut |file| {
        files.push(file);
        ControlFlow::Continue(())
    })?;
    Ok(files)
}

/// The `recording.toml` in a folder.
pub fn settings_in(folder: &Path) -> Option<PathBuf> {
    let mut paths = folder.read_dir().ok()?.flatten().map(|entry| entry.path());
    paths.find(|path| file_name(path).eq_ignore_ascii_case(SETTINGS))
}

/// Whether any file under a folder may hold a stream.
pub fn holds_data(folder: &Path) -> bool {
    let mut find = |file: File| match file.may_hold_data() {
        true => ControlFlow::Break(()),
        false => ControlFlow::Continue(()),
    };
    walk(folder, &[], &[], &mut find).is_ok_and(|flow| flow.is_break())
}

pub fn is_ignored(name: &str) -> bool {
    let name = name.to_lowercase();
    name.starts_with('.')
        || name.starts_with("~$")
        || name.ends_with(".ca3")
        || LITTER.contains(&&*name)
}

/// `above` holds the real paths of the folders on the way here, so that a link to one is not followed.
fn walk(
    folder: &Path,
    parts: &[String],
    above: &[PathBuf],
    visit: &mut dyn FnMut(File) -> ControlFlow<()>,
) -> Result<ControlFlow<()>> {
    let real = folder.canonicalize().at(folder)?;
    if above.iter().any(|outer| outer.starts_with(&real)) || folder.join("ca3.json").is_file() {
        return Ok(ControlFlow::Continue(()));
    }
    let above = [above, &[real]].concat();
    let mut entries = Vec::new();
    for entry in std::fs::read_dir(folder).at(folder)? {
        let entry = entry.at(folder)?;
        entries.push((entry.file_name().to_string_lossy().into_owned(), entry.path()));
    }
    entries.retain(|(name, _)| !is_ignored(name));
    entries
        .sort_by(|left, right| natural_order(&left.0, &right.0).then_with(|| left.1.cmp(&right.1)));
    for (name, path) in entries {
        let parts = [parts, &[name]].concat();
        let flow = match path.is_dir() {
            true => walk(&path, &parts, &above, visit)?,
            false => visit(File { path, parts }),
        };
        if flow.is_break() {
            return Ok(flow);
        }
    }
    Ok(ControlFlow::Continue(()))
}
