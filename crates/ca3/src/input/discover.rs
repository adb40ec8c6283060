//! What a path holds, judged by its content.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ca3_format::{AtPath, Detection, Error, Importer, Notes, Result};
use ca3_ingest::first_bytes;
use ca3_ingest::limits::read_start;

use super::beside::{Surroundings, holds_recording};
use super::naming::Found;
use super::{Origin, devices, ours};
use crate::Options;
use crate::formats::CAPTURE_FOLDER;
use crate::store::is_url;

pub(super) struct Finder<'a> {
    pub options: &'a Options,
    /// The command's output, with links resolved.
    pub out: Option<PathBuf>,
    pub found: Vec<Found>,
    pub notes: Notes,
    /// Guards against loops of symbolic links.
    visited: HashSet<PathBuf>,
    surroundings: Surroundings,
}

impl<'a> Finder<'a> {
    pub fn new(options: &'a Options, out: Option<&Path>) -> Self {
        let out = out.map(|out| out.canonicalize().unwrap_or_else(|_| out.to_owned()));
        Self {
            options,
            out,
            found: Vec::new(),
            notes: Notes::default(),
            visited: HashSet::new(),
            surroundings: Surroundings::default(),
        }
    }

    pub fn add_input(&mut self, path: &Path) -> Result<()> {
        if is_url(path) {
            return self.add_url(path);
        }
        std::fs::metadata(path).at(path)?;
        self.visited.clear();
        let from = self.options.general.from.as_deref();
        if from != Some(CAPTURE_FOLDER) && self.add_whole_recordings(path)? {
            return Ok(());
        }
        // Some would pass for a table or a capture.
        if let Some(error) = from.is_none().then(|| devices::refusal(path)).flatten() {
            self.add(path, Err(error));
            return Ok(());
        }
        let registry = &self.options.registry;
        let fallback = registry
            .importer(CAPTURE_FOLDER)
            .filter(|importer| importer.detect(path) > Detection::No);
        match from {
            Some("ca3") if path.is_file() => self.push(path, None, Origin::Ca3),
            _ => match from.map_or(fallback, |from| registry.importer(from)) {
                Some(importer) => self.add_with(importer, path),
                None => {
                    let remedy =
                        format!("the formats are {}", registry.source_formats().join(", "));
                    let error = devices::refusal_of_any(path);
                    self.add(path, Err(error.unwrap_or_else(|| unrecognised(path, remedy))));
                }
            },
        }
        Ok(())
    }

    /// Adds what is a recording by itself, such as a CA3 file, a bag or an export, and folders of those.
    /// False if there is none, so that the path can only be a capture folder or a part of one.
    fn add_whole_recordings(&mut self, path: &Path) -> Result<bool> {
        let from = self.options.general.from.as_deref();
        let is_ca3 = path.extension().is_some_and(|extension| extension == "ca3")
            || first_bytes(path, 8) == ca3_core::MAGIC;
        if path.is_file() && is_ca3 && from.is_none_or(|from| from == "ca3") {
            self.push(path, None, Origin::Ca3);
            return Ok(true);
        }
        if let Some(found) = ours::find(path, self.options, &mut self.notes).transpose() {
            self.add(path, found);
            return Ok(true);
        }
        let allowed = self
            .options
            .registry
            .importers()
            .iter()
            .filter(|importer| from.is_none_or(|from| from == importer.name()));
        let claims = allowed.map(|importer| (importer.detect(path), importer)).filter(
            |&(detection, importer)| {
                // A capture folder stands by itself only when it says so, with a recording.toml.
                let is_declared = detection == Detection::Certain && path.is_dir();
                detection > Detection::No && (importer.name() != CAPTURE_FOLDER || is_declared)
            },
        );
        match claims.min_by_key(|&(detection, _)| std::cmp::Reverse(detection)) {
            Some((_, importer)) => {
                // Its recording.toml may be meant for the recordings in it.
                let may_hold_more = self.options.general.join
                    && importer.name() == CAPTURE_FOLDER
                    && holds_recording(path, &self.options.registry)
                    && self.visited.insert(path.canonicalize().at(path)?);
                if !(may_hold_more && self.add_collection(path)?) {
                    self.add_with(importer, path);
                }
                Ok(true)
            }
            None if path.is_dir() && self.visited.insert(path.canonicalize().at(path)?) => {
                self.add_collection(path)
            }
            None => Ok(false),
        }
    }

