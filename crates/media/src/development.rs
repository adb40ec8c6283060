//! What has to be done to decoded pictures before they look as they should.

use std::fmt;

use ca3_core::{Picture, Stream};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use crate::codec::{Coding, still};
use crate::raw::decode_png;

/// The key in a stream's metadata.
const KEY: &str = "ca3.pixels";
const MOSAICS: [&str; 4] = ["bayer_rggb", "bayer_bggr", "bayer_gbrg", "bayer_grbg"];
const SWAP: &str = "swap-red-blue";

/// What the samples of a camera mean, where their codec and pixel format do not tell. It is stated in
/// words, in the stream's metadata, and the images stay as they were recorded.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Development {
    /// The colour filters over a grey picture, such as `bayer_rggb`.
    pub mosaic: Option<&'static str>,
    /// How many of a sample's 16 bits are used, from the lowest.
    pub bits: Option<u32>,
    /// Whether red and blue stand in each other's place.
    pub swaps_red_blue: bool,
}

impl Development {
    /// The mosaic of an encoding such as `bayer_rggb8`.
    pub fn mosaic_of(encoding: &str) -> Option<&'static str> {
        let encoding = encoding.to_ascii_lowercase();
        MOSAICS.into_iter().find(|mosaic| encoding.starts_with(mosaic))
    }

    /// The bits that an encoding such as `mono12` or `bayer_rggb10` uses of the 16 that it takes.
    pub fn bits_of(encoding: &str) -> Option<u32> {
        let (kind, bits) = encoding.split_at_checked(encoding.len().checked_sub(2)?)?;
        let is_grey = kind.eq_ignore_ascii_case("mono") || Self::mosaic_of(kind).is_some();
        bits.parse().ok().filter(|bits| is_grey && [10, 12, 14].contains(bits))
    }

    /// The same with one more word: a mosaic, `8bit` to `16bit`, or `swap-red-blue`. `None` for any other.
    pub fn with(self, word: &str) -> Option<Self> {
        if let Some(bits) = word.strip_suffix("bit") {
            let bits = bits.parse().ok().filter(|bits| (8..=16).contains(bits))?;
            Some(Self { bits: Some(bits), ..self })
        } else if word == SWAP {
            Some(Self { swaps_red_blue: true, ..self })
        } else {
            Some(Self { mosaic: Some(MOSAICS.into_iter().find(|&it| it == word)?), ..self })
        }
    }

    /// Says it in a stream's metadata, unless there is nothing to do.
    pub fn state(self, stream: &mut Stream) {
        let words = self.to_string();
        if !words.is_empty() {
            stream.metadata.push((KEY.into(), words));
        }
    }

    /// Whether a stream's metadata says any of it.
    pub fn is_stated(stream: &Stream) -> bool {
        stream.metadata.iter().any(|(key, _)| key == KEY)
    }

    /// What a stream needs, if anything.
    pub(crate) fn of(stream: &Stream, coding: Coding) -> Result<Option<Self>, String> {
        let format = stream.picture.as_ref().and_then(|picture| picture.pixel_format.as_deref());
        let mosaic = format.filter(|_| coding == Coding::Raw).and_then(Self::mosaic_of);
        let stated = stream.metadata.iter().filter(|(key, _)| key == KEY);
        let all = stated
            .flat_map(|(_, words)| words.split_whitespace())
            .try_fold(Self { mosaic, ..Self::default() }, |all, word| {
                all.with(word).ok_or_else(|| format!("{word:?} in its {KEY} is not known"))
            })?;
        match all == Self::default() {
            true => Ok(None),
            false if coding.is_still() || all.mosaic.is_none() => Ok(Some(all)),
            false => Err("only JPEG, PNG and raw images can be shown as a mosaic".into()),
        }
    }

    /// ffmpeg's filters, each behind a comma. They go through RGB even where there is only a mosaic,
    /// because its direct way from a mosaic to YUV swaps red and blue.
    pub(crate) fn filters(self) -> String {
        let stretch = self.bits.map_or(String::new(), |bits| {
            let value = format!("val*65535/{}", (1_u32 << bits) - 1);
            format!(",format=rgb48le,lutrgb=r={value}:g={value}:b={value}")
        });
        let swap = if self.swaps_red_blue { ",colorchannelmixer=rr=0:rb=1:bb=0:br=1" } else { "" };
        // With more threads, a mosaic is not interpolated in the rows where their slices meet.
        let alone = if self.mosaic.is_some() { ",scale=threads=1" } else { "" };
        format!("{alone}{stretch},format=rgb24{swap}")
    }
}

impl fmt::Display for Development {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bits = self.bits.filter(|&bits| bits < 16).map(|bits| format!("{bits}bit"));
        let words = [self.mosaic, bits.as_deref(), self.swaps_red_blue.then_some(SWAP)];
        out.write_str(&words.into_iter().flatten().collect::<Vec<_>>().join(" "))
    }
}

/// ffmpeg's name for a grey picture as a mosaic: for raw pixels, or else for [`mosaic_samples`].
pub(crate) fn mosaic_format(mosaic: &str, coding: Coding, picture: &Picture) -> Option<String> {
    let samples = match (coding, picture.pixel_format.as_deref().unwrap_or_default()) {
        (Coding::Png, _) => "16be",
        (Coding::Jpeg, _) | (_, "gray") => "8",
        (_, format) => format.strip_prefix("gray").or(format.strip_prefix(mosaic))?,
    };
    (picture.width | picture.height).is_multiple_of(2).then(|| format!("{mosaic}{samples}"))
}

/// The samples of a grey JPEG or PNG of the picture's size. ffmpeg takes a mosaic only as raw pixels.
pub(crate) fn mosaic_samples(image: &[u8], coding: Coding, picture: &Picture) -> Option<Vec<u8>> {
    let (found, shape) = still::identify(image)?;
    if (found, shape.width, shape.height) != (coding, picture.width, picture.height) {
        return None;
    }
    let count = shape.width as usize * shape.height as usize;
    if coding == Coding::Jpeg {
        let options = DecoderOptions::default().jpeg_set_out_colorspace(ColorSpace::Luma);
        let samples = JpegDecoder::new_with_options(ZCursor::new(image), options).decode();
        return samples.ok().filter(|samples| samples.len() == count);
    }
    let samples = decode_png(image).ok()?;
    match shape.pixel_format.as_str() {
        "gray16be" => Some(samples),
        "gray" if samples.len() == count => Some(samples.iter().flat_map(|&it| [it, it]).collect()),
        _ => None,
    }
}
