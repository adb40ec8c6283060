//! The headers of JPEG and PNG images.

use super::{Access, Coding, Parser, Repeat, Shape, Traits};

/// The format and shape of an image, or `None` if it is neither JPEG nor PNG.
pub(crate) fn identify(image: &[u8]) -> Option<(Coding, Shape)> {
    match image {
        [0xff, 0xd8, segments @ ..] => Some((Coding::Jpeg, jpeg(segments)?.0)),
        _ => Some((Coding::Png, png(image)?)),
    }
}

fn png(image: &[u8]) -> Option<Shape> {
    let header = image.strip_prefix(b"\x89PNG\r\n\x1a\n\0\0\0\x0dIHDR")?;
    let (width, rest) = header.split_first_chunk()?;
    let (height, rest) = rest.split_first_chunk()?;
    let pixel_format = match rest.first_chunk()? {
        [16, 0] => "gray16be",
        [16, 2] => "rgb48be",
        [16, 4] => "ya16be",
        [16, _] => "rgba64be",
        [_, 0] => "gray",
        [_, 2] => "rgb24",
        [_, 3] => "pal8",
        [_, 4] => "ya8",
        _ => "rgba",
    };
    let (width, height) = (u32::from_be_bytes(*width), u32::from_be_bytes(*height));
    Some(Shape { width, height, pixel_format: pixel_format.to_owned() })
}

/// The shape of a JPEG that is made of blocks of frequencies, as all but lossless ones are.
pub(crate) fn lossy_jpeg(image: &[u8]) -> Option<Shape> {
    let (shape, marker) = jpeg(image.strip_prefix(b"\xff\xd8")?)?;
    (marker <= 0xc2).then_some(shape)
}

/// With the marker that tells its kind of compression.
fn jpeg(mut segments: &[u8]) -> Option<(Shape, u8)> {
    loop {
        match *segments {
            [0xff, 0xff, ..] => segments = &segments[1..],
            [0xff, 0xc0..=0xcf, _, _, _, h0, h1, w0, w1, components, _, sampling, ..]
                if !matches!(segments[1], 0xc4 | 0xc8 | 0xcc) =>
            {
                let chroma = segments.get(14).copied().unwrap_or(sampling);
                let ratio = |shift: u8| (sampling >> shift & 15).checked_div(chroma >> shift & 15);
                let pixel_format = match (components, ratio(4), ratio(0)) {
                    (1, ..) => "gray",
                    (_, Some(2), Some(2)) => "yuvj420p",
                    (_, Some(2), _) => "yuvj422p",
                    (_, _, Some(2)) => "yuvj440p",
                    (_, Some(4), _) => "yuvj411p",
                    _ => "yuvj444p",
                };
                let shape = Shape {
                    width: u16::from_be_bytes([w0, w1]).into(),
                    height: u16::from_be_bytes([h0, h1]).into(),
                    pixel_format: pixel_format.to_owned(),
                };
                return Some((shape, segments[1]));
            }
            [0xff, _, high, low, ..] => {
                segments = segments.get(2 + usize::from(u16::from_be_bytes([high, low]))..)?;
            }
            _ => return None,
        }
    }
}

/// The Exif data before the pixels of a JPEG or a PNG.
pub(crate) fn exif(image: &[u8]) -> Option<&[u8]> {
    if let Some(mut chunks) = image.strip_prefix(b"\x89PNG\r\n\x1a\n") {
        loop {
            let length = u32::from_be_bytes(*chunks.first_chunk()?) as usize;
            let (chunk, rest) = chunks.get(4..)?.split_at_checked(length.checked_add(8)?)?;
            match chunk.split_at(4) {
                (b"eXIf", body) => return Some(body),
                (b"IDAT", _) => return None,
                _ => chunks = rest,
            }
        }
    }
    let mut segments = image.strip_prefix(b"\xff\xd8")?;
    loop {
        segments = match *segments {
            [0xff, 0xff, ..] => &segments[1..],
            [0xff, 0xe1, _, _, b'E', b'x', b'i', b'f', 0, 0, ref exif @ ..] => return Some(exif),
            [0xff, marker, high, low, ..] if marker != 0xda => {
                segments.get(2 + usize::from(u16::from_be_bytes([high, low]))..)?
            }
            _ => return None,
        };
    }
}

/// Remembers the shape of the latest image.
#[derive(Default)]
pub(crate) struct Still(Option<Shape>);

impl Parser for Still {
    fn parse(&mut self, packet: &[u8]) -> Traits {
        let shape = identify(packet).map(|(_, shape)| shape);
        let traits = Traits {
            access: Access::Closed,
            one_picture: shape.is_some(),
            disposable: true,
            repeat: Repeat::Duplicate { from: 0 },
            ..Traits::default()
        };
        self.0 = shape.or(self.0.take());
        traits
    }

    fn shape(&self) -> Option<Shape> {
        self.0.clone()
    }
}
