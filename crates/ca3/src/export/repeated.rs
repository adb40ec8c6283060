//! A command whose export is there already: it is verified, and nothing is written.

use std::collections::HashMap;

use ca3_format::in_order;
use rayon::prelude::*;

use super::base::{Base, WHAT};
use super::inputs::Inputs;
use super::refusal::refuse;
use super::report::{ExportReport, ExportedRecording};
use super::request::Request;
use super::writing;
use crate::Result;
use crate::error::is_fatal;
use crate::verify::verify_export;
use crate::work::{ExportPlan, Failed, Output, VideoSummary, Work};

/// Refuses inputs that a finished export lacks, unless `keep-going` left them out and they fail again.
pub(super) fn refuse_new(
    request: &Request,
    output: &Output,
    plan: &mut ExportPlan,
    inputs: &Inputs,
    failed: &mut Vec<Failed>,
) -> Result<()> {
    let mut results = Vec::new();
    for number in (0..plan.works.len()).filter(|_| request.options.general.keep_going) {
        let root = output.scratch()?;
        match writing::write(request, plan, number, inputs, root.path()) {
            Ok(_) => break,
            Err(error) if is_fatal(&error) => return Err(error.into()),
            Err(error) => results.push(Err::<(), _>(error)),
        }
    }
    plan.drop_failed(results, failed);
    let new: Vec<_> =
        plan.works.iter().map(|work| format!("it lacks recording {}", work.name)).collect();
    refuse(output.root(), WHAT, &new, "Pass --append to add to it")
}

/// The report of a command whose recordings are all in the export. They are verified as new ones are.
pub(super) fn report(
    request: &Request,
    output: &Output,
    base: &Base,
    known: &[Work],
) -> Result<ExportReport> {
    let mut report = ExportReport::new(request.exporter.name(), output.root());
    let Some(index) = base.kept_index() else { return Ok(report) };
    let by_name: HashMap<_, _> = base.kept().iter().map(|listed| (&listed.name, listed)).collect();
    let listed: Vec<_> =
        known.iter().filter_map(|work| by_name.get(&work.name).copied().cloned()).collect();
    if request.verifies() {
        let (options, progress) = (request.options, request.progress);
        report.notes =
            verify_export(output.root(), index, (base.kept(), &listed), options, progress)?.notes;
    }
    report.recordings = in_order(known.par_iter().zip(&listed).map(|(work, listed)| {
        let manifest = listed.read_manifest(&**output, "")?;
        Ok(ExportedRecording {
            verified: request.verifies() && manifest.omitted.is_empty(),
            videos: VideoSummary::all(&manifest),
            resumed: true,
            ..ExportedRecording::new(work, listed.hash)
        })
    }))?;
    Ok(report)
}
