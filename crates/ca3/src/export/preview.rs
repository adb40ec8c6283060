//! `--dry-run`: the plan of an export, with nothing written.

use std::path::{Path, PathBuf};

use ca3_core::Recording;
use ca3_format::{Result, Staging, View};
use ca3_media::EncodingReason;

use super::planning::{Planned, Purpose};
use super::prepare::prepare;
use super::report::{ExportReport, Preview, RecordingPreview, VideoPreview};
use super::request::Request;
use crate::input::Opened;
use crate::progress::run_stage_until;
use crate::work::{Output, Work};

/// What a stream adds to each row of the two timesync files, about.
const TIMESYNC_BYTES: u64 = 90;
/// What an encoder makes of one large picture, about.
const LARGEST_ENCODED_FRAME: u64 = 100_000;

pub(super) fn preview(
    request: &Request,
    paths: &[PathBuf],
    output: &mut Output,
) -> crate::Result<ExportReport> {
    let Planned { mut plan, inputs, base, known, mut failed, .. } =
        prepare(request, paths, output, Purpose::Preview)?;
    let describe = |_, work: &Work| {
        inputs.with_recording(request, work, |whole| describe(request, work, whole))
    };
    let results = run_stage_until(request.progress, "planning", &plan.works, describe)?;
    let recordings = plan.drop_failed(results, &mut failed);
    let failures =
        request.tolerate(failed, recordings.len() + base.kept().len(), recordings.len())?;
    let mut report = ExportReport::new(request.exporter.name(), output.root());
    report.notes.warnings = plan.dataset.warnings;
    report.add(&plan.notes, failures);
    report.preview = Some(Preview {
        recordings,
        already_exported: known.len(),
        features: plan.dataset.features,
    });
    Ok(report)
}

fn describe(request: &Request, work: &Work, whole: &Opened) -> Result<RecordingPreview> {
    let recording = request.chosen_streams(&**whole)?;
    let staging = Staging::replay(&work.name, &recording, &work.rows, work.recipe.as_ref())?;
    let view @ View { alignment, .. } = staging.view();
    let (demands, clips) = request.exporter.clips(&view, &request.own_options)?;
    let (rows, mut videos, mut bytes) = (alignment.row_count() as u64, Vec::new(), 0);
    let mut sample_bytes = Vec::new();
    for (index, stream) in recording.catalog().streams.iter().enumerate() {
        let stored = whole
            .catalog()
            .stream_index(&stream.name)
            .map_or(Ok(0), |it| whole.stored_bytes(it))?;
        sample_bytes.push(stored / recording.sample_count(index).max(1));
        bytes += stored + rows * TIMESYNC_BYTES;
    }
    for (index, stream) in view.recording.catalog().streams.iter().enumerate() {
        let computed =
            || stream.fields.iter().filter_map(|it| it.ty.fixed_size()).sum::<usize>() as u64;
        let per_sample = view.source_of(index).map_or_else(computed, |source| sample_bytes[source]);
        if !ca3_media::has_aligned_video(stream) {
            bytes += if stream.kind == ca3_core::Kind::Signal { rows * per_sample } else { 0 };
            continue;
        }
        let shown = alignment.shown_frames(index);
        let frames =
            clips.iter().filter_map(|rows| shown.get(rows.clone())).filter(|it| !it.is_empty());
        let clips: Vec<_> = frames
            .map(|frames| ca3_media::Clip { path: Path::new(&stream.name), frames })
            .collect();
        let options = &request.own_options.video;
        let mut forecast =
            ca3_media::forecast(view.recording, index, &clips, alignment.rate(), demands, options)?;
        if let Some(reason) = request.exporter.encodes(&view, &request.own_options, index)? {
            (forecast.reencoded, forecast.reason) =
                (view.recording.sample_count(index), Some(EncodingReason::Other(reason)));
        }
        let encoded_bytes = forecast.reencoded * per_sample.min(LARGEST_ENCODED_FRAME);
        bytes += encoded_bytes;
        let copy_saves = (forecast.reason == Some(EncodingReason::JpegImages))
            .then_some(if request.own_options.lossy { 0 } else { encoded_bytes });
        videos.push(VideoPreview {
            stream: view
                .source_of(index)
                .map_or(stream, |it| &recording.catalog().streams[it])
                .name
                .clone(),
            rows: clips
                .iter()
                .map(|clip| clip.frames.len() as u64)
                .sum::<u64>()
                .max(forecast.reencoded),
            reencoded: forecast.reencoded,
            reason: forecast.reason.map(|it| it.to_string()),
            copy_saves,
        });
    }
    let (name, source, timesync) = (work.name.clone(), work.shown_path(), work.summary.clone());
    Ok(RecordingPreview {
        name,
        source,
        episodes: work
            .recipe
            .as_ref()
            .filter(|it| it.drops_rows)
            .map_or(clips.len(), |it| it.episodes.len()),
        timesync,
        videos,
        recipe: work.outline().map(|it| it.with_features(&view)).transpose()?,
        bytes,
        notes: work.all_notes(),
    })
}
