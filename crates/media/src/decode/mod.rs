//! Getting pixels out of packets, through ffmpeg.

mod depth;
mod histograms;
mod job;
mod thumbnails;

use std::fs::File;
use std::io::Read;

use ca3_core::{Picture, Ratio, Recording};
pub use depth::{decode_depth, is_depth_video};
pub use histograms::{PixelHistograms, depth_histogram, pixel_histograms};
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

/// The filters that turn a picture upright, each behind a comma.
pub(crate) fn upright_filters(picture: &Picture) -> String {
    let mirror = if picture.mirrored { ",hflip" } else { "" };
    let turn = match picture.rotation {
        90 => ",transpose=clock",
        180 => ",hflip,vflip",
        270 => ",transpose=cclock",
        _ => "",
    };
    format!("{mirror}{turn}")
}

/// Decodes frames of a stream, in any order, and turns them upright. All are held in memory.
pub fn decode_frames(
    recording: &dyn Recording,
    stream: usize,
    frames: &[u64],
) -> Result<Vec<RgbImage>> {
    let source = Source::open(recording, stream)?;
    let mut distinct = frames.to_vec();
    distinct.sort_unstable();
    distinct.dedup();
    let (width, height) = source.upright_size();
    let format = format!("rgb24{}", upright_filters(source.picture));
    let images = raw_frames(&source, &source.samples_of(&distinct)?, &format, 3)?.into_iter();
    let images: Vec<_> = images.map(|data| RgbImage { width, height, data }).collect();
    if distinct == frames {
        return Ok(images);
    }
    Ok(frames
        .iter()
        .map(|frame| images[distinct.partition_point(|other| other < frame)].clone())
        .collect())
}

/// The pictures of `samples` in ffmpeg's pixel `format`, which further filters may follow.
fn raw_frames(
    source: &Source,
    samples: &[usize],
    format: &str,
    pixel_bytes: u64,
) -> Result<Vec<Vec<u8>>> {
    let purpose = format!("decode stream {}", source.stream.name);
    let Picture { width, height, .. } = *source.picture;
    let size = u64::from(width).saturating_mul(pixel_bytes * u64::from(height));
    let mut pictures = Vec::new();
    for job in Job::split(source, None, samples)? {
        let folder = ffmpeg::scratch(None)?;
        job.run(ANY_RATE, folder.path(), &purpose, |ffmpeg, filters| {
            let filters = format!("{filters},scale={width}:{height},format={format}");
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
