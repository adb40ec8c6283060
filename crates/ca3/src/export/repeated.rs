//! A command whose export is there already: it is verified, and nothing is written.

use std::collections::HashMap;

use ca3_core::Recording;
use ca3_format::{Notes, Staging, in_order};
use ca3_timesync::Summary;
use rayon::prelude::*;

use super::base::{Base, WHAT};
use super::inputs::Inputs;
use super::refusal::refuse;
use super::report::{ExportReport, ExportedRecording};
use super::request::Request;
use super::writing;
use crate::error::is_fatal;
use crate::index::Listed;
use crate::progress::run_stage;
use crate::verify::verify_export;
use crate::work::{ExportPlan, Failed, Output, VideoSummary, Work};
use crate::{Quiet, Result};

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
        match writing::write(request, plan, number, (inputs, None), root.path()) {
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
    (known, inputs): (&mut [Work], &Inputs),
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
    let unread: Vec<_> = known.iter().zip(&listed).filter(|(work, _)| work.is_unread).collect();
    let recount = |_, &(work, listed): &_| recount(request, output, inputs, (work, listed));
    let counted = run_stage(&Quiet, "counting", &unread, recount);
    for (work, counted) in known.iter_mut().filter(|work| work.is_unread).zip(counted) {
        (work.summary, work.notes) = counted?;
        if !request.exporter.takes_recipes() {
            work.summary.ignore_aliasing();
        }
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

/// The summary and the notes of a recording whose input was only hashed. The input is imported where the export
/// cannot give the recording cheaply, or so that what it left behind is named again.
fn recount(
    request: &Request,
    output: &Output,
    inputs: &Inputs,
    (work, listed): (&Work, &Listed),
) -> ca3_format::Result<(Summary, Notes)> {
    let summary = |recording: &dyn Recording| {
        let staging = Staging::replay(&work.name, recording, &work.rows, work.recipe.as_ref());
        staging.map(|it| it.rows().summary())
    };
    let is_at_hand = !output.is_remote() && !work.input.is_some_and(|it| it.has_losses);
    let exported = is_at_hand.then(|| listed.open(request.exporter, output.root()).ok()).flatten();
    if let Some(exported) = exported.filter(|it| it.manifest().omitted.is_empty()) {
        return Ok((summary(&exported)?, Notes::default()));
    }
    let source = inputs.source_of(work)?;
    let staged = source.stage(inputs.scratch.path(), request.options)?;
    let summary = summary(&request.chosen_streams(&*source.open(&staged)?)?)?;
    Ok((summary, staged.notes))
}
