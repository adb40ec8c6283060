//! How much of their range the samples of 16-bit images fill.

use ca3_core::Stream;

use crate::codec::{Coding, still};
use crate::raw::decode_png;

/// The levels that the samples of some images reach, alpha aside.
#[derive(Debug, Clone, Copy, Default)]
pub struct Levels {
    /// The highest sample.
    pub highest: u16,
    /// The bits that hold 99 in 100 samples of each image. Glints and hot pixels do not count here.
    pub usual_bits: u32,
}

impl Levels {
    /// Those of a raw or PNG image. `None` unless its samples have 16 bits.
    pub fn of(stream: &Stream, image: &[u8]) -> Option<Self> {
        let (format, decoded) = match Coding::from_name(&stream.encoding()?.name) {
            Coding::Raw => (stream.picture.as_ref()?.pixel_format.clone()?, None),
            _ => {
                let format = still::identify(image)?.1.pixel_format;
                let decoded = format.ends_with("be").then(|| decode_png(image).ok())??;
                (format, Some(decoded))
            }
        };
        let read = match format.split_at_checked(format.len().checked_sub(4)?)?.1 {
            "16le" | "48le" | "64le" => u16::from_le_bytes,
            "16be" | "48be" | "64be" => u16::from_be_bytes,
            _ => return None,
        };
        let (channels, colours) = match format.as_str() {
            "ya16be" => (2, 1),
            format if format.contains("64") => (4, 3),
            _ => (1, 1),
        };
        let samples: &[[u8; 2]] = decoded.as_deref().unwrap_or(image).as_chunks().0;
        let (mut highest, mut by_bits) = (0, [0_usize; 17]);
        for &sample in samples.chunks_exact(channels).flat_map(|pixel| &pixel[..colours]) {
            let sample = read(sample);
            highest = highest.max(sample);
            by_bits[(u16::BITS - sample.leading_zeros()) as usize] += 1;
        }
        let few = by_bits.iter().sum::<usize>() / 100;
        let usual_bits = (0..16).find(|&bits| by_bits[bits + 1..].iter().sum::<usize>() <= few);
        Some(Self { highest, usual_bits: usual_bits.unwrap_or(16) as u32 })
    }

    /// Those of both.
    pub fn max(self, other: Self) -> Self {
        Self {
            highest: self.highest.max(other.highest),
            usual_bits: self.usual_bits.max(other.usual_bits),
        }
    }
}
