//! Exports of ours as inputs: the round trip.

use std::path::Path;
use std::sync::Arc;

use ca3_archive::{Exported, document};
use ca3_format::{
    Detection, Error, Exporter, Manifest, Notes, Registry, Result, in_order, original_name,
};
use ca3_ingest::limits::read_start;
use rayon::prelude::*;

use super::discover::foreign;
use super::naming::Found;
use super::{Origin, Reading};
use crate::error::is_fatal;
use crate::index::{self, Index, Listed};
use crate::options::reader_of;
use crate::work::WORK_FOLDER;
use crate::{Options, dataset};

/// Where the manifest of an exported recording is.
pub(crate) enum Ours {
    /// In the export's index.
    Listed(Arc<dyn Exporter>, Box<Listed>),
    /// In a recording's folder that was taken out of its export.
    Folder(Registry),
    /// Inside the file.
    File(Arc<dyn Exporter>),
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
        let importer = options
            .registry
            .importer(&index.target)
            .filter(|importer| importer.detect(path) == Detection::Certain);
        if let Some(importer) = importer.filter(|_| is_read_without_archive(&index, options)) {
            check_without_archive(path, &index, options, notes)?;
            return foreign(importer, path, options).map(Some);
        }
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
    if read_start(&path.join(Manifest::FILE_NAME), 64)?
        .windows(9)
        .any(|bytes| bytes == b"\"target\":")
    {
        return Ok(Some(vec![found(Ours::Folder(options.registry.clone()))]));
    }
    let as_any_file = options.general.from.as_deref().filter(|_| options.general.allow_modified);
    for exporter in options.registry.exporters().iter().filter(|_| path.is_file()) {
        let importer = as_any_file.and_then(|name| options.registry.importer(name));
        if importer
            .is_some_and(|it| it.name() == exporter.name() && it.detect(path) == Detection::Certain)
        {
            continue;
        }
        // A file that cannot be opened is reported when it is read, so that it does not stop the others.
        if !matches!(exporter.open_file(path), Ok(None)) {
            return Ok(Some(vec![found(Ours::File(exporter.clone()))]));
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
    let exporter = reader_of(&index.target, &options.registry);
    let listed = index.listed_with(root, &options.general.archive)?;
    if let Err(error) = dataset::check(&*exporter, root, index, &listed, notes) {
        leave_behind(error, "The recordings are read without that file", options, notes)?;
    }
    let found = |listed: Listed| Found {
        path: root.to_owned(),
        inner_name: Some(original_name(&listed.name)),
        origin: Origin::Ours(Ours::Listed(exporter.clone(), Box::new(listed))),
    };
    Ok(listed.into_iter().map(found).collect())
}

/// Whether an export that has an archive is taken for its rows alone.
pub(crate) fn is_read_without_archive(index: &Index, options: &Options) -> bool {
    let general = &options.general;
    let asks_for_rows = general.from.as_ref() == Some(&index.target) && general.allow_modified;
    index.archived && !index.lossy && (general.archive.is_empty() || asks_for_rows)
}

/// Checks the dataset's files, and says that its rows are not the recordings.
fn check_without_archive(
    root: &Path,
    index: &Index,
    options: &Options,
    notes: &mut Notes,
) -> Result<()> {
    let outcome = "The rows are read as they now are";
    let listed = index.listed(root)?;
    match in_order(listed.par_iter().map(|listed| dataset::check_shown_files(root, listed))) {
        Err(error) if !options.general.allow_modified => return Err(with_remedy(error)),
        Err(error) => leave_behind(error, outcome, options, notes)?,
        Ok(_) => {}
    }
    let exporter = reader_of(&index.target, &options.registry);
    let files = dataset::check(&*exporter, root, index, &listed, notes);
    if let Err(error) = files.and_then(|files| files.check_bytes()) {
        leave_behind(error, outcome, options, notes)?;
    }
    let lack = format!(
        "{}: its round-trip data is in an archive, so only its rows are read, unverified. They are not the \
         recordings that were exported; to have those, give the archive as --archive",
        root.display()
    );
    match options.general.from.as_ref() == Some(&index.target) {
        true => notes.warn(lack),
        false => notes.lose(lack),
    }
    Ok(())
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
    let listed = match index.listed_with(root, &options.general.archive) {
        Err(_) if index.archived => return None,
        listed => listed.unwrap_or_default(),
    };
    let is_there = |listed: &Listed| ca3_format::existing(root, &listed.manifest.path).is_ok();
    if !index.archived && !listed.is_empty() && !listed.iter().any(is_there) {
        return Some("it has lost its side files");
    }
    if !options.general.allow_modified {
        return None;
    } else if options.general.from.as_ref() == Some(&index.target) {
        return Some("--from names its format");
    }
    let exporter = options.registry.exporter(&index.target).ok()?;
    (!listed.iter().any(|listed| listed.open(&**exporter, root).is_ok())).then_some("it was edited")
}

/// Reports a difference in what an export derives. That keeps no recording from coming back.
fn leave_behind(error: Error, outcome: &str, options: &Options, notes: &mut Notes) -> Result<()> {
    match (is_fatal(&error), options.general.allow_modified) {
        (true, _) => return Err(error),
        (_, true) => notes.warn(format!("{error}. {outcome}")),
        (_, false) => notes.lose(format!("{error}. {outcome}")),
    }
    Ok(())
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
            Self::Listed(exporter, listed) => listed.open(&**exporter, path),
            Self::Folder(registry) => {
                let file = path.join(Manifest::FILE_NAME);
                let manifest = ca3_archive::manifest::parse(&document::read_bytes(&file)?, &file)?
                    .rooted_at_folder();
                Exported::open(&*reader_of(&manifest.target, registry), path, manifest)
            }
            Self::File(exporter) => Exported::open_file(&**exporter, path)?.ok_or_else(|| {
                read_start(path, 8).err().unwrap_or(Error::file(path, "it has lost its manifest"))
            }),
        }
    }

