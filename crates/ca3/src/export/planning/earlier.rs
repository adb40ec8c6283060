//! An unfinished export that a command finds in its output: whether the command resumes it.

use std::collections::{HashMap, HashSet};

use crate::export::base::Base;
use crate::export::refusal::{option_differences, refuse, source_difference};
use crate::export::request::Request;
use crate::options::OptionValues;
use crate::work::{ExportPlan, Failed, Output, WORK_FOLDER, Work};
use crate::{Result, index};

/// What an unfinished export has done, and must not be mixed with other work.
#[derive(Default)]
pub(super) struct Earlier {
    options: Option<OptionValues>,
    /// The source of each finished recording, by name.
    pub done: HashMap<String, ca3_core::Hash>,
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
        let done: HashMap<_, _> = done.map(|work| (work.name, work.source)).collect();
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
    pub fn check_works(&self, output: &Output, works: &[Work], failed: &[Failed]) -> Result<()> {
        let now: HashMap<_, _> = works.iter().map(|work| (&work.name, work.source)).collect();
        let failed: HashSet<_> = failed.iter().map(|failed| &failed.name).collect();
        // Removing one of two inputs with the same name renames the other.
        let added = works.iter().filter(|work| !self.done.contains_key(&work.name));
        let added: HashSet<_> = added.map(|work| work.source).collect();
        let is_renamed = |name, source| !now.contains_key(name) && added.contains(source);
        let done = self
            .done
            .iter()
            .filter(|&(name, source)| !failed.contains(name) && !is_renamed(name, source));
        let mut differences: Vec<_> = done
            .filter_map(|(name, source)| source_difference(name, *source, now.get(name).copied()))
            .collect();
        differences.sort();
        Self::refuse(output, &differences)
    }
}
