//! The time of day that a recorder gave to the start of a file.

use ca3_core::Encoding;

use crate::mp4::entry;

const DROP_FRAME: u32 = 1;
const COUNTER: u32 = 8;
/// Where the samples since midnight stand in a `bext` chunk.
const TIME_REFERENCE: usize = 338;
const DAY_SECONDS: i128 = 86_400;

/// A place in the day, as the time that has really passed since the count was zero.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timecode {
    /// The time since the count was zero.
    pub elapsed_ns: i64,
    /// The length of one count: a frame, or a sample of sound.
    pub step_ns: i64,
    /// How long it takes until the count is zero again. `None` for sound, which follows any kind.
    pub day_ns: Option<i64>,
}

impl Timecode {
    /// Whether a stream of packets with this encoding is a timecode track.
    pub fn is_track(encoding: &Encoding) -> bool {
        encoding.name == "mp4:tmcd"
    }

    /// That of a packet of a timecode track. It counts frames, so no number that drop-frame skips is in it.
    pub fn of_packet(encoding: &Encoding, packet: &[u8]) -> Option<Self> {
        let entry = entry::whole(encoding).filter(|_| Self::is_track(encoding))?;
        let word = |at: usize| Some(u32::from_be_bytes(*entry.get(at..)?.first_chunk()?));
        let (flags, per_second, per_frame) = (word(20)?, word(24)?, word(28)?);
        if flags & COUNTER != 0 || per_second == 0 || per_frame == 0 {
            return None;
        }
        let (per_second, per_frame) = (i128::from(per_second), i128::from(per_frame));
        let time =
            |frames: i128| i64::try_from(frames * per_frame * 1_000_000_000 / per_second).ok();
        // The entry has this number too, but GoPros write 29 there for 29.97.
        let labels = (2 * per_second + per_frame) / (2 * per_frame);
        // Two labels of thirty are skipped in nine minutes of ten.
        let skipped = if flags & DROP_FRAME != 0 { labels / 15 * 24 * 54 } else { 0 };
        Some(Self {
            elapsed_ns: time(i32::from_be_bytes(*packet.first_chunk()?).into())?,
            step_ns: time(1)?,
            day_ns: Some(time(labels * DAY_SECONDS - skipped).filter(|&day| day > 0)?),
        })
    }

    /// That of a broadcast WAV file's `bext` chunk. A recorder without a timecode leaves zero there.
    pub fn of_broadcast_chunk(chunk: &[u8], rate: ca3_core::Ratio) -> Option<Self> {
        let samples = i64::from_le_bytes(*chunk.get(TIME_REFERENCE..)?.first_chunk()?);
        let time = |samples| rate.inverse().ticks_to_ns(samples);
        Some(Self {
            elapsed_ns: time(samples).filter(|&it| it > 0)?,
            step_ns: time(1)?,
            day_ns: None,
        })
    }
}
