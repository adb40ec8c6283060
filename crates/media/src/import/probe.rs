//! Asking ffmpeg about a codec whose headers are not read here.

use crate::ffmpeg::{self, Ffmpeg};
use crate::mp4::{Layout, Timing, Writer};
use crate::raw::DEEP_GREYS;
use crate::{Error, Result};

/// Which of [`DEEP_GREYS`] a keyframe decodes to. `entry` is its MP4 sample entry. `None` without ffmpeg, since
/// the packets can be kept all the same.
pub(super) fn deep_grey(entry: &[u8], keyframe: &[u8]) -> Result<Option<&'static str>> {
    let folder = ffmpeg::scratch(None)?;
    let layout =
        Layout::bare(entry.to_vec(), 1, vec![Timing { duration: 1, delay: 0, is_sync: true }]);
    let mut writer = Writer::create(&folder.path().join("input.mp4"), layout)?;
    writer.write(keyframe)?;
    writer.finish(None)?;
    let ffmpeg = Ffmpeg::new("find the pixel format of a video", folder.path());
    match ffmpeg.words("-hide_banner -protocol_whitelist file -f mp4 -i input.mp4").ask() {
        Ok(answer) => Ok(DEEP_GREYS.into_iter().find(|it| answer.log.contains(&format!(", {it}")))),
        Err(Error::FfmpegMissing { .. }) => Ok(None),
        Err(other) => Err(other),
    }
}
