//! Getting pixels out of packets, through ffmpeg.

mod depth;
mod glances;
pub(crate) mod grey;
mod histograms;
mod job;
pub(crate) mod sound;
mod thumbnails;

use std::fs::File;
use std::io::Read;

use ca3_core::{Picture, Ratio, Recording};
pub use depth::{decode_depth, is_depth_video};
pub use glances::glances;
pub use histograms::{PixelHistograms, depth_histogram, end_idle_decoders, pixel_histograms};
pub(crate) use job::Job;
pub use thumbnails::thumbnails;

use crate::source::Source;
use crate::{Error, Result, ffmpeg};

/// The rate at which frames are decoded when none matters.
pub(crate) const ANY_RATE: Ratio = match Ratio::new(25, 1) {
    Some(rate) => rate,
    None => Ratio::ONE,
};

/// A picture with three bytes to a pixel, row by row.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct RgbImage {
    /// Pixels per row.
    pub width: u32,
    /// Rows.
    pub height: u32,
    /// Red, green and blue of each pixel.
    pub data: Vec<u8>,
}

/// Decodes frames of a stream, in any order, turns them upright and shapes them. All are held in memory.
pub fn decode_frames(
    recording: &dyn Recording,
    stream: usize,
    frames: &[u64],
) -> Result<Vec<RgbImage>> {
    let source = Source::open(recording, stream)?;
    let mut distinct = frames.to_vec();
    distinct.sort_unstable();
    distinct.dedup();
    let Picture { width, height, .. } = source.shown();
    let (samples, filters) = (source.samples_of(&distinct)?, source.shown_filters(",format=rgb24"));
    let images = raw_frames(&source, &samples, &filters, [width, height, 3])?.into_iter();
    let images: Vec<_> = images.map(|data| RgbImage { width, height, data }).collect();
    if distinct == frames {
        return Ok(images);
    }
    Ok(frames
        .iter()
        .map(|frame| images[distinct.partition_point(|other| other < frame)].clone())
        .collect())
}

/// The pictures of `samples` after `last_filters`, which give them this width, height and bytes to a pixel.
fn raw_frames(
    source: &Source,
    samples: &[usize],
    last_filters: &str,
    shape: [u32; 3],
) -> Result<Vec<Vec<u8>>> {
    let purpose = format!("decode stream {}", source.stream.name);
    let size = shape.into_iter().map(u64::from).fold(1, u64::saturating_mul);
    let mut pictures = Vec::new();
    for job in Job::split(source, None, samples)? {
        let folder = ffmpeg::scratch(None)?;
        job.run(ANY_RATE, folder.path(), &purpose, |ffmpeg, filters| {
            let filters = format!("{filters}{last_filters}");
            ffmpeg.arg("-vf").arg(filters).words("-f rawvideo pixels.rgb")
        })?;
        let path = folder.path().join("pixels.rgb");
        let mut file = File::open(&path).map_err(Error::io(&path))?;
        if Some(file.metadata().map_err(Error::io(&path))?.len())
            != size.checked_mul(job.rows.len() as u64)
        {
            return Err(Error::Ffmpeg {
                purpose,
                problem: format!("it did not give {} whole frames", job.rows.len()),
            });
        }
        for _ in job.rows.clone() {
            let mut data = vec![0; size as usize];
            file.read_exact(&mut data).map_err(Error::io(&path))?;
            pictures.push(data);
        }
    }
    Ok(pictures)
}
