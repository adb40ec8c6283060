//! Making a video from pictures drawn in memory.

use std::path::Path;

use ca3_core::Ratio;

use crate::ffmpeg::{self, Ffmpeg};
use crate::mp4::Movie;
use crate::{Error, Result};

/// Writes an H.264 MP4 of `frames`, each three bytes to a pixel, row by row.
///
/// There is a keyframe every `gop` frames, and `b_frames` B-frames lie between other frames. The width
/// and height must be even. One build of ffmpeg gives the same bytes each time.
pub fn encode_rgb(
    width: u32,
    height: u32,
    rate: Ratio,
    frames: impl IntoIterator<Item = impl AsRef<[u8]>>,
    gop: u32,
    b_frames: u32,
    path: &Path,
) -> Result<()> {
    let purpose = format!("encode {}", path.display());
    let folder = ffmpeg::scratch(path.parent())?;
    let size = u64::from(width).saturating_mul(3 * u64::from(height));
    let arguments = format!(
        "-f rawvideo -pixel_format rgb24 -video_size {width}x{height} -framerate {rate} -i pipe:0 \
         -sws_flags bicubic+accurate_rnd+bitexact -pix_fmt yuv420p -c:v libx264 -preset veryfast -crf 20 -threads 2 \
         -g {gop} -bf {b_frames} -x264-params scenecut=0:b-adapt=0 -fflags +bitexact -flags +bitexact video.mp4"
    );
    let (mut frames, mut count) = (frames.into_iter(), 0);
    Ffmpeg::new(&purpose, folder.path()).words(&arguments).run(Some(&mut |write| {
        frames.try_for_each(|frame| {
            let (pixels, number) = (frame.as_ref(), count);
            count += 1;
            if pixels.len() as u64 != size {
                return Err(Error::Invalid(format!(
                    "frame {number} has {} bytes instead of {size}",
                    pixels.len()
                )));
            }
            write(pixels)
        })
    }))?;
    let video = folder.path().join("video.mp4");
    let written = Movie::open_single(&video).map_or(0, |(_, track)| track.samples.len());
    if written != count || count == 0 {
        return Err(Error::Ffmpeg {
            purpose,
            problem: format!("it wrote {written} frames of {count}"),
        });
    }
    std::fs::rename(video, path).map_err(Error::io(path))
}
