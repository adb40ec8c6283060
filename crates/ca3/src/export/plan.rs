//! The plan of an export: its recordings, and what the target has fixed for the dataset.

use ca3_archive::document;
use ca3_core::Hash;
use ca3_format::{AtPath, DatasetPlan, Error, FileRecord, Notes, Result};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::output::{Output, PLAN, PLAN_PAGES};
use super::survey::{Failed, Work};
use super::{Failure, Request};
use crate::index::{Listed, PAGE_RECORDINGS};
use crate::options::Table;
use crate::store::key;

#[derive(Serialize, Deserialize)]
pub(super) struct Plan {
    /// The options as they were given, for the commands that go on with it.
    pub given: Table,
    /// Those of them that decide the bytes.
    pub options: Table,
    /// Whether `ca3 job plan` made it, so that other machines may be at work on it.
    pub frozen: bool,
    /// The hash of the `ca3.json` that it adds to or replaces.
    pub base: Option<Hash>,
    /// Its parts start with those of the recordings that are already in the export.
    pub dataset: DatasetPlan,
    /// The recordings that it leaves out, with `keep-going`.
    pub failures: Vec<Failure>,
    pub notes: Notes,
    pages: Vec<FileRecord>,
    #[serde(skip)]
    pub works: Vec<Work>,
}

#[derive(Serialize, Deserialize)]
struct Page<T> {
    works: T,
}

pub(super) fn is_frozen(output: &Output) -> Result<bool> {
    #[derive(Deserialize)]
    struct Head {
        frozen: bool,
    }
    Ok(output.document::<Head>(PLAN)?.is_some_and(|head| head.frozen))
}

impl Plan {
    /// A plan that is not [settled](Self::settle) yet.
    pub fn new(request: &Request, base: Option<Hash>, works: Vec<Work>) -> Self {
        Self {
            given: request.options.given.clone(),
            options: request.identity(),
            frozen: false,
            base,
            dataset: DatasetPlan::new(Json::Null, Vec::new()),
            failures: Vec::new(),
            notes: request.notes.clone(),
            pages: Vec::new(),
            works,
        }
    }

    /// Has the target plan for the works after the `kept` recordings, and gives each work its id. Those that
    /// do not fit move to `failed`.
    pub fn settle(
        &mut self,
        request: &Request,
        kept: &[Listed],
        failed: &mut Vec<Failed>,
    ) -> Result<()> {
        let (exporter, options) = (request.exporter, &request.own_options);
        let before: Vec<_> = kept.iter().map(|it| (it.name.clone(), it.survey.clone())).collect();
        let entry = |work: &Work| (work.name.clone(), work.survey.clone());
        self.dataset = loop {
            if self.works.is_empty() {
                return Ok(());
            }
            let surveys: Vec<_> =
                before.iter().cloned().chain(self.works.iter().map(entry)).collect();
            let error = match exporter.plan(&surveys, options) {
                Ok(dataset) => break dataset,
                Err(error) => error,
            };
            let Error::Misfit { recording, .. } = &error else { return Err(error) };
            let Some(first) = self.works.iter().position(|work| work.name == *recording) else {
                return Err(error);
            };
            // Each is tried against one model, or each misfit would cost a whole plan.
            let against = |model: &(String, Json)| -> Vec<_> {
                let fits = |work| exporter.plan(&[model.clone(), entry(work)], options).map(drop);
                self.works.par_iter().map(fits).collect()
            };
            let fitting = |results: &[Result<()>]| results.iter().flatten().count();
            let mut results = against(&surveys[0]);
            if fitting(&results) == results.len() {
                results[first] = Err(error);
            } else if kept.is_empty() {
                // The first recording may be the odd one.
                let rival = against(&entry(&self.works[first]));
                if (fitting(&results) + 1..rival.len()).contains(&fitting(&rival)) {
                    results = rival;
                }
            }
            self.drop_failed(results, failed);
        };
        if !kept.is_empty() {
            exporter.check_append(&exporter.plan(&before, options)?, &self.dataset)?;
        }
        let shared = hash_of(&(&self.options, &self.dataset.shared))?;
        for number in 0..self.works.len() {
            let Work { name, source, rows, .. } = &self.works[number];
            let id = hash_of(&(shared, name, source, rows, self.part(number)))?;
            self.works[number].id = format!("{id:.24}");
        }
        Ok(())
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
        output.replace(PLAN, &document::to_bytes(self, PLAN.as_ref())?)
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

fn hash_of(value: &impl Serialize) -> Result<Hash> {
    Ok(Hash::of(&serde_json::to_vec(value).at(PLAN)?))
}
