//! Carries out a decision. That can be repeated, so whichever command comes after an interruption finishes it.

use ca3_archive::document::{self, Layout};
use ca3_format::{Error, FileRecord, Result};

use super::archiving::Archiving;
use crate::index;
use crate::store::{Durability, Move, key};
use crate::work::{DECISION, Decision, Output, Waiting};

/// `ca3.json` until it is published, so that nothing in the work folder looks like an export.
pub(super) const STAGED_INDEX: &str = "index.json";

impl Waiting {
    fn is_beside_manifest(&self, (path, _): &(String, u64)) -> bool {
        self.beside_manifest(path).is_some()
    }

    fn step(&self, (path, size): &(String, u64)) -> Move {
        Move { from: key(&self.folder, path), to: path.clone(), size: *size }
    }
}

impl Decision {
    fn step(&self, file: &FileRecord) -> Move {
        Move { from: key(&self.folder, &file.path), to: file.path.clone(), size: file.size }
    }

    /// False if the output is no longer the one that it was made for.
    fn carry_out(&self, output: &Output) -> Result<bool> {
        let last = Move { to: index::FILE_NAME.into(), ..self.step(&self.index) };
        let is_pending = output.exists(&last.from)?;
        let current = index::hash_in(&**output)?;
        let archiving = Archiving::of(self, output)?;
        if is_pending && (current.is_none() || current == self.base) {
            archiving.iter().try_for_each(|it| it.fill(output))?;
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
        archiving.iter().try_for_each(Archiving::finish)?;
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
        if self.archive.is_none() {
            let manifests: Vec<_> =
                self.recordings.iter().map(|it| it.step(&it.manifest)).collect();
            output.place(&files(true), &manifests)?;
        }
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
    let layout = if decision.archive.is_some() { Layout::WITH_ARCHIVE } else { Layout::default() };
    let bytes = document::to_bytes_in(layout, decision, DECISION.as_ref())?;
    if output.create(DECISION, &bytes, Durability::Synced)? && decision.carry_out(output)? {
        return Ok(());
    }
    let problem =
        "another job has published there first; run the command again to compare with its export";
    Err(Error::file(output.root(), problem))
}

/// Finishes an interrupted publication. False if there was none.
pub(in crate::export) fn resume(output: &Output) -> Result<bool> {
    output.document::<Decision>(DECISION)?.map_or(Ok(false), |decision| decision.carry_out(output))
}
