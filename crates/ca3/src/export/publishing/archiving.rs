//! An archive's part in a decision. It gains its new files before the dataset changes, and loses its old ones
//! after, so whichever dataset a reader finds has its archive whole.

use ca3_format::{Error, Result};

use crate::archive::{self, Holding, Label};
use crate::durable::sync_folder;
use crate::index;
use crate::new_file::folder_of;
use crate::store::{self, Durability, Move, Store, key};
use crate::work::{Decision, Output, ToArchive};

/// So many files are copied at a time, and an interruption costs no more.
const WAVE: usize = 4096;

pub(super) struct Archiving<'a> {
    decision: &'a Decision,
    part: &'a ToArchive,
    store: Box<dyn Store>,
}

impl<'a> Archiving<'a> {
    pub fn of(decision: &'a Decision, output: &Output) -> Result<Option<Self>> {
        let Some(part) = &decision.archive else { return Ok(None) };
        let store = store::open(output.archive.as_ref().unwrap_or(&part.root))?;
        Ok(Some(Self { decision, part, store }))
    }

    /// Takes the archive for the new dataset, and copies the recordings' own folders there.
    pub fn fill(&self, output: &Output) -> Result<()> {
        self.claim()?;
        self.remove_temporaries()?;
        let mut moves = Vec::new();
        for (waiting, folder) in self.decision.recordings.iter().zip(&self.part.folders) {
            moves.extend(waiting.files.iter().chain([&waiting.manifest]).filter_map(
                |(path, size)| {
                    let to = key(folder, waiting.beside_manifest(path)?);
                    Some(Move { from: key(&waiting.folder, path), to, size: *size })
                },
            ));
        }
        // An overwrite copies even what seems to be there, since that is how a damaged archive is mended.
        if self.decision.appends || self.decision.base.is_none() {
            let keys: Vec<_> = moves.iter().map(|it| it.to.clone()).collect();
            let mut sizes = self.store.sizes(&keys)?.into_iter();
            moves.retain(|it| sizes.next().flatten() != Some(it.size));
            self.store.sync_names(&keys)?;
        }
        moves.chunks(WAVE).try_for_each(|wave| self.store.copy_from(&**output, wave))
    }

    /// Once the new dataset stands, makes the archive that one's alone.
    pub fn finish(&self) -> Result<()> {
        let new = self.decision.index.hash;
        if !matches!(Holding::of(&*self.store)?, Holding::Archive(it) if it.names(Some(new))) {
            return Err(self.not_its_own());
        }
        self.store.remove(&self.part.stale)?;
        self.store.replace(index::FILE_NAME, &Label { archive_of: vec![new] }.to_bytes()?)?;
        self.remove_temporaries()
    }

    fn claim(&self) -> Result<()> {
        let (base, new) = (self.decision.base, self.decision.index.hash);
        match Holding::of(&*self.store)? {
            Holding::Archive(label) if label.names(Some(new)) => Ok(()),
            Holding::Archive(label) if label.names(base) => {
                let label = Label { archive_of: base.into_iter().chain([new]).collect() };
                self.store.replace(index::FILE_NAME, &label.to_bytes()?)
            }
            Holding::Nothing if !self.decision.appends => {
                let label = Label { archive_of: vec![new] }.to_bytes()?;
                if !self.store.create(index::FILE_NAME, &label, Durability::Synced)? {
                    return Err(self.not_its_own());
                }
                if self.store.is_remote() {
                    Ok(())
                } else {
                    sync_folder(folder_of(self.store.root()))
                }
            }
            _ => Err(self.not_its_own()),
        }
    }

    fn remove_temporaries(&self) -> Result<()> {
        let mut names = self.store.children("")?;
        names.retain(|name| archive::is_temporary(name));
        self.store.remove(&names)?;
        names.iter().try_for_each(|name| self.store.remove_folder(name))
    }

    fn not_its_own(&self) -> Error {
        let problem = "it is not the archive of the export that is being published; run the command again \
                       with the right --archive";
        Error::file(self.store.root(), problem)
    }
}
