//! The distribution of a clip's colours, from a sample of its frames and pixels.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::ffmpeg::{self, Ffmpeg};
use crate::mp4::{self, Layout, Movie, Sample, Timing, Writer};
use crate::{ClipRecord, Error, Result};

/// Fewer keyframes than this say too little about a clip.
const FEWEST_KEYFRAMES: usize = 32;

/// About this many pixels are taken along a picture's longer side.
const PIXELS_ALONG: u32 = 150;

/// How often each 8-bit value occurs in red, green and blue.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct PixelHistograms {
    /// By channel, then by value.
    pub counts: [[u64; 256]; 3],
    /// The frames that were counted.
    pub frames: u64,
}

/// Counts the colours of about `budget` frames, evenly spread over a clip's rows.
///
/// Where the clip has enough keyframes only they are decoded, so there may be fewer.
pub fn pixel_histograms(
    path: &Path,
    record: &ClipRecord,
    budget: usize,
) -> Result<PixelHistograms> {
    let mut counts = [[0; 256]; 3];
    let frames = sample_pixels(path, record, budget, "rgb24", |pixel: [u8; 3]| {
        counts.iter_mut().zip(pixel).for_each(|(counts, value)| counts[usize::from(value)] += 1);
    })?;
    Ok(PixelHistograms { counts, frames })
}

/// The same for a clip of depth: the frames that were counted, and how often each 12-bit code occurs.
pub fn depth_histogram(path: &Path, record: &ClipRecord, budget: usize) -> Result<(u64, Vec<u64>)> {
    let mut counts = vec![0; 1 << 12];
    let frames = sample_pixels(path, record, budget, "gray12le", |pixel| {
        counts[usize::from(u16::from_le_bytes(pixel)) & 0xfff] += 1;
    })?;
    Ok((frames, counts))
}

/// Visits pixels of `N` bytes, in ffmpeg's `format`, and returns the number of their frames.
fn sample_pixels<const N: usize>(
    path: &Path,
    record: &ClipRecord,
    budget: usize,
    format: &str,
    mut visit: impl FnMut([u8; N]),
) -> Result<u64> {
    let budget = budget.max(1);
    let (movie, track) = Movie::open_single(path)?;
    let period = track.samples.first().map_or(1, |sample| u64::from(sample.duration.max(1)));
    let rows = record.first_frame()..record.first_frame().saturating_add(record.rows());
    let keyframes = track.samples.iter().filter(|sample| {
        let frame = u64::try_from(track.presentation(sample).0).map(|time| time / period);
        sample.is_sync && frame.is_ok_and(|frame| rows.contains(&frame))
    });
    let keyframes: Vec<Sample> = keyframes.copied().collect();

    let folder = ffmpeg::scratch(None)?;
    let purpose = "compute the pixel statistics of a video";
    let ffmpeg = Ffmpeg::new(purpose, folder.path())
        .words("-noautorotate -protocol_whitelist file -f mp4 -i");
    let (ffmpeg, choice) = if keyframes.len() >= budget.min(FEWEST_KEYFRAMES) {
        let count = budget.min(keyframes.len());
        let timing = Timing { duration: 1, delay: 0, is_sync: true };
        let (entry, timings) = (track.entries[0].clone(), vec![timing; count]);
        let layout = Layout::bare(entry, 25, timings);
        let mut writer = Writer::create(&folder.path().join("keyframes.mp4"), layout)?;
        let mut packet = Vec::new();
        for step in 0..count {
            packet.clear();
            let keyframe = keyframes[(2 * step + 1) * keyframes.len() / (2 * count)];
            mp4::read_samples(&movie.file, &[keyframe], &mut packet).map_err(Error::io(path))?;
            writer.write(&packet)?;
        }
        writer.finish(None)?;
        (ffmpeg.arg("keyframes.mp4"), "null".to_owned())
    } else {
        let step = (record.rows() / budget as u64).clamp(1, 1 << 16);
        let (start, end, timescale) = (rows.start, rows.end, track.timescale);
        let choice = format!(
            "trim=start_frame={start}:end_frame={end},setpts=PTS-STARTPTS,fps={timescale}/{}:round=up:eof_action=pass",
            period * step
        );
        (ffmpeg.arg(ffmpeg::file_url(path)?), choice)
    };
    let stride = (record.width.max(record.height) / PIXELS_ALONG).max(1);
    let (width, height) = (record.width.div_ceil(stride), record.height.div_ceil(stride));
    let filters = format!(
        "{choice},scale={width}:{height}:flags=neighbor+accurate_rnd+full_chroma_int,format={format}"
    );
    ffmpeg.arg("-vf").arg(filters).words("-f rawvideo pixels.rgb").run(None)?;

    let pixels = folder.path().join("pixels.rgb");
    let mut file = File::open(&pixels).map_err(Error::io(&pixels))?;
    let (mut bytes, mut total) = (Vec::new(), 0_u64);
    while file
        .by_ref()
        .take((N as u64) << 14)
        .read_to_end(&mut bytes)
        .map_err(Error::io(&pixels))?
        > 0
    {
        bytes.as_chunks().0.iter().for_each(|&pixel| visit(pixel));
        total += (bytes.len() / N) as u64;
        bytes.clear();
    }
    match total.checked_div(u64::from(width) * u64::from(height)) {
        Some(frames @ 1..) => Ok(frames),
        _ => Err(Error::Ffmpeg {
            purpose: purpose.into(),
            problem: format!("it found no frame in {}", path.display()),
        }),
    }
}
