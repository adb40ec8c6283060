use super::Ratio;
use crate::describe::describe_struct;

/// The geometry and colour of a frames stream's pictures.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Picture {
    /// Pixels per row as decoded, before any rotation.
    pub width: u32,
    /// Rows as decoded, before any rotation.
    pub height: u32,
    /// For raw pictures, the layout under FFmpeg's name (`rgb24`, `gray16le`), rows unpadded.
    pub pixel_format: Option<String>,
    /// Degrees to turn the picture clockwise for display: 0, 90, 180 or 270.
    pub rotation: u32,
    /// Whether to flip left and right before turning.
    pub mirrored: bool,
    /// A pixel's width over its height, where it is not square.
    pub pixel_aspect: Option<Ratio>,
    /// Colour, where the source states it outside the packets.
    pub color: Option<Color>,
}
describe_struct!(Picture { width, height, pixel_format, rotation, mirrored, pixel_aspect, color });

impl Picture {
    /// An upright picture with square pixels.
    pub fn new(width: u32, height: u32) -> Self {
        Self {
            width,
            height,
            pixel_format: None,
            rotation: 0,
            mirrored: false,
            pixel_aspect: None,
            color: None,
        }
    }
}

/// A colour space, by the code points of ITU-T H.273.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Color {
    /// Colour primaries.
    pub primaries: u32,
    /// Transfer characteristics.
    pub transfer: u32,
    /// Matrix coefficients.
    pub matrix: u32,
    /// Whether values use the full range.
    pub full_range: bool,
}
describe_struct!(Color { primaries, transfer, matrix, full_range });

impl Color {
    /// A colour space, in the order of an MP4's `colr` box.
    pub fn new(primaries: u32, transfer: u32, matrix: u32, full_range: bool) -> Self {
        Self { primaries, transfer, matrix, full_range }
    }
}

/// A camera's intrinsics and distortion.
#[derive(Debug, Clone, PartialEq, Default)]
#[non_exhaustive]
pub struct Calibration {
    /// The picture width that was calibrated.
    pub width: u32,
    /// The picture height that was calibrated.
    pub height: u32,
    /// The 3 × 3 camera matrix in pixels, row by row: `fx s cx 0 fy cy 0 0 1`.
    pub intrinsics: [f64; 9],
    /// The name of the distortion model, such as `plumb_bob` or `equidistant`. Empty for none.
    pub distortion_model: String,
    /// Its coefficients.
    pub distortion: Vec<f64>,
    /// For one camera of a stereo pair, the 3 × 3 rectifying rotation, row by row.
    pub rectification: Option<[f64; 9]>,
    /// The 3 × 4 projection into the rectified picture, row by row.
    pub projection: Option<[f64; 12]>,
}
describe_struct!(Calibration {
    width,
    height,
    intrinsics,
    distortion_model,
    distortion,
    rectification,
    projection
});
