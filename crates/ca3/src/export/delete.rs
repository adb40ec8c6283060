//! `--delete-source`: an input goes only when the published export is proved to hold all of it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ca3_format::{AtPath, Error, Result};

use super::inputs::Inputs;
use super::refusal::some_of;
use super::report::ExportReport;
use super::request::Request;
use crate::index::{self, Index};
use crate::input::{Origin, Source};
use crate::progress::run_stage;
use crate::store::{self, is_url};
use crate::verify::verify_export;
use crate::work::Work;

const CHANGED: &str = "it has changed since it was exported";

/// A file to delete, with its size and its time of change if it is on a disk.
type Doomed = (PathBuf, Option<(u64, SystemTime)>);

pub(super) fn delete_sources(
    request: &Request,
    out: &Path,
    exported: &[&Work],
    inputs: &Inputs,
    report: &mut ExportReport,
) -> crate::Result<()> {
    verify_published(request, out, exported)?;
    // A day may have passed since the survey. The files are noted first, so that any later change shows.
    let checks = run_stage(request.progress, "checking", exported, |_, work| {
        let position = inputs.position_of(work)?;
        let files = files_of(&inputs.sources[position], out)?;
        check_source(request, work, inputs, &inputs.sources[position]).map(|()| (position, files))
    });
    let proved: HashSet<_> = checks.iter().flatten().map(|(position, _)| *position).collect();
    let unproved =
        inputs.sources.iter().enumerate().filter(|(position, _)| !proved.contains(position));
    let needed: HashSet<_> = unproved.map(|(_, source)| &source.path).collect();

    let mut deleted = HashSet::new();
    for (work, check) in exported.iter().zip(checks) {
        ca3_core::Cancellation::check()?;
        let removed = check.and_then(|(position, files)| {
            let source = &inputs.sources[position];
            if deleted.contains(&source.path) {
                return Ok(());
            } else if !source.path.is_dir() && needed.contains(&source.path) {
                return Err(Error::file(&source.path, "it also holds a recording that must stay"));
            } else if files_of(source, out)? != files {
                return Err(Error::file(&source.path, CHANGED));
            }
            for (file, _) in files {
                remove(&file, &source.path)?;
                deleted.insert(file.clone());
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
    let all = index.listed_with(out, &request.options.general.archive)?;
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

/// The newest revision of its importer is the judge, since an earlier one may have overlooked something.
fn check_source(request: &Request, work: &Work, inputs: &Inputs, source: &Source) -> Result<()> {
    let staged = source.stage(inputs.scratch.path(), request.options)?;
    let problem = if !staged.notes.losses.is_empty() {
        "its import left something behind".to_owned()
    } else if !staged.notes.passed_over.is_empty() {
        format!("it holds more than the export keeps: {}", some_of(&staged.notes.passed_over))
    } else if source.open(&staged)?.hash()? == work.source {
        return Ok(());
    } else if work.revision < source.revision() {
        "this release reads it differently from the one that exported it".to_owned()
    } else {
        CHANGED.to_owned()
    };
    Err(Error::file(&source.path, problem))
}

/// The files that hold a source, if they can be told and are its own.
fn files_of(source: &Source, out: &Path) -> Result<Vec<Doomed>> {
    let path = &source.path;
    let kept = |why: &str| {
        Error::file(path, format!("{why}; see what it holds before you remove it yourself"))
    };
    let files = match (&source.origin, &source.readable().origin) {
        (_, Origin::Ours(_)) => return Err(kept("it is an export")),
        (Origin::Fetched { .. }, _) => {
            return Err(kept("in an object store only CA3 files are deleted"));
        }
        _ if is_url(path) => return Ok(vec![(path.clone(), None)]),
        // With a slash at its end, a link to a folder would be taken for that folder.
        _ if path.components().as_path().is_symlink() => return Err(kept("it is a link")),
        (Origin::Foreign(_, entry), _) if path.is_dir() => {
            entry.files().ok_or_else(|| kept("its format has files that are not imported"))??
        }
        _ => vec![path.clone()],
    };
    let (input, out) = (path.canonicalize().at(path)?, out.canonicalize().ok());
    let doomed = |file: PathBuf| {
        let real = file.canonicalize().at(&file)?;
        if out.as_ref().is_some_and(|out| real.starts_with(out)) {
            return Err(Error::file(path, "it lies inside the export"));
        } else if !real.starts_with(&input) {
            return Err(kept("it links to files elsewhere"));
        }
        let state = real.metadata().and_then(|it| Ok((it.len(), it.modified()?))).at(&file)?;
        Ok((file, Some(state)))
    };
    files.into_iter().map(doomed).collect()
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
