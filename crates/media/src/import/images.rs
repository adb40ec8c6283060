//! Describing streams of still images.

use ca3_core::{Encoding, Picture, Ratio, Role, Stream, Unit};

use crate::codec::{Coding, still};
use crate::{Error, Result};

/// The stream for images like `first`, a JPEG or a PNG. A 16-bit grey PNG is depth, in no stated unit.
pub fn image_stream(name: &str, clock: &str, tick: Ratio, first: &[u8]) -> Result<Stream> {
    let identified =
        still::identify(first).filter(|(_, shape)| shape.width > 0 && shape.height > 0);
    let Some((coding, shape)) = identified else {
        return Err(Error::Stream {
            stream: name.into(),
            problem: "its first image is neither JPEG nor PNG".into(),
        });
    };
    let encoding = Encoding::new(coding.name(), Vec::new());
    let mut stream =
        Stream::frames(name, clock, tick, encoding, Picture::new(shape.width, shape.height));
    if shape.pixel_format == "gray16be" {
        stream.fields[Stream::DATA].role = Some(Role::Depth);
    }
    Ok(stream)
}

/// Whether a JPEG or a PNG has only one channel.
pub fn is_grey_image(image: &[u8]) -> bool {
    still::identify(image).is_some_and(|(_, shape)| shape.pixel_format.starts_with("gray"))
}

/// The stream for uncompressed images with unpadded rows.
///
/// `format` is ffmpeg's name for the layout, or a little-endian ROS encoding, of which `16UC1` is
/// depth in millimetres and `32FC1` depth in metres. Any other name is kept as it is, and such a
/// stream gets no video.
pub fn raw_image_stream(
    name: &str,
    clock: &str,
    tick: Ratio,
    width: u32,
    height: u32,
    format: &str,
) -> Stream {
    let (format, depth_unit) = match format {
        "16UC1" => ("gray16le", Some("mm")),
        "32FC1" => ("grayf32le", Some("m")),
        "rgb8" => ("rgb24", None),
        "bgr8" | "8UC3" => ("bgr24", None),
        "rgba8" => ("rgba", None),
        "bgra8" | "8UC4" => ("bgra", None),
        "rgb16" => ("rgb48le", None),
        "bgr16" => ("bgr48le", None),
        "rgba16" => ("rgba64le", None),
        "bgra16" => ("bgra64le", None),
        "mono8" | "8UC1" => ("gray", None),
        "mono16" => ("gray16le", None),
        "yuv422" | "uyvy" => ("uyvy422", None),
        "yuv422_yuy2" | "yuyv" => ("yuyv422", None),
        "bayer_rggb16" => ("bayer_rggb16le", None),
        "bayer_bggr16" => ("bayer_bggr16le", None),
        "bayer_gbrg16" => ("bayer_gbrg16le", None),
        "bayer_grbg16" => ("bayer_grbg16le", None),
        other => (other, None),
    };
    let mut picture = Picture::new(width, height);
    picture.pixel_format = Some(format.into());
    let mut stream =
        Stream::frames(name, clock, tick, Encoding::new(Coding::Raw.name(), Vec::new()), picture);
    stream.fields[Stream::DATA].role = depth_unit.map(|_| Role::Depth);
    stream.fields[Stream::DATA].unit = depth_unit.map(Unit::ucum);
    stream
}
