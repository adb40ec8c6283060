//! Uncompressed pictures, and depth.

use ca3_core::{Kind, Picture, Role, Stream, units};

use crate::codec::{Coding, Shape, still};
use crate::shape::Shaped;
use crate::{Error, Orientation, Result};

/// The pixel formats of video that can hold depth.
pub(crate) const DEEP_GREYS: [&str; 4] = ["gray10le", "gray12le", "gray14le", "gray16le"];

/// The bytes in one raw picture, for the layouts that can be shown.
pub(crate) fn picture_size(picture: &Picture) -> Option<usize> {
    let (width, height) = (u64::from(picture.width), u64::from(picture.height));
    let format = picture.pixel_format.as_deref()?;
    let layout = format.strip_suffix("le").or(format.strip_suffix("be"));
    let is_even = width % 2 == 0 && height % 2 == 0;
    let bits = match (format, layout) {
        ("gray", _) => 8,
        ("bayer_rggb8" | "bayer_bggr8" | "bayer_gbrg8" | "bayer_grbg8", _) if is_even => 8,
        ("yuv420p" | "nv12" | "nv21", _) if is_even => 12,
        ("uyvy422" | "yuyv422" | "yuv422p", _) if width % 2 == 0 => 16,
        ("rgb24" | "bgr24" | "yuv444p" | "nv24", _) => 24,
        ("rgba" | "bgra" | "argb" | "abgr", _) => 32,
        (_, Some("gray16")) => 16,
        (_, Some("bayer_rggb16" | "bayer_bggr16" | "bayer_gbrg16" | "bayer_grbg16")) if is_even => {
            16
        }
        (_, Some("rgb48" | "bgr48")) => 48,
        (_, Some("rgba64" | "bgra64")) => 64,
        _ => return None,
    };
    usize::try_from((width * height).checked_mul(bits)? / 8).ok().filter(|&size| size > 0)
}

/// Whether a stream's pictures go into MP4s. Depth does not, since video would change its values,
/// nor does a raw layout that cannot be shown.
pub fn has_aligned_video(stream: &Stream) -> bool {
    let (Kind::Frames, Some(encoding), Some(picture)) =
        (stream.kind, stream.encoding(), &stream.picture)
    else {
        return false;
    };
    let can_be_shown = Coding::from_name(&encoding.name) != Coding::Raw
        || picture_size(Shaped::of(stream).as_ref().map_or(picture, |it| &it.stored)).is_some();
    can_be_shown && stream.fields[Stream::DATA].role != Some(Role::Depth)
}

/// Whether a stream is video whose samples are codes for depth. Its metadata then says what they mean.
pub fn holds_depth_codes(stream: &Stream) -> bool {
    stream.encoding().is_some_and(|it| !Coding::from_name(&it.name).is_still())
        && stream.metadata.iter().any(|(key, _)| key == "lerobot.info")
}

/// The values of one packet of a depth stream, row by row, after its picture steps.
///
/// 16-bit depth keeps its values. Floating-point depth becomes whole millimetres, from metres
/// unless the stream has another unit, with 0 for what is not finite or does not fit.
pub fn depth_pixels(stream: &Stream, packet: &[u8]) -> Result<Vec<u16>> {
    let shaped = Shaped::of(stream);
    let (picture, is_png) = depth_picture(stream, shaped.as_ref(), packet)?;
    let Picture { width, height, .. } = *picture;
    let decoded;
    let (bytes, format) = if is_png {
        decoded = decode_png(packet)
            .map_err(|error| refusal(stream, format!("a depth frame is damaged: {error}")))?;
        (&decoded[..], "gray16be")
    } else {
        (packet, picture.pixel_format.as_deref().unwrap_or("video"))
    };
    let field = &stream.fields[Stream::DATA];
    let to_millimetres =
        field.unit.as_ref().and_then(|unit| units::factor(unit.text(), "mm")).unwrap_or(1000.0);
    let (conversion, offset) = field.scale(0);
    let from_float = |value: f32| {
        let millimetres = ((f64::from(value) * conversion + offset) * to_millimetres).round();
        if millimetres <= f64::from(u16::MAX) { millimetres as u16 } else { 0 }
    };
    let (shorts, floats) =
        (bytes.as_chunks().0.iter().copied(), bytes.as_chunks().0.iter().copied());
    let (pixels, bytes_each): (Vec<_>, u128) = match format {
        "gray16be" => (shorts.map(u16::from_be_bytes).collect(), 2),
        _ if DEEP_GREYS.contains(&format) => (shorts.map(u16::from_le_bytes).collect(), 2),
        "grayf32be" => (floats.map(f32::from_be_bytes).map(from_float).collect(), 4),
        "grayf32le" => (floats.map(f32::from_le_bytes).map(from_float).collect(), 4),
        _ => return Err(refusal(stream, format!("depth stored as {format} cannot be read"))),
    };
    if bytes.len() as u128 != u128::from(width) * u128::from(height) * bytes_each {
        return Err(refusal(
            stream,
            format!("a depth frame of {} bytes is not {width}x{height}", bytes.len()),
        ));
    }
    Ok(reshape(shaped, pixels))
}

