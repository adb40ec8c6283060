//! From the paths a user gives to named recordings.

mod beside;
mod describing;
mod devices;
mod discover;
mod fingerprint;
mod naming;
mod ours;
mod remote;
mod staging;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ca3_core::{Hash, Sink};
use ca3_format::{Entry, Error, Importer, Notes, Result, Revision};

pub(crate) use self::fingerprint::{Fingerprint, Fingerprinter};
pub(crate) use self::naming::absolute;
pub(crate) use self::ours::{Ours, is_read_without_archive};
pub(crate) use self::staging::{Opened, Staged};
use crate::Options;
use crate::formats::CAPTURE_FOLDER;
use crate::new_file::scratch_in;
use crate::store::{self, Local};

/// One recording of the inputs, not read yet.
pub(crate) struct Source {
    /// Safe, and distinct among the inputs.
    pub name: String,
    /// The file or folder that holds it.
    pub path: PathBuf,
    /// Its name within that, where it has one of its own.
    pub inner_name: Option<String>,
    pub origin: Origin,
}

pub(crate) enum Origin {
    Ca3,
    /// An export of ours.
    Ours(Ours),
    /// Another program's format.
    Foreign(Arc<dyn Importer>, Entry),
    /// In an object store, in a format that must be read from files. These are its local copy.
    Fetched {
        copy: Box<Source>,
        _folder: Arc<Local>,
    },
    /// It could not be opened. That is told when it is read, so that it does not stop the others.
    Unreadable(Arc<Error>),
}

/// What reading a source turned up.
#[derive(Default)]
pub(crate) struct Reading {
    pub notes: Notes,
    /// The hash that an export's manifest or a file's seal promises.
    pub promised: Option<Hash>,
}

/// The recordings in the inputs, in the order of their names.
pub(crate) fn find(inputs: &[PathBuf], options: &Options) -> Result<(Vec<Source>, Notes)> {
    find_outside(None, inputs, options)
}

/// The same where a folder among them may hold the command's own output, which is no input.
pub(crate) fn find_outside(
    out: Option<&Path>,
    inputs: &[PathBuf],
    options: &Options,
) -> Result<(Vec<Source>, Notes)> {
    let mut finder = discover::Finder::new(options, out);
    inputs.iter().try_for_each(|input| finder.add_input(input))?;
    finder.notes.warnings.extend(options.plugins.unused(ca3_plugin::Direction::From));
    Ok((naming::name_and_order(finder.found)?, finder.notes))
}

/// Whether a folder holds an export or its archive, finished or not.
fn is_output(path: &Path) -> bool {
    [crate::index::FILE_NAME, crate::work::WORK_FOLDER].iter().any(|it| path.join(it).exists())
}

impl Source {
    /// Writes the recording to an empty sink. A scratch folder is made in `scratch_parent` if one is needed.
    pub fn read_into(
        &self,
        sink: &mut dyn Sink,
        scratch_parent: &Path,
        options: &Options,
    ) -> Result<Reading> {
        match options.descriptions.is_empty() {
            true => self.read_as_stored(sink, scratch_parent, options),
            false => self.read_described(sink, scratch_parent, options),
        }
    }

    fn read_as_stored(
        &self,
        sink: &mut dyn Sink,
        scratch_parent: &Path,
        options: &Options,
    ) -> Result<Reading> {
        ca3_core::Cancellation::check()?;
        let reading = match &self.origin {
            Origin::Ca3 => {
                let file = store::open_ca3(&self.path)?;
                ca3_core::copy(&file, sink)?;
                Reading { promised: file.sealed_hash(), ..Reading::default() }
            }
            Origin::Ours(ours) => {
                let (exported, reading) = ours.examine(&self.path, options)?;
                ca3_core::copy(&exported, sink)?;
                reading
            }
            Origin::Foreign(importer, entry) => {
                let mut notes = entry.read(sink, scratch_in(scratch_parent)?.path());
                if importer.name() == CAPTURE_FOLDER {
                    notes = devices::name_in_capture(&self.path, entry, notes);
                }
                Reading { notes: notes?, promised: None }
            }
            Origin::Fetched { copy, .. } => copy.read_as_stored(sink, scratch_parent, options)?,
            Origin::Unreadable(error) => return Err(Error::Shared(error.clone())),
        };
        Ok(reading)
    }

    /// The same recording where its format's reader finds it.
    pub fn readable(&self) -> &Self {
        match &self.origin {
            Origin::Fetched { copy, .. } => copy,
            _ => self,
        }
    }

    /// That of the importer which reads it.
    pub fn revision(&self) -> Revision {
        match &self.readable().origin {
            Origin::Foreign(importer, _) => importer.revision(),
            _ => Revision::FIRST,
        }
    }
}

impl Reading {
    /// Fails unless what was read has the promised hash.
    pub fn check(&self, hash: Hash, path: &Path) -> Result<()> {
        match self.promised {
            Some(promised) if promised != hash => Err(Error::mismatch(
                path,
                format!("its content has the hash {hash}, and should have {promised}"),
            )),
            _ => Ok(()),
        }
    }
}
