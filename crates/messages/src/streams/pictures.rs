//! Takes the pictures out of image and video messages.

use ca3_core::{Field, Ratio, Scalar, Stream, Type, Unit};
use ca3_format::Revision;
use ca3_media::{Packet, VideoMessages, image_stream, raw_image_stream};

use super::compressed_depth;
use super::raw_image::{RawImage, usual_name};
use crate::decode::{Row, packed};
use crate::schema::fields;

/// The cells that make up a picture.
#[derive(Clone)]
pub(super) struct Layout {
    data: usize,
    /// The encoding of a raw picture, or the format of a compressed one.
    format: usize,
    /// For a raw picture, its width, height and step.
    sizes: Option<[(usize, Scalar); 3]>,
    byte_order: Option<usize>,
    revision: Revision,
}

impl Layout {
    pub fn new(message: &str, fields: &[Field], revision: Revision) -> Option<Self> {
        let number = |name: &str| {
            let cell = fields.iter().position(|field| field.name == name)?;
            Some((cell, fields[cell].ty.scalar()?))
        };
        let (format, sizes) = match message {
            "Image" | "RawImage" => {
                ("encoding", Some([number("width")?, number("height")?, number("step")?]))
            }
            "CompressedImage" | "CompressedVideo" => ("format", None),
            "FFMPEGPacket" => ("encoding", None),
            _ => return None,
        };
        Some(Self {
            data: fields::find(fields, &["data"], &Type::Bytes)?,
            format: fields::find(fields, &[format], &Type::Text)?,
            byte_order: number("is_bigendian").map(|(cell, _)| cell),
            sizes,
            revision,
        })
    }

    /// What a message calls the encoding of its picture.
    pub fn format<'a>(&self, row: &'a Row) -> &'a str {
        packed::text(row.cell(self.format))
    }

    /// Whether a camera's stream says all that this cell does.
    pub fn covers(&self, cell: usize) -> bool {
        let is_size = self.sizes.iter().flatten().any(|size| size.0 == cell);
        cell == self.data || is_size || self.byte_order == Some(cell)
    }
}

/// What one message holds.
pub(super) enum Picture<'a> {
    Raw(RawImage<'a>),
    Still {
        image: &'a [u8],
        is_millimetres: bool,
    },
    Packet(Packet),
    /// Headers of video, which go with the next picture.
    Headers,
}

impl Picture<'_> {
    /// The stream of such pictures, without a name or a clock. Video has none before its first keyframe.
    pub fn stream(&self) -> Option<Stream> {
        match self {
            Self::Raw(image) => Some(raw_image_stream(
                "",
                "",
                Ratio::NANOSECOND,
                image.width,
                image.height,
                image.encoding,
            )),
            Self::Still { image, is_millimetres } => {
                let mut stream = image_stream("", "", Ratio::NANOSECOND, image).ok()?;
                let data = &mut stream.fields[Stream::DATA];
                data.unit = data.role.filter(|_| *is_millimetres).map(|_| Unit::ucum("mm"));
                Some(stream)
            }
            Self::Packet(_) | Self::Headers => None,
        }
    }
}

/// Reads the messages of one topic in their order.
pub(super) struct Pictures {
    pub layout: Layout,
    /// The format of the topic's video, and its state.
    video: Option<(String, VideoMessages)>,
}

impl Pictures {
    pub fn new(layout: Layout) -> Self {
        Self { layout, video: None }
    }

    /// `None` for a message that is not what it says.
    pub fn read<'a>(&mut self, row: &'a Row) -> Option<Picture<'a>> {
        let Layout { data, sizes, byte_order, revision, .. } = self.layout;
        let (data, format) = (packed::contents(row.cell(data)), self.layout.format(row));
        if let Some(sizes) = sizes {
            let size = |(cell, scalar)| {
                u32::try_from(packed::integer(scalar, row.cell(cell))).unwrap_or(0)
            };
            let encoding = if revision.is_first() { format.into() } else { usual_name(format) };
            let mut image = RawImage::new(&encoding, sizes.map(size), data.into())
                .filter(|image| !(revision.is_first() && image.encoding == "nv24"))?;
            image.is_big_endian =
                byte_order.is_some_and(|cell| row.cell(cell).iter().any(|&byte| byte != 0));
            return Some(Picture::Raw(image));
        }
        if format.contains("compressedDepth") {
            if !revision.is_first() {
                return compressed_depth::read(format, data);
            }
            let image = data
                .get(compressed_depth::HEADER_BYTES..)
                .filter(|_| format.starts_with("16UC1"))?;
            return Some(Picture::Still { image, is_millimetres: true });
        }
        if self.video.is_none() {
            self.video = VideoMessages::new(format).ok().map(|video| (format.to_owned(), video));
        }
        match &mut self.video {
            Some((known, video)) if known == format => {
                Some(video.push(data).ok()?.map_or(Picture::Headers, Picture::Packet))
            }
            _ => Some(Picture::Still { image: data, is_millimetres: format.starts_with("16UC1") }),
        }
    }

    /// Whether the format of the video says that it was made from a mosaic that was never resolved.
    pub fn video_is_mosaic(&self) -> bool {
        let given_to_encoder = self.video.as_ref().and_then(|(format, _)| format.split(';').nth(2));
        given_to_encoder.is_some_and(|encoding| encoding.starts_with("bayer"))
    }

    /// The stream of the video that has been read, without a name or a clock.
    pub fn video_stream(&self) -> Option<Stream> {
        self.video.as_ref()?.1.stream("", "", Ratio::NANOSECOND)
    }
}