fn reshape<T: Copy + Default>(shaped: Option<Shaped>, pixels: Vec<T>) -> Vec<T> {
    match shaped {
        Some(shaped) => shaped.depth(pixels),
        None => pixels,
    }
}

/// The values of one packet of floating-point depth, row by row, in the stream's unit if it has one.
pub fn depth_floats(stream: &Stream, packet: &[u8]) -> Result<Vec<f32>> {
    let shaped = Shaped::of(stream);
    let (Picture { width, height, pixel_format, .. }, _) =
        depth_picture(stream, shaped.as_ref(), packet)?;
    let is_whole = packet.len() as u128 == u128::from(*width) * u128::from(*height) * 4;
    let read = match pixel_format.as_deref() {
        Some("grayf32le") if is_whole => f32::from_le_bytes,
        Some("grayf32be") if is_whole => f32::from_be_bytes,
        _ => return Err(refusal(stream, format!("a depth frame is not {width}x{height} floats"))),
    };
    let values = packet.as_chunks().0.iter().copied().map(read);
    let values = match stream.fields[Stream::DATA].scale(0) {
        (1.0, 0.0) => values.collect(),
        (factor, offset) => values.map(|it| (f64::from(it) * factor + offset) as f32).collect(),
    };
    Ok(reshape(shaped, values))
}

/// One packet of a depth stream as a 16-bit grey PNG of its [`depth_pixels`], turned by `orientation`. A PNG
/// that needs no turn and no step is returned as it is.
pub fn depth_png(stream: &Stream, packet: &[u8], orientation: Orientation) -> Result<Vec<u8>> {
    let shaped = Shaped::of(stream);
    let (stored, is_png) = depth_picture(stream, shaped.as_ref(), packet)?;
    if is_png && orientation.is_upright() && shaped.is_none() {
        return Ok(packet.to_vec());
    }
    let picture = stream.picture.as_ref().unwrap_or(stored);
    let pixels: Vec<_> = depth_pixels(stream, packet)?.into_iter().map(u16::to_be_bytes).collect();
    let (pixels, [width, height]) = orientation.apply(pixels, [picture.width, picture.height]);
    let mut image = Vec::new();
    let mut encoder = png::Encoder::new(&mut image, width, height);
    encoder.set_color(png::ColorType::Grayscale);
    encoder.set_depth(png::BitDepth::Sixteen);
    encoder.set_compression(png::Compression::Fast);
    let written = encoder.write_header().and_then(|mut writer| {
        writer.write_image_data(pixels.as_flattened())?;
        writer.finish()
    });
    written.map_err(|error| refusal(stream, error.to_string()))?;
    Ok(image)
}

/// A depth stream's stored picture, and whether it is stored as PNGs, whose header is then checked.
fn depth_picture<'a>(
    stream: &'a Stream,
    shaped: Option<&'a Shaped>,
    packet: &[u8],
) -> Result<(&'a Picture, bool)> {
    let (Some(encoding), Some(picture)) = (stream.encoding(), &stream.picture) else {
        return Err(refusal(stream, "it holds no pictures".into()));
    };
    let picture = shaped.map_or(picture, |it| &it.stored);
    let expected =
        Shape { width: picture.width, height: picture.height, pixel_format: "gray16be".into() };
    let is_png = Coding::from_name(&encoding.name) == Coding::Png;
    if is_png && still::identify(packet) != Some((Coding::Png, expected)) {
        let problem = format!(
            "a depth frame is not a 16-bit grey PNG of {}x{}",
            picture.width, picture.height
        );
        return Err(refusal(stream, problem));
    }
    Ok((picture, is_png))
}

pub(crate) fn decode_png(image: &[u8]) -> Result<Vec<u8>, png::DecodingError> {
    const BEST_DEFLATE_RATIO: usize = 1032;
    let mut reader = png::Decoder::new(std::io::Cursor::new(image)).read_info()?;
    let size = reader.output_buffer_size().filter(|size| size / BEST_DEFLATE_RATIO <= image.len());
    let mut bytes = vec![0; size.ok_or(png::DecodingError::LimitsExceeded)?];
    reader.next_frame(&mut bytes)?;
    Ok(bytes)
}

fn refusal(stream: &Stream, problem: String) -> Error {
    Error::Stream { stream: stream.name.clone(), problem }
}
