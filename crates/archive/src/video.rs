//! A camera's aligned videos within an export.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::Array;
use ca3_core::{Batch, Batches, FrameIndex, Recording, Stream};
use ca3_media::{Aligned, Demands, PacketPlace, PacketStore, VideoRecord, has_aligned_video};
use rayon::prelude::*;

use crate::Exported;
use crate::write::create_side;
use ca3_format::{Clip, Error, Job, Result, Video, View, existing, in_order, link_or_copy};

fn packets_name(stream: usize) -> String {
    format!("packets-{stream}.bin")
}

/// Creates its file with the first byte, so that a camera whose packets are all in clips has none.
struct SideFile<'a> {
    job: &'a Job<'a>,
    name: String,
    file: Option<BufWriter<File>>,
}

impl Write for SideFile<'_> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        let file = match &mut self.file {
            Some(file) => file,
            None => {
                let path = create_side(self.job, &self.name).map_err(std::io::Error::other)?;
                self.file.insert(BufWriter::with_capacity(1 << 18, File::create(path)?))
            }
        };
        file.write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        let Some(file) = &mut self.file else { return Ok(()) };
        file.flush().inspect(|()| ca3_format::start_write_back(file.get_ref()))
    }
}

/// A camera that has an entry in the manifest.
#[derive(Clone, Copy)]
pub(crate) struct Camera {
    source: usize,
    /// Its stream in the view, unless a recipe leaves it out.
    pub shown: Option<usize>,
    /// Whether the source's packets are kept with it. Of several with one source, that is the first.
    keeps_packets: bool,
}

/// Every video of the view, and the source's cameras that none of them is made from.
pub(crate) fn all(view: &View<'_>) -> Vec<Camera> {
    let (sources, shown) =
        (&view.source.recording.catalog().streams, &view.recording.catalog().streams);
    let mut videos: Vec<_> = (0..shown.len()).filter(|&at| has_aligned_video(&shown[at])).collect();
    // Pictures that are as they were recorded can be copied, and then need no side data.
    videos.sort_by_key(|&at| {
        view.source_of(at).map(|source| (source, sources[source].metadata != shown[at].metadata))
    });
    let mut is_kept: Vec<_> = sources.iter().map(|it| !has_aligned_video(it)).collect();
    let camera = |at: usize| {
        let source = view.source_of(at)?;
        Some(Camera {
            source,
            shown: Some(at),
            keeps_packets: !std::mem::replace(&mut is_kept[source], true),
        })
    };
    let mut cameras: Vec<_> = videos.into_iter().filter_map(camera).collect();
    let left_out = (0..sources.len()).filter(|&source| !is_kept[source]);
    cameras.extend(left_out.map(|source| Camera { source, shown: None, keeps_packets: true }));
    cameras
}

pub(crate) fn write(
    job: &Job<'_>,
    camera: Camera,
    mut clips: Vec<Clip>,
    demands: Demands,
) -> Result<Video> {
    let (recording, alignment, stream) = match camera.shown {
        Some(stream) => (job.view.recording, job.view.alignment, stream),
        None => (job.source.recording, job.source.alignment, camera.source),
    };
    let name = &job.source.recording.catalog().streams[camera.source].name;
    let feature = Some(recording.catalog().streams[stream].name.clone()).filter(|it| it != name);
    let frames = alignment.shown_frames(stream);
    // A camera without a frame has no video, and neither has a recording without a row.
    clips.retain(|clip| frames.get(clip.rows.clone()).is_some_and(|frames| !frames.is_empty()));
    let paths =
        clips.iter().map(|clip| job.files.create(&clip.path)).collect::<Result<Vec<_>>>()?;
    let to_write = clips
        .iter()
        .zip(&paths)
        .map(|(clip, path)| ca3_media::Clip { path, frames: &frames[clip.rows.clone()] });
    let mut side = SideFile { job, name: packets_name(camera.source), file: None };
    let side = (camera.keeps_packets && !job.options.lossy).then_some(&mut side as &mut dyn Write);
    let (to_write, rate) = (to_write.collect::<Vec<_>>(), alignment.rate());
    let record = match adopt(job, feature.as_ref().unwrap_or(name), &clips, &paths)? {
        Some(record) => {
            side.map_or(Ok(()), |side| record.write_side(recording, stream, side))?;
            record
        }
        None => {
            let options = &job.options.video;
            let Aligned { record, warnings, .. } = ca3_media::write_aligned(
                recording, stream, &to_write, rate, demands, options, side,
            )?;
            warnings.into_iter().for_each(|warning| job.warn(warning));
            record
        }
    };
    if job.options.lossy && camera.keeps_packets && record.side_packets > 0 {
        job.omit(format!("{} source packets of stream {name:?}", record.side_packets));
    }
    Ok(Video { stream: name.clone(), feature, clips, record })
}

/// Puts at `paths` the same clips of a camera, if they are encoded already.
fn adopt(
    job: &Job<'_>,
    shown: &str,
    clips: &[Clip],
    paths: &[PathBuf],
) -> Result<Option<VideoRecord>> {
    let Some((folder, videos)) = &job.options.encoded else { return Ok(None) };
    let is_same = |video: &&Video| {
        video.shown_as() == shown
            && video.clips.iter().map(|it| &it.rows).eq(clips.iter().map(|it| &it.rows))
    };
    let Some(video) = videos.iter().find(is_same) else { return Ok(None) };
    for (clip, path) in video.clips.iter().zip(paths) {
        link_or_copy(&existing(folder, &clip.path)?, path)?;
    }
    Ok(Some(video.record.clone()))
}

