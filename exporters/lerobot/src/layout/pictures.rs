//! What the dataset's metadata needs to know of each camera, found while its frames are at hand.

use ca3_format::{Error, Job, Result, Video, in_order, inside};
use ca3_media::{ClipRecord, depth_histogram, pixel_histograms};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::layout::Version;
use crate::layout::details::Details;
use crate::layout::rows::{CameraRows, Rows};
use crate::layout::schema::Camera;
use crate::layout::stats::{Histogram, Stats};
use crate::layout::{depth, depth_codes};

/// The frames of an episode that the statistics look at, as in LeRobot's own writer.
const SAMPLED_FRAMES: usize = 100;

/// One camera of one recording.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Pictures {
    /// The codec and the pixel format of its first video. Empty for depth.
    pub(crate) format: (String, String),
    /// The pixel values of all its episodes.
    pub(crate) histogram: Histogram,
    pub(crate) episodes: Vec<EpisodePictures>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct EpisodePictures {
    /// The frame of the video that shows the episode's first row.
    pub(crate) first_frame: u64,
    pub(crate) stats: Stats,
}

/// The statistics as LeRobot scales and shapes them.
pub(crate) fn stats(histogram: &Histogram, camera: &Camera, version: Version) -> Stats {
    match (camera.is_depth || histogram.has_floats(), version) {
        (false, _) => histogram.stats(3, 255.0),
        (true, Version::V21) => histogram.stats(3, 1.0),
        (true, Version::V30) => histogram.stats(1, 1.0),
    }
}

pub(crate) fn describe(
    job: &Job,
    rows: &Rows,
    details: &Details,
    videos: &[Video],
) -> Result<Vec<Pictures>> {
    in_order(rows.cameras.par_iter().map(|camera| {
        let name = &camera.camera.stream;
        let stream = &job.view.recording.catalog().streams[camera.stream];
        if depth::is_corrected(camera.camera, stream) {
            job.apply(depth::EXACT_DEPTH);
        }
        if camera.camera.is_depth && depth::has_floats(stream) && !camera.camera.floats {
            let assumed = if depth::unit_mm(stream).is_none() { ". It states no unit, and is taken for metres" } else { "" };
            job.warn(format!(
                "the rows hold {name:?} in whole millimetres, with 0 for no reading or over 65.535 m{assumed}; in a \
                 new dataset, --float-depth keep leaves its floats as they are"
            ));
        }
        let video = videos.iter().find(|video| video.shown_as() == name && !video.clips.is_empty());
        describe_camera(job, camera, details, video.map_or(&[], |video| &video.record.clips))
    }))
}

fn describe_camera(
    job: &Job,
    rows: &CameraRows,
    details: &Details,
    clips: &[ClipRecord],
) -> Result<Pictures> {
    let (camera, mut pictures) = (rows.camera, Pictures::default());
    if let Some(clip) = clips.iter().find(|clip| [clip.height, clip.width] != camera.size) {
        let ([height, width], name) = (camera.size, &camera.stream);
        let found = format!("{}x{}", clip.width, clip.height);
        return Err(Error::Unfit(format!(
            "the video of {name:?} is {found}, not {width}x{height} as declared"
        )));
    }
    if let Some(clip) = clips.first() {
        pictures.format = (clip.codec.clone(), clip.pixel_format.clone());
    }
    let numbered: Vec<_> = details.numbered().into_iter().enumerate().collect();
    // A depth histogram is large, so only a few are held at once.
    for wave in numbered.chunks(4 * rayon::current_num_threads()) {
        let histograms = in_order(wave.par_iter().map(|&(at, (episode, number, _))| {
            match (&rows.depth, clips.get(at)) {
                (Some(depth), _) => depth.histogram(&rows.shown[episode.rows.clone()]),
                (None, Some(clip)) => of_video(
                    job,
                    camera,
                    &details.version.video_path(&camera.feature, number),
                    clip,
                ),
                (None, None) => Err(Error::Unfit(format!("{:?} got no video", camera.stream))),
            }
        }))?;
        for (&(at, (episode, ..)), histogram) in wave.iter().zip(histograms) {
            let first_frame = clips.get(at).map_or(0, ClipRecord::first_frame);
            pictures.episodes.push(EpisodePictures {
                first_frame,
                stats: stats(&histogram, camera, details.version),
            });
            pictures.histogram.add(&histogram.standing_for(episode.rows.len()));
        }
    }
    if pictures.episodes.iter().any(|episode| episode.stats.count == 0) {
        job.warn(format!(
            "ffmpeg was not found, so the pixel statistics of {:?} are not measured: they are mean 0 and \
             deviation 1, with a count of 0. Training uses ImageNet's by default",
            camera.stream
        ));
    }
    Ok(pictures)
}

/// Copied video needs no ffmpeg otherwise, so its absence costs only these statistics.
fn of_video(job: &Job, camera: &Camera, video: &str, clip: &ClipRecord) -> Result<Histogram> {
    let path = inside(job.files.root(), video)?;
    let distances =
        depth_codes::distances(camera).filter(|_| clip.pixel_format == depth_codes::PIXEL_FORMAT);
    let found = match &distances {
        Some(distance) => {
            job.apply(depth::EXACT_DEPTH);
            depth_histogram(&path, clip, SAMPLED_FRAMES).map(|(frames, counts)| {
                Histogram::of_floats(frames, (0..).map(distance).zip(counts))
            })
        }
        None => pixel_histograms(&path, clip, SAMPLED_FRAMES).map(|found| {
            Histogram::new(found.frames, found.counts.iter().map(|counts| &counts[..]))
        }),
    };
    match found {
        Err(ca3_media::Error::FfmpegMissing { .. }) if distances.is_some() => {
            Ok(Histogram::of_floats(0, []))
        }
        Err(ca3_media::Error::FfmpegMissing { .. }) => Ok(Histogram::default()),
        found => Ok(found?),
    }
}
