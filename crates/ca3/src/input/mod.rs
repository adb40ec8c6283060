//! From the paths a user gives to named recordings.

mod discover;
mod naming;
mod ours;
mod remote;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ca3_core::{Ca3Writer, Hash, Sink, WriterOptions};
use ca3_format::{Entry, Error, Notes, Result};

pub(crate) use self::discover::is_unknown;
pub(crate) use self::naming::absolute;
pub(crate) use self::ours::Ours;
use crate::Options;
use crate::error::repeat;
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
    Foreign(Entry),
    /// In an object store, in a format that must be read from files. These are its local copy.
    Fetched {
        copy: Box<Source>,
        _folder: Arc<Local>,
    },
    /// It could not be opened. That is told when it is read, so that it does not stop the others.
    Unreadable(Error),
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
    Ok((naming::name_and_order(finder.found)?, finder.notes))
}

impl Source {
    /// Writes the recording to an empty sink. A scratch folder is made in `scratch_parent` if one is needed.
    pub fn read_into(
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
            Origin::Ours(ours) => ours.read_into(&self.path, sink, options)?,
            Origin::Foreign(entry) => Reading {
                notes: entry.read(sink, scratch_in(scratch_parent)?.path())?,
                promised: None,
            },
            Origin::Fetched { copy, .. } => copy.read_into(sink, scratch_parent, options)?,
            Origin::Unreadable(error) => return Err(repeat(error)),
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

    /// The path of a CA3 file with this recording: its own, or one written at `staged`.
    pub fn stage(&self, staged: &Path, options: &Options) -> Result<(PathBuf, Notes)> {
        if matches!(self.origin, Origin::Ca3) {
            return Ok((self.path.clone(), Notes::default()));
        }
        let mut writer = Ca3Writer::create(staged, WriterOptions::default())?;
        let reading = self.read_into(&mut writer, crate::new_file::folder_of(staged), options)?;
        reading.check(writer.seal()?.1, &self.path)?;
        Ok((staged.to_owned(), reading.notes))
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