    fn add_collection(&mut self, folder: &Path) -> Result<bool> {
        let entries = std::fs::read_dir(folder)
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut children: Vec<PathBuf> = entries.at(folder)?;
        children.retain(|child| {
            child.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b"."))
        });
        // An archive is read through its dataset.
        children.retain(|child| !crate::archive::is_archive(child));
        if let Some(out) = &self.out {
            children
                .retain(|child| !child.is_dir() || child.canonicalize().ok().as_ref() != Some(out));
        }
        // The table of episodes is often kept beside the recordings.
        if let Some(table) = self.table() {
            children.retain(|child| {
                child.file_name() != table.file_name()
                    || child.canonicalize().ok().as_ref() != Some(&table)
            });
        }
        children.sort();
        let (count, mut others) = (children.len(), Vec::new());
        let found_before = self.found.len();
        for child in children {
            if !self.add_whole_recordings(&child)? {
                others.push(child);
            }
        }
        if others.len() == count {
            return Ok(false);
        }
        let companions = self.found[found_before..].iter().flat_map(|found| match &found.origin {
            Origin::Foreign(_, entry) => entry.companions(),
            _ => &[],
        });
        let companions: HashSet<_> = companions.collect();
        others.retain(|other| !companions.contains(other));
        let registry = &self.options.registry;
        let mut meant = vec!["ca3"];
        meant.extend(registry.importers().iter().flat_map(|importer| importer.extensions()));
        let is_broken = |other: &mut PathBuf| {
            let extension = other.extension().unwrap_or_default().to_ascii_lowercase();
            !other.exists() || other.is_file() && meant.iter().any(|known| extension == *known)
        };
        let broken: Vec<_> = others.extract_if(.., is_broken).collect();
        let Some(capture) = registry.importer(CAPTURE_FOLDER) else { return Ok(true) };
        let (captured, rest): (Vec<_>, Vec<_>) = others.into_iter().partition(|other| {
            capture.detect(other) > Detection::No && devices::refusal(other).is_none()
        });
        let (folders, files): (Vec<_>, Vec<_>) = captured
            .into_iter()
            .partition(|other| other.is_dir() && self.options.general.from.is_none());
        let is_media = |file: &PathBuf| capture.detect(file) == Detection::Certain;
        let is_table =
            |file: &PathBuf| file.extension().is_some_and(|it| it.eq_ignore_ascii_case("csv"));
        let loose: Vec<_> =
            files.iter().filter(|file| file.is_dir() || is_media(file) || is_table(file)).collect();
        // A capture stays one when its own exports are put inside it, or its CA3 file beside its video.
        let is_output = |found: &Found| match found.origin {
            Origin::Ours(_) => found.path.is_dir(),
            Origin::Ca3 => self.found.len() == found_before + 1 && files.iter().any(is_media),
            _ => false,
        };
        // So does a folder that a plug-in reads whole.
        let has_own_files = match self.options.general.from {
            None => !loose.is_empty(),
            Some(_) => self.options.plugins.has_source && !(files.is_empty() && rest.is_empty()),
        };
        if has_own_files && self.found[found_before..].iter().all(is_output) {
            self.found.truncate(found_before);
            return Ok(false);
        }
        self.notes.losses.extend(devices::passed_over(&rest, &self.found[found_before..]));
        for path in broken {
            let error = match path.exists() {
                true => unrecognised(&path, "restore or remove it".into()),
                false => Error::file(&path, "it is a link to nothing; restore or remove it"),
            };
            self.add(&path, Err(error));
        }
        for file in loose {
            self.notes.lose(format!(
                "{} was not read, since its folder holds whole recordings; name it as an input, or pass --from folder. To make it part of one, pass --join",
                file.display()
            ));
        }
        folders.iter().for_each(|folder| self.add_with(capture, folder));
        Ok(true)
    }

    fn add_with(&mut self, importer: &Arc<dyn Importer>, path: &Path) {
        let mut found = foreign(importer, path, self.options);
        if self.options.general.join && importer.name() != CAPTURE_FOLDER {
            found = found.and_then(|found| self.joined(found));
        }
        self.add(path, found);
    }

    /// The recordings of one input, with the files beside it if it has only one.
    fn joined(&mut self, mut found: Vec<Found>) -> Result<Vec<Found>> {
        if let [first, _, ..] = &found[..] {
            let path = first.path.display();
            self.notes
                .warn(format!("{path} holds several recordings, so --join adds nothing to them"));
        } else if let Some(Found { path, inner_name, origin: Origin::Foreign(importer, entry) }) =
            found.pop()
        {
            let mut beside = self.surroundings.beside(&path, &self.options.registry)?;
            // A recipe's table of episodes is no stream.
            let table = self.table();
            beside.paths.retain(|path| table.is_none() || path.canonicalize().ok() != table);
            let others = beside.paths.iter().filter(|path| !entry.companions().contains(path));
            self.notes.warnings.extend(devices::passed_over(others, &[]));
            let origin = Origin::Foreign(importer, beside.join(entry, &self.options.import)?);
            found.push(Found { path, inner_name, origin });
        }
        Ok(found)
    }

    /// Where the recipe's table of episodes really lies.
    fn table(&self) -> Option<PathBuf> {
        Path::new(self.options.recipe.table()?).canonicalize().ok()
    }

    fn add(&mut self, path: &Path, found: Result<Vec<Found>>) {
        match found {
            Ok(found) => self.found.extend(found),
            Err(error) => self.push(path, None, Origin::Unreadable(error.into())),
        }
    }

    pub fn push(&mut self, path: &Path, inner_name: Option<String>, origin: Origin) {
        self.found.push(Found { path: path.to_owned(), inner_name, origin });
    }
}

/// A file that the system cannot read is in no format either, but that is no fault of the recording.
fn unrecognised(path: &Path, remedy: String) -> Error {
    read_start(path, 8).err().unwrap_or(Error::Unrecognised { path: path.into(), remedy })
}

pub(super) fn foreign(
    importer: &Arc<dyn Importer>,
    path: &Path,
    options: &Options,
) -> Result<Vec<Found>> {
    let entries = importer.open(path, &options.import)?;
    if entries.is_empty() {
        return Err(Error::file(path, "it holds no recording"));
    }
    let found = |entry: ca3_format::Entry| Found {
        path: path.to_owned(),
        inner_name: entry.name().map(str::to_owned),
        origin: Origin::Foreign(importer.clone(), entry),
    };
    Ok(entries.into_iter().map(found).collect())
}
