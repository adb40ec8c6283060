//! Every frame of a camera as a small grey picture, one at a time.

use std::io::Read;

use ca3_core::Recording;

use super::{ANY_RATE, Job};
use crate::source::Source;
use crate::{Error, Orientation, Result, ffmpeg};

/// Decodes all frames in order, and visits each with its sample and a byte for each pixel of `size`.
///
/// `region` is x, y, width and height in the upright picture. Without one the picture is as it is stored.
pub fn grey_frames(
    recording: &dyn Recording,
    stream: usize,
    region: Option<[u32; 4]>,
    [width, height]: [usize; 2],
    mut visit: impl FnMut(u64, &[u8]) + Send,
) -> Result<()> {
    let source = Source::open(recording, stream)?;
    let purpose = format!("decode stream {}", source.stream.name);
    let crop = region.map_or(String::new(), |[x, y, width, height]| {
        format!(
            "{},crop={width}:{height}:{x}:{y}:exact=1",
            Orientation::of_picture(&source.picture).filters()
        )
    });
    let samples: Vec<_> = source.index.samples().iter().map(|&sample| sample as usize).collect();
    let mut picture = vec![0; width * height];
    for job in Job::split(&source, None, &samples)? {
        let folder = ffmpeg::scratch(None)?;
        let write = |pipe| {
            job.run(ANY_RATE, folder.path(), &purpose, |ffmpeg, filters| {
                let scale = format!("scale={width}:{height}:flags=area,format=gray");
                let filters = format!("{filters}{crop},{scale}");
                ffmpeg.arg("-vf").arg(filters).words("-f rawvideo pipe:1").writing_to(pipe)
            })
        };
        let wanted = &samples[job.rows.clone()];
        let count = ffmpeg::streamed(&purpose, write, |pipe| {
            let mut count = 0;
            while count < wanted.len() && pipe.read_exact(&mut picture).is_ok() {
                visit(wanted[count] as u64, &picture);
                count += 1;
            }
            count
        })?;
        if count < wanted.len() {
            let problem = format!("it gave {count} of {} frames", wanted.len());
            return Err(Error::Ffmpeg { purpose, problem });
        }
    }
    Ok(())
}
