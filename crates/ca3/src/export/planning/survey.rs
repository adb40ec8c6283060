//! The first look at each recording: what it is, which rows it gets, and what the target must know.

use std::sync::atomic::{AtomicU64, Ordering};

use ca3_format::{Result, Staging};
use ca3_timesync::{Consensus, Evidence};

use super::precedent::Precedent;
use crate::error::is_fatal;
use crate::export::inputs::Inputs;
use crate::export::request::Request;
use crate::input::{self, Source, Staged};
use crate::progress::run_stage_until;
use crate::shaping::Resolved;
use crate::sync::Linker;
use crate::work::{Failed, Work};

/// Imported recordings wait on disk to be written. Past this, they are imported a second time instead.
const MOST_WAITING_BYTES: u64 = 4 << 30;

/// What a survey finds. The evidence counts even where the target refuses the rows.
struct Surveyed {
    work: Result<Work>,
    evidence: Evidence,
}

/// Surveys every source, and a second time those that the dataset's decisions overrule. `will_write` says
/// which are worth keeping imported.
pub(super) fn survey_all(
    request: &Request,
    inputs: &mut Inputs,
    precedent: Precedent,
    will_write: impl Fn(&Source) -> bool + Sync,
) -> Result<(Vec<Work>, Vec<Failed>)> {
    let waiting_bytes = AtomicU64::new(0);
    let is_small_batch = inputs.sources.len() <= rayon::current_num_threads();
    let Request { options, progress, .. } = *request;
    let linker =
        &Linker::for_batch(options, &inputs.sources, inputs.scratch.path(), progress, false)?;
    let alone = |_, source: &Source| {
        let staged = source.stage(inputs.scratch.path(), request.options)?;
        let surveyed = survey(request, linker, source, &staged, &Consensus::default())?;
        let fits = || {
            let size = staged.copied_bytes();
            size == 0
                || waiting_bytes.fetch_add(size, Ordering::Relaxed) + size <= MOST_WAITING_BYTES
        };
        let waits = surveyed.work.is_ok() && will_write(source) && (is_small_batch || fits());
        Ok((surveyed, waits.then_some(staged)))
    };
    let first = run_stage_until(request.progress, "reading", &inputs.sources, is_fatal, alone)?;
    let evidence = first.iter().flatten().map(|(surveyed, _)| &surveyed.evidence);
    let consensus = precedent.extended(evidence);

    let (mut results, mut overruled) = (Vec::new(), Vec::new());
    for (position, result) in first.into_iter().enumerate() {
        results.push(result.and_then(|(Surveyed { work, evidence }, staged)| {
            let is_open = !work.as_ref().is_ok_and(|work| precedent.holds(work));
            overruled.extend((is_open && consensus.overrules(&evidence)).then_some(position));
            inputs.waiting.extend(staged.map(|staged| (position, staged)));
            work
        }));
    }
    let orders = || {
        let works = results.iter().enumerate().filter_map(|(at, it)| Some((at, it.as_ref().ok()?)));
        works.filter_map(|(at, work)| Some((at, work, &work.recipe.as_ref()?.order)))
    };
    if let Some((_, first, order)) = orders().next() {
        let (_, model) = request.shaper.model.get_or_init(|| (first.name.clone(), order.clone()));
        overruled.extend(orders().filter(|it| it.2.difference(model).is_some()).map(|it| it.0));
        overruled.sort_unstable();
        overruled.dedup();
    }
    if !overruled.is_empty() {
        let again = |_, position: &usize| {
            let source = &inputs.sources[*position];
            let survey =
                |staged: &Staged| survey(request, linker, source, staged, &consensus)?.work;
            match inputs.waiting.get(position) {
                Some(staged) => survey(staged),
                None => survey(&source.stage(inputs.scratch.path(), request.options)?),
            }
        };
        let second = run_stage_until(request.progress, "reading", &overruled, is_fatal, again)?;
        overruled.into_iter().zip(second).for_each(|(position, work)| results[position] = work);
    }

    let (mut works, mut failed) = (Vec::new(), Vec::new());
    for (source, result) in inputs.sources.iter().zip(results) {
        match result {
            Ok(work) => works.push(work),
            Err(error) => {
                failed.push(Failed { name: source.name.clone(), path: source.path.clone(), error })
            }
        }
    }
    Ok((works, failed))
}

fn survey(
    request: &Request,
    linker: &Linker,
    source: &Source,
    staged: &Staged,
    consensus: &Consensus,
) -> Result<Surveyed> {
    let whole = source.open(staged)?;
    request.streams_seen.add(whole.catalog());
    let (hash, recording) = (whole.hash()?, request.chosen_streams(&*whole)?);
    let (options, span) =
        (linker.rows_options(&source.name, &*whole, &recording)?, request.exporter.default_span());
    let Resolved { staging, evidence, warnings } =
        request.shaper.resolve((&source.name, hash), &recording, options, span, consensus)?;
    let survey = |staging: Staging| {
        let (rows, recipe) = (staging.rows(), staging.applied().cloned());
        Ok((
            request.exporter.survey(&staging.view(), &request.own_options)?,
            rows.plan().clone(),
            recipe,
            rows.summary(),
        ))
    };
    let survey = match staging.and_then(survey) {
        Err(error) if is_fatal(&error) => return Err(error),
        survey => survey,
    };
    let mut notes = staged.notes.clone();
    notes.warnings.extend(warnings);
    notes.warnings.extend(ca3_ingest::metadata::personal_warning(&recording)?);
    let work = survey.map(|(survey, rows, recipe, summary)| Work {
        id: String::new(),
        name: source.name.clone(),
        path: input::absolute(&source.path).to_string_lossy().into_owned(),
        inner_name: source.inner_name.clone(),
        source: hash,
        revision: source.revision(),
        rows,
        recipe,
        survey,
        summary,
        notes,
        given_path: Some(source.path.clone()),
    });
    Ok(Surveyed { work, evidence })
}
