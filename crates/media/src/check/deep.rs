//! Checking a clip by decoding it as a player would, and the source beside it.

use std::fs::File;
use std::path::Path;

use ca3_core::{ByteSource, Recording};
use tempfile::TempDir;

use super::likeness::{SIDE, THUMBNAIL_BYTES, is_beaten, mean_squared_difference, misplacement};
use crate::decode::{ANY_RATE, Job};
use crate::ffmpeg::{self, Ffmpeg};
use crate::mp4::Movie;
use crate::record::Run;
use crate::source::Source;
use crate::{Clip, ClipRecord, Error, Result, check_clip_shape};

/// The mean squared difference above which two thumbnails are different pictures (20 dB).
const DIFFERENT: f64 = 650.0;

/// What one run of ffmpeg saw.
struct Decoded {
    hashes: Vec<String>,
    thumbnails: Option<File>,
    folder: TempDir,
}

impl Decoded {
    /// Adds the outputs that [`Self::read`] reads.
    fn outputs(ffmpeg: Ffmpeg, filters: &str, with_thumbnails: bool) -> Ffmpeg {
        let hashes = "-f framehash -hash murmur3 hashes.txt";
        if !with_thumbnails {
            return ffmpeg.arg("-vf").arg(filters).words(hashes);
        }
        let graph = format!(
            "[0:v]{filters},split[whole][copy];[copy]scale={SIDE}:{SIDE}:flags=area+accurate_rnd:out_range=tv,format=yuv420p[small]"
        );
        ffmpeg
            .arg("-filter_complex")
            .arg(graph)
            .words("-map [whole]")
            .words(hashes)
            .words("-map [small] -f rawvideo small.yuv")
    }

    fn read(folder: TempDir) -> Result<Self> {
        let path = folder.path().join("hashes.txt");
        let list = std::fs::read_to_string(&path).map_err(Error::io(&path))?;
        let frames = list.lines().filter(|line| !line.starts_with('#'));
        let hashes =
            frames.filter_map(|line| Some(line.split(',').nth(5)?.trim().to_owned())).collect();
        Ok(Self { hashes, thumbnails: File::open(folder.path().join("small.yuv")).ok(), folder })
    }

    fn thumbnail(&self, frame: usize) -> Result<Vec<u8>> {
        let mut pixels = vec![0; THUMBNAIL_BYTES];
        let file = self.thumbnails.as_ref().ok_or(std::io::ErrorKind::NotFound.into());
        file.and_then(|file| file.read_exact_at((frame * THUMBNAIL_BYTES) as u64, &mut pixels))
            .map_err(Error::io(self.folder.path()))?;
        Ok(pixels)
    }
}

