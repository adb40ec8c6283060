//! What an earlier run with `--delete-source` has left of the inputs.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::PathBuf;

use ca3_format::{Error, Notes, Result, original_name};

use crate::index::Listed;
use crate::store::{self, is_url};
use crate::work::Failed;

/// The inputs that an earlier run, which exported `kept`, has not deleted yet.
pub(super) fn remaining(
    paths: &[PathBuf],
    kept: &[Listed],
    notes: &mut Notes,
) -> Result<Vec<PathBuf>> {
    let names: HashSet<_> = kept.iter().map(|listed| original_name(&listed.name)).collect();
    let mut remaining = Vec::new();
    for path in paths {
        let is_exported =
            |name: Option<&OsStr>| name.is_some_and(|it| names.contains(&*it.to_string_lossy()));
        let is_deleted = match is_url(path) {
            true => {
                let (folder, name) = store::around(path)?;
                !folder.exists(&name)? && store::open(path)?.children("")?.is_empty()
            }
            // Any other path that is missing is a mistake, and is told as one.
            false => {
                !path.exists() && (is_exported(path.file_stem()) || is_exported(path.file_name()))
            }
        };
        match is_deleted {
            true => {
                notes.warn(format!("{} is gone, so there is nothing to delete", path.display()))
            }
            false => remaining.push(path.clone()),
        }
    }
    Ok(remaining)
}

/// Takes out what an earlier run may have left of its sources, which is no reason to stop deleting others.
pub(super) fn spare_unreadable(kept: &[Listed], failed: &mut Vec<Failed>, notes: &mut Notes) {
    let names: HashSet<_> = kept.iter().map(|listed| &listed.name).collect();
    failed.retain(|failed| {
        !(failed.path.is_dir() && matches!(failed.error.unshared(), Error::Unrecognised { .. }))
    });
    for Failed { name, error, .. } in failed.extract_if(.., |failed| names.contains(&failed.name)) {
        notes.lose(format!(
            "the input called {name} is not the recording of that name in the export, but a new take or what an \
             interrupted deletion left. It stays where it is, and could not be exported: {error}"
        ));
    }
}
