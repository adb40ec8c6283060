//! The sources of an export's works, of which each is imported no more often than it must be.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use ca3_format::{Error, Result};
use tempfile::TempDir;

use super::request::Request;
use crate::error::is_fatal;
use crate::input::{self, Opened, Origin, Source, Staged};
use crate::work::{Output, Work};

pub(super) struct Inputs {
    /// All the recordings in the works' inputs.
    pub sources: Vec<Source>,
    positions: HashMap<(PathBuf, Option<String>), usize>,
    /// By position, those that were staged for the survey.
    pub waiting: HashMap<usize, Staged>,
    pub scratch: TempDir,
}

impl Inputs {
    pub fn new(sources: Vec<Source>, scratch: TempDir) -> Self {
        let identity = |source: &Source| (source.path.clone(), source.inner_name.clone());
        let positions = sources.iter().map(identity).zip(0..).collect();
        Self { sources, positions, waiting: HashMap::new(), scratch }
    }

    /// Finds the sources of works that another process has surveyed.
    pub fn reopen(request: &Request, works: &[&Work], output: &Output) -> Result<Self> {
        let paths: BTreeSet<_> = works.iter().map(|work| &work.path).collect();
        let mut sources = Vec::new();
        for path in paths {
            match input::find_outside(Some(output.root()), &[path.into()], request.options) {
                Ok((found, _)) => sources.extend(found),
                Err(error) if is_fatal(&error) => return Err(error),
                Err(error) => {
                    let (name, origin) = (String::new(), Origin::Unreadable(error.into()));
                    sources.push(Source { name, path: path.into(), inner_name: None, origin });
                }
            }
        }
        Ok(Self::new(sources, output.scratch()?))
    }

    pub fn position_of(&self, work: &Work) -> Result<usize> {
        let position = |inner_name| self.positions.get(&(work.shown_path(), inner_name)).copied();
        // An input that can no longer be opened has no inner names, and says what is wrong when it is read.
        let unreadable = |&at: &usize| matches!(self.sources[at].origin, Origin::Unreadable(_));
        position(work.inner_name.clone())
            .or_else(|| position(None).filter(unreadable))
            .ok_or_else(|| changed_since_planned(work))
    }

    pub fn source_of(&self, work: &Work) -> Result<&Source> {
        Ok(&self.sources[self.position_of(work)?])
    }

    /// Reads a work's source anew, as the importer did that surveyed it.
    fn stage(&self, request: &Request, work: &Work) -> Result<Staged> {
        self.source_of(work)?.stage_as_of(work.revision, self.scratch.path(), request.options)
    }

    /// Opens a work's recording, which must be the one that was surveyed.
    pub fn with_recording<T>(
        &self,
        request: &Request,
        work: &Work,
        act: impl FnOnce(&Opened) -> Result<T>,
    ) -> Result<T> {
        let (position, fresh);
        position = self.position_of(work)?;
        let staged = match self.waiting.get(&position) {
            Some(waiting) => waiting,
            None => {
                fresh = self.stage(request, work)?;
                &fresh
            }
        };
        let opened = self.sources[position].open(staged)?;
        if opened.hash()? != work.source {
            return Err(changed_since_planned(work));
        }
        act(&opened)
    }
}

fn changed_since_planned(work: &Work) -> Error {
    Error::file(work.shown_path(), "it has changed since the export was planned; plan it again")
}
