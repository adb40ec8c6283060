//! The `compressedDepth` transport of ROS: twelve bytes of header, and 16-bit values as PNG or RVL.

use ca3_core::Ratio;
use ca3_media::{depth_pixels, image_stream};

use super::pictures::Picture;
use super::raw_image::RawImage;

pub(super) const HEADER_BYTES: usize = 12;
const PNG_SIGNATURE: &[u8] = b"\x89PNG";
/// A few bytes of RVL can describe any number of zeros.
const MAX_RVL_PIXELS: usize = 1 << 24;

/// The depth in a message whose format is like `32FC1; compressedDepth png`.
pub(super) fn read<'a>(format: &str, data: &'a [u8]) -> Option<Picture<'a>> {
    let encoding = format.split(';').next()?.trim();
    // Some publishers leave the header out.
    let (header, body) =
        data.split_at_checked(if data.starts_with(PNG_SIGNATURE) { 0 } else { HEADER_BYTES })?;
    let is_png = body.starts_with(PNG_SIGNATURE);
    let values = || if is_png { png(body) } else { format.contains("rvl").then(|| rvl(body))? };
    let (size, pixels) = match encoding {
        "16UC1" | "mono16" if is_png => {
            return Some(Picture::Still { image: body, is_millimetres: encoding == "16UC1" });
        }
        "16UC1" | "mono16" => {
            let (size, values) = values()?;
            (size, values.into_iter().flat_map(u16::to_le_bytes).collect::<Vec<_>>())
        }
        // Floats are stored as inverse depth, by two numbers in the header.
        "32FC1" => {
            let &[_, scale, shift] = header.as_chunks().0 else { return None };
            let [scale, shift] = [scale, shift].map(f32::from_le_bytes);
            let metres = |value: u16| match value {
                0 => f32::NAN,
                _ => scale / (f32::from(value) - shift),
            };
            let (size, values) = values().filter(|_| scale > 0.0 && shift.is_finite())?;
            (size, values.into_iter().map(metres).flat_map(f32::to_le_bytes).collect())
        }
        _ => return None,
    };
    RawImage::new(encoding, [size[0], size[1], 0], pixels.into()).map(Picture::Raw)
}

fn png(image: &[u8]) -> Option<([u32; 2], Vec<u16>)> {
    let stream = image_stream("", "", Ratio::ONE, image).ok()?;
    let size = stream.picture.as_ref().map(|picture| [picture.width, picture.height])?;
    Some((size, depth_pixels(&stream, image).ok()?))
}

/// The width and the height, then runs of zeros and of differences (Wilson 2017, "Fast lossless depth image
/// compression"). Each number takes three bits from each of its nibbles, the lowest first.
fn rvl(bytes: &[u8]) -> Option<([u32; 2], Vec<u16>)> {
    let mut words = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes);
    let size = [words.next()?, words.next()?];
    let count =
        (size[0] as usize).checked_mul(size[1] as usize).filter(|&it| it <= MAX_RVL_PIXELS)?;
    let mut nibbles = words.flat_map(|word| (0..8).rev().map(move |at| word >> (4 * at) & 15));
    let mut number = || {
        let mut value = 0;
        for shift in (0..30).step_by(3) {
            let nibble = nibbles.next()?;
            value |= (nibble & 7) << shift;
            if nibble < 8 {
                return Some(value as usize);
            }
        }
        None
    };
    let (mut values, mut last) = (Vec::new(), 0_u16);
    while values.len() < count {
        let (zeros, others) = (number()?, number()?);
        if zeros + others > count - values.len() {
            return None;
        }
        values.resize(values.len() + zeros, 0);
        for _ in 0..others {
            let zigzag = number()?;
            last = last.wrapping_add((zigzag >> 1 ^ (zigzag & 1).wrapping_neg()) as u16);
            values.push(last);
        }
    }
    Some((size, values))
}
