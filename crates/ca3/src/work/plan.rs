//! The plan of an export: its recordings, and what the target has fixed for the dataset.

use std::path::PathBuf;

use ca3_archive::document::{self, Layout};
use ca3_core::Hash;
use ca3_format::{AtPath, DatasetPlan, Error, FileRecord, Notes, Result, Revision};
use ca3_timesync::Summary;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::folder::Output;
use super::{PLAN, PLAN_PAGES};
use crate::Outline;
use crate::index::{KnownInput, PAGE_RECORDINGS};
use crate::options::OptionValues;
use crate::store::key;

#[derive(Serialize, Deserialize)]
pub(crate) struct ExportPlan {
    /// The options as they were given, for the commands that go on with it.
    pub given: OptionValues,
    /// Those of them that decide the bytes.
    pub options: OptionValues,
    /// Whether `ca3 job plan` made it, so that other machines may be at work on it.
    pub frozen: bool,
    /// The hash of the `ca3.json` that it adds to or replaces.
    pub base: Option<Hash>,
    /// The absolute path or the URL of a job's archive.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub archive: Option<String>,
    /// Its parts start with those of the recordings that are already in the export.
    pub dataset: DatasetPlan,
    /// The recordings that it leaves out, with `keep-going`.
    pub failures: Vec<Failure>,
    pub notes: Notes,
    pages: Vec<FileRecord>,
    #[serde(skip)]
    pub works: Vec<Work>,
}

/// A recording that has been surveyed, and is ready to be written.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Work {
    /// A hash of everything that decides its bytes. It is set when the dataset is planned.
    pub id: String,
    pub name: String,
    /// The absolute path or the URL of the input that holds it.
    pub path: String,
    pub inner_name: Option<String>,
    /// The content hash of the whole source.
    pub source: Hash,
    /// That of the importer which gave this hash.
    #[serde(default, skip_serializing_if = "Revision::is_first")]
    pub revision: Revision,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input: Option<KnownInput>,
    pub rows: ca3_timesync::Plan,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recipe: Option<ca3_recipe::Applied>,
    pub survey: Json,
    pub summary: Summary,
    pub notes: Notes,
    /// The path as the user gave it, where this process found it.
    #[serde(skip)]
    pub given_path: Option<PathBuf>,
    /// Whether the export knew its bytes, so that it has no notes and only the outline of a summary.
    #[serde(skip)]
    pub is_unread: bool,
}

/// A recording that cannot be exported.
pub(crate) struct Failed {
    pub name: String,
    pub path: PathBuf,
    pub error: Error,
}

/// A recording that could not be exported.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Failure {
    /// The name that it would have had.
    pub name: String,
    /// The input that holds it.
    pub source: PathBuf,
    /// What is wrong, and what to do.
    pub error: String,
}

#[derive(Serialize, Deserialize)]
struct Page<T> {
    works: T,
}

impl ExportPlan {
    /// A plan with no works yet. `options` are those of the `given` that decide the bytes.
    pub fn new(given: OptionValues, options: OptionValues, base: Option<Hash>) -> Self {
        Self {
            given,
            options,
            frozen: false,
            base,
            archive: None,
            dataset: DatasetPlan::new(Json::Null, Vec::new()),
            failures: Vec::new(),
            notes: Notes::default(),
            pages: Vec::new(),
            works: Vec::new(),
        }
    }

    /// A work's part of the dataset plan.
    pub fn part(&self, number: usize) -> &Json {
        let at = (self.dataset.parts.len() + number).checked_sub(self.works.len());
        at.and_then(|at| self.dataset.parts.get(at)).unwrap_or_default()
    }

    /// Moves the works whose result is an error to `failed`, and gives the others' results.
    pub fn drop_failed<T>(&mut self, results: Vec<Result<T>>, failed: &mut Vec<Failed>) -> Vec<T> {
        let (mut results, mut values) = (results.into_iter(), Vec::new());
        self.works.retain(|work| match results.next() {
            Some(Err(error)) => {
                failed.push(work.failed(error));
                false
            }
            other => {
                values.extend(other.and_then(Result::ok));
                true
            }
        });
        values
    }

    pub fn save(&mut self, output: &Output) -> Result<()> {
        let save_page = |works: &[Work]| {
            let bytes = document::to_bytes(&Page { works }, PLAN_PAGES.as_ref())?;
            let page = FileRecord::of_bytes(
                key(PLAN_PAGES, &format!("{:.16}.json", Hash::of(&bytes))),
                &bytes,
            );
            output.replace(&page.path, &bytes).map(|()| page)
        };
        self.pages = ca3_format::in_order(self.works.par_chunks(PAGE_RECORDINGS).map(save_page))?;
        let has_recipe = self.works.iter().any(|work| work.recipe.is_some());
        let layout = if has_recipe || self.archive.is_some() {
            Layout::WITH_RECIPES
        } else {
            Layout::default()
        };
        output.replace(PLAN, &document::to_bytes_in(layout, self, PLAN.as_ref())?)
    }

    pub fn load(output: &Output) -> Result<Option<Self>> {
        let Some(mut plan) = output.document::<Self>(PLAN)? else { return Ok(None) };
        for page in &plan.pages {
            let (path, bytes) = output.pinned("", page)?;
            plan.works.extend(document::parse::<Page<Vec<Work>>>(&bytes, &path)?.works);
        }
        Ok(Some(plan))
    }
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

    /// A hash of what decides its videos under these options. Unlike its id, it stays when the batch changes.
    pub fn footage_key(&self, options: &OptionValues) -> Result<Hash> {
        let all = (options, self.source, &self.rows, &self.recipe);
        Ok(Hash::of(&serde_json::to_vec(&all).at(PLAN)?))
    }

    pub fn outline(&self) -> Option<Outline> {
        self.recipe.as_ref().map(|applied| Outline::of(applied, self.summary.rows))
    }

    pub fn failed(&self, error: Error) -> Failed {
        Failed { name: self.name.clone(), path: self.shown_path(), error }
    }
}

impl Failure {
    pub(crate) fn of(failed: &Failed) -> Self {
        let source = failed.path.to_string_lossy().into_owned().into();
        Self { name: failed.name.clone(), source, error: failed.error.to_string() }
    }

    pub(crate) fn as_loss(&self) -> String {
        format!("recording {} failed: {}", self.name, self.error)
    }
}
