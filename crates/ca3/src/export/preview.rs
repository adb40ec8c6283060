//! `--dry-run`: the plan of an export, with nothing written.

use std::path::{Path, PathBuf};

use ca3_core::{Ca3File, Recording};
use ca3_format::{Names, Notes, Result, View};
use ca3_timesync::{Alignment, Summary};
use serde::Serialize;

use super::output::Output;
use super::prepare::{Prepared, Purpose, prepare};
use super::survey::{Work, chosen_streams};
use super::{ExportReport, Request};
use crate::error::is_fatal;
use crate::progress::run_stage_until;

/// What a stream adds to each row of the two timesync files, about.
const TIMESYNC_BYTES: u64 = 90;
/// What an encoder makes of one large picture, about.
const LARGEST_ENCODED_FRAME: u64 = 100_000;

/// What an export would write.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Preview {
    /// The recordings to be written, in the export's order.
    pub recordings: Vec<RecordingPreview>,
    /// How many inputs the export holds already.
    pub already_exported: usize,
    /// The features that the target fixes for the dataset, in words.
    pub features: Vec<String>,
}

/// One recording of a [`Preview`].
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct RecordingPreview {
    /// Its name in the export.
    pub name: String,
    /// The input that holds it.
    pub source: PathBuf,
    /// The episodes or takes that it becomes.
    pub episodes: usize,
    /// How well its streams align.
    pub timesync: Summary,
    /// What becomes of each camera.
    pub videos: Vec<VideoPreview>,
    /// An estimate of its size, which takes no compression of signals into account.
    pub bytes: u64,
    /// What the user should hear about it.
    #[serde(flatten)]
    pub notes: Notes,
}

/// What becomes of one camera.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct VideoPreview {
    /// The camera's stream.
    pub stream: String,
    /// The rows of its videos.
    pub rows: u64,
    /// Those that go through an encoder.
    pub reencoded: u64,
    /// Why the first of those has to.
    pub reason: Option<String>,
}

pub(super) fn preview(
    request: &Request,
    paths: &[PathBuf],
    output: &mut Output,
) -> crate::Result<ExportReport> {
    let Prepared { mut plan, inputs, base, known, mut failed } =
        prepare(request, paths, output, Purpose::Preview)?;
    let describe =
        |_, work: &Work| inputs.with_file(request, work, |file| describe(request, work, &file));
    let results = run_stage_until(request.progress, "planning", &plan.works, is_fatal, describe)?;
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

fn describe(request: &Request, work: &Work, file: &Ca3File) -> Result<RecordingPreview> {
    let recording = chosen_streams(request, file)?;
    let (alignment, names) =
        (Alignment::replay(&recording, &work.rows)?, Names::of(recording.catalog()));
    let view = View::of(
        ca3_format::Source::new(&work.name, &recording, &alignment, &names),
        &Default::default(),
    );
    let (lead_in, clips) = request.exporter.clips(&view, &request.own_options)?;
    let (rows, mut videos, mut bytes) = (work.summary.rows, Vec::new(), 0);
    for (index, stream) in recording.catalog().streams.iter().enumerate() {
        let stored =
            file.catalog().stream_index(&stream.name).map_or(0, |it| stored_bytes(file, it));
        let per_sample = stored / recording.sample_count(index).max(1);
        bytes += stored + rows * TIMESYNC_BYTES;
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
        let forecast =
            ca3_media::forecast(&recording, index, &clips, alignment.rate(), lead_in, options)?;
        bytes += forecast.reencoded * per_sample.min(LARGEST_ENCODED_FRAME);
        videos.push(VideoPreview {
            stream: stream.name.clone(),
            rows: clips.iter().map(|clip| clip.frames.len() as u64).sum(),
            reencoded: forecast.reencoded,
            reason: forecast.reason,
        });
    }
    let (name, source, timesync) = (work.name.clone(), work.shown_path(), work.summary.clone());
    Ok(RecordingPreview {
        name,
        source,
        episodes: clips.len(),
        timesync,
        videos,
        bytes,
        notes: work.all_notes(),
    })
}

/// A stream's size in its file, or that of its values if the file is compressed.
fn stored_bytes(file: &Ca3File, stream: usize) -> u64 {
    let chunks = file.container().chunks(stream, 0..u64::MAX).flatten();
    let in_file: u64 = chunks.map(|chunk| chunk.bytes().end - chunk.bytes().start).sum();
    in_file.max(file.sample_count(stream).saturating_mul(file.container().row_bytes(stream) as u64))
}
