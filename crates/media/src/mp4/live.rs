//! A fragmented file for a decoder to read from a pipe, while more of it is still to come.

use std::io;

use super::boxes::{find, wrap};
use super::writer::{Layout, Timing, head};

const TRACK: u32 = 1;

fn words(kind: &[u8; 4], words: &[u32]) -> Vec<u8> {
    wrap(kind, &words.iter().flat_map(|word| word.to_be_bytes()).collect::<Vec<_>>())
}

/// All that comes before the first fragment. `entry` is a whole sample entry box.
pub(crate) fn opening(entry: &[u8], timescale: u32) -> io::Result<Vec<u8>> {
    let empty = head(&Layout::bare(entry.to_vec(), timescale, Vec::new()), b"vide", &[], 0)?;
    let [kind, index] = [b"ftyp", b"moov"].map(|kind| find(&empty, kind).unwrap_or_default());
    let extension = wrap(b"mvex", &words(b"trex", &[0, TRACK, 1, 0, 0, 0]));
    Ok([wrap(b"ftyp", kind), wrap(b"moov", &[index, &extension].concat())].concat())
}

/// All that comes before the packets of a fragment, given the timing and the size of each.
pub(crate) fn fragment_head(decode_time: u32, samples: &[(Timing, u32)]) -> Vec<u8> {
    const OFFSETS_FROM_FRAGMENT: u32 = 0x2_0000;
    /// The offset of the packets, and each one's duration, size, flags and delay.
    const FIELDS: u32 = 0xf01;
    const SYNC: u32 = 0x0200_0000;
    let listed = samples.iter().flat_map(|&(timing, size)| {
        let flags = if timing.is_sync { SYNC } else { super::fragments::NOT_SYNC };
        [timing.duration, size, flags, timing.delay]
    });
    let index = |offset: u32| {
        let run: Vec<_> =
            [FIELDS, samples.len() as u32, offset].into_iter().chain(listed.clone()).collect();
        let track = [
            words(b"tfhd", &[OFFSETS_FROM_FRAGMENT, TRACK]),
            words(b"tfdt", &[0, decode_time]),
            words(b"trun", &run),
        ];
        wrap(b"moof", &[words(b"mfhd", &[0, 1]), wrap(b"traf", &track.concat())].concat())
    };
    let size = 16 + samples.iter().map(|sample| u64::from(sample.1)).sum::<u64>();
    [&index(index(0).len() as u32 + 16)[..], b"\0\0\0\x01mdat", &size.to_be_bytes()].concat()
}
