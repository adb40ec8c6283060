//! Exports of ours as inputs: the round trip.

use std::path::Path;

use ca3_archive::{Exported, document};
use ca3_core::Sink;
use ca3_format::{Detection, Error, Exporter, Manifest, Notes, Result, original_name};
use ca3_ingest::first_bytes;

use super::discover::foreign;
use super::naming::Found;
use super::{Origin, Reading};
use crate::export::WORK_FOLDER;
use crate::index::{self, Index, Listed};
use crate::{Options, registry};

/// Where the manifest of an exported recording is.
pub(crate) enum Ours {
    /// In the export's index.
    Listed(&'static dyn Exporter, Box<Listed>),
    /// In a recording's folder that was taken out of its export.
    Folder,
    /// Inside the file.
    File(&'static dyn Exporter),
}

/// The recordings of an export, or of a part of one. `None` if `path` is neither.
pub(super) fn find(
    path: &Path,
    options: &Options,
    notes: &mut Notes,
) -> Result<Option<Vec<Found>>> {
    let found =
        |ours| Found { path: path.to_owned(), inner_name: None, origin: Origin::Ours(ours) };
    if let Some(index) = Index::read(path)? {
        let importer = registry::importer(&index.target)
            .filter(|importer| importer.detect(path) == Detection::Certain);
        if let Some((importer, why)) =
            importer.and_then(|importer| Some((importer, why_not_rebuilt(path, &index, options)?)))
        {
            notes.warn(format!(
                "{}: {why}, so its rows are read as they are, unverified",
                path.display()
            ));
            return foreign(importer, path, options).map(Some);
        }
        return listed(path, &index, options, notes).map(Some);
    }
    if path.join(WORK_FOLDER).exists()
        || path.join(index::PAGES_FOLDER).exists() && !options.general.allow_modified
    {
        return Err(unfinished(path));
    }
    if first_bytes(&path.join(Manifest::FILE_NAME), 64)
        .windows(9)
        .any(|bytes| bytes == b"\"target\":")
    {
        return Ok(Some(vec![found(Ours::Folder)]));
    }
    for &exporter in registry::EXPORTERS.iter().filter(|_| path.is_file()) {
        // A file that cannot be opened is reported when it is read, so that it does not stop the others.
        if !matches!(exporter.open_file(path), Ok(None)) {
            return Ok(Some(vec![found(Ours::File(exporter))]));
        }
    }
    Ok(None)
}

/// The recordings of a whole export.
pub(super) fn listed(
    root: &Path,
    index: &Index,
    options: &Options,
    notes: &mut Notes,
) -> Result<Vec<Found>> {
    let (exporter, listed) = (index.exporter()?, index.listed(root)?);
    match index.check_dataset(root, &listed, notes) {
        Err(error) if options.general.allow_modified => {
            notes.warn(format!("{error}; the streams are imported without it"));
        }
        checked => drop(checked.map_err(with_remedy)?),
    }
    let found = |listed: Listed| Found {
        path: root.to_owned(),
        inner_name: Some(original_name(&listed.name)),
        origin: Origin::Ours(Ours::Listed(exporter, Box::new(listed))),
    };
    Ok(listed.into_iter().map(found).collect())
}

pub(super) fn unfinished(root: &Path) -> Error {
    let problem =
        format!("it is an unfinished export, with no {}; run the export again", index::FILE_NAME);
    Error::file(root, problem)
}

/// For a target whose rows are what people use and edit, while the round trip reads its side data: why the
/// side data cannot stand for the export, if it cannot.
fn why_not_rebuilt(root: &Path, index: &Index, options: &Options) -> Option<&'static str> {
    if index.lossy {
        return Some("it was exported with --lossy");
    }
    let listed = index.listed(root).unwrap_or_default();
    let is_there = |listed: &Listed| ca3_format::existing(root, &listed.manifest.path).is_ok();
    if !listed.is_empty() && !listed.iter().any(is_there) {
        return Some("it has lost its side files");
    }
    let rows_differ = |listed: &Listed| match index
        .exporter()
        .and_then(|exporter| listed.open(exporter, root))
    {
        Ok(exported) => exported.verify_content().is_ok() && exported.verify_rows(false).is_err(),
        Err(_) => true,
    };
    (options.general.allow_modified && (listed.is_empty() || listed.iter().any(rows_differ)))
        .then_some("it was edited")
}

fn with_remedy(error: Error) -> Error {
    match error {
        Error::Mismatch { path, problem } => Error::mismatch(
            path,
            format!("{problem}. To import it as it now is, pass --allow-modified"),
        ),
        other => other,
    }
}

impl Ours {
    pub fn open(&self, path: &Path) -> Result<Exported> {
        match self {
            Self::Listed(exporter, listed) => listed.open(*exporter, path),
            Self::Folder => {
                let file = path.join(Manifest::FILE_NAME);
                let manifest = ca3_archive::manifest::parse(&document::read_bytes(&file)?, &file)?
                    .rooted_at_folder();
                Exported::open(registry::exporter(&manifest.target)?, path, manifest)
            }
            Self::File(exporter) => Exported::open_file(*exporter, path)?
                .ok_or_else(|| Error::file(path, "it has lost its manifest")),
        }
    }

    pub(super) fn read_into(
        &self,
        path: &Path,
        sink: &mut dyn Sink,
        options: &Options,
    ) -> Result<Reading> {
        let exported = self.open(path)?;
        exported.require_complete()?;
        let mut reading = Reading::default();
        match exported.verify_content().and_then(|()| exported.verify_rows(options.general.deep)) {
            Ok(()) => reading.promised = Some(exported.manifest().content.hash),
            Err(error) if options.general.allow_modified => {
                reading
                    .notes
                    .warn(format!("{error}; the streams are imported as they now are, unverified"));
            }
            Err(error) => return Err(with_remedy(error)),
        }
        if reading.promised.is_some() {
            let changed = exported
                .manifest()
                .files
                .iter()
                .filter_map(|file| file.check(exported.root()).err());
            changed.for_each(|error| {
                reading.notes.warn(format!("{error}, but the recording and its rows verify"))
            });
        }
        for addition in exported.additions()? {
            reading.notes.lose(format!("{addition}, and is not imported"));
        }
        ca3_core::copy(&exported, sink)?;
        Ok(reading)
    }
}
