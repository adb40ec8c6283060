//! The first stage: from the inputs and the state of the output to a plan, or to a refusal that says what differs.

mod earlier;
mod exported;
mod known;
mod likeness;
mod memory;
mod namesakes;
mod offsets;
mod precedent;
mod recipes;
mod relatives;
mod remnants;
mod renamed;
mod revisions;
mod settle;
mod survey;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use ca3_format::Notes;

use self::earlier::Earlier;
use self::known::Split;
use self::memory::Memory;
use self::precedent::Precedent;
pub(super) use self::settle::settle;
use super::base::Base;
use super::inputs::Inputs;
use super::refusal::some_of;
use super::request::Request;
use crate::index::Listed;
use crate::input::Origin;
use crate::work::{ExportPlan, Failed, Output, Work};
use crate::{Result, input};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// This process writes the recordings next.
    Export,
    /// Others will.
    Job,
    /// Nobody will, and the output is only read.
    Preview,
}

pub(super) struct Planned {
    /// It has no works if there is nothing to write.
    pub plan: ExportPlan,
    pub inputs: Inputs,
    pub memory: Memory,
    pub base: Base,
    /// The inputs that are in the export already, under their names there.
    pub known: Vec<Work>,
    /// Further inputs with the content of one of those or of a work, under its name.
    pub twins: Vec<Work>,
    pub failed: Vec<Failed>,
}

/// The surveyed inputs, and the finished export that they are held against.
#[derive(Clone, Copy)]
struct Scene<'a> {
    request: &'a Request<'a>,
    inputs: &'a Inputs,
    output: &'a Output,
    kept: &'a [Listed],
}

pub(super) fn plan(
    base: Base,
    request: &Request,
    paths: &[PathBuf],
    output: &Output,
    purpose: Purpose,
) -> Result<Planned> {
    let general = &request.options.general;
    base.check_options(request, output)?;
    let writes = base.may_grow(request);
    let earlier = Earlier::read(output, &base, writes && !general.overwrite)?;
    earlier.check_options(request, output)?;

    let mut plan = ExportPlan::new(request.options.given.clone(), request.identity(), base.hash);
    (plan.frozen, plan.notes) = (purpose == Purpose::Job, request.notes.clone());
    let may_have_deleted = general.delete_source && !base.kept().is_empty();
    let paths = match may_have_deleted {
        true => remnants::remaining(paths, base.kept(), &mut plan.notes)?,
        false => paths.to_vec(),
    };
    let (sources, notes) = input::find_outside(Some(output.root()), &paths, request.options)?;
    super::archives::check_inputs(request, output, &sources)?;
    plan.notes.extend(notes);
    let exported: Vec<_> = base.kept().iter().map(|it| it.name.as_str()).collect();
    request.shaper.match_table(&sources, &exported)?;
    recipes::read_model(request, output, base.kept());
    let inputs = Inputs::new(sources, output, purpose != Purpose::Preview)?;
    let scene = Scene { request, inputs: &inputs, output, kept: base.kept() };
    let memory = Memory::open(request, output)?;
    let written: HashSet<_> =
        base.kept().iter().map(|it| &it.name).chain(earlier.done.keys()).collect();
    let precedent = Precedent::read(request, output, base.kept())?;
    let (mut works, mut failed) =
        survey::survey_all(scene, (&memory, purpose), precedent, |source| {
            // The shards of a job find only what waits in the work folder.
            let is_found = purpose != Purpose::Job || output.is_guarded();
            is_found && writes && !written.contains(&source.name)
        })?;
    // An append has the options of its export, whose earlier recordings may have had those streams.
    if base.kept().is_empty() {
        request.streams_seen.check(request.options)?;
    }

    revisions::recognise(scene, (&mut works, &mut failed), &mut plan.notes)?;
    drop_idle_notices(scene, &mut works);
    offsets::warn_of_dropped(&inputs.sources, &works, &mut plan.notes)?;
    earlier.check_works(scene, (&works, &failed), &mut plan.notes)?;
    if may_have_deleted {
        remnants::spare_unreadable(base.kept(), &mut failed, &mut plan.notes);
    }
    if !general.append {
        warn_of_twins(&works, &mut plan.notes);
    }
    let Split { known, new, twins } = known::split(scene, works, &failed, &mut plan.notes)?;
    if let Some(oldest) = base.oldest_revision() {
        revisions::warn_of_mixing(scene, (&new, oldest), &mut plan.notes)?;
    }
    plan.works = new;
    recipes::check_table(scene, &known, &mut plan.notes)?;
    recipes::check_elements(request, &mut plan, &mut failed);
    recipes::refuse_mistakes(request, &mut failed, inputs.sources.len() > 1)?;
    recipes::check_episodes(scene, &mut plan, &failed)?;
    settle(request, &mut plan, base.kept(), &mut failed)?;
    let summaries = plan.works.iter().map(|work| (work.name.as_str(), &work.summary));
    plan.notes.warnings.extend(ca3_timesync::outliers(summaries));
    inputs.keep_only(request, &plan.works);
    Ok(Planned { plan, inputs, memory, base, known, twins, failed })
}

/// Drops what an alignment says that does not bear on this target, or on an input that is an export.
fn drop_idle_notices(Scene { request, inputs, .. }: Scene<'_>, works: &mut [Work]) {
    let exports =
        inputs.sources.iter().filter(|it| matches!(it.readable().origin, Origin::Ours(_)));
    let exports: HashSet<_> = exports.map(|source| &source.name).collect();
    for work in works {
        if !request.exporter.takes_recipes() {
            work.summary.ignore_aliasing();
        }
        if exports.contains(&work.name) {
            work.summary.trust_tables();
        }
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