    /// The plan of its rows. Of a whole export, only the manifest is read.
    pub fn plan(&self, path: &Path) -> Result<ca3_timesync::Plan> {
        match self {
            Self::Listed(_, listed) => {
                Ok(listed.read_manifest(&*crate::store::open(path)?, "")?.plan)
            }
            _ => Ok(self.open(path)?.manifest().plan.clone()),
        }
    }

    /// Opens the recording, and checks it against all that its export says.
    pub(super) fn examine(&self, path: &Path, options: &Options) -> Result<(Exported, Reading)> {
        let exported =
            self.open(path).map_err(|error| self.with_way_to_rows(error, path, options))?;
        exported.require_complete()?;
        let (manifest, mut notes) = (exported.manifest(), Notes::default());
        let promised = match exported.verify_content() {
            Ok(()) => Some(manifest.content.hash),
            Err(error) if options.general.allow_modified && !is_fatal(&error) => {
                notes
                    .warn(format!("{error}; the streams are imported as they now are, unverified"));
                None
            }
            Err(error) => return Err(with_remedy(error)),
        };
        match promised.map(|_| exported.verify_rows(options.general.deep)) {
            Some(Ok(())) => {
                for error in manifest.files.iter().filter_map(|it| exported.check_file(it).err()) {
                    notes.warn(format!("{error}, but the recording and its rows verify"));
                }
            }
            Some(Err(error)) => {
                let error = self.with_way_to_rows(error, path, options);
                leave_behind(
                    error,
                    "The recording itself is intact, and is read without that change",
                    options,
                    &mut notes,
                )?;
            }
            None => {}
        }
        for addition in exported.additions()? {
            notes.lose(format!("{addition}, and is not imported"));
        }
        Ok((exported, Reading { notes, promised }))
    }

    /// Where a target's importer can read the rows of an edited export, the same error that says how.
    fn with_way_to_rows(&self, error: Error, root: &Path, options: &Options) -> Error {
        let Self::Listed(exporter, _) = self else { return error };
        let importer = options.registry.importer(exporter.name());
        match error {
            Error::Mismatch { path, problem }
                if importer.is_some_and(|it| it.detect(root) == Detection::Certain) =>
            {
                let flags = format!("--from {} --allow-modified", exporter.name());
                Error::mismatch(path, format!("{problem} ({flags} reads the rows as they now are)"))
            }
            other => other,
        }
    }
}