fn video_of(exported: &Exported, stream: usize) -> Option<&Video> {
    let stream = Some(&exported.catalog().streams[stream]).filter(|it| has_aligned_video(it))?;
    exported.manifest.videos.iter().find(|video| video.stream == stream.name)
}

/// The source packets of a stream, if they are kept in videos.
pub(crate) fn open_packets(exported: &Exported, stream: usize) -> Result<Option<PacketStore>> {
    let Some(video) = video_of(exported, stream) else { return Ok(None) };
    let paths = video
        .clips
        .iter()
        .map(|clip| existing(&exported.root, &clip.path))
        .collect::<Result<Vec<_>>>()?;
    let side = (video.record.side_packets > 0)
        .then(|| exported.side_data(&packets_name(stream)))
        .transpose()?;
    PacketStore::open(&video.record, paths, side).map(Some).map_err(|error| match error {
        ca3_media::Error::Record(_) | ca3_media::Error::Side(_) => {
            Error::mismatch(exported.side_file(&packets_name(stream)), error)
        }
        other => other.into(),
    })
}

/// Puts the packets into batches that start at sample `first`, cutting them to a size that can be held.
pub(crate) fn with_packets<'a>(
    packets: &'a PacketStore,
    mut first: u64,
    batches: Batches<'a>,
) -> Batches<'a> {
    Box::new(batches.flat_map(move |batch| -> Batches<'a> {
        let mut rest: Batch = match batch {
            Ok(batch) => batch,
            Err(error) => return Box::new(std::iter::once(Err(error))),
        };
        let samples = first..first + rest.len() as u64;
        first = samples.end;
        Box::new(packets.batches(samples).map(move |data| {
            let data = data.map_err(Error::from)?;
            let mut part = rest.slice(0, data.len());
            rest = rest.slice(data.len(), usize::MAX);
            part.values[Stream::DATA] = Arc::new(data);
            Ok(part)
        }))
    }))
}

/// Checks that each clip shows the frames that its rows call for.
pub(crate) fn check(exported: &Exported, video: &Video, view: &View<'_>, deep: bool) -> Result<()> {
    let damaged = || {
        Error::mismatch(
            exported.root.join(exported.manifest.path()),
            "its videos are not those of its rows",
        )
    };
    if video.clips.is_empty() && view.shown().is_some() {
        return Ok(());
    }
    let stream = view.recording.catalog().stream_index(video.shown_as()).ok_or_else(damaged)?;
    let (index, shown) =
        (FrameIndex::read(view.recording, stream)?, view.alignment.shown_frames(stream));
    let checks = video.clips.par_iter().zip(&video.record.clips).map(|(clip, record)| {
        let path = existing(&exported.root, &clip.path)?;
        let frames = shown.get(clip.rows.clone()).ok_or_else(damaged)?;
        let to_check = ca3_media::Clip { path: &path, frames };
        let mut checked = ca3_media::check_clip(&index, &to_check, view.alignment.rate(), record);
        let descriptor = &view.recording.catalog().streams[stream];
        checked = checked.and_then(|()| ca3_media::check_clip_shape(descriptor, &to_check, record));
        if deep {
            checked = checked.and_then(|()| {
                ca3_media::check_clip_deep(view.recording, stream, &to_check, record)
            });
        }
        checked.map_err(|error| match error {
            ca3_media::Error::Mismatch { row, problem, .. } => Error::mismatch(
                &path,
                format!("stream {:?}{}: {problem}", video.shown_as(), row_words(clip, row)),
            ),
            other => other.into(),
        })
    });
    in_order(checks).map(drop)
}

fn row_words(clip: &Clip, row_in_clip: Option<u64>) -> String {
    match (row_in_clip, clip.rows.start as u64) {
        (None, _) => String::new(),
        (Some(row), 0) => format!(", row {row}"),
        (Some(row), start) => format!(", row {} (row {row} of this file)", start + row),
    }
}

/// Names the file and the row of source packets whose hash differs.
pub(crate) fn describe_changed_packets(
    exported: &Exported,
    stream: usize,
    samples: Range<u64>,
) -> Error {
    let is_one = samples.end - samples.start == 1;
    let place = open_packets(exported, stream)
        .ok()
        .flatten()
        .and_then(|packets| packets.locate(samples.start).ok());
    let (path, row): (PathBuf, _) = match (place, video_of(exported, stream)) {
        (Some(PacketPlace::Clip { clip, row }), Some(video)) => {
            let clip = &video.clips[clip];
            (exported.root.join(&clip.path), row_words(clip, row.filter(|_| is_one)))
        }
        _ => (exported.side_file(&packets_name(stream)), String::new()),
    };
    let packets = match is_one {
        true => format!("source packet {}", samples.start),
        false => format!(
            "several of the source packets {} to {}",
            samples.start,
            samples.end.saturating_sub(1)
        ),
    };
    let name = &exported.catalog().streams[stream].name;
    Error::mismatch(
        path,
        format!("stream {name:?}{row}: {packets} changed, so the content hash differs"),
    )
}
