//! Writing MP4s in which frame i shows row i, from as many source packets as possible.

mod demands;
mod encode;
mod format;
mod jpegs;
mod mux;
mod plan;
mod policy;
mod reason;
mod scan;
mod trial;
mod warnings;

use std::io::Write;
use std::path::Path;

use ca3_core::{Ratio, Recording};
pub use demands::Demands;
pub use format::clip_format;
use rayon::prelude::*;
pub use reason::EncodingReason;
pub(crate) use scan::Scan;
pub use trial::{prepare_to_encode, try_encoder};

use self::policy::Aligner;
use crate::record::Run;
use crate::source::Source;
use crate::{ClipRecord, Error, Result, VideoOptions, VideoRecord, has_aligned_video};

/// One MP4 to write or to check.
#[derive(Debug, Clone, Copy)]
pub struct Clip<'a> {
    /// The file.
    pub path: &'a Path,
    /// For each row, the number of the frame that it shows.
    pub frames: &'a [u64],
}

/// What [`write_aligned`] has made of a stream.
#[derive(Debug)]
#[non_exhaustive]
pub struct Aligned {
    /// Where its packets are.
    pub record: VideoRecord,
    /// What the user should hear about its clips.
    pub warnings: Vec<String>,
}

/// Writes one MP4 for each clip, in parallel, and the packets that are in none of them to `side`.
///
/// Files are overwritten, and their folders must exist. A clip needs at least one row.
pub fn write_aligned(
    recording: &dyn Recording,
    stream: usize,
    clips: &[Clip],
    rate: Ratio,
    demands: Demands,
    options: &VideoOptions,
    side: Option<&mut dyn Write>,
) -> Result<Aligned> {
    let source = Source::open(recording, stream)?;
    let scan = scan_for(&source, clips, demands, options)?;
    let aligner = Aligner::new(&source, scan.as_ref(), rate, demands, options);

    // All are planned first, so that `--video copy` fails before it has written anything.
    let plans: Vec<_> = clips.iter().map(|clip| aligner.plan(clip)).collect::<Result<_>>()?;
    let written: Vec<_> = clips
        .par_iter()
        .zip(plans)
        .map(|(clip, planned)| aligner.write(clip, planned))
        .collect::<Result<_>>()?;

    let left_out = left_out(&source, written.iter().flat_map(|clip| &clip.copied).copied());
    if let Some(side) = side {
        write_side(&source, &left_out, side)?;
    }
    let warnings = warnings::about(&source.stream.name, &written);
    let clips = written.into_iter().map(|clip| clip.record).collect();
    let (packets, side_packets) = (source.sample_count() as u64, left_out.len() as u64);
    Ok(Aligned { record: VideoRecord { packets, side_packets, clips }, warnings })
}

/// What [`write_aligned`] plans to do with a stream.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Forecast {
    /// The rows that go through an encoder. They are more if the encoder cannot match the source.
    pub reencoded: u64,
    /// Why the first of those has to.
    pub reason: Option<EncodingReason>,
}

/// Plans as [`write_aligned`] does, and writes nothing.
pub fn forecast(
    recording: &dyn Recording,
    stream: usize,
    clips: &[Clip],
    rate: Ratio,
    demands: Demands,
    options: &VideoOptions,
) -> Result<Forecast> {
    let source = Source::open(recording, stream)?;
    let scan = scan_for(&source, clips, demands, options)?;
    let aligner = Aligner::new(&source, scan.as_ref(), rate, demands, options);
    clips.iter().try_fold(Forecast::default(), |all, clip| {
        let plan = aligner.plan(clip)?.likely();
        let reencoded = all.reencoded + plan.encoded_rows() as u64;
        Ok(Forecast { reencoded, reason: all.reason.or(plan.reason) })
    })
}

/// What the packets' headers say, where some of them might be copied.
fn scan_for(
    source: &Source,
    clips: &[Clip],
    demands: Demands,
    options: &VideoOptions,
) -> Result<Option<Scan>> {
    options.validate()?;
    if !clips.is_empty() && !has_aligned_video(source.stream) {
        return Err(source.error("its pictures cannot be shown as video"));
    }
    let is_scanned = !clips.is_empty()
        && (!source.coding.is_still() || policy::may_copy(source, demands, options).is_ok());
    if is_scanned { Scan::read(source) } else { Ok(None) }
}

impl VideoRecord {
    /// Writes the `side` that [`write_aligned`] wrote, or would have, when it gave this record.
    pub fn write_side(
        &self,
        recording: &dyn Recording,
        stream: usize,
        side: &mut dyn Write,
    ) -> Result<()> {
        let source = Source::open(recording, stream)?;
        let runs = self.clips.iter().map(ClipRecord::runs).collect::<Result<Vec<_>>>()?;
        let copied = runs.iter().flatten().flat_map(|run| match *run {
            Run::Copied { first, .. } => {
                first as usize..(first as usize).saturating_add(run.count())
            }
            _ => 0..0,
        });
        write_side(&source, &left_out(&source, copied), side)
    }
}

/// The samples that are not among the `copied`.
fn left_out(source: &Source, copied: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut is_copied = vec![false; source.sample_count()];
    copied.filter(|&sample| sample < source.sample_count()).for_each(|it| is_copied[it] = true);
    (0..source.sample_count()).filter(|&sample| !is_copied[sample]).collect()
}

/// The packets one after another, and then their sizes.
fn write_side(source: &Source, samples: &[usize], side: &mut dyn Write) -> Result<()> {
    let mut packets = source.packets();
    let mut sizes = Vec::with_capacity(4 * samples.len());
    for &sample in samples {
        let packet = packets.get(sample)?;
        sizes.extend((packet.len() as u32).to_le_bytes());
        side.write_all(packet).map_err(Error::Side)?;
    }
    side.write_all(&sizes).and_then(|()| side.flush()).map_err(Error::Side)
}
