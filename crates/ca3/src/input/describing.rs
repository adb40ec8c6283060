//! A source with what the options say of its streams, which is part of it and of its hash.

use std::path::Path;

use ca3_core::{Hash, Sink};
use ca3_format::Result;
use ca3_ingest::describe::Described;

use super::{Opened, Origin, Reading, Source, Staged};
use crate::Options;
use crate::new_file::scratch_in;
use crate::options::Descriptions;

/// What makes a staged source another recording than its file holds.
pub(super) struct Describing {
    said: Descriptions,
    hash: Hash,
}

impl Source {
    /// Describes a source that is staged as its file has it. Nothing is copied for that.
    pub fn describe(&self, mut staged: Staged, options: &Options) -> Result<Staged> {
        let said = &options.descriptions;
        if said.is_empty() {
            return Ok(staged);
        }
        let described = self.described(self.open(&staged)?, said)?;
        described.amend(&mut staged.notes);
        if !described.differs() {
            return Ok(staged);
        }
        // The new hash takes the place of the seal's, which would then never be checked.
        if let (Origin::Ca3, Opened::File(file)) = (&self.origin, described.given()) {
            file.verify()?;
        }
        let hash = ca3_core::content_hash(&described)?;
        Ok(Staged { describing: Some(Describing { said: said.clone(), hash }), ..staged })
    }

    pub(super) fn open_described(&self, given: Opened, describing: &Describing) -> Result<Opened> {
        Ok(Opened::Described(Box::new(self.described(given, &describing.said)?), describing.hash))
    }

    pub(super) fn read_described(
        &self,
        sink: &mut dyn Sink,
        scratch_parent: &Path,
        options: &Options,
    ) -> Result<Reading> {
        let scratch = scratch_in(scratch_parent)?;
        let staged = self.stage(scratch.path(), options)?;
        let opened = self.open(&staged)?;
        ca3_core::copy(&*opened, sink)?;
        let is_as_stored = staged.copy.is_none() && staged.describing.is_none();
        let promised = opened.recorded_hash().filter(|_| is_as_stored);
        Ok(Reading { notes: staged.notes.clone(), promised })
    }

    /// Whether the options say something new of an export's recording.
    pub fn is_redescribed(&self, options: &Options) -> bool {
        let Origin::Ours(ours) = &self.origin else { return false };
        let said = &options.descriptions;
        !said.is_empty()
            && ours.open(&self.path).is_ok_and(|exported| {
                let described = Described::new(&exported, &said.by_stream).ok();
                described
                    .and_then(|it| it.without(&said.dropped).ok())
                    .is_none_or(|it| it.differs())
            })
    }

    fn described(&self, given: Opened, said: &Descriptions) -> Result<Described<Opened>> {
        let described = Described::new(given, &said.by_stream);
        Ok(described.map_err(|it| Descriptions::mistake(it, &self.path))?.without(&said.dropped)?)
    }
}
