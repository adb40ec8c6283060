//! What a camera's videos will be, before they are written.

use ca3_core::Recording;

use super::{Demands, policy};
use crate::source::Source;
use crate::{Result, VideoOptions, codec};

/// The codec and the pixel format of a camera's clips, such as `h264 yuv420p`.
pub fn clip_format(
    recording: &dyn Recording,
    stream: usize,
    demands: Demands,
    options: &VideoOptions,
) -> Result<String> {
    let source = Source::open(recording, stream)?;
    // Depth keeps its pixel format, and its codec if it can.
    if policy::may_copy(&source, demands, options).is_err() && !source.holds_depth() {
        let codec = options.whole_codec();
        return Ok(format!("{codec} {}", policy::encoded_format(&source.shown())));
    }
    let name = source.coding.name();
    let shape = codec::parser(source.coding, &source.encoding.config).and_then(|it| it.shape());
    Ok(shape.map_or(name.to_owned(), |shape| format!("{name} {}", shape.pixel_format)))
}
