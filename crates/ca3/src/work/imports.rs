//! Imported recordings that wait to be written, as far as the disk has room for them.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use ca3_archive::document;
use ca3_core::Hash;
use ca3_format::{AtPath, Notes, Result};

use super::IMPORTS;
use super::folder::Output;

/// So many bytes of them may wait on any disk, and stay after they are written.
const MODEST_BYTES: u64 = 4 << 30;

pub(crate) struct Imports {
    /// Where they outlast the command. There is none in an object store, or in an output that is only read.
    folder: Option<PathBuf>,
    room: u64,
    admitted: AtomicU64,
    written: AtomicU64,
}

impl Imports {
    /// Where they `will_be_written`, they may take half of the room that is free in `scratch`.
    pub fn new(output: &Output, scratch: &Path, will_be_written: bool) -> Self {
        let free = if will_be_written { free_bytes(scratch) } else { 0 };
        Self {
            folder: output.is_guarded().then(|| output.root().join(IMPORTS)),
            room: MODEST_BYTES.max(free / 2),
            admitted: AtomicU64::new(0),
            written: AtomicU64::new(0),
        }
    }

    /// Whether one more of this size may wait.
    pub fn admits(&self, size: u64) -> bool {
        size == 0 || self.admitted.fetch_add(size, Ordering::Relaxed) + size <= self.room
    }

    /// Whether one that is written may stay, in case its episodes get other numbers.
    pub fn spares(&self, size: u64) -> bool {
        self.written.fetch_add(size, Ordering::Relaxed) + size <= MODEST_BYTES
    }

    fn path(&self, key: Hash, extension: &str) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(format!("{key:.32}.{extension}")))
    }

    /// Stores what an import had to say, and gives the place for its recording.
    pub fn place(&self, key: Hash, notes: &Notes) -> Result<Option<PathBuf>> {
        let Some((folder, path)) = self.folder.as_ref().zip(self.path(key, "json")) else {
            return Ok(None);
        };
        fs::create_dir_all(folder).at(folder)?;
        fs::write(&path, document::to_bytes(notes, &path)?).at(&path)?;
        Ok(self.path(key, "ca3"))
    }

    /// A recording that was put in its place, and its notes. It was never synced, so it may be damaged.
    pub fn find(&self, key: Hash) -> Option<(PathBuf, Notes)> {
        let (copy, path) =
            (self.path(key, "ca3").filter(|it| it.is_file())?, self.path(key, "json")?);
        Some((copy, document::parse(&document::read_bytes(&path).ok()?, &path).ok()?))
    }

    /// Whether any is there, so that it is worth hashing an input to find it.
    pub fn has_any(&self) -> bool {
        self.folder.as_ref().is_some_and(|folder| folder.exists())
    }

    /// Removes all but these. What cannot be removed now goes with the work folder.
    pub fn keep_only(&self, keys: impl Iterator<Item = Hash>) {
        let kept: HashSet<_> = keys.filter_map(|key| self.path(key, "ca3")).collect();
        let entries = self.folder.iter().flat_map(fs::read_dir).flatten().flatten();
        for path in entries.map(|entry| entry.path()) {
            if !kept.contains(&path.with_extension("ca3")) {
                let _ = fs::remove_file(path);
            }
        }
    }
}

#[cfg(target_os = "linux")]
fn free_bytes(folder: &Path) -> u64 {
    rustix::fs::statvfs(folder).map_or(0, |disk| disk.f_bavail.saturating_mul(disk.f_frsize))
}

#[cfg(not(target_os = "linux"))]
fn free_bytes(_folder: &Path) -> u64 {
    0
}
