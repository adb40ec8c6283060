//! The one create-only document that decides what an export will be.

use std::path::PathBuf;

use ca3_core::Hash;
use ca3_format::{FileRecord, Result};
use serde::{Deserialize, Serialize};

use super::DECISION;
use super::receipt::Receipt;
use crate::store::Store;
use crate::{archive, index};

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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub archive: Option<ToArchive>,
}

/// What a decision means for an archive.
#[derive(Serialize, Deserialize)]
pub(crate) struct ToArchive {
    /// Where it is, unless the command that carries the decision out gives another place.
    pub root: PathBuf,
    /// The folder there of each of the decision's recordings.
    pub folders: Vec<String>,
    /// Its files that only the export before needs.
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

    /// The path of a file from the recording's own folder, if it is in that.
    pub fn beside_manifest<'a>(&self, path: &'a str) -> Option<&'a str> {
        archive::beside(&self.manifest.0, path)
    }
}

impl Decision {
    /// All that it publishes in the output but the index.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        let of_recordings = self.recordings.iter().flat_map(move |it| {
            let stays = move |file: &&(String, u64)| {
                self.archive.is_none() || it.beside_manifest(&file.0).is_none()
            };
            it.files.iter().chain([&it.manifest]).filter(stays)
        });
        let own = self.pages.iter().chain(&self.files).map(|file| &file.path[..]);
        of_recordings.map(|(path, _)| &path[..]).chain(own)
    }
}

/// The dataset's own files as they will be, if an append has begun to replace them and `ca3.json` is not yet
/// the new one.
pub(crate) fn interrupted_append(store: &dyn Store) -> Result<Option<Vec<FileRecord>>> {
    let Some(decision) = store.document::<Decision>(DECISION)? else { return Ok(None) };
    let current = index::hash_in(store)?;
    Ok((decision.appends && decision.base == current).then_some(decision.files))
}
