//! The files that every target writes beside its own: aligned videos, the timesync table and side data.

use std::ops::Range;
use std::path::{Path, PathBuf};

use ca3_format::{AtPath, Clip, Job, Result, Video, in_order};
use ca3_media::Demands;
use ca3_tables::{ParquetWriter, write_csv};
use rayon::prelude::*;

use crate::{calibration, episodes, video};

pub(crate) const TIMESYNC_PARQUET: &str = "timesync.parquet";
pub(crate) const TIMESYNC_CSV: &str = "timesync.csv";
const SIDE_FOLDER: &str = "side";

/// The path of side data within a recording's folder.
pub(crate) fn side_name(name: &str) -> String {
    format!("{SIDE_FOLDER}/{name}")
}

/// The name of an attachment among the side data.
pub fn attachment_name(index: usize) -> String {
    format!("attachment-{index}.bin")
}

/// The path of a camera's video within the folder of a recording or a take, from its safe name.
pub fn aligned_video_path(camera: &str) -> String {
    format!("frame_aligned_videos/{camera}.mp4")
}

/// Writes the timesync files, the attachments, and one video of all rows per camera in
/// `frame_aligned_videos`.
pub fn write_common(job: &Job<'_>) -> Result<Vec<Video>> {
    write_common_with(job, Demands::PLAYER, |stream| {
        let path = job.in_folder(&aligned_video_path(&job.view.names.streams[stream]));
        vec![(path, 0..job.view.alignment.row_count())]
    })
}

/// Warns of rows that have no frame, and of those before a command. `blank` is what these hold, if the
/// target has aligned values.
pub fn warn_of_gaps(job: &Job<'_>, blank: Option<&str>) {
    let alignment = job.view.alignment;
    let late = blank.and_then(|blank| alignment.late_start_warning(blank));
    late.into_iter().chain(alignment.still_video_warning()).for_each(|warning| job.warn(warning));
}

/// The same as [`write_common`] with other videos: `clips` gives the path and the rows of each one of a camera. Ranges may
/// overlap or leave rows out.
pub fn write_common_with(
    job: &Job<'_>,
    demands: Demands,
    clips: impl Fn(usize) -> Vec<(String, Range<usize>)> + Sync,
) -> Result<Vec<Video>> {
    let videos = video::all(&job.view).into_par_iter().map(|camera| {
        let clips =
            camera.shown.into_iter().flat_map(&clips).map(|(path, rows)| Clip { path, rows });
        video::write(job, camera, clips.collect(), demands)
    });
    let writers = [write_timesync, write_attachments, write_episodes, calibration::write];
    let others = || writers.iter().try_for_each(|write| write(job));
    let (videos, others) = rayon::join(|| in_order(videos), others);
    others.and(videos)
}

fn write_episodes(job: &Job<'_>) -> Result<()> {
    let Some(table) = episodes::table(&job.view)? else { return Ok(()) };
    ParquetWriter::create(&job.files.create(&job.in_folder(episodes::FILE_NAME))?, table.schema())?
        .write_all([Ok(table)])
}

/// Writes the two timesync files.
pub fn write_timesync(job: &Job<'_>) -> Result<()> {
    let parquet = || {
        let (schema, batches) = job.source.timesync();
        ParquetWriter::create(&job.files.create(&job.in_folder(TIMESYNC_PARQUET))?, schema)?
            .write_all(batches)
    };
    let csv = || {
        let (schema, batches) = job.source.timesync();
        write_csv(&job.files.create(&job.in_folder(TIMESYNC_CSV))?, &schema, batches)
    };
    let (parquet, csv) = rayon::join(parquet, csv);
    parquet.and(csv)
}

fn write_attachments(job: &Job<'_>) -> Result<()> {
    for (index, attachment) in job.source.recording.catalog().attachments.iter().enumerate() {
        if job.options.lossy {
            job.omit(format!("the attachment {:?}", attachment.name));
        } else {
            let path = create_side(job, &attachment_name(index))?;
            std::fs::write(&path, job.source.recording.attachment(index)?).at(&path)?;
        }
    }
    Ok(())
}

pub(crate) fn create_side(job: &Job<'_>, name: &str) -> Result<PathBuf> {
    job.files.create(&job.in_folder(&side_name(name)))
}

/// Hands each side file written so far to `embed`, with its name, and removes it. For a target whose
/// one file holds everything but the videos.
pub fn embed_side_data(
    job: &Job<'_>,
    mut embed: impl FnMut(&str, &Path) -> Result<()>,
) -> Result<()> {
    let side = job.in_folder(SIDE_FOLDER);
    let folder = job.files.root().join(&side);
    let names = job.files.forget_folder(&side);
    names.iter().try_for_each(|name| embed(name, &folder.join(name)))?;
    if names.is_empty() { Ok(()) } else { std::fs::remove_dir_all(&folder).at(&folder) }
}
