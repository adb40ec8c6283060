//! Writing one capture, and the dataset's two lists.

use ca3_archive::aligned_video_path;
use ca3_format::{Dataset, Job, Manifest, Result};
use ca3_media::Demands;
use ca3_tables::write_stream_tables;

use crate::layout::capture::{Capture, Take};
use crate::layout::list::ListWriter;
use crate::layout::{CAPTURES, TAKES, entries};

pub(crate) fn recording(job: &Job<'_>) -> Result<Manifest> {
    let view = &job.view;
    let capture = Capture::of(view)?;
    if capture.takes.is_empty() {
        job.warn("it has no take, since no row falls in an episode");
    } else if capture.cameras.is_empty() {
        job.warn("it has no camera, so its takes list no video");
    }
    let clips = |stream: usize| {
        let video = aligned_video_path(&view.names.streams[stream]);
        let clip = |take: &Take| (format!("{}/{video}", take.folder(view.name)), take.rows.clone());
        capture.takes.iter().map(clip).collect()
    };
    let (videos, streams) = rayon::join(
        || ca3_archive::write_common_with(job, Demands::PLAYER, clips),
        || write_stream_tables(job),
    );
    ca3_archive::warn_of_gaps(job, None);
    job.manifest(streams.and(videos)?, capture)
}

pub(crate) fn lists(dataset: &Dataset<'_>) -> Result<()> {
    let mut captures = ListWriter::create(dataset.files.create(CAPTURES)?)?;
    let mut takes = ListWriter::create(dataset.files.create(TAKES)?)?;
    for manifest in dataset.manifests() {
        entries::visit(&manifest?, |entry| captures.push(entry), |entry| takes.push(entry))?;
    }
    captures.finish().and(takes.finish())
}
