//! Checking that a clip shows the frames that its rows name.

mod deep;
mod likeness;

use ca3_core::{ByteSource, FrameIndex, Ratio, Stream};
pub use deep::check_clip_deep;

use crate::import::BATCH_BYTES;
use crate::mp4::{self, Movie};
use crate::record::Run;
use crate::shape::Shaped;
use crate::{Clip, ClipRecord, Error, Result, ledger};

/// Keeps the fault in the earliest row. One outside the rows counts as later than all.
#[derive(Default)]
struct FirstFault(Option<(Option<u64>, String)>);

impl FirstFault {
    fn note(&mut self, row: Option<u64>, problem: impl FnOnce() -> String) {
        if self
            .0
            .as_ref()
            .is_none_or(|(first, _)| row.unwrap_or(u64::MAX) < first.unwrap_or(u64::MAX))
        {
            self.0 = Some((row, problem()));
        }
    }
}

/// Checks, without decoding, that a clip presents exactly `clip.frames` at exactly `rate`, and that its
/// codec configuration and all its packets are as they were written. `index` is the source stream's.
///
/// A difference is an [`Error::Mismatch`] with the first wrong row.
pub fn check_clip(index: &FrameIndex, clip: &Clip, rate: Ratio, record: &ClipRecord) -> Result<()> {
    let mismatch =
        |row, problem: String| Error::Mismatch { path: clip.path.to_owned(), row, problem };
    let (movie, track) = Movie::open_single(clip.path)?;
    let (rows, count, runs) = (clip.frames.len() as u64, track.samples.len(), record.runs()?);
    if record.rows() != rows {
        return Err(mismatch(
            Some(rows.min(record.rows())),
            format!("it has {} rows instead of {rows}", record.rows()),
        ));
    }
    let listed = runs.iter().fold(0_usize, |sum, run| sum.saturating_add(run.count()));
    if count != listed
        || count as u64 != rows.saturating_add(record.lead_in).saturating_add(record.lead_out)
    {
        return Err(mismatch(
            None,
            format!("it has {count} frames, but was written with {listed} for {rows} rows"),
        ));
    }
    let ledger = read_ledger(&movie, count, record).map_err(Error::io(clip.path))?;
    let ledger = ledger
        .ok_or_else(|| mismatch(None, "its list of checksums is missing or has changed".into()))?;
    let period = u128::from(track.timescale) * u128::from(rate.denominator());
    let period = i64::try_from(period / u128::from(rate.numerator()))
        .ok()
        .filter(|_| period % u128::from(rate.numerator()) == 0);
    let period =
        period.filter(|&period| period > 0 && track.windows.len() == 1 && !track.is_retimed);
    let period = period
        .ok_or_else(|| mismatch(None, format!("it does not run at {rate} frames a second")))?;

    let mut presented: Vec<usize> = (0..count).collect();
    presented.sort_by_key(|&sample| track.samples[sample].time);
    let mut row_of = vec![None; count];
    let mut fault = FirstFault::default();
    let hidden_before = (record.lead_in - record.first_frame()) as i64;
    for (position, sample) in (0_u64..).zip(presented) {
        let row = position.checked_sub(record.lead_in).filter(|&row| row < rows);
        row_of[sample] = row;
        let expected = (
            (position as i64 - hidden_before).saturating_mul(period),
            row.is_some() || record.lead_in_visible,
        );
        let sample = &track.samples[sample];
        if track.presentation(sample) != expected || i64::from(sample.duration) != period {
            fault.note(row, || {
                format!("a frame is not shown at its time, at {rate} frames a second")
            });
        }
    }

    let kinds =
        runs.iter().flat_map(|&run| (0..run.count() as u64).map(move |offset| (run, offset)));
    for ((run, offset), (entry, &row)) in kinds.zip(ledger.iter().zip(&row_of)) {
        let Some(row) = row else { continue };
        let (written, intended) = (ledger::frame(entry), clip.frames[row as usize]);
        let shown = match run {
            Run::Copied { first, .. } => {
                index.frames().get((first + offset) as usize).copied().flatten()
            }
            Run::Repeated { .. } => row.checked_sub(1).map(|before| clip.frames[before as usize]),
            Run::Encoded { .. } => written,
        };
        if let Some(other) = [shown, written].into_iter().find(|&frame| frame != Some(intended)) {
            let other =
                other.map_or("no frame of the source".into(), |frame| format!("frame {frame}"));
            fault.note(Some(row), || format!("it shows {other} instead of frame {intended}"));
        }
    }

    let (mut done, mut bytes) = (0, Vec::new());
    while done < count {
        let mut size = 0;
        let fits = track.samples[done..].iter().take_while(|sample| {
            let has_room = size < BATCH_BYTES;
            size += sample.size as usize;
            has_room
        });
        let samples = &track.samples[done..done + fits.count()];
        bytes.clear();
        mp4::read_samples(&movie.file, samples, &mut bytes).map_err(Error::io(clip.path))?;
        let mut rest = &bytes[..];
        for sample in samples {
            let packet = rest.split_off(..sample.size as usize).unwrap_or_default();
            if ledger::entry(ledger::frame(&ledger[done]), packet, sample.is_sync) != ledger[done] {
                fault.note(row_of[done], || format!("video packet {done} has changed"));
            }
            done += 1;
        }
    }
    if ledger::hash(&movie.index) != record.index_xxh3 {
        fault.note(None, || "its codec configuration or its sample tables have changed".into());
    }
    fault.0.map_or(Ok(()), |(row, problem)| Err(mismatch(row, problem)))
}

/// Checks that a clip was written with the picture steps of a camera's descriptor, or like it with none.
pub fn check_clip_shape(stream: &Stream, clip: &Clip, record: &ClipRecord) -> Result<()> {
    let steps = Shaped::of(stream).map(|shaped| shaped.steps);
    if steps == record.shape {
        return Ok(());
    }
    let [written, wanted] =
        [record.shape.clone(), steps].map(|it| serde_json::json!(it.unwrap_or_default()));
    let problem = format!("it was written with the picture steps {written}, not {wanted}");
    Err(Error::Mismatch { path: clip.path.to_owned(), row: None, problem })
}

/// The clip's ledger, if it has the one that the record names.
fn read_ledger(
    movie: &Movie,
    samples: usize,
    record: &ClipRecord,
) -> std::io::Result<Option<Vec<[u8; ledger::ENTRY_SIZE]>>> {
    let mut body = vec![0; ledger::ID.len() + samples * ledger::ENTRY_SIZE];
    let size = body.len() as u64;
    for place in movie.extensions.iter().filter(|place| place.end - place.start == size) {
        movie.file.read_exact_at(place.start, &mut body)?;
        if ledger::hash(&body) == record.ledger_xxh3 {
            return Ok(Some(body[ledger::ID.len()..].as_chunks().0.to_vec()));
        }
    }
    Ok(None)
}
