//! Makes ffmpeg's copy of a track the same for all its versions, since the content hash depends on it.
//! Wherever they differ, the way of 5.1 is kept.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use ca3_core::ByteSource;

use super::remux::Container;
use crate::ffmpeg::Abilities;
use crate::mp4::{Movie, Sample, entry, read_samples};
use crate::{Error, Result};

/// The output options for a track. Before 5.1 some are unknown, and none is needed.
pub(super) fn options(codec: &str, format: &str, purpose: &str) -> Result<String> {
    if format == "ivf" || Abilities::get(purpose)?.before_5_1 {
        return Ok(String::new());
    }
    // The entry holds a bit rate, and newer versions leave the padding of the last packet out of it.
    let whole_packets = match codec {
        "ac3" | "eac3" | "opus" | "vorbis" => r"-bsf setts=duration=max(DURATION\,PREV_INDURATION)",
        _ => "",
    };
    Ok(format!("-movie_timescale 1000 {whole_packets}"))
}

/// Settles what no option does, in the movie at `copy`.
pub(super) fn settle(
    movie: &mut Movie,
    copy: &Path,
    container: Container,
    codec: &str,
) -> Result<()> {
    let is_mp4 = copy.extension().is_some_and(|it| it == "mp4");
    for track in movie.tracks.iter_mut().filter(|_| is_mp4) {
        let total = |of: fn(&Sample) -> u32| {
            track.samples.iter().map(|it| u128::from(of(it))).sum::<u128>()
        };
        let bit_rate = (total(|it| it.size) * 8 * u128::from(track.timescale))
            .checked_div(total(|it| it.duration));
        for entry in &mut track.entries {
            match &track.handler {
                b"soun" if !matches!(codec, "flac" | "alac" | "opus") => {
                    entry::reserve_channels(entry)
                }
                b"vide" => entry::fill_bit_rate(entry, bit_rate.unwrap_or(0) as u32),
                _ => {}
            }
        }
        if (container, codec) == (Container::TransportStream, "hevc") {
            end_with_zeros(&movie.file, copy, &mut track.samples).map_err(Error::io(copy))?;
        }
    }
    Ok(())
}

/// The first byte of a start code is a zero, which older versions leave at the end of the packet before.
/// A packet that lacks it is written again, at the end of the file.
fn end_with_zeros(file: &File, path: &Path, samples: &mut [Sample]) -> io::Result<()> {
    let Some((_, samples)) = samples.split_last_mut() else { return Ok(()) };
    let (mut output, mut end) = (File::options().append(true).open(path)?, file.size()?);
    for sample in samples.iter_mut().filter(|sample| sample.size > 0) {
        let (mut last, mut packet) = ([0], Vec::new());
        file.read_exact_at(sample.offset + u64::from(sample.size) - 1, &mut last)?;
        if last == [0] {
            continue;
        }
        read_samples(file, &[*sample], &mut packet)?;
        let mut units = &mut packet[..];
        while let Some((length, rest)) = units.split_first_chunk_mut::<4>() {
            let size = u32::from_be_bytes(*length);
            if size as usize == rest.len() {
                *length = (size + 1).to_be_bytes();
            }
            units = rest.get_mut(size as usize..).unwrap_or_default();
        }
        packet.push(0);
        output.write_all(&packet)?;
        (sample.offset, sample.size) = (end, sample.size + 1);
        end += u64::from(sample.size);
    }
    Ok(())
}