/// Decodes a clip and its source, and checks that every row shows the intended frame.
///
/// A copied or repeated row must have exactly the source's pixels. A re-encoded row must resemble its
/// frame, and must not resemble the frame before or after it much more. With picture steps, nor
/// may it resemble another cut or turn of its frame much more. Run [`check_clip`](super::check_clip) first.
pub fn check_clip_deep(
    recording: &dyn Recording,
    stream: usize,
    clip: &Clip,
    record: &ClipRecord,
) -> Result<()> {
    let mismatch = |row: usize, problem: String| Error::Mismatch {
        path: clip.path.to_owned(),
        row: Some(row as u64),
        problem,
    };
    let mut source = Source::open(recording, stream)?;
    source.development = source.development.filter(|_| record.developed);
    source.samples_of(clip.frames)?;
    check_clip_shape(source.stream, clip, record)?;
    let is_encoded = encoded_rows(clip.path, record)?;
    if is_encoded.len() != clip.frames.len() {
        return Err(mismatch(
            is_encoded.len().min(clip.frames.len()),
            format!("it does not have {} rows", clip.frames.len()),
        ));
    }
    let with_thumbnails = is_encoded.contains(&true);
    let purpose = format!("check {} by decoding it", clip.path.display());

    let folder = ffmpeg::scratch(None)?;
    let ffmpeg = Ffmpeg::new(&purpose, folder.path())
        .words("-noautorotate -protocol_whitelist file -f mp4 -i");
    Decoded::outputs(ffmpeg.arg(ffmpeg::file_url(clip.path)?), "null", with_thumbnails)
        .run(None)?;
    let shown = Decoded::read(folder)?;
    let first = record.first_frame() as usize;
    let expected = first
        + clip.frames.len()
        + if record.lead_in_visible { record.lead_out as usize } else { 0 };
    if shown.hashes.len() != expected {
        let problem = format!("it decodes to {} frames instead of {expected}", shown.hashes.len());
        return Err(Error::Mismatch { path: clip.path.to_owned(), row: None, problem });
    }

    let last_frame = (source.index.samples().len() as u64).saturating_sub(1);
    let around =
        |frame: u64, reach: u64| frame.saturating_sub(reach)..=last_frame.min(frame + reach);
    let needed = clip
        .frames
        .iter()
        .zip(&is_encoded)
        .flat_map(|(&frame, &is_encoded)| around(frame, is_encoded.into()));
    let mut needed: Vec<u64> = needed.collect();
    needed.sort_unstable();
    needed.dedup();
    // A clip that was encoded whole has been turned upright.
    let last_filters = match record.copied {
        0 => source.shown_filters(""),
        _ => format!(",scale={}:{}", source.picture.width, source.picture.height),
    };
    let mut originals = Vec::new();
    for job in Job::split(&source, None, &source.samples_of(&needed)?)? {
        let folder = ffmpeg::scratch(None)?;
        job.run(ANY_RATE, folder.path(), &purpose, |ffmpeg, filters| {
            Decoded::outputs(ffmpeg, &format!("{filters}{last_filters}"), with_thumbnails)
        })?;
        let decoded = Decoded::read(folder)?;
        if decoded.hashes.len() != job.rows.len() {
            let problem = format!(
                "it gave {} frames of the source instead of {}",
                decoded.hashes.len(),
                job.rows.len()
            );
            return Err(Error::Ffmpeg { purpose, problem });
        }
        originals.push((job.rows.start, decoded));
    }
    let original = |frame: u64| {
        let position = needed.partition_point(|&other| other < frame);
        let (start, decoded) =
            &originals[originals.partition_point(|(start, _)| *start <= position) - 1];
        (decoded, position - start)
    };

    for (row, (&frame, is_encoded)) in clip.frames.iter().zip(is_encoded).enumerate() {
        if !is_encoded {
            let (decoded, position) = original(frame);
            if decoded.hashes[position] != shown.hashes[first + row] {
                return Err(mismatch(row, format!("its pixels are not those of frame {frame}")));
            }
            continue;
        }
        let pixels = shown.thumbnail(first + row)?;
        let distance = |frame: u64| {
            let (decoded, position) = original(frame);
            decoded.thumbnail(position).map(|other| mean_squared_difference(&pixels, &other))
        };
        let own = distance(frame)?;
        if own > DIFFERENT {
            return Err(mismatch(row, format!("it does not look like frame {frame}")));
        }
        // A wrong step spoils every row, so a few are enough.
        if source.shaped.is_some()
            && [0, clip.frames.len() / 2, clip.frames.len() - 1].contains(&row)
        {
            let (decoded, position) = original(frame);
            if let Some(how) = misplacement(&pixels, &decoded.thumbnail(position)?) {
                return Err(mismatch(
                    row,
                    format!("it shows frame {frame} {how} than the recipe says"),
                ));
            }
        }
        for neighbour in around(frame, 1).filter(|&other| other != frame) {
            if is_beaten(own, distance(neighbour)?) {
                return Err(mismatch(
                    row,
                    format!("it looks like frame {neighbour} instead of frame {frame}"),
                ));
            }
        }
    }
    Ok(())
}

/// For each row, whether it was re-encoded.
fn encoded_rows(path: &Path, record: &ClipRecord) -> Result<Vec<bool>> {
    let samples = Movie::open_single(path)?.1.samples;
    let runs = record.runs()?;
    let kinds = runs
        .iter()
        .flat_map(|run| std::iter::repeat_n(matches!(run, Run::Encoded { .. }), run.count()));
    let mut frames: Vec<_> = samples.iter().map(|sample| sample.time).zip(kinds).collect();
    frames.sort_unstable();
    let lead_in = usize::try_from(record.lead_in).unwrap_or(usize::MAX);
    let end = frames.len().saturating_sub(usize::try_from(record.lead_out).unwrap_or(usize::MAX));
    let rows = frames
        .get(lead_in..end)
        .ok_or_else(|| Error::Record("a clip's lead-in is longer than the clip".into()))?;
    Ok(rows.iter().map(|&(_, is_encoded)| is_encoded).collect())
}
