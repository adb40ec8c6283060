//! Uncompressed pictures: their encodings, padded rows and byte order.

use std::borrow::Cow;

use ca3_media::Development;

/// The encodings that can be shown: channels per pixel, bytes per channel, and their names.
const ENCODINGS: [(usize, usize, &[&str]); 8] = [
    (
        1,
        1,
        &[
            "mono8",
            "8UC1",
            "nv12",
            "nv21",
            "nv24",
            "bayer_rggb8",
            "bayer_bggr8",
            "bayer_gbrg8",
            "bayer_grbg8",
        ],
    ),
    (2, 1, &["yuv422", "uyvy", "yuv422_yuy2", "yuyv"]),
    (3, 1, &["rgb8", "bgr8", "8UC3"]),
    (4, 1, &["rgba8", "bgra8", "8UC4"]),
    (1, 2, &["mono16", "16UC1", "bayer_rggb16", "bayer_bggr16", "bayer_gbrg16", "bayer_grbg16"]),
    (3, 2, &["rgb16", "bgr16"]),
    (4, 2, &["rgba16", "bgra16"]),
    (1, 4, &["32FC1"]),
];

/// The name in [`ENCODINGS`] of an encoding that is laid out like one there.
pub(super) fn usual_name(encoding: &str) -> Cow<'_, str> {
    match encoding {
        "16UC3" => "bgr16".into(),
        "16UC4" => "bgra16".into(),
        _ if Development::bits_of(encoding).is_some() => {
            format!("{}16", &encoding[..encoding.len() - 2]).into()
        }
        _ => encoding.into(),
    }
}

/// One picture as a message holds it.
pub(super) struct RawImage<'a> {
    pub encoding: &'static str,
    pub width: u32,
    pub height: u32,
    pub is_big_endian: bool,
    data: Cow<'a, [u8]>,
    channel_bytes: usize,
    row_bytes: usize,
    step: usize,
}

impl<'a> RawImage<'a> {
    /// `None` unless the encoding is known and `data` is just the rows, of `step` bytes each.
    pub fn new(
        encoding: &str,
        [width, height, step]: [u32; 3],
        data: Cow<'a, [u8]>,
    ) -> Option<Self> {
        let (channels, channel_bytes, encoding) =
            ENCODINGS.iter().find_map(|&(channels, bytes, names)| {
                Some((
                    channels,
                    bytes,
                    *names.iter().find(|name| name.eq_ignore_ascii_case(encoding))?,
                ))
            })?;
        let row_bytes = (channels * channel_bytes).checked_mul(width as usize)?;
        // The colours follow the grey plane.
        let rows = match encoding {
            "nv12" | "nv21" => height as usize + height as usize / 2,
            "nv24" => (height as usize).checked_mul(3)?,
            _ => height as usize,
        };
        // Many publishers leave the step at zero, or give it in pixels. Without padding it is not needed.
        let step =
            if Some(data.len()) == row_bytes.checked_mul(rows) { row_bytes } else { step as usize };
        let fits = rows > 0
            && (1..=step).contains(&row_bytes)
            && Some(data.len()) == step.checked_mul(rows);
        // A row of these colours is two rows long, with the padding of both at its end.
        let fits = fits && (encoding != "nv24" || step == row_bytes);
        fits.then_some(Self {
            encoding,
            width,
            height,
            is_big_endian: false,
            data,
            channel_bytes,
            row_bytes,
            step,
        })
    }

    /// Appends the pixels without padding, little-endian.
    pub fn write(&self, out: &mut Vec<u8>) {
        let start = out.len();
        self.data.chunks(self.step).for_each(|row| out.extend_from_slice(&row[..self.row_bytes]));
        if self.is_big_endian && self.channel_bytes > 1 {
            out[start..].chunks_exact_mut(self.channel_bytes).for_each(<[u8]>::reverse);
        }
    }
}
