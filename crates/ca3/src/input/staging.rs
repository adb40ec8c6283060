//! Makes a source readable at any place. CA3 files and intact exports are so where they lie, and others are
//! imported to a temporary CA3 file.

use std::ops::{Deref, RangeInclusive};
use std::path::Path;

use ca3_archive::Exported;
use ca3_core::{Ca3File, Ca3Writer, Hash, Recording, Select, Sink, WriterOptions};
use ca3_format::{AtPath, Error, Notes, Result, Revision};
use ca3_ingest::describe::Described;
use tempfile::TempPath;

use super::describing::Describing;
use super::{Origin, Reading, Source};
use crate::Options;
use crate::new_file::scratch_in;
use crate::store::{self, is_url};
use crate::work::new_attempt;

/// A source that is ready to be opened. It holds no file open.
pub(crate) struct Staged {
    pub(super) copy: Option<TempPath>,
    pub(super) describing: Option<Describing>,
    pub notes: Notes,
}

/// A source that is open.
pub(crate) enum Opened {
    File(Box<Ca3File>),
    Export(Box<Exported>),
    /// With its hash.
    Described(Box<Described<Opened>>, Hash),
}

impl Source {
    /// A copy, if one is needed, is made in `scratch`.
    pub fn stage(&self, scratch: &Path, options: &Options) -> Result<Staged> {
        self.describe(self.stage_as_stored(scratch, options)?, options)
    }

    /// The same without what the options say of its streams.
    pub fn stage_as_stored(&self, scratch: &Path, options: &Options) -> Result<Staged> {
        match &self.origin {
            Origin::Ca3 => Ok(Staged { copy: None, describing: None, notes: Notes::default() }),
            // A remote one would be fetched again each time that it is opened.
            Origin::Ours(ours) if !is_url(&self.path) => match ours.examine(&self.path, options)? {
                (_, Reading { notes, promised: Some(_) }) => {
                    Ok(Staged { copy: None, describing: None, notes })
                }
                (edited, reading) => self.copy(scratch, |sink| {
                    ca3_core::copy(&edited, sink)?;
                    Ok(reading)
                }),
            },
            _ => self.copy(scratch, |sink| self.read_as_stored(sink, scratch, options)),
        }
    }

    /// The same as its importer read it in a revision that may be an earlier one.
    pub fn stage_as_of(
        &self,
        revision: Revision,
        scratch: &Path,
        options: &Options,
    ) -> Result<Staged> {
        let source = self.readable();
        let importer = match &source.origin {
            // No earlier release joined files to a recording.
            _ if options.general.join => return self.stage(scratch, options),
            Origin::Foreign(importer, _) if revision < importer.revision() => importer,
            _ => return self.stage(scratch, options),
        };
        let mut as_then = options.import.clone();
        as_then.revision = revision;
        let entries = importer.open(&source.path, &as_then)?;
        let entry = entries.iter().find(|entry| entry.name() == self.inner_name.as_deref());
        let problem = "an earlier release found other recordings in it; plan the export again";
        let entry = entry.ok_or_else(|| Error::file(&self.path, problem))?;
        let staged = self.copy(scratch, |sink| {
            Ok(Reading { notes: entry.read(sink, scratch_in(scratch)?.path())?, promised: None })
        })?;
        self.describe(staged, options)
    }

    fn copy(
        &self,
        scratch: &Path,
        read: impl FnOnce(&mut dyn Sink) -> Result<Reading>,
    ) -> Result<Staged> {
        let path = scratch.join(format!("{}.ca3", new_attempt()));
        let copy = TempPath::try_from_path(path).at(scratch)?;
        let mut writer = Ca3Writer::create(&*copy, WriterOptions::default())?;
        let reading = read(&mut writer)?;
        reading.check(writer.seal()?.1, &self.path)?;
        Ok(Staged { copy: Some(copy), describing: None, notes: reading.notes })
    }

