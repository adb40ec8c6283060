//! From a command and the state of its output to a stored plan, or to a refusal that says what differs.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use super::finished::{self, Base};
use super::output::{Access, DECISION, Output, WORK_FOLDER};
use super::plan::Plan;
use super::request::{option_differences, refuse};
use super::survey::{Failed, Inputs, Work};
use super::{Request, delete, publish, receipt};
use crate::{Result, index, input};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// This process writes the recordings next.
    Export,
    /// Others will.
    Job,
    /// Nobody will, and the output is only read.
    Preview,
}

pub(super) struct Prepared {
    /// It has no works if there is nothing to write.
    pub plan: Plan,
    pub inputs: Inputs,
    pub base: Base,
    /// The inputs that are in the export already, under their names there.
    pub known: Vec<Work>,
    pub failed: Vec<Failed>,
}

pub(super) fn prepare(
    request: &Request,
    paths: &[PathBuf],
    output: &mut Output,
    purpose: Purpose,
) -> Result<Prepared> {
    let general = &request.options.general;
    output.check_ours()?;
    let is_untouched = !general.overwrite
        && !general.append
        && output.exists(index::FILE_NAME)?
        && output.children(WORK_FOLDER)?.is_empty()
        && !output.root().join(WORK_FOLDER).exists();
    let mut replaces = general.overwrite;
    if purpose != Purpose::Preview && !is_untouched {
        output.lock(Access::Alone)?;
        // If this is that command again, its overwrite is now done. If not, it goes on to replace the result.
        if publish::resume(output)? && replaces {
            match prepare_on(Base::read(output, false)?, request, paths, output, purpose) {
                Ok(prepared) if prepared.failed.is_empty() => return Ok(prepared),
                _ => ca3_core::Cancellation::check()?,
            }
        }
    } else if output.exists(DECISION)? {
        replaces = true;
    }
    prepare_on(Base::read(output, replaces)?, request, paths, output, purpose)
}

fn prepare_on(
    base: Base,
    request: &Request,
    paths: &[PathBuf],
    output: &Output,
    purpose: Purpose,
) -> Result<Prepared> {
    let general = &request.options.general;
    base.check_options(request, output)?;
    let writes = base.kept().is_empty() || general.append;
    let earlier = Earlier::read(output, &base, writes && !general.overwrite)?;
    earlier.check_options(request, output)?;

    let mut plan = Plan::new(request, base.hash, Vec::new());
    let paths = match general.delete_source && !base.kept().is_empty() {
        true => delete::remaining(paths, &mut plan.notes)?,
        false => paths.to_vec(),
    };
    let (sources, notes) = input::find_outside(Some(output.root()), &paths, request.options)?;
    plan.notes.extend(notes);
    let mut inputs = Inputs::new(sources, output.scratch()?);
    let written: HashSet<_> =
        base.kept().iter().map(|it| &it.name).chain(earlier.done.keys()).collect();
    let (works, mut failed) = inputs.survey(request, |source| {
        purpose != Purpose::Job && writes && !written.contains(&source.name)
    })?;

    let known;
    (known, plan.works) = base.split(request, output, works, &failed)?;
    earlier.check_works(output, &plan.works, &failed)?;
    plan.settle(request, base.kept(), &mut failed)?;
    if !writes {
        finished::refuse_new(request, output, &mut plan, &inputs, &mut failed)?;
    } else if !plan.works.is_empty() {
        base.check_unedited(output)?;
        plan.frozen = purpose == Purpose::Job || earlier.is_frozen;
        if purpose == Purpose::Export {
            plan.save(output)?;
        }
    }
    Ok(Prepared { plan, inputs, base, known, failed })
}

/// What an unfinished export has done, and must not be mixed with other work.
#[derive(Default)]
struct Earlier {
    options: Option<crate::options::Table>,
    is_frozen: bool,
    /// The source of each finished recording, by name.
    done: HashMap<String, ca3_core::Hash>,
}

impl Earlier {
    const WHAT: &str = "an unfinished export";

    fn read(output: &Output, base: &Base, is_binding: bool) -> Result<Self> {
        let plan = if is_binding { Plan::load(output)? } else { None };
        let Some(plan) = plan.filter(|plan| plan.base == base.hash) else {
            return Ok(Self::default());
        };
        let reported = receipt::reported(output)?;
        let done = plan.works.into_iter().filter(|work| reported.contains(&work.id));
        let done: HashMap<_, _> = done.map(|work| (work.name, work.source)).collect();
        let options = (plan.frozen || !done.is_empty()).then_some(plan.options);
        Ok(Self { options, is_frozen: plan.frozen, done })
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

    fn check_options(&self, request: &Request, output: &Output) -> Result<()> {
        let differences =
            self.options.as_ref().map(|it| option_differences(it, &request.identity()));
        Self::refuse(output, &differences.unwrap_or_default())
    }

    /// Inputs that have no finished work may change freely, so that a bad one can be mended or removed.
    fn check_works(&self, output: &Output, works: &[Work], failed: &[Failed]) -> Result<()> {
        let now: HashMap<_, _> = works.iter().map(|work| (&work.name, work.source)).collect();
        let failed: HashSet<_> = failed.iter().map(|failed| &failed.name).collect();
        let done = self.done.iter().filter(|(name, _)| !failed.contains(name));
        let mut differences: Vec<_> = done
            .filter_map(|(name, source)| {
                finished::source_difference(name, *source, now.get(name).copied())
            })
            .collect();
        differences.sort();
        Self::refuse(output, &differences)
    }
}
