//! Depth as TIFF, in which LeRobot stores it in image features.

use std::io::Cursor;

use tiff::TiffResult;
use tiff::decoder::{Decoder, DecodingResult};
use tiff::encoder::{TiffEncoder, colortype};

/// The ROS encoding, the width and the height, and the pixels of an image of 16-bit or floating-point depth.
pub(crate) fn read(image: &[u8]) -> Option<(&'static str, [u32; 2], Vec<u8>)> {
    let mut decoder = Decoder::new(Cursor::new(image)).ok()?;
    let (width, height) = decoder.dimensions().ok()?;
    let (format, count, pixels): (_, _, Vec<u8>) = match decoder.read_image().ok()? {
        DecodingResult::U16(pixels) => {
            ("16UC1", pixels.len(), pixels.iter().flat_map(|it| it.to_le_bytes()).collect())
        }
        DecodingResult::F32(pixels) => {
            ("32FC1", pixels.len(), pixels.iter().flat_map(|it| it.to_le_bytes()).collect())
        }
        _ => return None,
    };
    let is_grey = count as u64 == u64::from(width) * u64::from(height);
    is_grey.then_some((format, [width, height], pixels))
}

/// An image of floats, uncompressed.
pub(crate) fn write(pixels: &[f32], [width, height]: [u32; 2]) -> TiffResult<Vec<u8>> {
    let mut image = Cursor::new(Vec::new());
    TiffEncoder::new(&mut image)?.write_image::<colortype::Gray32Float>(width, height, pixels)?;
    Ok(image.into_inner())
}
