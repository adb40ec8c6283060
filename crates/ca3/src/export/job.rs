//! An export in three steps, of which the second can be spread over many machines. They share nothing but
//! the output folder, which must be on a shared disk or in an object store. Each step can be repeated.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use ca3_format::{Error as FormatError, Notes};
use serde::Serialize;

use super::base::Base;
use super::inputs::Inputs;
use super::planning::{self, Planned, Purpose};
use super::prepare::prepare;
use super::refusal::some_of;
use super::report::ExportReport;
use super::request::Request;
use super::{archives, delete, publishing, writing};
use crate::index::Index;
use crate::work::{Access, DECISION, ExportPlan, FAILURES, Failed, Failure, Output, PLAN, Receipt};
use crate::{Error, Options, Progress, Result, input};

/// The options that each step takes for itself. The others are the plan's.
const STEP_OPTIONS: [&str; 4] = ["jobs", "deep", "keep-going", "delete-source"];

/// One of several equal parts of a job, written `i/N` with `i` from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers =
            text.split_once('/').and_then(|(i, n)| Some((i.parse().ok()?, n.parse().ok()?)));
        match numbers {
            Some((index, count)) if index < count => Ok(Self { index, count }),
            _ => Err(Error::usage(format!(
                "--shard is {text:?}; write it as i/N, with i from 0 to N-1"
            ))),
        }
    }
}

/// What [`plan`] or [`run`] did.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct JobReport {
    /// The works of the plan, or of the shard.
    pub works: Vec<WorkReport>,
    /// The recordings that failed.
    pub failures: Vec<Failure>,
    /// What the user should hear.
    #[serde(flatten)]
    pub notes: Notes,
}

/// The writing of one recording.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct WorkReport {
    /// The recording's name in the export.
    pub name: String,
    /// A hash of its source and its plan.
    pub id: String,
    /// The attempt that won, once one has.
    pub attempt: Option<String>,
    /// Whether that was another command's.
    pub resumed: bool,
}

/// Freezes the inputs, the options and the dataset's schema in `out`. The options are those of
/// [`export`](crate::export()).
pub fn plan(
    inputs: &[PathBuf],
    out: &Path,
    options: &Options,
    progress: &dyn Progress,
) -> Result<JobReport> {
    if options.general.dry_run {
        return Err(Error::usage("--dry-run belongs to an export, and not to a job"));
    }
    let request = Request::new(options, progress)?;
    request.try_encoder()?;
    options.on_threads(|| {
        let mut output = Output::open(out)?;
        let Planned { mut plan, base, failed, .. } =
            prepare(&request, inputs, &mut output, Purpose::Job)?;
        let count = plan.works.len();
        plan.failures = request.tolerate(failed, count + base.kept().len(), count)?;
        if let Some(odd) =
            plan.works.iter().find(|it| input::absolute(&it.shown_path()) != Path::new(&it.path))
        {
            return Err(not_utf8(&odd.shown_path()));
        }
        if !options.general.archive.is_empty() {
            let all = options.general.archive.iter().map(|it| for_other_machines(it));
            plan.given.insert("archive".into(), all.collect::<Result<Vec<_>>>()?.into());
            plan.archive = output.archive.as_deref().map(for_other_machines).transpose()?;
        }
        if count > 0 {
            output.remove_folder(FAILURES)?;
            plan.save(&output)?;
        }
        let mut notes = plan.notes;
        notes.warnings.extend(plan.dataset.warnings);
        notes.losses.extend(plan.failures.iter().map(Failure::as_loss));
        let works = plan.works.into_iter().map(|it| WorkReport {
            name: it.name,
            id: it.id,
            attempt: None,
            resumed: false,
        });
        Ok(JobReport { works: works.collect(), failures: plan.failures, notes })
    })
}

fn for_other_machines(path: &Path) -> Result<String> {
    input::absolute(path).into_os_string().into_string().map_err(|_| not_utf8(path))
}

fn not_utf8(path: &Path) -> Error {
    FormatError::file(path, "a plan holds only paths in UTF-8; rename it").into()
}

/// Writes and verifies the recordings of a shard that have no receipt yet. Those that fail are among the
/// report's failures, and are recorded for [`commit`].
pub fn run(
    out: &Path,
    shard: Shard,
    options: &Options,
    progress: &dyn Progress,
) -> Result<JobReport> {
    let (mut output, mut report) = (Output::open(out)?, JobReport::default());
    let is_open = !output.exists(DECISION)? && output.exists(PLAN)?;
    let plan = if is_open { load(&mut output, Access::Shared)? } else { None };
    let Some(plan) = plan else {
        return match output.exists(DECISION)? {
            true => Ok(report),
            false => published(out).map(|_| report),
        };
    };
    let options = &options_of(&plan, options)?;
    let request = Request::new(options, progress)?;
    request.try_encoder()?;
    options.on_threads(|| {
        let numbers: Vec<_> = (shard.index..plan.works.len()).step_by(shard.count).collect();
        let done = writing::finished(&request, &output, &plan, &numbers, true)?;
        let open = numbers.iter().zip(&done).filter(|(_, done)| done.is_none());
        let open: Vec<_> = open.map(|(&number, _)| &plan.works[number]).collect();
        let inputs = Inputs::reopen(&request, &open, &output)?;
        let former = writing::Former::find(&request, &output, &plan, (&numbers, &done))?;
        let results = writing::run(&request, &output, &plan, (&numbers, done), (&inputs, &former))?;
        for (work, result) in numbers.iter().map(|&number| &plan.works[number]).zip(results) {
            match result {
                Ok(receipt) => report.works.push(WorkReport {
                    name: work.name.clone(),
                    id: receipt.work,
                    attempt: Some(receipt.attempt),
                    resumed: receipt.is_resumed,
                }),
                Err(error) => {
                    let failure = Failure::of(&work.failed(error));
                    output.record_failure(&work.id, &failure)?;
                    report.failures.push(failure);
                }
            }
        }
        Ok(report)
    })
}

