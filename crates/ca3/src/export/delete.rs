//! `--delete-source`: an input goes only when the published export is proved to hold all of it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use ca3_format::{AtPath, Error, Notes, Result};

use super::survey::{Inputs, Work, source_hash};
use super::{ExportReport, Request};
use crate::index::{self, Index};
use crate::input::{Origin, Source};
use crate::progress::run_stage;
use crate::store::{self, is_url};
use crate::verify::verify_export;

/// The inputs that an earlier run has not deleted yet.
pub(super) fn remaining(paths: &[PathBuf], notes: &mut Notes) -> Result<Vec<PathBuf>> {
    let mut remaining = Vec::new();
    for path in paths {
        let is_file = match is_url(path) {
            true => store::around(path).and_then(|(folder, name)| folder.exists(&name))?,
            false => path.is_file(),
        };
        let is_shown = |key: &String| !key.split('/').any(|part| part.starts_with('.'));
        if is_file || store::open(path)?.list("")?.iter().any(is_shown) {
            remaining.push(path.clone());
        } else {
            notes.warn(format!(
                "{} is gone or empty, so there is nothing to delete",
                path.display()
            ));
        }
    }
    Ok(remaining)
}

pub(super) fn delete_sources(
    request: &Request,
    out: &Path,
    exported: &[&Work],
    inputs: &Inputs,
    report: &mut ExportReport,
) -> crate::Result<()> {
    verify_published(request, out, exported)?;
    // A day may have passed since the survey, so each source is read once more.
    let checks = run_stage(request.progress, "checking", exported, |_, work| {
        let position = inputs.position_of(work)?;
        check_source(request, work, inputs, &inputs.sources[position]).map(|()| position)
    });
    ca3_core::Cancellation::check()?;
    let proved: HashSet<_> = checks.iter().flatten().copied().collect();
    let unproved =
        inputs.sources.iter().enumerate().filter(|(position, _)| !proved.contains(position));
    let needed: HashSet<_> = unproved.map(|(_, source)| &source.path).collect();

    // All are listed before any is deleted, since several recordings may share a file.
    let list = |position: usize| {
        let source = &inputs.sources[position];
        Ok((source, files_of(source, needed.contains(&source.path), out)?))
    };
    let lists: Vec<Result<_>> = checks.into_iter().map(|check| check.and_then(list)).collect();
    let mut deleted = HashSet::new();
    for (work, listed) in exported.iter().zip(lists) {
        let removed = listed.and_then(|(source, files)| {
            for file in files.into_iter().filter(|file| deleted.insert(file.clone())) {
                remove(&file, &source.path)?;
                report.deleted.push(file);
            }
            Ok(())
        });
        if let Err(error) = removed {
            report.notes.lose(format!("the source of {} was not deleted: {error}", work.name));
        }
    }
    Ok(())
}

fn verify_published(request: &Request, out: &Path, exported: &[&Work]) -> crate::Result<()> {
    let index = Index::read(out)?.ok_or_else(|| Error::missing(out.join(index::FILE_NAME)))?;
    let all = index.listed(out)?;
    let by_name: HashMap<_, _> = all.iter().map(|listed| (&listed.name, listed)).collect();
    let find = |work: &&Work| match by_name.get(&work.name) {
        Some(&listed) if listed.hash == work.source && !index.lossy => Ok(listed.clone()),
        _ => Err(Error::mismatch(
            out,
            format!("it does not hold all of {}, so nothing is deleted", work.name),
        )),
    };
    let some = exported.iter().map(find).collect::<Result<Vec<_>>>()?;
    verify_export(out, &index, (&all, &some), request.options, request.progress).map(drop)
}

fn check_source(request: &Request, work: &Work, inputs: &Inputs, source: &Source) -> Result<()> {
    let kept = |why| Err(Error::file(&source.path, why));
    match (&source.origin, &source.readable().origin) {
        (_, Origin::Ours(_)) => return kept("it is an export; remove it yourself"),
        (Origin::Fetched { .. }, _) => {
            return kept("in an object store only CA3 files are deleted; remove it yourself");
        }
        _ => {}
    }
    let staged = inputs.stage(request, source)?;
    if !staged.notes.losses.is_empty() {
        return kept("its import left something behind");
    }
    if source_hash(&store::open_ca3(&staged.path)?)? != work.source {
        return kept("it has changed since it was exported");
    }
    Ok(())
}

/// The files that hold a source, and nothing else that is needed.
fn files_of(source: &Source, is_shared: bool, out: &Path) -> Result<Vec<PathBuf>> {
    let path = &source.path;
    let kept = |why| Err(Error::file(path, why));
    let listed = || match &source.origin {
        Origin::Foreign(entry) => entry.files(),
        _ => None,
    };
    let files = if path.is_dir() {
        listed().unwrap_or_else(|| {
            kept("its format has files that are not imported; remove it yourself")
        })?
    } else if is_shared {
        return kept("it also holds a recording that must stay");
    } else if is_url(path) {
        return Ok(vec![path.clone()]);
    } else {
        vec![path.clone()]
    };
    let (input, out) = (path.canonicalize().at(path)?, out.canonicalize().ok());
    for file in &files {
        let folder = crate::new_file::folder_of(file).canonicalize().at(file)?;
        if out.as_ref().is_some_and(|out| folder.starts_with(out)) {
            return kept("it lies inside the export");
        } else if path.is_dir() && !folder.starts_with(&input) {
            return kept("it links to a folder elsewhere; remove it yourself");
        }
    }
    Ok(files)
}

/// Removes a file, and the folders of the input that this empties.
fn remove(file: &Path, input: &Path) -> Result<()> {
    if is_url(file) {
        return store::around(file).and_then(|(folder, name)| folder.remove(&[name]));
    }
    std::fs::remove_file(file).at(file)?;
    let mut folders = file.ancestors().skip(1).take_while(|folder| folder.starts_with(input));
    folders.all(|folder| std::fs::remove_dir(folder).is_ok());
    Ok(())
}
