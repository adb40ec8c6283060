//! The files of an export: where new ones go, and the sizes and hashes that pin them.

mod hashing;
mod write_back;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use ca3_core::Hash;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use self::write_back::start_write_back;
use crate::{AtPath, Error, Result, existing, inside, locked};

/// A file of an export, as it was written.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FileRecord {
    /// Its path under the export's root, with `/` between folders.
    pub path: String,
    /// Its size in bytes.
    pub size: u64,
    /// The BLAKE3 hash of its bytes.
    pub hash: Hash,
}

impl FileRecord {
    /// The record of a file with these bytes.
    pub fn of_bytes(path: String, bytes: &[u8]) -> Self {
        Self { path, size: bytes.len() as u64, hash: Hash::of(bytes) }
    }

    /// Reads a file of an export as it is now.
    pub fn measure(root: &Path, path: &str) -> Result<Self> {
        Self::measure_after(root, path, |_| {})
    }

    fn measure_after(root: &Path, path: &str, first: fn(&File)) -> Result<Self> {
        let full = existing(root, path)?;
        let file = File::open(&full).inspect(first).at(&full)?;
        let (size, hash) = hashing::measure(&file).at(&full)?;
        Ok(Self { path: path.to_owned(), size, hash })
    }

    /// Checks that the file is byte for byte as it was written.
    pub fn check(&self, root: &Path) -> Result<()> {
        if Self::measure(root, &self.path)? == *self {
            Ok(())
        } else {
            Err(changed(root.join(&self.path)))
        }
    }

    /// Checks the same of its bytes, which were read from `path`.
    pub fn check_bytes(&self, bytes: &[u8], path: &Path) -> Result<()> {
        if Hash::of(bytes) == self.hash { Ok(()) } else { Err(changed(path.to_owned())) }
    }
}

/// Gives a file a second name, which costs no room and no time, or else copies it there.
pub fn link_or_copy(from: &Path, to: &Path) -> Result<()> {
    std::fs::hard_link(from, to).or_else(|_| std::fs::copy(from, to).map(drop)).at(to)
}

fn changed(path: PathBuf) -> Error {
    Error::mismatch(path, "it was changed after the export")
}

/// Hands out the paths of new files under an export's root, and remembers them.
#[derive(Debug)]
pub struct Files {
    root: PathBuf,
    created: Mutex<Vec<String>>,
}

impl Files {
    /// No files yet under `root`.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into(), created: Mutex::default() }
    }

    /// The export's root.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Makes the folders for a new file, which the caller then writes at the path returned.
    pub fn create(&self, relative: &str) -> Result<PathBuf> {
        let path = inside(&self.root, relative)?;
        if let Some(folder) = path.parent() {
            std::fs::create_dir_all(folder).at(folder)?;
        }
        locked(&self.created).push(relative.to_owned());
        Ok(path)
    }

    /// Writes a small file.
    pub fn write(&self, relative: &str, bytes: impl AsRef<[u8]>) -> Result<()> {
        let path = self.create(relative)?;
        std::fs::write(&path, bytes).at(&path)
    }

    /// The size and hash of each file, in the order they were created.
    pub fn measure(&self) -> Result<Vec<FileRecord>> {
        let created = locked(&self.created).clone();
        let measure = |path: &String| FileRecord::measure_after(&self.root, path, start_write_back);
        created.par_iter().map(measure).collect()
    }

    /// Forgets the files in a folder, and gives their names there in order.
    #[doc(hidden)]
    pub fn forget_folder(&self, folder: &str) -> Vec<String> {
        let prefix = format!("{folder}/");
        let mut created = locked(&self.created);
        let forgotten = created.extract_if(.., |path| path.starts_with(&prefix));
        let mut names: Vec<_> = forgotten.map(|path| path[prefix.len()..].to_owned()).collect();
        names.sort();
        names
    }
}
