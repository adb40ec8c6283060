//! What a packet's headers say about it. Nothing here decodes a picture.

pub(crate) mod av1;
mod bits;
pub(crate) mod h264;
pub(crate) mod hevc;
pub(crate) mod nal;
pub(crate) mod still;
pub(crate) mod vp9;

/// How a stream's pictures are stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Coding {
    H264,
    Hevc,
    Av1,
    Vp9,
    Jpeg,
    Png,
    Raw,
    /// A codec that only ffmpeg understands. Its configuration is a whole MP4 sample entry.
    Opaque,
}

impl Coding {
    const NAMES: [(Self, &str); 7] = [
        (Self::H264, "h264"),
        (Self::Hevc, "hevc"),
        (Self::Av1, "av1"),
        (Self::Vp9, "vp9"),
        (Self::Jpeg, "jpeg"),
        (Self::Png, "png"),
        (Self::Raw, "raw"),
    ];

    pub fn from_name(name: &str) -> Self {
        Self::NAMES.iter().find(|entry| entry.1 == name).map_or(Self::Opaque, |entry| entry.0)
    }

    pub fn name(self) -> &'static str {
        Self::NAMES.iter().find(|entry| entry.0 == self).map_or("opaque", |entry| entry.1)
    }

    /// Whether every packet is a picture by itself.
    pub fn is_still(self) -> bool {
        matches!(self, Self::Jpeg | Self::Png | Self::Raw)
    }
}

/// The size and sample layout of decoded pictures.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Shape {
    pub width: u32,
    pub height: u32,
    /// As ffmpeg names it.
    pub pixel_format: String,
}

/// ffmpeg's name for planar video. `chroma` counts as the standards do: grey, 4:2:0, 4:2:2, 4:4:4.
fn planar_format(chroma: u32, depth: u32) -> String {
    let base = ["gray", "yuv420p", "yuv422p", "yuv444p"][chroma as usize & 3];
    if depth > 8 { format!("{base}{depth}le") } else { base.to_owned() }
}

/// Whether decoding can begin at a packet.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Access {
    #[default]
    None,
    /// It needs no earlier picture, but later packets may, and its numbering carries on from them.
    Open,
    /// It resets the decoder, so it can follow any packet at all.
    Closed,
}

/// How a packet's picture can be shown once more without changing what follows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Repeat {
    #[default]
    Impossible,
    /// By sending the packet again at once, from this byte on.
    Duplicate { from: u32 },
    /// By an H.264 picture that copies it.
    Skip(h264::Reference),
    /// By telling an AV1 decoder to show this reference slot.
    ShowExisting { slot: u8 },
}

/// What one packet means for the packets around it.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Traits {
    pub access: Access,
    /// Whether it shows exactly one picture.
    pub one_picture: bool,
    /// Whether every other packet decodes the same without it.
    pub disposable: bool,
    /// Rises in the order in which a decoder puts pictures out, where the headers tell.
    pub display: Option<i64>,
    pub repeat: Repeat,
    /// Whether it holds any parameter set or sequence header.
    pub has_headers: bool,
    /// Whether it holds all of those that are in force.
    pub has_all_headers: bool,
    /// Whether it holds one that differs from those in force before it.
    pub changes_headers: bool,
    /// Where headers may be inserted: after a leading delimiter.
    pub header_offset: u8,
}

/// Follows a stream packet by packet, in decode order.
pub(crate) trait Parser: Send + Sync {
    /// Reads the next packet.
    fn parse(&mut self, packet: &[u8]) -> Traits;

    /// The shape of the latest picture, or of the configuration before there is one.
    fn shape(&self) -> Option<Shape>;

    /// The parameter sets or sequence header in force, framed as in a packet.
    fn headers(&self) -> Vec<u8> {
        Vec::new()
    }

    /// A configuration record for the headers in force.
    fn config(&self) -> Option<Vec<u8>> {
        None
    }

    /// The bytes in a NAL unit's length, for the codecs that have them.
    fn length_size(&self) -> usize {
        4
    }

    /// H.264 has more to tell than the others.
    fn h264(&self) -> Option<&h264::H264> {
        None
    }
}

/// A parser for streams whose packets say enough by themselves, with an empty `config` for a
/// stream that brings all its headers in its packets.
pub(crate) fn parser(coding: Coding, config: &[u8]) -> Option<Box<dyn Parser>> {
    Some(match coding {
        Coding::H264 => Box::new(h264::H264::new(config)?),
        Coding::Hevc => Box::new(hevc::Hevc::new(config)?),
        Coding::Av1 => Box::new(av1::Av1::new(config)),
        Coding::Vp9 => Box::new(vp9::Vp9::default()),
        Coding::Jpeg | Coding::Png => Box::new(still::Still::default()),
        Coding::Raw | Coding::Opaque => return None,
    })
}
