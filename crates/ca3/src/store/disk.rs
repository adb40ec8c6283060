//! A folder on a disk as a [`Store`].

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use ca3_archive::document;
use ca3_format::{AtPath, Error, Files, Result, existing, in_order, inside, link_or_copy};
use rayon::prelude::*;
use tempfile::TempPath;

use super::{Durability, Local, Move, Store, key};
use crate::durable::{sync_all, sync_folder, wait_together};
use crate::new_file::{folder_of, scratch_in, temporary_in};

pub(super) struct Disk(pub PathBuf);

/// A move with its place among the others.
type Ordered<'a> = (usize, &'a Move);

impl Disk {
    fn path(&self, key: &str) -> Result<PathBuf> {
        inside(&self.0, key)
    }

    /// A file beside its final place.
    fn temporary(&self, path: &Path, bytes: &[u8], durability: Durability) -> Result<TempPath> {
        let (mut file, temporary): (File, _) = temporary_in(folder_of(path)).at(path)?;
        file.write_all(bytes).at(path)?;
        if durability == Durability::Synced {
            file.sync_all().at(path)?;
        }
        Ok(temporary)
    }

    /// Renames each new folder whose files all move, and no others, as one: the system renames one file at a time
    /// however many threads ask. The `moves` agree in their first `depth` folders. Those that are left join `single`.
    fn place_folders<'a>(
        &self,
        moves: Vec<Ordered<'a>>,
        depth: usize,
        single: &mut Vec<Ordered<'a>>,
    ) -> Result<()> {
        let mut by_folder = BTreeMap::<_, Vec<_>>::new();
        for ordered @ (_, Move { from, to, .. }) in moves {
            let folders = to.match_indices('/').nth(depth).and_then(|(end, _)| {
                let (folder, rest) = to.split_at(end);
                Some((folder, from.strip_suffix(rest)?))
            });
            match folders {
                Some(folders) => by_folder.entry(folders).or_default().push(ordered),
                None => single.push(ordered),
            }
        }
        for ((to, from), moves) in by_folder {
            let (from, to) = (self.path(from)?, self.path(to)?);
            if !to.exists() && count_files(&from) == Some(moves.len()) {
                fs::rename(&from, &to).at(&to)?;
            } else {
                fs::create_dir_all(&to).at(&to)?;
                self.place_folders(moves, depth + 1, single)?;
            }
        }
        Ok(())
    }

    /// The folders that lead to files, the root included.
    fn folders(&self, keys: &[String]) -> Result<Vec<PathBuf>> {
        let ends = keys.iter().flat_map(|key| key.match_indices('/').map(|(end, _)| &key[..end]));
        let folders: BTreeSet<_> = ends.chain([""]).collect();
        folders.into_iter().map(|folder| self.path(folder)).collect()
    }
}

impl Store for Disk {
    fn root(&self) -> &Path {
        &self.0
    }

    fn read(&self, key: &str) -> Result<Option<Vec<u8>>> {
        let path = self.path(key)?;
        let is_file = if_there(fs::metadata(&path)).at(&path)?.is_some_and(|it| it.is_file());
        is_file.then(|| document::read_bytes(&path)).transpose()
    }

    fn sizes(&self, keys: &[String]) -> Result<Vec<Option<u64>>> {
        in_order(keys.par_iter().map(|key| {
            let path = self.path(key)?;
            Ok(if_there(fs::symlink_metadata(&path)).at(&path)?.map(|it| it.len()))
        }))
    }

    fn children(&self, folder: &str) -> Result<Vec<String>> {
        let path = self.path(folder)?;
        let entries = if_there(fs::read_dir(&path)).at(&path)?.into_iter().flatten();
        entries.map(|entry| Ok(entry.at(&path)?.file_name().to_string_lossy().into())).collect()
    }

    fn list(&self, folder: &str) -> Result<Vec<String>> {
        let mut files = Vec::new();
        for child in self.children(folder)?.iter().map(|name| key(folder, name)) {
            match fs::symlink_metadata(self.path(&child)?).is_ok_and(|it| it.is_dir()) {
                true => files.extend(self.list(&child)?),
                false => files.push(child),
            }
        }
        Ok(files)
    }

    fn create(&self, key: &str, bytes: &[u8], durability: Durability) -> Result<bool> {
        let path = self.path(key)?;
        match self.temporary(&path, bytes, durability)?.persist_noclobber(&path) {
            Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => return Ok(false),
            result => result.map_err(|failure| failure.error).at(&path)?,
        }
        if durability == Durability::Synced {
            sync_folder(folder_of(&path))?;
        }
        Ok(true)
    }

