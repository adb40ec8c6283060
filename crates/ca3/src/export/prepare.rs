//! From a command and the state of its output to a stored plan, or to a refusal that says what differs.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use ca3_format::Notes;

use super::finished::{self, Base};
use super::output::{Access, DECISION, Output, WORK_FOLDER};
use super::plan::Plan;
use super::request::{option_differences, refuse, some_of};
use super::survey::{Failed, Inputs, Work};
use super::{Request, delete, publish, receipt};
use crate::{Error, Result, index, input};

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
    check_not_own_input(request, paths, output)?;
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
    let may_have_deleted = general.delete_source && !base.kept().is_empty();
    let paths = match may_have_deleted {
        true => delete::remaining(paths, base.kept(), &mut plan.notes)?,
        false => paths.to_vec(),
    };
    let (sources, notes) = input::find_outside(Some(output.root()), &paths, request.options)?;
    plan.notes.extend(notes);
    let mut inputs = Inputs::new(sources, output.scratch()?);
    let written: HashSet<_> =
        base.kept().iter().map(|it| &it.name).chain(earlier.done.keys()).collect();
    let (mut works, mut failed) = inputs.survey(request, |source| {
        purpose != Purpose::Job && writes && !written.contains(&source.name)
    })?;

    if may_have_deleted {
        delete::spare_remnants(base.kept(), (&mut works, &mut failed), &mut plan.notes);
    }
    warn_of_twins(&works, &mut plan.notes);

    let known;
    (known, plan.works) = base.split(request, output, works, &failed)?;
    earlier.check_works(output, &plan.works, &failed)?;
    plan.settle(request, base.kept(), &mut failed)?;
    if !writes {
        finished::refuse_new(request, output, &mut plan, &inputs, &mut failed)?;
    } else if !plan.works.is_empty() {
        base.check_unedited(output)?;
        plan.frozen = purpose == Purpose::Job;
        if purpose == Purpose::Export {
            plan.save(output)?;
        }
    }
    Ok(Prepared { plan, inputs, base, known, failed })
}

/// An export that replaces its own input must keep all of it.
fn check_not_own_input(request: &Request, paths: &[PathBuf], output: &Output) -> Result<()> {
    let general = &request.options.general;
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let keeps_less = general.keep_going || request.options.proves_less().is_some();
    match paths
        .iter()
        .find(|path| general.overwrite && keeps_less && real(path).starts_with(real(output.root())))
    {
        Some(path) => Err(Error::usage(format!(
            "{} would be replaced by an export that may hold less of it; choose another folder",
            path.display()
        ))),
        None => Ok(()),
    }
}

/// A link to a folder, or an export among its own inputs, brings recordings in twice.
fn warn_of_twins(works: &[Work], notes: &mut Notes) {
    let mut first = HashMap::new();
    let twins = works.iter().filter_map(|work| {
        let earlier = *first.entry(work.source).or_insert(&work.name);
        (*earlier != work.name).then(|| format!("{} equals {earlier}", work.name))
    });
    let twins: Vec<_> = twins.collect();
    if !twins.is_empty() {
        notes.warn(format!(
            "some recordings are among the inputs more than once: {}",
            some_of(&twins)
        ));
    }
}

/// What an unfinished export has done, and must not be mixed with other work.
#[derive(Default)]
struct Earlier {
    options: Option<crate::options::Table>,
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

    fn check_options(&self, request: &Request, output: &Output) -> Result<()> {
        let differences =
            self.options.as_ref().map(|it| option_differences(it, &request.identity()));
        Self::refuse(output, &differences.unwrap_or_default())
    }

    /// Inputs that have no finished work may change freely, so that a bad one can be mended or removed.
    fn check_works(&self, output: &Output, works: &[Work], failed: &[Failed]) -> Result<()> {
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
            .filter_map(|(name, source)| {
                finished::source_difference(name, *source, now.get(name).copied())
            })
            .collect();
        differences.sort();
        Self::refuse(output, &differences)
    }
}
