//! Compressed sound as samples, a piece at a time.

use std::io::Read;
use std::path::Path;

use arrow_array::cast::AsArray;
use ca3_core::{Recording, Select, Stream};

use crate::ffmpeg::{self, Ffmpeg};
use crate::mp4::{Layout, Timing, Writer, entry};
use crate::{Error, Result};

const PIECE_BYTES: u64 = 1 << 16;

/// Decodes a sound track to one channel at `rate` samples a second, the first at the time of its first
/// packet. Where packets are missing there is silence. `ticks` are those of all its packets.
pub fn decode_sound(
    recording: &dyn Recording,
    stream: usize,
    ticks: &[i64],
    rate: u32,
    mut visit: impl FnMut(&[f32]) + Send,
) -> Result<()> {
    let descriptor = recording.catalog().stream(stream).map_err(ca3_core::Error::from)?;
    let purpose = format!("decode the sound of stream {}", descriptor.name);
    let folder = ffmpeg::scratch(None)?;
    write_input(recording, stream, descriptor, ticks, &folder.path().join("input.mp4"))?;
    let write = |pipe| {
        // The resampler goes by the times, and so makes up for what a decoder drops at the start.
        let filter = format!("aresample={rate}:async=1:min_hard_comp=0.01:first_pts=0");
        let input = "-copyts -protocol_whitelist file -f mp4 -i input.mp4 -ac 1 -af";
        let ffmpeg = Ffmpeg::new(&purpose, folder.path()).words(input).arg(filter);
        ffmpeg.words("-f f32le pipe:1").writing_to(pipe).run(None).map(drop)
    };
    ffmpeg::streamed(&purpose, write, |pipe| {
        let (mut bytes, mut samples) = (Vec::new(), Vec::new());
        while pipe.take(PIECE_BYTES).read_to_end(&mut bytes).is_ok_and(|count| count > 0) {
            samples.extend(bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)));
            visit(&samples);
            bytes.clear();
            samples.clear();
        }
    })
}

fn write_input(
    recording: &dyn Recording,
    index: usize,
    stream: &Stream,
    ticks: &[i64],
    path: &Path,
) -> Result<()> {
    let unfit =
        |problem: &str| Error::Stream { stream: stream.name.clone(), problem: problem.into() };
    let entry = stream.encoding().and_then(entry::whole);
    let entry =
        entry.ok_or_else(|| unfit("only sound from a video or sound file can be decoded"))?;
    let timescale = u32::try_from(stream.tick.denominator()).ok();
    let timing = |pair: &[i64]| {
        let step = pair[1].checked_sub(pair[0])?.checked_mul(stream.tick.numerator() as i64)?;
        Some(Timing { duration: step.try_into().ok()?, delay: 0, is_sync: true })
    };
    let timings: Option<Vec<_>> = ticks.windows(2).map(timing).collect();
    let (Some(timescale), Some(mut timings)) = (timescale, timings) else {
        return Err(unfit("the times of its packets go back or leap, so it cannot be decoded"));
    };
    timings.push(timings.last().copied().unwrap_or(Timing {
        duration: 1,
        delay: 0,
        is_sync: true,
    }));
    let layout = Layout::bare(entry.to_vec(), timescale, timings);
    let mut writer = Writer::create(path, layout)?.of_sound();
    for batch in recording.read_all(index, Select::All)? {
        let batch = batch?;
        let packets = batch.values.get(Stream::DATA).and_then(|data| data.as_binary_opt::<i32>());
        let mut packets = packets.ok_or_else(|| unfit("it holds no packets"))?.iter().flatten();
        packets.try_for_each(|packet| writer.write(packet))?;
    }
    writer.finish(None).map(drop)
}
