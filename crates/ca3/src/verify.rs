//! `ca3 verify`, whose checks an export also makes of what it finds published.

use std::collections::BTreeSet;
use std::path::Path;

use ca3_format::{Error, Notes, in_order};
use rayon::prelude::*;

use crate::error::all_or_named;
use crate::index::{Index, Listed};
use crate::input::{Origin, Ours, Reading, Source};
use crate::options::reader_of;
use crate::progress::run_stage;
use crate::{ImportReport, ImportedRecording, Options, Progress, Result, archive, dataset, store};

/// Checks CA3 files and exports, and fails with the place of any change.
///
/// A CA3 file must match its checksums and its seal. An export must rebuild to the recorded content hash,
/// its rows and videos must be what that recording gives under the stored plan, and its files must be as
/// they were written. Of a lossy export, only the last can be checked. So it is with the files of
/// a dataset that has an archive, unless the option `archive` gives that.
pub fn verify(path: &Path, options: &Options, progress: &dyn Progress) -> Result<ImportReport> {
    let Some(index) = Index::read(path)? else {
        let check = |source: &Source| check(source, options);
        let report = ImportReport::of(&[path.into()], options, (progress, "verifying"), check)?;
        // An import takes the exports in a folder in spite of their dataset's files, and only names those.
        let roots: BTreeSet<_> = report.recordings.iter().map(|it| &it.path).collect();
        if !report.notes.losses.is_empty() {
            for root in roots {
                dataset::check_at(root, options, &mut Notes::default(), |_| Ok(()))?;
            }
        }
        return Ok(report);
    };
    options.on_threads(|| {
        let listed = index.listed_with(path, &options.general.archive)?;
        if archive::is_lacking(&listed) {
            return verify_without_archive(path, &index, &listed, options, progress);
        }
        let mut report = verify_export(path, &index, (&listed, &listed), options, progress)?;
        if !index.archived && !options.general.archive.is_empty() {
            report
                .notes
                .warn(format!("{} has no archive, so --archive was not read", path.display()));
        }
        Ok(report)
    })
}

fn verify_without_archive(
    root: &Path,
    index: &Index,
    listed: &[Listed],
    options: &Options,
    progress: &dyn Progress,
) -> Result<ImportReport> {
    let (exporter, mut notes) = (reader_of(&index.target, &options.registry), Notes::default());
    let files = dataset::check(&*exporter, root, index, listed, &mut notes)?;
    let results = run_stage(progress, "verifying", listed, |_, listed| {
        dataset::check_shown_files(root, listed).map(|()| ImportedRecording {
            name: listed.name.clone(),
            path: root.to_owned(),
            hash: listed.hash,
            verified: false,
            notes: Notes::default(),
        })
    });
    let recordings = all_or_named(listed.iter().map(|listed| listed.name.as_str()), results)?;
    files.check_bytes()?;
    notes.warn(format!(
        "{}: only the dataset's files were checked, and each is as it was written. Not checked: its archive, the \
         recordings' content hashes, and whether the rows and videos follow from the recordings. To check those \
         too, give the archive as --archive",
        root.display()
    ));
    Ok(ImportReport { recordings, notes })
}

/// Checks the dataset's own files against `all` its recordings, and `some` of those in full.
pub(crate) fn verify_export(
    root: &Path,
    index: &Index,
    (all, some): (&[Listed], &[Listed]),
    options: &Options,
    progress: &dyn Progress,
) -> Result<ImportReport> {
    let (exporter, mut notes) = (reader_of(&index.target, &options.registry), Notes::default());
    let files = dataset::check(&*exporter, root, index, all, &mut notes)?;
    let results = run_stage(progress, "verifying", some, |_, listed| {
        let origin = Origin::Ours(Ours::Listed(exporter.clone(), Box::new(listed.clone())));
        let (name, path) = (listed.name.clone(), root.to_owned());
        check(&Source { name, path, inner_name: None, origin }, options)
    });
    let recordings = all_or_named(some.iter().map(|listed| listed.name.as_str()), results)?;
    files.check_bytes()?;
    Ok(ImportReport { recordings, notes })
}

fn check(source: &Source, options: &Options) -> ca3_format::Result<ImportedRecording> {
    let mut reading = Reading::default();
    let hash = match &source.readable().origin {
        Origin::Ca3 => *reading.promised.insert(store::open_ca3(&source.path)?.verify()?),
        Origin::Ours(ours) => {
            let exported = ours.open(&source.readable().path)?;
            let manifest = exported.manifest();
            match exported.require_complete() {
                Ok(()) => {
                    exported.verify_content()?;
                    exported.verify_rows(options.general.deep)?;
                    reading.promised = Some(manifest.content.hash);
                }
                Err(why) => {
                    reading.notes.warn(format!("only the files' own hashes were checked: {why}"))
                }
            }
            in_order(manifest.files.par_iter().map(|file| exported.check_file(file)))?;
            match ours {
                Ours::Listed(_, listed) if listed.hash != manifest.content.hash => {
                    return Err(Error::mismatch(
                        &source.path,
                        format!("its index lists {} under another hash", listed.name),
                    ));
                }
                _ => manifest.content.hash,
            }
        }
        Origin::Unreadable(error) => return Err(Error::Shared(error.clone())),
        Origin::Foreign(..) | Origin::Fetched { .. } => {
            if Index::read(&source.path)?.is_some_and(|index| index.archived && !index.lossy) {
                return Err(archive::not_given(&source.path));
            }
            return Err(Error::file(
                &source.path,
                "it is no CA3 file and no whole export, so it has no hash to check",
            ));
        }
    };
    ImportedRecording::new(source, hash, reading)
}
