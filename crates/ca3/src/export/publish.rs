//! Publication. One create-only document decides what the export will be. Carrying that out can be
//! repeated, so whichever command comes after an interruption finishes it.

use ca3_archive::document;
use ca3_core::Hash;
use ca3_format::{Error, FileRecord, Manifest, Result};
use serde::{Deserialize, Serialize};

use super::output::{DECISION, Output};
use super::receipt::Receipt;
use crate::index;
use crate::store::{Durability, Move, Store, key};

/// `ca3.json` until it is published, so that nothing in the work folder looks like an export.
pub(super) const STAGED_INDEX: &str = "index.json";

#[derive(Serialize, Deserialize)]
pub(super) struct Decision {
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
pub(super) struct Waiting {
    folder: String,
    files: Vec<(String, u64)>,
    manifest: (String, u64),
}

impl Waiting {
    pub fn of(receipt: &Receipt) -> Self {
        let entry = |file: &FileRecord| (file.path.clone(), file.size);
        let files = receipt.files.iter().map(entry).collect();
        Self { folder: receipt.folder(), files, manifest: entry(&receipt.manifest) }
    }

    fn is_beside_manifest(&self, (path, _): &(String, u64)) -> bool {
        self.manifest
            .0
            .strip_suffix(Manifest::FILE_NAME)
            .is_some_and(|folder| path.starts_with(folder))
    }

    fn step(&self, (path, size): &(String, u64)) -> Move {
        Move { from: key(&self.folder, path), to: path.clone(), size: *size }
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

    fn step(&self, file: &FileRecord) -> Move {
        Move { from: key(&self.folder, &file.path), to: file.path.clone(), size: file.size }
    }

    /// False if the output is no longer the one that it was made for.
    fn carry_out(&self, output: &Output) -> Result<bool> {
        let last = Move { to: index::FILE_NAME.into(), ..self.step(&self.index) };
        let is_pending = output.exists(&last.from)?;
        let current = output.read(index::FILE_NAME)?.map(|bytes| Hash::of(&bytes));
        if is_pending && (current.is_none() || current == self.base) {
            if !self.appends && self.base.is_some() {
                self.take_down(output)?;
            }
            self.put_up(output, last)?;
        } else if current != Some(self.index.hash) {
            output.clear()?;
            return Ok(false);
        }
        if self.appends {
            output.remove(&self.stale)?;
        }
        output.remove(&[key(&self.folder, STAGED_INDEX)])?;
        output.clear().map(|()| true)
    }

    /// Makes the export before unreadable, and removes what the new one will not replace.
    fn take_down(&self, output: &Output) -> Result<()> {
        let mut markers = vec![index::FILE_NAME.to_owned()];
        if let Some(marker) = &self.marker {
            let is_replaced = self.files.iter().any(|file| file.path == *marker);
            if !is_replaced || output.exists(&key(&self.folder, marker))? {
                markers.push(marker.clone());
            }
        }
        markers.chunks(1).try_for_each(|marker| output.remove(marker))?;
        output.sync_names(&markers)?;
        output.remove(&self.stale)
    }

    fn put_up(&self, output: &Output, last: Move) -> Result<()> {
        // A recording's own folder can then appear at once, with its manifest.
        let files = |beside: bool| -> Vec<_> {
            let of = |it: &'_ Waiting| -> Vec<_> {
                it.files
                    .iter()
                    .filter(|file| it.is_beside_manifest(file) == beside)
                    .map(|file| it.step(file))
                    .collect()
            };
            self.recordings.iter().flat_map(of).collect()
        };
        output.place(&files(false), &[])?;
        let manifests: Vec<_> = self.recordings.iter().map(|it| it.step(&it.manifest)).collect();
        output.place(&files(true), &manifests)?;
        output.place(&self.pages.iter().map(|it| self.step(it)).collect::<Vec<_>>(), &[])?;

        let (marker, others) =
            self.files.split_last().map_or((None, &[][..]), |(it, rest)| (Some(it), rest));
        others.iter().try_for_each(|file| output.place(&[self.step(file)], &[]))?;
        // A marker must not reach the disk before what it stands for.
        output.sync_names(&self.paths().map(str::to_owned).collect::<Vec<_>>())?;
        for step in marker.map(|file| self.step(file)).into_iter().chain([last]) {
            output.place(std::slice::from_ref(&step), &[])?;
            output.sync_names(&[step.to])?;
        }
        Ok(())
    }
}

/// Publishes, unless another job has decided first.
pub(super) fn decide(output: &Output, decision: &Decision) -> Result<()> {
    let bytes = document::to_bytes(decision, DECISION.as_ref())?;
    if output.create(DECISION, &bytes, Durability::Synced)? && decision.carry_out(output)? {
        return Ok(());
    }
    let problem =
        "another job has published there first; run the command again to compare with its export";
    Err(Error::file(output.root(), problem))
}

/// Finishes an interrupted publication. False if there was none.
pub(super) fn resume(output: &Output) -> Result<bool> {
    output.document::<Decision>(DECISION)?.map_or(Ok(false), |decision| decision.carry_out(output))
}

/// The dataset's own files as they will be, if an append has begun to replace them and `ca3.json` is not yet
/// the new one.
pub(crate) fn interrupted_append(store: &dyn Store) -> Result<Option<Vec<FileRecord>>> {
    let Some(decision) = store.document::<Decision>(DECISION)? else { return Ok(None) };
    let current = store.read(index::FILE_NAME)?.map(|bytes| Hash::of(&bytes));
    Ok((decision.appends && decision.base == current).then_some(decision.files))
}
