//! The sources of an export's works, of which each is imported no more often than it must be.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use ca3_core::Hash;
use ca3_format::{Error, Result, Revision, locked};
use tempfile::TempDir;

use super::head_start::HeadStart;
use super::request::Request;
use crate::error::{is_fatal, unless_damaged};
use crate::input::{self, Fingerprint, Fingerprinter, Opened, Origin, Source, Staged};
use crate::work::{Imports, Output, Work};

pub(super) struct Inputs {
    /// All the recordings in the works' inputs.
    pub sources: Vec<Source>,
    positions: HashMap<(PathBuf, Option<String>), usize>,
    slots: Vec<Slot>,
    fingerprinter: Fingerprinter,
    imports: Imports,
    /// It works in `scratch`, and so is dropped first.
    pub head_start: HeadStart,
    pub scratch: TempDir,
}

/// What is known of one source.
#[derive(Default)]
struct Slot {
    fingerprint: OnceLock<Option<Fingerprint>>,
    is_unknowable: AtomicBool,
    waiting: Mutex<Option<Arc<Staged>>>,
    former_hashes: Mutex<BTreeMap<Revision, Option<Hash>>>,
}

impl Inputs {
    pub fn new(sources: Vec<Source>, output: &Output, will_be_written: bool) -> Result<Self> {
        let identity = |source: &Source| (source.path.clone(), source.inner_name.clone());
        let positions = sources.iter().map(identity).zip(0..).collect();
        let (slots, scratch) =
            (sources.iter().map(|_| Slot::default()).collect(), output.scratch()?);
        let imports = Imports::new(output, scratch.path(), will_be_written);
        let (fingerprinter, head_start) = Default::default();
        Ok(Self { sources, positions, slots, fingerprinter, imports, head_start, scratch })
    }

    /// Finds the sources of works that another process has surveyed.
    pub fn reopen(request: &Request, works: &[&Work], output: &Output) -> Result<Self> {
        let paths: BTreeSet<_> = works.iter().map(|work| &work.path).collect();
        let mut sources = Vec::new();
        for path in paths {
            match input::find_outside(Some(output.root()), &[path.into()], request.options) {
                Ok((found, _)) => sources.extend(found),
                Err(error) if is_fatal(&error) => return Err(error),
                Err(error) => {
                    let (name, origin) = (String::new(), Origin::Unreadable(error.into()));
                    sources.push(Source { name, path: path.into(), inner_name: None, origin });
                }
            }
        }
        Self::new(sources, output, true)
    }

    pub fn position_of(&self, work: &Work) -> Result<usize> {
        let position = |inner_name| self.positions.get(&(work.shown_path(), inner_name)).copied();
        // An input that can no longer be opened has no inner names, and says what is wrong when it is read.
        let unreadable = |&at: &usize| matches!(self.sources[at].origin, Origin::Unreadable(_));
        position(work.inner_name.clone())
            .or_else(|| position(None).filter(unreadable))
            .ok_or_else(|| changed_since_planned(work))
    }

    pub fn source_of(&self, work: &Work) -> Result<&Source> {
        Ok(&self.sources[self.position_of(work)?])
    }

    /// That of a source's bytes, unless its import has shown that they do not tell all.
    pub fn fingerprint(&self, request: &Request, position: usize) -> Option<Hash> {
        let slot = &self.slots[position];
        let take = || self.fingerprinter.of(&self.sources[position], request.options);
        let fingerprint = slot.fingerprint.get_or_init(take).as_ref()?;
        (!slot.is_unknowable.load(Ordering::Relaxed)).then_some(fingerprint.hash)
    }

    /// The name of a source's import, which an equal input elsewhere does not share.
    fn key(&self, request: &Request, position: usize) -> Option<Hash> {
        let fingerprint = self.fingerprint(request, position)?;
        let path = input::absolute(&self.sources[position].path);
        Some(Hash::of(format!("{fingerprint}{path:?}").as_bytes()))
    }

    /// The import of a source that waits since this command or an earlier one made it.
    fn waiting(&self, request: &Request, position: usize) -> Option<(Arc<Staged>, Opened)> {
        let (source, slot) = (&self.sources[position], &self.slots[position]);
        let left = || {
            let key = self.imports.has_any().then(|| self.key(request, position))??;
            let (path, notes) = self.imports.find(key)?;
            let staged = source.describe(Staged::left_at(&path, notes).ok()?, request.options);
            Some(Arc::new(staged.ok()?))
        };
        let own = locked(&slot.waiting).clone();
        let staged = own.or_else(left)?;
        let opened = source.open(&staged).ok()?;
        *locked(&slot.waiting) = Some(staged.clone());
        Some((staged, opened))
    }

