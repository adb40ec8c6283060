//! The output folder, and the work folder inside it.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::hash::{BuildHasher, RandomState};
use std::ops::Deref;
use std::path::{Path, PathBuf};

use ca3_format::{AtPath, Error, Result};
use serde::Deserialize;
use tempfile::TempDir;

use super::{
    ATTEMPTS, DECISION, FAILURES, IMPORTS, LOCK, PLAN, PLAN_PAGES, RECEIPTS, SCRATCH, SURVEYS,
    WORK_FOLDER,
};
use crate::durable::sync_folder;
use crate::index;
use crate::new_file::{folder_of, scratch_in};
use crate::store::{self, Store, key};

/// What systems put in an empty folder.
pub(crate) const LITTER: [&str; 3] = [".DS_Store", "lost+found", "Thumbs.db"];

/// Dropping it removes a work folder that holds nothing worth resuming.
pub(crate) struct Output {
    store: Box<dyn Store>,
    lock: Option<(File, Access)>,
    made_root: bool,
    /// Where its recordings' own folders go, if not into it.
    pub archive: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Alone,
    /// Beside other shards of the same job.
    Shared,
    /// On a file system without locks, where others may be at work as in an object store.
    Unguarded,
}

impl Deref for Output {
    type Target = dyn Store;

    fn deref(&self) -> &Self::Target {
        &*self.store
    }
}

impl Output {
    pub fn open(root: &Path) -> Result<Self> {
        if root.is_file() {
            return Err(Error::file(
                root,
                "it is a file, and an export is a folder; choose another name",
            ));
        }
        Ok(Self { store: store::open(root)?, lock: None, made_root: false, archive: None })
    }

    /// Refuses a folder that is someone else's.
    pub fn check_ours(&self) -> Result<()> {
        let is_foreign = |name: &String| name != WORK_FOLDER && !LITTER.contains(&name.as_str());
        // In this order, since a publication that ends meanwhile writes the index before it removes the other.
        if self.children("")?.iter().any(is_foreign)
            && !self.exists(DECISION)?
            && !self.exists(index::FILE_NAME)?
        {
            return Err(Error::file(
                self.root(),
                "it is not empty and holds no export, so it is never replaced; choose another folder",
            ));
        }
        Ok(())
    }

    /// Keeps other commands out, on a disk. In an object store only the decision to publish does that.
    pub fn lock(&mut self, access: Access) -> Result<()> {
        if self.is_remote() || self.lock.is_some() {
            return Ok(());
        }
        let (root, path) = (self.root().to_owned(), self.root().join(LOCK));
        let busy =
            || Error::file(&root, "another export is writing to it; wait for that one to end");
        let is_new = !root.exists();
        fs::create_dir_all(folder_of(&path)).at(&root)?;
        let open = File::options().read(true).write(true).create(true).truncate(false).open(&path);
        let file = open.at(&path)?;
        let access =
            match if access == Access::Alone { file.try_lock() } else { file.try_lock_shared() } {
                Err(TryLockError::WouldBlock) => return Err(busy()),
                // The command that had the lock may have removed the file since it was opened.
                Ok(()) if !is_same_file(&file, &path) => return Err(busy()),
                Ok(()) => access,
                Err(TryLockError::Error(_)) => Access::Unguarded,
            };
        (self.lock, self.made_root) = (Some((file, access)), is_new);
        if is_new {
            sync_folder(folder_of(&root))?;
        }
        if access == Access::Alone { self.remove_folder(SCRATCH) } else { Ok(()) }
    }

    /// Whether this command holds the lock of a work folder on a disk.
    pub fn is_guarded(&self) -> bool {
        matches!(self.lock, Some((_, Access::Alone | Access::Shared)))
    }

    fn is_alone(&self) -> bool {
        matches!(self.lock, Some((_, Access::Alone)))
    }

    /// A folder for files that are no part of the export: on the output's disk, if that is being written.
    pub fn scratch(&self) -> Result<TempDir> {
        let own: Option<PathBuf> = self.lock.as_ref().map(|_| self.root().join(SCRATCH));
        scratch_in(&own.unwrap_or_else(std::env::temp_dir))
    }

    /// Frees the room of all waiting files but these, if no other command can be using them.
    pub fn sweep(&self, kept: impl Iterator<Item = String>) -> Result<()> {
        if !self.is_alone() {
            return Ok(());
        }
        let (kept, mut waiting): (HashSet<_>, _) = (kept.collect(), self.list(ATTEMPTS)?);
        waiting.retain(|key| !kept.contains(key));
        self.remove(&waiting)
    }

    /// Removes the plan and all its work. The decision goes last, so that an interruption is noticed.
    pub fn clear(&self) -> Result<()> {
        self.remove(&[PLAN.into()])?;
        [RECEIPTS, FAILURES, PLAN_PAGES, ATTEMPTS, IMPORTS, SURVEYS]
            .iter()
            .try_for_each(|it| self.remove_folder(it))?;
        self.remove(&[DECISION.into()])
    }

    fn is_worth_resuming(&self) -> Result<bool> {
        #[derive(Deserialize)]
        struct PlanHead {
            frozen: bool,
        }
        let has_receipts =
            || Ok::<_, Error>(!self.children(RECEIPTS)?.iter().all(|it| it.starts_with('.')));
        Ok(self.exists(DECISION)?
            || match self.document::<PlanHead>(PLAN)? {
                Some(plan) => plan.frozen || has_receipts()?,
                None => false,
            })
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        let is_unguarded = matches!(self.lock, Some((_, Access::Unguarded)));
        if !(self.is_alone() || is_unguarded) || self.is_worth_resuming().unwrap_or(true) {
            return;
        }
        // What cannot be removed now is cleared by the next command.
        let names = self.children(WORK_FOLDER).unwrap_or_default();
        for key in names.iter().map(|name| key(WORK_FOLDER, name)).filter(|key| key != LOCK) {
            let path = self.root().join(key);
            let _ = match is_unguarded {
                true => fs::remove_dir(path),
                false => fs::remove_dir_all(&path).or_else(|_| fs::remove_file(path)),
            };
        }
        // The lock goes last. On NFS its folder can be removed only once it is closed.
        let _ = fs::remove_file(self.root().join(LOCK));
        self.lock = None;
        let _ = fs::remove_dir(self.root().join(WORK_FOLDER));
        if self.made_root {
            let _ = fs::remove_dir(self.root());
        }
    }
}

/// Tells one attempt at some work from all others, on any machine.
pub(crate) fn new_attempt() -> String {
    format!(
        "{:016x}",
        RandomState::new().hash_one((std::process::id(), std::time::SystemTime::now()))
    )
}

pub(crate) fn attempt_folder(attempt: &str) -> String {
    key(ATTEMPTS, attempt)
}

#[cfg(unix)]
fn is_same_file(file: &File, path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    file.metadata().is_ok_and(|open| fs::metadata(path).is_ok_and(|now| now.ino() == open.ino()))
}

#[cfg(not(unix))]
fn is_same_file(_file: &File, path: &Path) -> bool {
    path.exists()
}