    pub fn open(&self, staged: &Staged) -> Result<Opened> {
        let given = match (&staged.copy, &self.origin) {
            (None, Origin::Ours(ours)) => Opened::Export(Box::new(ours.open(&self.path)?)),
            (copy, _) => {
                Opened::File(store::open_ca3(copy.as_deref().unwrap_or(&self.path))?.into())
            }
        };
        match &staged.describing {
            Some(describing) => self.open_described(given, describing),
            None => Ok(given),
        }
    }
}

impl Staged {
    /// A copy that another command has left. It is removed if it is damaged.
    pub fn left_at(path: &Path, notes: Notes) -> Result<Self> {
        let staged = Self { copy: Some(lasting(path)?), describing: None, notes };
        match Ca3File::open(path).and_then(|file| file.verify()).map_err(Error::from) {
            Ok(_) => Ok(staged),
            Err(error) => {
                if !error.is_environmental() {
                    staged.discard();
                }
                Err(error)
            }
        }
    }

    /// Moves its copy to where it outlasts the command.
    pub fn leave_at(&mut self, path: &Path) -> Result<()> {
        if let Some(copy) = self.copy.take() {
            copy.persist(path).map_err(|it| it.error).at(path)?;
            self.copy = Some(lasting(path)?);
        }
        Ok(())
    }

    /// Frees its room. What cannot be removed now goes with the work folder.
    pub fn discard(&self) {
        let _ = self.copy.as_ref().map(std::fs::remove_file);
    }

    /// The room that it takes on disk.
    pub fn copied_bytes(&self) -> u64 {
        self.copy.as_ref().and_then(|copy| copy.metadata().ok()).map_or(0, |it| it.len())
    }
}

fn lasting(path: &Path) -> Result<TempPath> {
    let mut path = TempPath::try_from_path(path).at(path)?;
    path.disable_cleanup(true);
    Ok(path)
}

impl Deref for Opened {
    type Target = dyn Recording;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::File(file) => &**file,
            Self::Export(exported) => &**exported,
            Self::Described(described, _) => &**described,
        }
    }
}

impl Opened {
    /// The hash in its seal or its manifest.
    pub fn recorded_hash(&self) -> Option<Hash> {
        match self {
            Self::File(file) => file.sealed_hash(),
            Self::Export(exported) => Some(exported.manifest().content.hash),
            Self::Described(_, hash) => Some(*hash),
        }
    }

    /// The recorded hash, which writing the recording checks. Where there is none, it is computed.
    pub fn hash(&self) -> Result<Hash> {
        Ok(self.recorded_hash().map_or_else(|| ca3_core::content_hash(&**self), Ok)?)
    }

    /// A stream's smallest and largest tick.
    pub fn tick_range(&self, stream: usize) -> Result<Option<RangeInclusive<i64>>> {
        match self {
            Self::File(file) => return Ok(file.tick_range(stream)?),
            Self::Described(described, _) => return described.given().tick_range(stream),
            Self::Export(_) => {}
        }
        let (mut least, mut most) = (i64::MAX, i64::MIN);
        for batch in self.read_all(stream, Select::Timing)? {
            for &tick in batch?.ticks.values() {
                (least, most) = (least.min(tick), most.max(tick));
            }
        }
        Ok((least <= most).then_some(least..=most))
    }

    /// About the size of a stream's samples, uncompressed.
    pub fn stored_bytes(&self, stream: usize) -> Result<u64> {
        if let Self::Described(described, _) = self {
            return described.given().stored_bytes(stream);
        }
        let Self::File(file) = self else {
            return self.read_all(stream, Select::All)?.try_fold(0, |sum, batch| {
                let batch = batch?;
                let sizes = batch.values.iter().flat_map(|it| it.to_data().get_slice_memory_size());
                Ok(sum + (sizes.sum::<usize>() + size_of::<i64>() * batch.len()) as u64)
            });
        };
        let chunks = file.container().chunks(stream, 0..u64::MAX).flatten();
        let in_file: u64 = chunks.map(|chunk| chunk.bytes().end - chunk.bytes().start).sum();
        let row_bytes = file.container().row_bytes(stream) as u64;
        Ok(in_file.max(file.sample_count(stream).saturating_mul(row_bytes)))
    }
}
