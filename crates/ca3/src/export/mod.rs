//! An export runs one way through three stages: [`planning`], [`writing`] and [`publishing`].
//!
//! They do not know each other. Each takes the [`request`], and what the stage before left in [`crate::work`].
//! [`export`], the steps of a [`job`] and the [`preview`] put them in order.

mod archives;
mod base;
mod delete;
mod head_start;
mod inputs;
pub mod job;
mod planning;
mod prepare;
mod preview;
mod publishing;
mod refusal;
mod repeated;
mod report;
mod request;
mod writing;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use self::planning::{Planned, Purpose};
pub use self::report::{ExportReport, ExportedRecording, Preview, RecordingPreview, VideoPreview};
use self::request::Request;
use crate::work::{Output, Receipt};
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
    request.try_encoder()?;
    options.on_threads(|| {
        let mut output = Output::open(out)?;
        if options.general.dry_run {
            return preview::preview(&request, inputs, &mut output);
        }
        let Planned { mut plan, inputs, base, mut known, twins, mut failed, .. } =
            rayon::in_place_scope(|scope| {
                if request.asks_for_encoding() {
                    scope.spawn(|_| ca3_media::prepare_to_encode());
                }
                prepare::prepare(&request, inputs, &mut output, Purpose::Export)
            })?;
        let mut receipts = Vec::new();
        while !plan.works.is_empty() {
            let all: Vec<_> = (0..plan.works.len()).collect();
            let done = writing::finished(&request, &output, &plan, &all, true)?;
            let former = writing::Former::find(&request, &output, &plan, (&all, &done))?;
            output.sweep(done.iter().flatten().flat_map(Receipt::keys).chain(former.keys()))?;
            let results = writing::run(&request, &output, &plan, (&all, done), (&inputs, &former))?;
            let failed_before = failed.len();
            receipts = plan.drop_failed(results, &mut failed);
            if failed.len() == failed_before || !options.general.keep_going {
                break;
            }
            // The recordings after one that is left out may get other numbers.
            planning::settle(&request, &mut plan, base.kept(), &mut failed)?;
            plan.save(&output)?;
        }
        let survivors = plan.works.len() + base.kept().len();
        let failures = request.tolerate(failed, survivors, plan.works.len())?;
        let mut report = match plan.works.is_empty() {
            true => repeated::report(&request, &output, &base, (&mut known, &inputs))?,
            false => publishing::commit(&request, &output, &plan, &base, receipts)?,
        };
        report.add(&plan.notes, failures);
        if options.general.delete_source {
            let mut exported: Vec<_> = known.iter().chain(&plan.works).collect();
            let names: HashSet<_> = exported.iter().map(|work| &work.name).collect();
            exported.extend(twins.iter().filter(|twin| names.contains(&twin.name)));
            delete::delete_sources(&request, out, &exported, &inputs, &mut report)?;
        }
        Ok(report)
    })
}
