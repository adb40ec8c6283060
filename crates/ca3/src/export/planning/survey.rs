//! The first look at each recording: what it is, which rows it gets, and what the target must know.

use ca3_format::{Result, Staging};
use ca3_timesync::{Consensus, Evidence};

use super::exported::ExportedInputs;
use super::memory::{Memory, Survey};
use super::precedent::Precedent;
use super::{Purpose, Scene};
use crate::error::is_fatal;
use crate::export::request::Request;
use crate::index::KnownInput;
use crate::input::{self, Opened, Source, Staged};
use crate::progress::run_stage_until;
use crate::shaping::Resolved;
use crate::sync::Linker;
use crate::work::{Failed, Work};

/// What a survey finds. The evidence counts even where the target refuses the rows.
struct Surveyed {
    work: Result<Work>,
    evidence: Evidence,
}

/// Surveys every source, and a second time those that the dataset's decisions overrule. `will_write` says
/// which are worth keeping imported.
pub(super) fn survey_all(
    scene @ Scene { request, inputs, output, kept }: Scene<'_>,
    (memory, purpose): (&Memory, Purpose),
    precedent: Precedent,
    will_write: impl Fn(&Source) -> bool + Sync,
) -> Result<(Vec<Work>, Vec<Failed>)> {
    let Request { options, progress, .. } = *request;
    let linker =
        &Linker::for_batch(options, &inputs.sources, inputs.scratch.path(), progress, false)?;
    let under = |position: usize, consensus: &Consensus, may_encode: bool| {
        let will_write = will_write(&inputs.sources[position]);
        recall_or_survey(scene, (memory, linker), (position, will_write, may_encode), consensus)
    };
    let exported = ExportedInputs::of(kept);
    let alone = |position, source: &Source| {
        if let Some(fingerprint) = inputs.fingerprint(request, position)
            && let Some(work) = exported.recall(request, output, (source, fingerprint))?
        {
            return Ok(Surveyed { evidence: Evidence::of_plan(&work.rows), work: Ok(work) });
        }
        // Only while inputs remain that no thread has begun to read.
        let threads = rayon::current_num_threads();
        let is_early = threads > 1 && position + threads < inputs.sources.len();
        under(position, &Consensus::default(), is_early && purpose == Purpose::Export)
    };
    let first = run_stage_until(request.progress, "reading", &inputs.sources, alone)?;
    let consensus = precedent.extended(first.iter().flatten().map(|it| &it.evidence));

    let (mut results, mut overruled) = (Vec::new(), Vec::new());
    for (position, result) in first.into_iter().enumerate() {
        results.push(result.and_then(|Surveyed { work, evidence }| {
            let is_open = !work.as_ref().is_ok_and(|work| precedent.holds(work));
            overruled.extend((is_open && consensus.overrules(&evidence)).then_some(position));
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
        let again = |_, &position: &usize| under(position, &consensus, false)?.work;
        let second = run_stage_until(request.progress, "reading", &overruled, again)?;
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

fn recall_or_survey(
    Scene { request, inputs, output, .. }: Scene<'_>,
    (memory, linker): (&Memory, &Linker),
    (position, will_write, may_encode): (usize, bool, bool),
    consensus: &Consensus,
) -> Result<Surveyed> {
    let source = &inputs.sources[position];
    let name = |fingerprint| memory.name(request, (source, fingerprint), consensus);
    if let Some(name) = inputs.fingerprint(request, position).and_then(name)
        && let Some(Survey { work, evidence, streams }) = memory.recall(output, &name)?
    {
        request.streams_seen.extend(streams);
        let work = Work { given_path: Some(source.path.clone()), ..work };
        return Ok(Surveyed { work: Ok(work), evidence });
    }
    let (staged, whole) = inputs.open(request, position, will_write)?;
    let (work, evidence) = match survey(request, linker, (source, &staged, &whole), consensus)? {
        Surveyed { work: Ok(work), evidence } => (work, evidence),
        refused => return Ok(refused),
    };
    let streams = whole.catalog().streams.iter().map(|it| it.name.clone()).collect();
    let mut survey = Survey { work, evidence, streams };
    if let Some(fingerprint) = inputs.fingerprint(request, position) {
        let has_losses = !survey.work.notes.losses.is_empty();
        survey.work.input = Some(KnownInput { fingerprint, has_losses });
        name(fingerprint).map_or(Ok(()), |name| memory.remember(output, &name, &survey))?;
    }
    if may_encode && will_write {
        inputs.head_start.offer(request, &survey.work, (staged, whole), inputs.scratch.path());
    }
    Ok(Surveyed { work: Ok(survey.work), evidence: survey.evidence })
}

fn survey(
    request: &Request,
    linker: &Linker,
    (source, staged, whole): (&Source, &Staged, &Opened),
    consensus: &Consensus,
) -> Result<Surveyed> {
    request.streams_seen.add(whole.catalog());
    let (hash, recording) = (whole.hash()?, request.chosen_streams(&**whole)?);
    let (options, span) =
        (linker.rows_options(&source.name, &**whole, &recording)?, request.exporter.default_span());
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
        input: None,
        rows,
        recipe,
        survey,
        summary,
        notes,
        given_path: Some(source.path.clone()),
        is_unread: false,
    });
    Ok(Surveyed { work, evidence })
}