    fn replace(&self, key: &str, bytes: &[u8]) -> Result<()> {
        let path = self.path(key)?;
        let temporary = self.temporary(&path, bytes, Durability::Synced)?;
        temporary.persist(&path).map_err(|failure| failure.error).at(&path)?;
        sync_folder(folder_of(&path))
    }

    fn remove(&self, keys: &[String]) -> Result<()> {
        for key in keys {
            let path = self.path(key)?;
            // A folder here is one that an interrupted overwrite has already filled with new files.
            if !path.is_dir() {
                if_there(fs::remove_file(&path)).at(&path)?;
            }
            let mut folders = path.ancestors().skip(1).take(key.matches('/').count());
            folders.all(|folder| if_there(fs::remove_dir(folder)).is_ok());
        }
        Ok(())
    }

    fn remove_folder(&self, folder: &str) -> Result<()> {
        let path = self.path(folder)?;
        // Freeing a file can wait for the disk, and a job has a receipt for every recording.
        wait_together(&path, &self.children(folder)?, |name| {
            // Folders, and errors, are left for the next step.
            fs::remove_file(path.join(name)).or(Ok(()))
        })?;
        if_there(fs::remove_dir_all(&path)).at(&path).map(drop)
    }

    fn build_in(&self, folder: &str) -> Result<Local> {
        self.fetch(folder, &[])
    }

    fn send(&self, _built: &Local, _paths: &[&str], _folder: &str) -> Result<()> {
        Ok(())
    }

    fn fetch(&self, folder: &str, _paths: &[&str]) -> Result<Local> {
        let root = if folder.is_empty() { self.0.clone() } else { self.path(folder)? };
        Ok(Local { root, _temporary: None })
    }

    fn sync(&self, keys: &[String]) -> Result<()> {
        let files = keys.iter().map(|key| self.path(key)).collect::<Result<Vec<_>>>()?;
        sync_all(&self.0, &files, &self.folders(keys)?)
    }

    fn sync_names(&self, keys: &[String]) -> Result<()> {
        let mut folders = self.folders(keys)?;
        folders.retain(|folder| folder.exists());
        sync_all(&self.0, &[], &folders)
    }

    fn place(&self, moves: &[Move], then: &[Move]) -> Result<()> {
        let mut single = Vec::new();
        self.place_folders(moves.iter().chain(then).enumerate().collect(), 0, &mut single)?;
        single.sort_by_key(|(order, _)| *order);
        single.into_iter().try_for_each(|(_, Move { from, to, size })| {
            let (from, to) = (self.path(from)?, self.path(to)?);
            let is_there = || to.metadata().is_ok_and(|found| found.len() == *size);
            match fs::rename(&from, &to) {
                Err(error) if error.kind() == ErrorKind::NotFound && is_there() => Ok(()),
                result => result.at(&to),
            }
        })
    }

    fn copy_from(&self, source: &dyn Store, moves: &[Move]) -> Result<()> {
        let staging = scratch_in(&self.0)?;
        let files = Files::new(staging.path());
        let name = staging.path().file_name().unwrap_or_default().to_string_lossy();
        let staged = in_order(moves.par_iter().map(|Move { from, to, size }| {
            ca3_core::Cancellation::check()?;
            let local = source.fetch("", &[from])?;
            let (original, copy) = (existing(&local.root, from)?, files.create(to)?);
            link_or_copy(&original, &copy)?;
            match copy.metadata().at(&copy)?.len() == *size {
                true => Ok(Move { from: key(&name, to), to: to.clone(), size: *size }),
                false => Err(Error::mismatch(
                    source.root().join(from),
                    "it was changed after it was written",
                )),
            }
        }))?;
        self.sync(&staged.iter().map(|it| it.from.clone()).collect::<Vec<_>>())?;
        self.place(&staged, &[])?;
        self.sync_names(&staged.into_iter().map(|it| it.to).collect::<Vec<_>>())
    }
}

/// The files under a folder. `None` if it cannot be read, or it or a folder in it is empty.
fn count_files(folder: &Path) -> Option<usize> {
    let entries: Vec<_> = fs::read_dir(folder)
        .ok()?
        .map(|it| it.and_then(|it| Ok((it.path(), it.file_type()?))))
        .collect::<io::Result<_>>()
        .ok()?;
    let counts = entries
        .par_iter()
        .map(|(path, kind)| if kind.is_dir() { count_files(path) } else { Some(1) });
    counts.sum::<Option<usize>>().filter(|&count| count > 0)
}

fn if_there<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}
