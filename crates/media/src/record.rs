//! The record of where a stream's packets went. `spec/video.md` defines it.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

use crate::{Error, Result, Shape};

/// Where each packet of a stream lives, once its clips are written.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct VideoRecord {
    /// The packets in the stream.
    pub packets: u64,
    /// How many of them are in no clip, and so in the side data if there is any.
    pub side_packets: u64,
    /// One for each clip, in order.
    pub clips: Vec<ClipRecord>,
}

/// What one aligned MP4 is made of. Each row is counted once: as copied, repeated or re-encoded.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ClipRecord {
    /// `h264`, `hevc`, `av1`, `vp9`, `mjpeg` or `png`, as ffmpeg names them.
    pub codec: String,
    /// As ffmpeg names it.
    pub pixel_format: String,
    /// Pixels per row, as decoded.
    pub width: u32,
    /// Rows of pixels, as decoded.
    pub height: u32,
    /// The frames before row 0 that are there to be decoded.
    pub lead_in: u64,
    /// The frames after the last row that are there to be decoded.
    pub lead_out: u64,
    /// Whether readers are shown those frames, or an edit hides them.
    pub lead_in_visible: bool,
    /// The most samples from one keyframe to the next.
    pub longest_gop: u64,
    /// Rows that show a source packet.
    pub copied: u64,
    /// Rows that show the row before again, exactly.
    pub repeated: u64,
    /// Rows that went through an encoder.
    pub reencoded: u64,
    /// Why the first of those had to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<crate::EncodingReason>,
    /// Whether its pictures went through their [`Development`](crate::Development).
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub developed: bool,
    /// The picture steps that they went through.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shape: Option<Shape>,
    /// The MP4's samples in decode order, as [`Run`]s with spaces between them.
    pub(crate) samples: String,
    pub(crate) index_xxh3: String,
    pub(crate) ledger_xxh3: String,
}

impl ClipRecord {
    /// The rows that the clip shows.
    pub fn rows(&self) -> u64 {
        self.copied.saturating_add(self.repeated).saturating_add(self.reencoded)
    }

    /// The number of the frame that shows row 0, as a reader counts them.
    pub fn first_frame(&self) -> u64 {
        if self.lead_in_visible { self.lead_in } else { 0 }
    }

    pub(crate) fn runs(&self) -> Result<Vec<Run>> {
        let parse = |word| {
            Run::parse(word)
                .ok_or_else(|| Error::Record(format!("{word:.40?} is not a run of samples")))
        };
        self.samples.split_ascii_whitespace().map(parse).collect()
    }
}

/// Bytes put into a source packet.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Insertion {
    pub at: u32,
    pub length: u32,
}

/// Consecutive samples of a clip.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Run {
    /// Consecutive source packets. `headers` is what each sync sample among them has gained.
    Copied {
        first: u64,
        count: u32,
        headers: Insertion,
    },
    Repeated {
        count: u32,
    },
    Encoded {
        count: u32,
    },
}

impl Run {
    pub fn count(self) -> usize {
        let (Self::Copied { count, .. } | Self::Repeated { count } | Self::Encoded { count }) =
            self;
        count as usize
    }

    fn parse(word: &str) -> Option<Self> {
        Some(match word.split_at_checked(1)? {
            ("r", count) => Self::Repeated { count: count.parse().ok()? },
            ("e", count) => Self::Encoded { count: count.parse().ok()? },
            ("c", rest) => {
                let (packets, headers) = rest.split_once('h').unwrap_or((rest, "0+0"));
                let ((first, count), (at, length)) =
                    (packets.split_once('+')?, headers.split_once('+')?);
                let (first, count): (u64, u32) = (first.parse().ok()?, count.parse().ok()?);
                first.checked_add(count.into())?;
                Self::Copied {
                    first,
                    count,
                    headers: Insertion { at: at.parse().ok()?, length: length.parse().ok()? },
                }
            }
            _ => return None,
        })
    }
}

/// Collects samples into runs.
#[derive(Default)]
pub(crate) struct Runs(Vec<Run>);

impl Runs {
    /// Adds one sample, given as a run of one.
    pub fn push(&mut self, sample: Run, is_sync: bool) {
        match (self.0.last_mut(), sample) {
            (Some(Run::Repeated { count }), Run::Repeated { .. })
            | (Some(Run::Encoded { count }), Run::Encoded { .. }) => {
                *count += 1;
            }
            (
                Some(Run::Copied { first, count, headers }),
                Run::Copied { first: next, headers: gained, .. },
            ) if *first + u64::from(*count) == next && (!is_sync || *headers == gained) => {
                *count += 1;
            }
            _ => self.0.push(sample),
        }
    }

    pub fn to_text(&self) -> String {
        let mut text = String::new();
        for run in &self.0 {
            let _ = match run {
                Run::Copied { first, count, headers: Insertion { length: 0, .. } } => {
                    write!(text, "c{first}+{count} ")
                }
                Run::Copied { first, count, headers: Insertion { at, length } } => {
                    write!(text, "c{first}+{count}h{at}+{length} ")
                }
                Run::Repeated { count } => write!(text, "r{count} "),
                Run::Encoded { count } => write!(text, "e{count} "),
            };
        }
        text.pop();
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_survive_their_text() {
        let copy =
            |first, length| Run::Copied { first, count: 1, headers: Insertion { at: 0, length } };
        let mut runs = Runs::default();
        for (sample, is_sync) in
            [(copy(7, 9), true), (copy(8, 0), false), (copy(9, 9), true), (copy(10, 0), true)]
        {
            runs.push(sample, is_sync);
        }
        for sample in [
            Run::Repeated { count: 1 },
            Run::Repeated { count: 1 },
            copy(12, 0),
            Run::Encoded { count: 1 },
        ] {
            runs.push(sample, false);
        }
        let text = runs.to_text();
        assert_eq!(text, "c7+3h0+9 c10+1 r2 c12+1 e1");
        assert_eq!(text.split(' ').map(Run::parse).collect::<Option<Vec<_>>>(), Some(runs.0));
    }

    #[test]
    fn broken_runs_are_refused() {
        for word in ["c1", "c18446744073709551615+1", "r-1", "é", "x3", "c1+1h2"] {
            assert_eq!(Run::parse(word), None, "{word}");
        }
    }
}
