//! VP9: the header of key frames.

use super::bits::Bits;
use super::{Access, Parser, Repeat, Shape, Traits, planar_format};

#[derive(PartialEq)]
struct KeyFrame {
    profile: u32,
    depth: u32,
    chroma: u32,
    full_range: bool,
    size: (u32, u32),
}

impl KeyFrame {
    /// `None` unless the packet begins with a key frame that is shown.
    fn parse(packet: &[u8]) -> Option<Self> {
        let mut bits = Bits::new(packet);
        bits.take(2).filter(|&marker| marker == 2)?;
        let profile = bits.take(1)? | bits.take(1)? << 1;
        bits.skip(u32::from(profile == 3));
        // Not an existing frame; a key frame; shown.
        bits.take(3).filter(|&flags| flags == 1)?;
        bits.skip(1);
        bits.take(24).filter(|&sync| sync == 0x49_83_42)?;
        let depth = if profile < 2 { 8 } else { 10 + 2 * bits.take(1)? };
        let is_rgb = bits.take(3)? == 7;
        let full_range = is_rgb || bits.flag()?;
        let mut chroma = 1;
        if profile % 2 == 1 {
            chroma = if is_rgb { 3 } else { 3 - bits.take(2)?.count_ones() };
            bits.skip(1);
        }
        let size = (bits.take(16)? + 1, bits.take(16)? + 1);
        Some(Self { profile, depth, chroma, full_range, size })
    }
}

/// Remembers the latest key frame.
#[derive(Default)]
pub(crate) struct Vp9(Option<KeyFrame>);

impl Parser for Vp9 {
    fn parse(&mut self, packet: &[u8]) -> Traits {
        let mut traits = Traits { one_picture: !packet.is_empty(), ..Traits::default() };
        if let Some(frame) = KeyFrame::parse(packet) {
            self.0 = Some(frame);
            traits.access = Access::Closed;
            traits.repeat = Repeat::Duplicate { from: 0 };
        }
        traits
    }

    fn shape(&self) -> Option<Shape> {
        let frame = self.0.as_ref()?;
        let (width, height) = frame.size;
        Some(Shape { width, height, pixel_format: planar_format(frame.chroma, frame.depth) })
    }

    fn config(&self) -> Option<Vec<u8>> {
        let frame = self.0.as_ref()?;
        let layout = (frame.depth << 4 | frame.chroma << 1) as u8 | u8::from(frame.full_range);
        // Version 1 of `vpcC`, with the level and the colours unspecified.
        Some(vec![1, 0, 0, 0, frame.profile as u8, 0, layout, 2, 2, 2, 0, 0])
    }
}
