//! The output folder. An export is built in a work folder inside it, and moved into place when it is whole.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use ca3_format::{AtPath, Error, Result, inside};

use crate::durable::{sync_files, sync_folder};
use crate::index::{self, Index};

pub(crate) const WORK_FOLDER: &str = ".ca3-work";

/// An output folder that this process alone is writing. Dropping it removes the work folder.
pub(super) struct Output {
    root: PathBuf,
    /// The export that is being replaced.
    old: Option<Index>,
    made_root: bool,
    _lock: File,
}

impl Output {
    pub fn open(root: &Path, overwrite: bool) -> Result<Self> {
        let old = Index::read(root)?;
        let made_root = !root.exists();
        if old.is_some() && !overwrite {
            return Err(Error::file(
                root,
                "it holds an export; choose another folder, or pass --overwrite",
            ));
        }
        if old.is_none()
            && !made_root
            && children(root)?.iter().any(|child| !child.ends_with(WORK_FOLDER))
        {
            return Err(Error::file(
                root,
                "it is not empty and holds no export, so it is never replaced; choose another folder",
            ));
        }
        let work = root.join(WORK_FOLDER);
        fs::create_dir_all(&work).at(root)?;
        let lock = File::create(work.join("lock")).at(&work)?;
        lock.try_lock().map_err(|_| Error::file(root, "another export is writing to it"))?;
        let output = Self { root: root.to_owned(), old, made_root, _lock: lock };
        for folder in [output.staging(), output.scratch()] {
            if folder.exists() {
                fs::remove_dir_all(&folder).at(&folder)?;
            }
            fs::create_dir(&folder).at(&folder)?;
        }
        Ok(output)
    }

    /// The root of the export while it is built.
    pub fn staging(&self) -> PathBuf {
        self.root.join(WORK_FOLDER).join("export")
    }

    /// A folder for files that are no part of the export.
    pub fn scratch(&self) -> PathBuf {
        self.root.join(WORK_FOLDER).join("scratch")
    }

    /// Moves the export into place: the dataset's own files after the recordings', and `ca3.json` last.
    pub fn publish(self, index: &Index) -> Result<()> {
        let staging = self.staging();
        let mut files = Vec::new();
        list_files(&staging, &mut files)?;
        sync_files(&files)?;
        ca3_core::Cancellation::check()?;
        if let Some(old) = &self.old {
            self.remove(old)?;
        }
        let last: Vec<_> = index
            .files
            .iter()
            .map(|file| file.path.as_str())
            .chain([index::FILE_NAME])
            .map(|path| staging.join(path))
            .collect();
        files.retain(|file| !last.contains(file));
        for file in files.iter().chain(&last) {
            let to = self.root.join(file.strip_prefix(&staging).at(file)?);
            to.parent()
                .map_or(Ok(()), fs::create_dir_all)
                .and_then(|()| fs::rename(file, &to))
                .at(&to)?;
        }
        sync_folder(&self.root)
    }

    /// Removes the files that an export lists, `ca3.json` first, and no others.
    fn remove(&self, old: &Index) -> Result<()> {
        let mut paths = vec![index::FILE_NAME.to_owned()];
        paths.extend(old.files.iter().rev().chain(&old.pages).map(|file| file.path.clone()));
        for listed in old.listed(&self.root).unwrap_or_default() {
            paths.extend(
                listed
                    .read_manifest(&self.root)
                    .into_iter()
                    .flat_map(|manifest| manifest.files)
                    .map(|file| file.path),
            );
            paths.push(listed.manifest.path);
        }
        for path in paths {
            let path = inside(&self.root, &path)?;
            if path.is_file() {
                fs::remove_file(&path).at(&path)?;
            }
            // Only empty folders can be removed, and the work folder keeps the root from being one.
            path.ancestors().skip(1).all(|folder| fs::remove_dir(folder).is_ok());
        }
        Ok(())
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        // What cannot be removed now is cleared by the next export to this folder.
        let _ = fs::remove_dir_all(self.root.join(WORK_FOLDER));
        if self.made_root {
            let _ = fs::remove_dir(&self.root);
        }
    }
}

fn children(folder: &Path) -> Result<Vec<PathBuf>> {
    fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
        .at(folder)
}

fn list_files(folder: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
    for child in children(folder)? {
        if child.is_dir() { list_files(&child, files)? } else { files.push(child) }
    }
    Ok(())
}
