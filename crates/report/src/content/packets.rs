//! What a camera's packets tell without being decoded.

use arrow_array::BinaryArray;
use arrow_array::cast::AsArray;
use ca3_core::{FrameIndex, Hash, Recording, Result, Select, Stream};
use ca3_timesync::Alignment;

use crate::streams::origin;

/// A digest holds every packet's length, and the bytes of one packet in so many.
const DIGESTED_EVERY: usize = 16;

#[derive(Debug, Clone, Copy)]
pub(super) struct Frame {
    /// From row 0.
    pub time: i64,
    pub bytes: usize,
    pub is_keyframe: bool,
    /// Whether it is a whole picture with the very bytes of the one before.
    pub repeats: bool,
}

/// A camera's frames in the order in which they are shown, and a digest of them without their times.
pub(super) fn read(
    recording: &dyn Recording,
    alignment: &Alignment,
    stream: usize,
) -> Result<(Vec<Frame>, Hash)> {
    let index = FrameIndex::read(recording, stream)?;
    let (mut packets, mut digest) = (Vec::<Frame>::new(), blake3::Hasher::new());
    let mut before: Option<BinaryArray> = None;
    for batch in recording.read_all(stream, Select::All)? {
        let batch = batch?;
        let Some(data) = batch.values[Stream::DATA].as_binary_opt::<i32>() else { continue };
        let times = alignment.reference_times(stream, packets.len() as u64, &batch);
        for (at, time) in times.into_iter().enumerate() {
            let packet = data.value(at);
            let is_keyframe = index.keyframes().get(packets.len()) == Some(&true);
            let repeats = is_keyframe && before.as_ref().is_some_and(|it| it.value(0) == packet);
            before = Some(data.slice(at, 1));
            digest.update(&packet.len().to_le_bytes());
            if packets.len().is_multiple_of(DIGESTED_EVERY) {
                digest.update(packet);
            }
            let time = time.saturating_sub(origin(alignment));
            packets.push(Frame { time, bytes: packet.len(), is_keyframe, repeats });
        }
    }
    let frames = index.samples().iter().filter_map(|&sample| packets.get(sample as usize));
    Ok((frames.copied().collect(), Hash::of(digest.finalize().as_bytes())))
}
