//! An unfinished export that a command finds in its output: whether the command resumes it.

use std::collections::{HashMap, HashSet};

use ca3_core::Hash;
use ca3_format::{Notes, Revision};

use super::Scene;
use super::revisions::Missing;
use crate::export::base::Base;
use crate::export::refusal::{option_differences, refuse, some_of, source_difference};
use crate::export::request::Request;
use crate::options::OptionValues;
use crate::work::{ExportPlan, Failed, Output, WORK_FOLDER, Work};
use crate::{Result, index};

/// What an unfinished export has done, and must not be mixed with other work.
#[derive(Default)]
pub(super) struct Earlier {
    options: Option<OptionValues>,
    /// The source of each finished recording, by name.
    pub done: HashMap<String, (Hash, Revision)>,
}

impl Earlier {
    const WHAT: &str = "an unfinished export";

    pub fn read(output: &Output, base: &Base, is_binding: bool) -> Result<Self> {
        let plan = if is_binding { ExportPlan::load(output)? } else { None };
        let Some(plan) = plan.filter(|plan| plan.base == base.hash) else {
            return Ok(Self::default());
        };
        let reported = output.reported()?;
        let done = plan.works.into_iter().filter(|work| reported.contains(&work.id));
        let done: HashMap<_, _> =
            done.map(|work| (work.name, (work.source, work.revision))).collect();
        let options = (plan.frozen || !done.is_empty()).then_some(plan.options);
        Ok(Self { options, done })
    }

    fn remedy(output: &Output, appends: bool) -> String {
        let work = output.root().join(WORK_FOLDER);
        let flag = if appends { "" } else { "pass --overwrite, or " };
        format!(
            "To resume it, give the same inputs and options. To start over, {flag}remove {}",
            work.display()
        )
    }

    fn refuse(output: &Output, differences: &[String]) -> Result<()> {
        if differences.is_empty() {
            return Ok(());
        }
        let remedy = Self::remedy(output, output.exists(index::FILE_NAME)?);
        refuse(output.root(), Self::WHAT, differences, &remedy)
    }

    pub fn check_options(&self, request: &Request, output: &Output) -> Result<()> {
        let differences =
            self.options.as_ref().map(|it| option_differences(it, &request.identity()));
        Self::refuse(output, &differences.unwrap_or_default())
    }

    /// Inputs that have no finished work may change freely, so that a bad one can be mended or removed.
    /// Finished work that this release reads differently is done again.
    pub fn check_works(
        &self,
        scene: Scene<'_>,
        (works, failed): (&[Work], &[Failed]),
        notes: &mut Notes,
    ) -> Result<()> {
        let now: HashMap<_, _> = works.iter().map(|work| (&work.name, work.source)).collect();
        let failed: HashSet<_> = failed.iter().map(|failed| &failed.name).collect();
        let done = || self.done.iter().filter(|(name, _)| !failed.contains(name));
        let finished: HashSet<_> = done().map(|(_, (source, _))| source).collect();
        let others: Vec<_> = works.iter().filter(|it| !finished.contains(&it.source)).collect();
        let former = Missing::of(done().map(|(_, it)| *it), works).former_hashes(scene, &others)?;
        let corrected = others.iter().zip(&former).filter(|(_, former)| former.is_some());
        let corrected: Vec<_> = corrected.map(|(work, _)| work.name.clone()).collect();
        if !corrected.is_empty() {
            notes.warn(format!(
                "this release reads some inputs differently from the one that began the export, so they are \
                 written again: {}",
                some_of(&corrected)
            ));
        }
        // By content, since removing one of two inputs with the same name renames the other.
        let given: HashSet<_> = now.values().chain(former.iter().flatten()).collect();
        let mut differences: Vec<_> = done()
            .filter(|(_, (source, _))| !given.contains(source))
            .filter_map(|(name, done)| source_difference(name, done.0, now.get(name).copied()))
            .collect();
        differences.sort();
        Self::refuse(scene.output, &differences)
    }
}
