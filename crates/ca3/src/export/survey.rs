//! The first look at each recording: what it is, which rows it gets, and what the target must know.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use ca3_core::{Ca3File, Hash, Recording};
use ca3_format::{Error, Names, Notes, Result, View};
use ca3_timesync::{Alignment, Plan, Summary};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use tempfile::{TempDir, TempPath};

use super::{Output, Request};
use crate::error::is_fatal;
use crate::input::{self, Origin, Source};
use crate::progress::{Watched, run_stage_until};
use crate::store;

/// Imported recordings wait on disk to be written. Past this, they are imported a second time instead.
const MOST_WAITING_BYTES: u64 = 4 << 30;

/// A recording that has been surveyed, and is ready to be written.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Work {
    /// A hash of everything that decides its bytes. It is set when the dataset is planned.
    pub id: String,
    pub name: String,
    /// The absolute path or the URL of the input that holds it.
    pub path: String,
    pub inner_name: Option<String>,
    /// The content hash of the whole source.
    pub source: Hash,
    pub rows: Plan,
    pub survey: Json,
    pub summary: Summary,
    pub notes: Notes,
    /// The path as the user gave it, where this process found it.
    #[serde(skip)]
    pub given_path: Option<PathBuf>,
}

/// A recording that cannot be exported.
pub(super) struct Failed {
    pub name: String,
    pub path: PathBuf,
    pub error: Error,
}

/// A recording as a CA3 file: its source, or what that was imported to.
pub(super) struct Staged {
    pub path: PathBuf,
    pub notes: Notes,
    temporary: Option<TempPath>,
}

/// The sources of some works.
pub(super) struct Inputs {
    /// All the recordings in the works' inputs.
    pub sources: Vec<Source>,
    positions: HashMap<(PathBuf, Option<String>), usize>,
    /// By position, those that were imported for the survey.
    waiting: HashMap<usize, Staged>,
    pub scratch: TempDir,
}

impl Work {
    pub fn shown_path(&self) -> PathBuf {
        self.given_path.clone().unwrap_or_else(|| self.path.clone().into())
    }

    /// What its import and its alignment have to say.
    pub fn all_notes(&self) -> Notes {
        let mut notes = self.notes.clone();
        notes.warnings.extend(self.summary.notices.iter().cloned());
        notes
    }

    pub fn failed(&self, error: Error) -> Failed {
        Failed { name: self.name.clone(), path: self.shown_path(), error }
    }
}

impl Inputs {
    pub fn new(sources: Vec<Source>, scratch: TempDir) -> Self {
        let identity = |source: &Source| (source.path.clone(), source.inner_name.clone());
        let positions = sources.iter().map(identity).zip(0..).collect();
        Self { sources, positions, waiting: HashMap::new(), scratch }
    }

    /// Finds the sources of works that another process has surveyed.
    pub fn reopen(request: &Request, works: &[&Work], output: &Output) -> Result<Self> {
        let paths: std::collections::BTreeSet<_> = works.iter().map(|work| &work.path).collect();
        let mut sources = Vec::new();
        for path in paths {
            match input::find_outside(Some(output.root()), &[path.into()], request.options) {
                Ok((found, _)) => sources.extend(found),
                Err(error) if is_fatal(&error) => return Err(error),
                Err(error) => {
                    let (name, origin) = (String::new(), Origin::Unreadable(error));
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

    /// Imports a source if it is no CA3 file.
    pub fn stage(&self, request: &Request, source: &Source) -> Result<Staged> {
        let name = format!("{}.ca3", super::output::new_attempt());
        let temporary = (!matches!(source.origin, Origin::Ca3))
            .then(|| TempPath::try_from_path(self.scratch.path().join(name)))
            .transpose()
            .map_err(|error| Error::file(self.scratch.path(), error))?;
        let (path, notes) =
            source.stage(temporary.as_deref().unwrap_or(&source.path), request.options)?;
        Ok(Staged { path, notes, temporary })
    }

    /// Opens a work's recording, which must be the one that was surveyed.
    pub fn with_file<T>(
        &self,
        request: &Request,
        work: &Work,
        act: impl FnOnce(Ca3File) -> Result<T>,
    ) -> Result<T> {
        let (position, staged);
        position = self.position_of(work)?;
        let path = match self.waiting.get(&position) {
            Some(waiting) => &waiting.path,
            None => {
                staged = self.stage(request, &self.sources[position])?;
                &staged.path
            }
        };
        let file = store::open_ca3(path)?;
        if source_hash(&file)? != work.source {
            return Err(changed_since_planned(work));
        }
        act(file)
    }

    /// Surveys every source. `will_write` says which are worth keeping imported.
    pub fn survey(
        &mut self,
        request: &Request,
        will_write: impl Fn(&Source) -> bool + Sync,
    ) -> Result<(Vec<Work>, Vec<Failed>)> {
        let waiting_bytes = AtomicU64::new(0);
        let is_small_batch = self.sources.len() <= rayon::current_num_threads();
        let survey = |_, source: &Source| {
            let staged = self.stage(request, source)?;
            let work = survey(request, source, &staged)?;
            let has_room = || {
                let size = staged.path.metadata().map_or(0, |metadata| metadata.len());
                waiting_bytes.fetch_add(size, Ordering::Relaxed) + size <= MOST_WAITING_BYTES
            };
            let waits =
                staged.temporary.is_some() && will_write(source) && (is_small_batch || has_room());
            Ok((work, waits.then_some(staged)))
        };
        let results =
            run_stage_until(request.progress, "reading", &self.sources, is_fatal, survey)?;
        let (mut works, mut failed) = (Vec::new(), Vec::new());
        for (position, (source, result)) in self.sources.iter().zip(results).enumerate() {
            match result {
                Ok((work, staged)) => {
                    works.push(work);
                    self.waiting.extend(staged.map(|staged| (position, staged)));
                }
                Err(error) => failed.push(Failed {
                    name: source.name.clone(),
                    path: source.path.clone(),
                    error,
                }),
            }
        }
        Ok((works, failed))
    }
}

fn changed_since_planned(work: &Work) -> Error {
    Error::file(work.shown_path(), "it has changed since the export was planned; plan it again")
}

/// The hash in the seal. Writing the recording checks it.
pub(super) fn source_hash(file: &Ca3File) -> Result<Hash> {
    Ok(file.sealed_hash().map_or_else(|| ca3_core::content_hash(file), Ok)?)
}

fn survey(request: &Request, source: &Source, staged: &Staged) -> Result<Work> {
    let file = store::open_ca3(&staged.path)?;
    let (hash, recording) = (source_hash(&file)?, chosen_streams(request, &file)?);
    let alignment =
        Alignment::resolve(&recording, &request.options.timesync, request.exporter.default_span())?;
    let names = Names::of(recording.catalog());
    let view = View::of(
        ca3_format::Source::new(&source.name, &recording, &alignment, &names),
        &Default::default(),
    );
    Ok(Work {
        id: String::new(),
        name: source.name.clone(),
        path: input::absolute(&source.path).to_string_lossy().into_owned(),
        inner_name: source.inner_name.clone(),
        source: hash,
        rows: alignment.plan().clone(),
        survey: request.exporter.survey(&view, &request.own_options)?,
        summary: alignment.summary(),
        notes: staged.notes.clone(),
        given_path: Some(source.path.clone()),
    })
}

pub(super) fn chosen_streams<'a>(
    request: &'a Request,
    file: &'a Ca3File,
) -> Result<impl Recording + use<'a>> {
    Ok(Watched(request.options.chosen_streams(file)?, request.progress))
}
