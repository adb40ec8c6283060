//! What a publication removes, and what would stand in its way. All is found before anything is touched.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use ca3_format::{Error, Manifest, Result};

use crate::archive::{self, Holding};
use crate::error::unless_damaged;
use crate::export::base::Base;
use crate::export::refusal::some_of;
use crate::index::Index;
use crate::store::{self, key};
use crate::work::{Decision, Output, ToArchive};

/// Notes which files of the export before must go, and refuses to replace any file that is not its own.
pub(super) fn find_stale_files(
    output: &Output,
    base: &Base,
    decision: &mut Decision,
) -> Result<()> {
    let (mut old, mut is_all_known) = (Vec::new(), true);
    if let Some(index) = &base.index {
        old.extend(index.files.iter().chain(&index.pages).map(|file| file.path.clone()));
        if !decision.appends {
            decision.marker = index.files.last().map(|file| file.path.clone());
            is_all_known = add_recordings_files(output, index, &mut old)?;
            if let Some(part) = &mut decision.archive {
                part.stale = stale_in_archive(output, (index, base), part)?;
            }
        }
    }
    let new: Vec<_> = decision.paths().map(str::to_owned).collect();
    let (is_old, is_new): (HashSet<_>, HashSet<_>) = (old.iter().collect(), new.iter().collect());
    decision.stale = old.iter().filter(|path| !is_new.contains(path)).cloned().collect();

    let tops: HashSet<_> = output.children("")?.into_iter().collect();
    let may_exist = |path: &&String| tops.contains(path.split('/').next().unwrap_or_default());
    let doubtful: Vec<_> =
        new.iter().filter(may_exist).filter(|path| !is_old.contains(path)).cloned().collect();
    let sizes = output.sizes(&doubtful)?;
    let mut in_the_way: Vec<_> =
        doubtful.into_iter().zip(sizes).filter_map(|(path, size)| size.and(Some(path))).collect();
    if !is_all_known {
        // `--overwrite` is how a damaged export is mended, so what lies in its folders may be replaced. What would
        // stay there could pass for a part of the new one.
        in_the_way.retain(|path| !path.contains('/'));
        let folders: BTreeSet<_> =
            old.iter().chain(&new).filter_map(|it| Some(it.split_once('/')?.0)).collect();
        for folder in folders {
            let files = output.list(folder)?.into_iter();
            in_the_way
                .extend(files.filter(|path| !is_old.contains(path) && !is_new.contains(path)));
        }
    }
    let folders = new
        .iter()
        .filter(may_exist)
        .flat_map(|it| it.match_indices('/').map(|(end, _)| &it[..end]));
    let folders: BTreeSet<_> = folders.filter(|_| !output.is_remote()).collect();
    let blocks =
        |folder: &String| !is_old.contains(folder) && !can_take_files(output.root(), folder);
    in_the_way.extend(folders.into_iter().map(str::to_owned).filter(blocks));
    if in_the_way.is_empty() {
        return Ok(());
    }
    let problem = format!(
        "files that its export does not list are in the way: {}. Move them, and run the command again",
        some_of(&in_the_way)
    );
    Err(Error::file(output.root(), problem))
}

/// Whether a folder is free to be made, or is one that files can be renamed into.
fn can_take_files(root: &Path, folder: &str) -> bool {
    let path = root.join(folder);
    let Ok(found) = path.metadata() else { return !path.is_symlink() };
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        if root.metadata().is_ok_and(|root| root.dev() != found.dev()) {
            return false;
        }
    }
    found.is_dir()
}

/// The files that the export before has in the archive of the new one, and that this does not need. Only those
/// that can still be named are removed.
fn stale_in_archive(
    output: &Output,
    (index, base): (&Index, &Base),
    part: &ToArchive,
) -> Result<Vec<String>> {
    let holding = Holding::of(&*store::open(&part.root)?)?;
    if !matches!(holding, Holding::Archive(label) if label.names(base.hash)) {
        return Ok(Vec::new());
    }
    let mut listed = unless_damaged(index.listed(output.root()))?.unwrap_or_default();
    archive::attach(&mut listed, &part.root);
    let (kept, mut stale): (HashSet<_>, _) = (part.folders.iter().collect(), Vec::new());
    for listed in &listed {
        let Some(old) = listed.archived.as_ref().filter(|it| !kept.contains(&it.folder)) else {
            continue;
        };
        let manifest = unless_damaged(listed.read_manifest(&**output, ""))?;
        let files =
            manifest.iter().flat_map(|it| &it.files).filter_map(|it| listed.in_archive(&it.path));
        stale.extend(files.chain([Manifest::FILE_NAME]).map(|path| key(&old.folder, path)));
    }
    Ok(stale)
}

/// False if the export is too damaged to name them all.
fn add_recordings_files(output: &Output, index: &Index, paths: &mut Vec<String>) -> Result<bool> {
    let listed = unless_damaged(index.listed(output.root()))?;
    let mut is_whole = listed.is_some();
    for listed in listed.unwrap_or_default() {
        if let Some(archived) = listed.archived {
            paths.extend(archived.files.into_iter().map(|file| file.path));
            continue;
        }
        let manifest = unless_damaged(listed.read_manifest(&**output, ""))?;
        is_whole &= manifest.is_some();
        paths
            .extend(manifest.into_iter().flat_map(|manifest| manifest.files).map(|file| file.path));
        paths.push(listed.manifest.path);
    }
    Ok(is_whole)
}
