//! A few pixels of chosen frames, to tell what a camera saw.

use ca3_core::Recording;

use super::{ANY_RATE, Job};
use crate::source::Source;
use crate::{Error, Result, ffmpeg};

const GRID: (usize, usize) = (128, 96);

/// The brightness, from 0 to 255, of a grid of single pixels in each of some frames, which rise. Nothing is
/// averaged, so the sensor's noise stays.
pub fn glances(recording: &dyn Recording, stream: usize, frames: &[u64]) -> Result<Vec<Vec<u8>>> {
    let source = Source::open(recording, stream)?;
    let purpose = format!("look at stream {}", source.stream.name);
    let (width, height) = GRID;
    let mut glances = Vec::new();
    for job in Job::split(&source, None, &source.samples_of(frames)?)? {
        let folder = ffmpeg::scratch(None)?;
        job.run(ANY_RATE, folder.path(), &purpose, |ffmpeg, filters| {
            let filters = format!("{filters},scale={width}:{height}:flags=neighbor,format=gray");
            ffmpeg.arg("-vf").arg(filters).words("-f rawvideo pixels.grey")
        })?;
        let path = folder.path().join("pixels.grey");
        let pixels = std::fs::read(&path).map_err(Error::io(&path))?;
        if pixels.len() != job.rows.len() * width * height {
            let problem = format!("it did not give {} whole frames", job.rows.len());
            return Err(Error::Ffmpeg { purpose, problem });
        }
        glances.extend(pixels.chunks(width * height).map(<[u8]>::to_vec));
    }
    Ok(glances)
}
