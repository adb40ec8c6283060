//! The one create-only document that decides what an export will be.

use ca3_core::Hash;
use ca3_format::{FileRecord, Result};
use serde::{Deserialize, Serialize};

use super::DECISION;
use super::receipt::Receipt;
use crate::index;
use crate::store::Store;

#[derive(Serialize, Deserialize)]
pub(crate) struct Decision {
    /// The hash of the `ca3.json` that gives way to the new one.
    pub base: Option<Hash>,
    /// Whether that export is kept, and so stays readable throughout.
    pub appends: bool,
    pub recordings: Vec<Waiting>,
    /// The folder in which the next three wait.
    pub folder: String,
    pub pages: Vec<FileRecord>,
    pub files: Vec<FileRecord>,
    pub index: FileRecord,
    /// The file by which the target's readers know the export that is replaced.
    pub marker: Option<String>,
    /// The files of the export before that the new one does not have.
    pub stale: Vec<String>,
}

/// The files of one recording, by path and size.
#[derive(Serialize, Deserialize)]
pub(crate) struct Waiting {
    pub folder: String,
    pub files: Vec<(String, u64)>,
    pub manifest: (String, u64),
}

impl Waiting {
    pub fn of(receipt: &Receipt) -> Self {
        let entry = |file: &FileRecord| (file.path.clone(), file.size);
        let files = receipt.files.iter().map(entry).collect();
        Self { folder: receipt.folder(), files, manifest: entry(&receipt.manifest) }
    }
}

impl Decision {
    /// All that it publishes but the index.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        let of_recordings =
            self.recordings.iter().flat_map(|it| it.files.iter().chain([&it.manifest]));
        let own = self.pages.iter().chain(&self.files).map(|file| &file.path[..]);
        of_recordings.map(|(path, _)| &path[..]).chain(own)
    }
}

/// The dataset's own files as they will be, if an append has begun to replace them and `ca3.json` is not yet
/// the new one.
pub(crate) fn interrupted_append(store: &dyn Store) -> Result<Option<Vec<FileRecord>>> {
    let Some(decision) = store.document::<Decision>(DECISION)? else { return Ok(None) };
    let current = store.read(index::FILE_NAME)?.map(|bytes| Hash::of(&bytes));
    Ok((decision.appends && decision.base == current).then_some(decision.files))
}