    /// Opens a source to be surveyed. If it `will_be_written`, its import waits for that where there is room.
    pub fn open(
        &self,
        request: &Request,
        position: usize,
        will_be_written: bool,
    ) -> Result<(Arc<Staged>, Opened)> {
        if let Some(found) = self.waiting(request, position) {
            return Ok(found);
        }
        let (source, slot) = (&self.sources[position], &self.slots[position]);
        self.fingerprinter.check_disks()?;
        let mut staged = source.stage_as_stored(self.scratch.path(), request.options)?;
        let taken = slot.fingerprint.get().and_then(Option::as_ref);
        if staged.notes.points_elsewhere || !taken.is_some_and(|it| it.is_current(source)) {
            slot.is_unknowable.store(true, Ordering::Relaxed);
        }
        // So few are all imported at once in any case.
        let is_small_batch = self.sources.len() <= rayon::current_num_threads();
        let waits =
            will_be_written && (is_small_batch || self.imports.admits(staged.copied_bytes()));
        if let Some(key) = self.key(request, position).filter(|_| waits)
            && let Some(place) = self.imports.place(key, &staged.notes)?
        {
            staged.leave_at(&place)?;
        }
        let staged = Arc::new(source.describe(staged, request.options)?);
        *locked(&slot.waiting) = waits.then(|| staged.clone());
        let opened = source.open(&staged)?;
        Ok((staged, opened))
    }

    /// Opens a work's recording, which must be the one that was surveyed.
    pub fn with_recording<T>(
        &self,
        request: &Request,
        work: &Work,
        act: impl FnOnce(&Opened) -> Result<T>,
    ) -> Result<T> {
        let position = self.position_of(work)?;
        let (_staged, opened) = match self.waiting(request, position) {
            Some(found) => found,
            None => {
                let (source, scratch) = (&self.sources[position], self.scratch.path());
                let staged = source.stage_as_of(work.revision, scratch, request.options)?;
                let opened = source.open(&staged)?;
                (Arc::new(staged), opened)
            }
        };
        if opened.hash()? != work.source {
            return Err(changed_since_planned(work));
        }
        act(&opened)
    }

    /// A source as a revision of its importer reads it, with its hash. `None` if that revision refuses it.
    pub fn read_as_of(
        &self,
        request: &Request,
        source: &Source,
        revision: Revision,
    ) -> Result<Option<(Hash, Staged)>> {
        let staged = source.stage_as_of(revision, self.scratch.path(), request.options);
        unless_damaged(staged.and_then(|staged| Ok((source.open(&staged)?.hash()?, staged))))
    }

    /// That hash of a work's source, which is imported for it only once.
    pub fn hash_as_of(
        &self,
        request: &Request,
        work: &Work,
        revision: Revision,
    ) -> Result<Option<Hash>> {
        let position = self.position_of(work)?;
        let known = &self.slots[position].former_hashes;
        if let Some(&hash) = locked(known).get(&revision) {
            return Ok(hash);
        }
        let hash = self.read_as_of(request, &self.sources[position], revision)?.map(|it| it.0);
        locked(known).insert(revision, hash);
        Ok(hash)
    }

    /// Frees the room of the imports that none of these works needs.
    pub fn keep_only(&self, request: &Request, works: &[Work]) {
        let needed: HashSet<_> = works.iter().flat_map(|work| self.position_of(work)).collect();
        let others = self.slots.iter().enumerate().filter(|(at, _)| !needed.contains(at));
        others.for_each(|(_, slot)| *locked(&slot.waiting) = None);
        self.imports.keep_only(needed.iter().filter_map(|&at| self.key(request, at)));
    }

    /// Frees the room of a work's import, now that it is written. A shard keeps none.
    pub fn release(&self, work: &Work, is_shard: bool) {
        let Ok(position) = self.position_of(work) else { return };
        let is_spent = |it: &mut Arc<Staged>| is_shard || !self.imports.spares(it.copied_bytes());
        if let Some(staged) = locked(&self.slots[position].waiting).take_if(is_spent) {
            staged.discard();
        }
    }
}

fn changed_since_planned(work: &Work) -> Error {
    Error::file(work.shown_path(), "it has changed since the export was planned; plan it again")
}
