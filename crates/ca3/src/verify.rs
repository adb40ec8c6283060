use std::path::{Path, PathBuf};

use ca3_core::Ca3File;
use ca3_format::{Error, in_order};
use rayon::prelude::*;

use crate::error::all_or_named;
use crate::index::Index;
use crate::input::{Origin, Ours, Reading, Source};
use crate::progress::run_stage;
use crate::{ImportReport, ImportedRecording, Options, Progress, Result};

/// Checks CA3 files and exports, and fails with the place of any change.
///
/// A CA3 file must match its checksums and its seal. An export must rebuild to the recorded content hash,
/// its rows and videos must be what that recording gives under the stored plan, and its files must be as
/// they were written. Of a lossy export, only the last can be checked.
pub fn verify(path: &Path, options: &Options, progress: &dyn Progress) -> Result<ImportReport> {
    let Some(index) = Index::read(path)? else {
        return ImportReport::of(
            &[PathBuf::from(path)],
            options,
            (progress, "verifying"),
            |source| check(source, options),
        );
    };
    options.on_threads(|| {
        let exporter = index.exporter()?;
        let source = |listed: crate::index::Listed| Source {
            name: listed.name.clone(),
            path: path.to_owned(),
            origin: Origin::Ours(Ours::Listed(exporter, listed)),
        };
        let listed = index.listed(path)?;
        index.check_dataset(path, &listed)?;
        let sources: Vec<_> = listed.into_iter().map(source).collect();
        let results =
            run_stage(progress, "verifying", &sources, |_, source| check(source, options));
        let recordings = all_or_named(sources.iter().map(|source| source.name.as_str()), results)?;
        in_order(index.files.par_iter().map(|file| file.check(path)))?;
        Ok(ImportReport { recordings, notes: Default::default() })
    })
}

fn check(source: &Source, options: &Options) -> ca3_format::Result<ImportedRecording> {
    let mut reading = Reading::default();
    let hash = match &source.origin {
        Origin::Ca3 => *reading.promised.insert(Ca3File::open(&source.path)?.verify()?),
        Origin::Ours(ours) => {
            let exported = ours.open(&source.path)?;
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
            in_order(manifest.files.par_iter().map(|file| file.check(&source.path)))?;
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
        Origin::Foreign(_) => {
            return Err(Error::file(
                &source.path,
                "it is no CA3 file and no whole export, so it has no hash to check",
            ));
        }
    };
    ImportedRecording::new(source, hash, reading)
}
