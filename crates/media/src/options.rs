//! The user's choices for video.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::codec::Coding;
use crate::{Error, Result};

/// When video is re-encoded.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum VideoMode {
    /// Copy packets, and re-encode only the frames that cannot be shown otherwise.
    #[default]
    Auto,
    /// Never re-encode; fail with the reason instead.
    Copy,
    /// Re-encode every frame.
    Encode,
}

/// A codec to encode with.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum VideoCodec {
    /// H.264, by x264.
    #[default]
    H264,
    /// HEVC, by x265.
    #[serde(alias = "h265")]
    Hevc,
    /// AV1, by SVT-AV1 or libaom.
    Av1,
}

/// A trade between the time that encoding takes and the size of its videos.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum VideoPreset {
    /// Less time, for larger files of nearly the same quality.
    Fast,
    /// Pictures that are hard to tell from the source's.
    #[default]
    Balanced,
    /// More time, a lower quality and fewer keyframes, for much smaller files.
    Small,
}

/// How aligned video is made.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", default, deny_unknown_fields)]
#[non_exhaustive]
pub struct VideoOptions {
    /// When to re-encode.
    pub mode: VideoMode,
    /// The codec of clips that are re-encoded whole. Unset, it is H.264, except that
    /// [`VideoMode::Auto`] keeps the source's where clips may later be joined.
    pub codec: Option<VideoCodec>,
    /// The encoder's constant rate factor for such clips: lower is better and larger.
    pub crf: Option<u32>,
    /// The most frames from one keyframe to the next in such clips.
    pub gop: Option<u32>,
    /// The encoder's effort for such clips, and their `crf` and `gop` where those are unset.
    #[serde(skip_serializing_if = "VideoPreset::is_default")]
    pub preset: VideoPreset,
    /// The encoder of such clips, as ffmpeg names it. [`try_encoder`](crate::try_encoder) tells whether it works.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoder: Option<String>,
}

impl VideoOptions {
    /// Checks that the numbers are in the encoder's range.
    pub fn validate(&self) -> Result<()> {
        // It becomes a word of ffmpeg's command line.
        let is_name = |name: &str| {
            name.starts_with(|first: char| first.is_ascii_alphanumeric())
                && name.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it))
        };
        if let Some(name) = self.encoder.as_ref().filter(|name| !is_name(name)) {
            return Err(Error::Invalid(format!(
                "--encoder is {name:?}, but takes one name from `ffmpeg -encoders`, such as libx265"
            )));
        }
        let codec = self.whole_codec();
        let most = codec.highest_crf();
        if let Some(crf) = self.crf.filter(|&crf| crf > most) {
            return Err(Error::Invalid(format!("--crf is {crf}, but {codec} takes 0 to {most}")));
        }
        match self.gop {
            Some(gop @ (0 | 1_000_001..)) => {
                Err(Error::Invalid(format!("--gop is {gop}, but must be from 1 to 1000000")))
            }
            _ => Ok(()),
        }
    }

    /// The codec that is asked for, by itself or by the name of its encoder.
    pub fn whole_codec(&self) -> VideoCodec {
        const HINTS: [(&str, VideoCodec); 4] = [
            ("265", VideoCodec::Hevc),
            ("hevc", VideoCodec::Hevc),
            ("kvazaar", VideoCodec::Hevc),
            ("av1", VideoCodec::Av1),
        ];
        let name = self.encoder.as_deref().unwrap_or_default();
        let hinted = HINTS.into_iter().find(|hint| name.contains(hint.0)).map(|hint| hint.1);
        self.codec.or(hinted).unwrap_or_default()
    }
}

impl VideoPreset {
    fn is_default(&self) -> bool {
        *self == Self::default()
    }

    pub(crate) fn pick<T>(self, [fast, balanced, small]: [T; 3]) -> T {
        match self {
            Self::Fast => fast,
            Self::Balanced => balanced,
            Self::Small => small,
        }
    }

    pub(crate) fn crf(self, codec: VideoCodec) -> u32 {
        self.pick(match codec {
            // At its fastest, x264 spends more bits at the same factor.
            VideoCodec::H264 => [20, 18, 23],
            VideoCodec::Hevc => [18, 18, 23],
            VideoCodec::Av1 => [25, 25, 32],
        })
    }

    /// The frames from one keyframe to the next, for a target that asks for `usual`.
    pub(crate) fn gop(self, usual: u32) -> u32 {
        self.pick([usual, usual, usual.max(10)])
    }
}

impl VideoCodec {
    pub(crate) fn coding(self) -> Coding {
        match self {
            Self::H264 => Coding::H264,
            Self::Hevc => Coding::Hevc,
            Self::Av1 => Coding::Av1,
        }
    }

    pub(crate) fn of(coding: Coding) -> Option<Self> {
        [Self::H264, Self::Hevc, Self::Av1].into_iter().find(|codec| codec.coding() == coding)
    }

    fn highest_crf(self) -> u32 {
        if self == Self::Av1 { 63 } else { 51 }
    }
}

impl FromStr for VideoMode {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "auto" => Ok(Self::Auto),
            "copy" => Ok(Self::Copy),
            "encode" => Ok(Self::Encode),
            _ => Err(Error::Invalid(format!("{text:?} is not one of auto, copy and encode"))),
        }
    }
}

impl FromStr for VideoCodec {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().as_str() {
            "h264" | "libx264" => Ok(Self::H264),
            "hevc" | "h265" | "libx265" => Ok(Self::Hevc),
            "av1" | "libsvtav1" => Ok(Self::Av1),
            _ => Err(Error::Invalid(format!("{text:?} is not one of h264, hevc and av1"))),
        }
    }
}

impl fmt::Display for VideoMode {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Auto => "auto",
            Self::Copy => "copy",
            Self::Encode => "encode",
        })
    }
}

impl fmt::Display for VideoCodec {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.coding().name())
    }
}
