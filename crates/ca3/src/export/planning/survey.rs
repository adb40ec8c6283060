//! The first look at each recording: what it is, which rows it gets, and what the target must know.

use std::sync::atomic::{AtomicU64, Ordering};

use ca3_core::Recording;
use ca3_format::{Names, Result};
use ca3_timesync::Alignment;

use crate::error::is_fatal;
use crate::export::inputs::Inputs;
use crate::export::request::Request;
use crate::input::{self, Source, Staged};
use crate::progress::run_stage_until;
use crate::work::{Failed, Work};

/// Imported recordings wait on disk to be written. Past this, they are imported a second time instead.
const MOST_WAITING_BYTES: u64 = 4 << 30;

/// Surveys every source. `will_write` says which are worth keeping imported.
pub(super) fn survey_all(
    request: &Request,
    inputs: &mut Inputs,
    will_write: impl Fn(&Source) -> bool + Sync,
) -> Result<(Vec<Work>, Vec<Failed>)> {
    let waiting_bytes = AtomicU64::new(0);
    let is_small_batch = inputs.sources.len() <= rayon::current_num_threads();
    let survey = |_, source: &Source| {
        let staged = source.stage(inputs.scratch.path(), request.options)?;
        let work = survey(request, source, &staged)?;
        let fits = || {
            let size = staged.copied_bytes();
            size == 0
                || waiting_bytes.fetch_add(size, Ordering::Relaxed) + size <= MOST_WAITING_BYTES
        };
        let waits = will_write(source) && (is_small_batch || fits());
        Ok((work, waits.then_some(staged)))
    };
    let results = run_stage_until(request.progress, "reading", &inputs.sources, is_fatal, survey)?;
    let (mut works, mut failed) = (Vec::new(), Vec::new());
    for (position, (source, result)) in inputs.sources.iter().zip(results).enumerate() {
        match result {
            Ok((work, staged)) => {
                works.push(work);
                inputs.waiting.extend(staged.map(|staged| (position, staged)));
            }
            Err(error) => {
                failed.push(Failed { name: source.name.clone(), path: source.path.clone(), error })
            }
        }
    }
    Ok((works, failed))
}

fn survey(request: &Request, source: &Source, staged: &Staged) -> Result<Work> {
    let whole = source.open(staged)?;
    let (hash, recording) = (whole.hash()?, request.chosen_streams(&*whole)?);
    let alignment =
        Alignment::resolve(&recording, &request.options.timesync, request.exporter.default_span())?;
    let names = Names::of(recording.catalog());
    let view = request.view(&source.name, &recording, &alignment, &names);
    Ok(Work {
        id: String::new(),
        name: source.name.clone(),
        path: input::absolute(&source.path).to_string_lossy().into_owned(),
        inner_name: source.inner_name.clone(),
        source: hash,
        revision: source.revision(),
        rows: alignment.plan().clone(),
        survey: request.exporter.survey(&view, &request.own_options)?,
        summary: alignment.summary(),
        notes: staged.notes.clone(),
        given_path: Some(source.path.clone()),
    })
}
