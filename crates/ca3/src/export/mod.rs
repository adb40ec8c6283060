//! An export from start to end: survey and plan, write each recording, commit, publish.
//! `spec/jobs.md` defines what is stored on the way.

mod attempt;
mod commit;
mod delete;
mod finished;
pub mod job;
mod output;
mod plan;
mod prepare;
mod preview;
mod publish;
mod receipt;
mod report;
mod request;
mod room;
mod survey;

use std::path::{Path, PathBuf};

use self::output::Output;
pub(crate) use self::output::WORK_FOLDER;
use self::prepare::{Prepared, Purpose};
pub use self::preview::{Preview, RecordingPreview, VideoPreview};
pub(crate) use self::publish::interrupted_append;
pub use self::report::{ExportReport, ExportedRecording, Failure, VideoSummary};
use self::request::Request;
use crate::{Options, Progress, Result};

/// Exports the recordings in `inputs` to the folder `out`, in the target that the option `to` names.
///
/// Unless `no-verify` is set, each recording is read back and verified first. Nothing is published unless
/// every recording succeeds, or `keep-going` is set. Called again, it goes on where it stopped.
pub fn export(
    inputs: &[PathBuf],
    out: &Path,
    options: &Options,
    progress: &dyn Progress,
) -> Result<ExportReport> {
    let request = Request::new(options, progress)?;
    options.on_threads(|| {
        let mut output = Output::open(out)?;
        if options.general.dry_run {
            return preview::preview(&request, inputs, &mut output);
        }
        let Prepared { mut plan, inputs, base, known, mut failed } =
            prepare::prepare(&request, inputs, &mut output, Purpose::Export)?;
        let mut receipts = Vec::new();
        while !plan.works.is_empty() {
            let all: Vec<_> = (0..plan.works.len()).collect();
            let done = receipt::find(&request, &output, &plan, &all, true)?;
            output.sweep(done.iter().flatten().flat_map(receipt::Receipt::keys))?;
            let results = attempt::run(&request, &output, &plan, (&all, done), &inputs)?;
            let failed_before = failed.len();
            receipts = plan.drop_failed(results, &mut failed);
            if failed.len() == failed_before || !options.general.keep_going {
                break;
            }
            // The recordings after one that is left out may get other numbers.
            plan.settle(&request, base.kept(), &mut failed)?;
            plan.save(&output)?;
        }
        let survivors = plan.works.len() + base.kept().len();
        let failures = request.tolerate(failed, survivors, plan.works.len())?;
        let mut report = match plan.works.is_empty() {
            true => finished::report(&request, &output, &base, &known)?,
            false => commit::commit(&request, &output, &plan, &base, receipts)?,
        };
        report.add(&plan.notes, failures);
        if options.general.delete_source {
            let exported: Vec<_> = known.iter().chain(&plan.works).collect();
            delete::delete_sources(&request, out, &exported, &inputs, &mut report)?;
        }
        Ok(report)
    })
}
