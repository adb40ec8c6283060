//! Depth that is stored as lossless video.

use ca3_core::{Picture, Recording, Role, Stream};

use super::raw_frames;
use crate::Result;
use crate::codec::Coding;
use crate::raw::DEEP_GREYS;
use crate::source::Source;

/// Whether a stream is depth whose packets must go through [`decode_depth`].
pub fn is_depth_video(stream: &Stream) -> bool {
    stream.fields.first().is_some_and(|data| data.role == Some(Role::Depth))
        && stream.encoding().is_some_and(|it| !Coding::from_name(&it.name).is_still())
        && stream.picture.as_ref().is_some_and(|it| DEEP_GREYS.contains(&pixel_format(it)))
}

/// Some samples of such a stream as the raw packets that [`depth_pixels`](crate::depth_pixels) reads.
pub fn decode_depth(
    recording: &dyn Recording,
    stream: usize,
    samples: &[u64],
) -> Result<Vec<Vec<u8>>> {
    let source = Source::open(recording, stream)?;
    if !is_depth_video(source.stream) {
        return Err(source.error("it is no video of depth"));
    }
    if let Some(sample) = samples.iter().find(|&&sample| sample >= source.sample_count() as u64) {
        return Err(source.error(format!("it has no packet {sample}")));
    }
    let samples: Vec<_> = samples.iter().map(|&sample| sample as usize).collect();
    let Picture { width, height, .. } = source.picture;
    let filters = format!(",scale={width}:{height},format={}", pixel_format(&source.picture));
    raw_frames(&source, &samples, &filters, [width, height, 2])
}

fn pixel_format(picture: &Picture) -> &str {
    picture.pixel_format.as_deref().unwrap_or_default()
}