/// Publishes the job once every work has reported. It writes the dataset's metadata, and reads no video.
///
/// Where `keep-going` leaves out a recording and so gives others new numbers, it plans again and fails with
/// [`ErrorKind::Unfinished`](crate::ErrorKind::Unfinished): the shards must then run once more.
pub fn commit(out: &Path, options: &Options, progress: &dyn Progress) -> Result<ExportReport> {
    options.on_threads(|| {
        let mut output = Output::open(out)?;
        let is_open = output.exists(DECISION)? || output.exists(PLAN)?;
        archives::choose(options, &mut output)?;
        let plan = if is_open { load(&mut output, Access::Alone)? } else { None };
        let Some(mut plan) = plan else {
            let mut report = ExportReport::new(&published(out)?.target, out);
            report.notes.warn("the job is committed, so there was nothing left to do");
            if options.general.delete_source {
                report.notes.lose("a committed job no longer knows its sources. To delete them, repeat its plan's command as `ca3-export --delete-source`");
            }
            return Ok(report);
        };
        let options = &with_archive(options_of(&plan, options)?, options, &plan, &mut output)?;
        let request = Request::new(options, progress)?;
        archives::check_target(request.exporter, &output)?;
        let base = Base::read(&output, options.general.overwrite)?;
        if base.hash != plan.base {
            return Err(FormatError::file(
                out,
                "its export has changed since the job was planned; plan it again",
            )
            .into());
        }
        base.check_layout(&request, &output)?;
        base.check_unedited(&request, &output)?;
        let receipts = gather(&request, &output, &mut plan, &base)?;
        let mut report = match plan.works.is_empty() {
            true => output.clear().map(|()| ExportReport::new(request.exporter.name(), out))?,
            false => publishing::commit(&request, &output, &plan, &base, receipts)?,
        };
        report.add(&plan.notes, std::mem::take(&mut plan.failures));
        if options.general.delete_source {
            let exported: Vec<_> = plan.works.iter().collect();
            let inputs = Inputs::reopen(&request, &exported, &output)?;
            delete::delete_sources(&request, out, &exported, &inputs, &mut report)?;
        }
        Ok(report)
    })
}

/// The plan's archive is the output's, unless the commit was told where that has moved.
fn with_archive(
    mut options: Options,
    step: &Options,
    plan: &ExportPlan,
    output: &mut Output,
) -> Result<Options> {
    if let Some(planned) = plan.archive.as_ref().filter(|_| output.archive.is_none()) {
        let mut asked = step.clone();
        if asked.general.archive.is_empty() {
            asked.general.archive.push(planned.into());
            archives::choose(&asked, output)?;
        }
        if let Some(taken) = asked.general.archive.last().filter(|_| output.archive.is_none()) {
            let problem = "it is the archive of another dataset, so it is left as it is; give the commit \
                           the right one as --archive";
            return Err(FormatError::file(taken, problem).into());
        }
    }
    options.general.archive.splice(..0, output.archive.clone());
    Ok(options)
}

/// The receipt of every work. Works that failed leave the plan, if they may.
fn gather(
    request: &Request,
    output: &Output,
    plan: &mut ExportPlan,
    base: &Base,
) -> Result<Vec<Receipt>> {
    loop {
        let all: Vec<_> = (0..plan.works.len()).collect();
        let (mut results, mut silent) = (Vec::new(), Vec::new());
        for (work, receipt) in
            plan.works.iter().zip(writing::finished(request, output, plan, &all, false)?)
        {
            match receipt {
                Some(receipt) => results.push(Ok(receipt)),
                None => match output.failure(&work.id)? {
                    Some(failure) => results.push(Err(FormatError::Unfit(failure.error))),
                    None => silent.push(work.name.clone()),
                },
            }
        }
        if !silent.is_empty() {
            return Err(Error::unfinished(format!(
                "{}: {} of {} recordings have not reported ({}). Run the shards again, which skips what is done, \
                 and then commit",
                output.root().display(),
                silent.len(),
                all.len(),
                some_of(&silent)
            )));
        }
        let mut failed: Vec<Failed> = Vec::new();
        let receipts = plan.drop_failed(results, &mut failed);
        if failed.is_empty() {
            return Ok(receipts);
        }
        planning::settle(request, plan, base.kept(), &mut failed)?;
        let count = plan.works.len();
        plan.failures.extend(request.tolerate(failed, count + base.kept().len(), count)?);
        plan.save(output)?;
    }
}

/// Takes the lock, and gives the plan unless its job is published.
fn load(output: &mut Output, access: Access) -> Result<Option<ExportPlan>> {
    output.lock(access)?;
    if access == Access::Alone {
        publishing::resume(output)?;
    }
    match ExportPlan::load(output)? {
        Some(plan) if !plan.frozen => {
            let problem =
                "it holds no job but an unfinished `ca3-export`; run that again, or `ca3 job plan`";
            Err(FormatError::file(output.root(), problem).into())
        }
        plan => Ok(plan),
    }
}

fn published(out: &Path) -> Result<Index> {
    Ok(Index::read(out)?
        .ok_or_else(|| FormatError::file(out, "it holds no job; make one with `ca3 job plan`"))?)
}

fn options_of(plan: &ExportPlan, step: &Options) -> Result<Options> {
    let (mut planned, mut own) = (plan.given.clone(), step.given.clone());
    planned.remove("jobs");
    own.retain(|key, _| STEP_OPTIONS.contains(&key.as_str()));
    Options::of_layers(step.registry.clone(), [planned.into(), own.into()])
}
