//! Where a plug-in's program is.

use std::collections::BTreeSet;
use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

/// Those that the Python package has, each with an extra of its name.
const SHIPPED: [(Direction, &str); 5] = [
    (Direction::From, "neo"),
    (Direction::From, "mne"),
    (Direction::From, "c3d"),
    (Direction::From, "zarr"),
    (Direction::To, "edf"),
];

static OTHER_FOLDERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Whether a plug-in is a source or a target.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// `ca3-from-NAME`.
    From,
    /// `ca3-to-NAME`.
    To,
}

impl Direction {
    pub(crate) fn program(self, name: &str) -> String {
        format!("ca3-{}-{name}", if self == Self::From { "from" } else { "to" })
    }
}

/// Looks in this folder too, after `PATH`. An interpreter's environment need not be on that.
pub fn also_look_in(folder: &Path) {
    OTHER_FOLDERS.lock().unwrap_or_else(PoisonError::into_inner).push(folder.to_owned());
}

/// The names of the plug-ins that there are. None is run for that.
pub fn installed(direction: Direction) -> BTreeSet<String> {
    let prefix = direction.program("");
    let entries = folders().flat_map(|folder| folder.read_dir().into_iter().flatten().flatten());
    let name = |entry: std::fs::DirEntry| {
        let file = entry.file_name();
        let name = file.to_str()?.strip_prefix(&prefix)?.strip_suffix(EXE_SUFFIX)?;
        (is_name(name) && is_executable(&entry.path())).then(|| name.to_owned())
    };
    entries.filter_map(name).collect()
}

/// Why there is no plug-in of a name, and how to get it.
pub fn missing(direction: Direction, name: &str) -> String {
    let program = direction.program(name);
    if !is_name(name) {
        "A plug-in's name has only letters, digits, - and _".into()
    } else if let Some(path) = candidates(direction, name).find(|path| path.is_file()) {
        format!("{} is not executable; allow that with chmod +x", path.display())
    } else if SHIPPED.contains(&(direction, name)) {
        format!("{program} comes with the Python package; {}", how_to_install(name))
    } else {
        format!("No program {program} is on PATH")
    }
}

/// By the wheel's file, since the bare name is not ours on any package index.
pub(crate) fn how_to_install(extra: &str) -> String {
    format!(
        "install the wheel with the extra of that name, as in pip install './ca3-....whl[{extra}]'"
    )
}

pub(crate) fn find(direction: Direction, name: &str) -> Option<PathBuf> {
    candidates(direction, name).find(|path| is_name(name) && is_executable(path))
}

/// A format's name must live as long as the process. Each is kept once.
pub(crate) fn interned(name: &str) -> &'static str {
    static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    let kept = names.get(name).copied().unwrap_or_else(|| name.to_owned().leak());
    names.insert(kept);
    kept
}

fn candidates(direction: Direction, name: &str) -> impl Iterator<Item = PathBuf> {
    let file = direction.program(name) + EXE_SUFFIX;
    folders().map(move |folder| folder.join(&file))
}

fn folders() -> impl Iterator<Item = PathBuf> {
    let mut folders: Vec<_> =
        std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    folders.extend(OTHER_FOLDERS.lock().unwrap_or_else(PoisonError::into_inner).clone());
    folders.extend(std::env::current_exe().ok().and_then(|own| Some(own.parent()?.to_owned())));
    // This drops an empty entry, which a shell would take for the working folder.
    folders.into_iter().filter_map(|folder| std::path::absolute(folder).ok())
}

fn is_name(name: &str) -> bool {
    name.starts_with(|it: char| it.is_ascii_alphanumeric())
        && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '-' || it == '_')
}

fn is_executable(path: &Path) -> bool {
    let Ok(metadata) = path.metadata() else { return false };
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&metadata) & 0o111 == 0 {
        return false;
    }
    metadata.is_file()
}
