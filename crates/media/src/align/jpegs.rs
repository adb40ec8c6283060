//! Quicker ways from a camera's JPEGs to the pictures that an encoder takes.

use crate::Orientation;
use crate::codec::{Coding, still};
use crate::source::Source;

/// From the full range to that of television, and nothing else. ffmpeg's `scale` takes as long for that as
/// decoding does.
const NARROW_RANGE: &str = "format=yuvj420p,\
    colorspace=iall=smpte170m:all=smpte170m:irange=pc:range=tv:format=yuv420p:fast=1,\
    setparams=color_primaries=unknown:color_trc=unknown";

/// How often the decoder halves the sides, and the filters after it, if there is less work in those than in
/// [`Source::shown_filters`]. `conversion` gives limited-range BT.601.
pub(super) fn quick_filters(source: &Source, conversion: &str) -> Option<(u32, String)> {
    if source.coding != Coding::Jpeg || source.development.is_some() {
        return None;
    }
    let first = still::lossy_jpeg(source.packets().get(0).ok()?)?;
    let (width, height) = (source.picture.width, source.picture.height);
    // The JPEGs of interlaced video are half as high as its pictures.
    if (first.width, first.height) != (width, height) {
        return None;
    }
    if let Some(shaped) = &source.shaped {
        let (halvings, filters) = shaped.shortcut()?;
        return Some((halvings, format!("{filters}{conversion},setsar=1")));
    }
    let upright = Orientation::of_picture(&source.picture).filters();
    (first.pixel_format == "yuvj420p" && (width | height).is_multiple_of(2))
        .then(|| (0, format!(",scale={width}:{height},{NARROW_RANGE}{upright}")))
}
