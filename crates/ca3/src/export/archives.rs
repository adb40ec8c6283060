//! Which of the archives that a command is given is its output's. The others must be those of its inputs.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use ca3_format::{Error as FormatError, Exporter};

use super::request::Request;
use crate::archive::Holding;
use crate::input::{self, Origin, Ours, Source};
use crate::work::{DECISION, Decision, Output};
use crate::{Error, Options, Result, index, store};

/// The output's is an empty one, or else the one of the export that is there.
pub(super) fn choose(options: &Options, output: &mut Output) -> Result<()> {
    let general = &options.general;
    if general.archive.is_empty() {
        return Ok(());
    }
    // In this order, since a publication that ends meanwhile writes the index before it removes the other.
    let pending = output.document::<Decision>(DECISION)?;
    let mut ours = vec![index::hash_in(&**output)?];
    ours.extend(pending.iter().flat_map(|it| [it.base, Some(it.index.hash)]));
    let (mut empty, mut named) = (Vec::new(), Vec::new());
    for root in &general.archive {
        check_apart(root, output.root())?;
        match Holding::of(&*store::open(root)?)? {
            Holding::Nothing => empty.push(root),
            Holding::Archive(label) if ours.iter().any(|&it| label.names(it)) => named.push(root),
            Holding::Archive(_) => {}
            Holding::Other => {
                let problem = "it is not empty and is no archive, so nothing is written there; choose \
                               another folder for --archive";
                return Err(FormatError::file(root, problem).into());
            }
        }
    }
    // An export of an export can equal its input, and then the two archives are alike too.
    let begun = pending.and_then(|it| it.archive).map(|it| real(&it.root));
    if let Some(&root) = named.iter().find(|root| Some(real(root)) == begun) {
        named = vec![root];
    } else if !general.overwrite && !general.append {
        named.drain(..named.len().saturating_sub(1));
    }
    output.archive = match if empty.is_empty() { &named[..] } else { &empty[..] } {
        [] => None,
        [only] => Some(only.to_path_buf()),
        [one, other, ..] => {
            return Err(Error::usage(format!(
                "both {} and {} could be the archive of {}; give one empty folder for it",
                one.display(),
                other.display(),
                output.root().display()
            )));
        }
    };
    Ok(())
}

pub(super) fn check_target(exporter: &dyn Exporter, output: &Output) -> Result<()> {
    match output.archive.as_ref().filter(|_| !exporter.takes_archive()) {
        Some(root) => Err(Error::usage(format!(
            "--archive {} is the archive of no input, and --to {} cannot have one: only a LeRobot export has \
             round-trip data that its readers do not use",
            root.display(),
            exporter.name()
        ))),
        None => Ok(()),
    }
}

/// Refuses an archive that belongs to neither the output nor an input, and to change one that an input needs.
pub(super) fn check_inputs(request: &Request, output: &Output, sources: &[Source]) -> Result<()> {
    let (general, mut read) = (&request.options.general, HashSet::new());
    for source in sources.iter().filter(|_| !general.archive.is_empty()) {
        match &source.readable().origin {
            Origin::Ours(Ours::Listed(_, listed)) => read
                .extend(listed.archived.iter().filter_map(|it| Some((it.root()?, &source.path)))),
            // Its own error says what is wrong with the archives.
            Origin::Unreadable(error) if error.is_mismatch() && !general.keep_going => {
                return Ok(());
            }
            _ => {}
        }
    }
    let ours = index::hash_in(&**output)?;
    for root in &general.archive {
        let mut readers = read.iter().filter(|it| it.0 == root).map(|it| it.1);
        let problem = if output.archive.as_ref() == Some(root) {
            let is_elsewhere = |path: &&PathBuf| real(path) != real(output.root());
            let Some(input) = readers.find(is_elsewhere).filter(|_| general.overwrite) else {
                continue;
            };
            format!(
                "it is also the archive of the input {}, so it is not replaced",
                input.display()
            )
        } else {
            let holding = Holding::of(&*store::open(root)?)?;
            if readers.next().is_some() || matches!(holding, Holding::Archive(it) if it.names(ours))
            {
                continue;
            }
            "it is the archive of another dataset, so it is left as it is".to_owned()
        };
        let problem = format!("{problem}; give an empty folder as --archive");
        return Err(FormatError::file(root, problem).into());
    }
    Ok(())
}

fn check_apart(archive: &Path, out: &Path) -> Result<()> {
    let (one, other) = (real(archive), real(out));
    match one.starts_with(&other) || other.starts_with(&one) {
        true => Err(Error::usage(format!(
            "--archive {} and the output {} must not lie inside each other",
            archive.display(),
            out.display()
        ))),
        false => Ok(()),
    }
}

/// Where a folder is or would be, with links resolved.
fn real(path: &Path) -> PathBuf {
    let path = input::absolute(path);
    let resolved =
        |part: &Path| Some(part.canonicalize().ok()?.join(path.strip_prefix(part).ok()?));
    path.ancestors().find_map(resolved).unwrap_or(path.clone())
}
