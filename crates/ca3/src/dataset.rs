//! Checks the files of an export that belong to no one recording.

use std::path::Path;

use ca3_archive::{dataset_timesync, document};
use ca3_format::{Exporter, FileRecord, Members, Notes, Result, in_order};
use rayon::prelude::*;

use crate::index::{self, Index, Listed, Recordings};
use crate::options::reader_of;
use crate::store::{self, Local};
use crate::work::interrupted_append;
use crate::{Options, archive};

/// Those files, where they can be read.
pub(crate) struct DatasetFiles<'a> {
    local: Local,
    records: &'a [FileRecord],
    /// What an interrupted append may have put in their place.
    successors: Vec<FileRecord>,
}

/// Checks what the target's files say of the whole dataset, unless the manifests are in an archive that is lacking.
pub(crate) fn check<'a>(
    exporter: &dyn Exporter,
    root: &Path,
    index: &'a Index,
    listed: &[Listed],
    notes: &mut Notes,
) -> Result<DatasetFiles<'a>> {
    let store = &*store::open(root)?;
    let paths: Vec<_> = index.files.iter().map(|file| file.path.as_str()).collect();
    let successors = interrupted_append(store)?;
    let local = store.fetch("", &paths)?;
    if successors.is_some() {
        notes.warn(format!(
            "{}: an append to it is unfinished, so it is read as it was before; run that command again",
            root.display()
        ));
    } else if !archive::is_lacking(listed) {
        let written: &dyn Members = &Recordings::new(store, listed, Vec::new());
        document::check_rules(&index.rules, exporter.rules(), &root.join(index::FILE_NAME))?;
        exporter.check_dataset(&local.root, &index.rules, &mut written.manifests())?;
        if index.archived {
            dataset_timesync::check(&local.root, exporter, written)?;
        }
    }
    Ok(DatasetFiles { local, records: &index.files, successors: successors.unwrap_or_default() })
}

/// The same of whatever export is at `root`.
pub(crate) fn check_at<T>(
    root: &Path,
    options: &Options,
    notes: &mut Notes,
    then: impl FnOnce(DatasetFiles<'_>) -> Result<T>,
) -> Result<Option<T>> {
    let Some(index) = Index::read(root)? else { return Ok(None) };
    let exporter = &*reader_of(&index.target, &options.registry);
    let listed = index.listed_with(root, &options.general.archive)?;
    then(check(exporter, root, &index, &listed, notes)?).map(Some)
}

/// Checks that a recording's files in a dataset with an archive are byte for byte as they were written.
pub(crate) fn check_shown_files(root: &Path, listed: &Listed) -> Result<()> {
    let files = listed.archived.as_ref().map_or(&[][..], |it| &it.files);
    let paths: Vec<_> = files.iter().map(|file| file.path.as_str()).collect();
    let local = store::open(root)?.fetch("", &paths)?;
    in_order(files.par_iter().map(|file| file.check(&local.root))).map(drop)
}

impl DatasetFiles<'_> {
    /// Checks that they are byte for byte as they were written.
    pub fn check_bytes(&self) -> Result<()> {
        let root = &self.local.root;
        let check = |file: &FileRecord| {
            let is_replaced = |new: &FileRecord| new.path == file.path && new.check(root).is_ok();
            if self.successors.iter().any(is_replaced) { Ok(()) } else { file.check(root) }
        };
        in_order(self.records.par_iter().map(check)).map(drop)
    }
}
