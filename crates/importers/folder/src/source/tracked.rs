//! A section of a tracker's table as a signal. Its rows are read twice: to learn its times and gaps, and to write.

use ca3_core::{Batch, Column, Ratio, Reason, Stream, Validity, arrays};
use ca3_format::{Error, Notes, Result};
use ca3_ingest::first_few;

use super::Target;
use super::timestamps::segments;
use crate::table::Skipped;
use crate::time::Era;
use crate::tracking::{Grid, Group, Section, Seen, Timing};

const BATCH_NUMBERS: usize = 1 << 17;
/// No frame number or number of seconds in such a file is larger, so ticks cannot overflow.
const LARGEST_COUNT: f64 = 4e9;
const MOST_SUB_FRAMES: f64 = 1e6;

pub struct Tracked {
    section: Section,
    tick: Ratio,
    ticks: Ticks,
    /// For each group.
    seen: Vec<Seen>,
    /// One more than the highest frame number.
    frames: u64,
}

/// How the first numbers of a row give its tick.
enum Ticks {
    Frame,
    OfVideo(Vec<i64>),
    SubFrames(i64),
    PerSecond(f64),
}

/// The numbers that give a row's time, or `None` if one is missing.
fn counts(timing: Timing, row: &[f64]) -> Option<[f64; 2]> {
    let counts = match timing {
        Timing::VideoFrame => [row[0], 0.0],
        Timing::SubFrame(_) => [row[0], row[1]],
        Timing::Seconds(_) => [row[1], 0.0],
    };
    counts.iter().all(|it| !it.is_nan()).then_some(counts)
}

impl Tracked {
    pub fn new(mut section: Section, notes: &mut Notes) -> Result<Self> {
        let (timing, path) = (section.timing, section.path.clone());
        let mut seen = vec![Seen::default(); section.groups.len()];
        let (mut skipped, mut grid, mut most, mut first_frame) =
            (Skipped::default(), Grid::default(), [-1.0_f64; 2], None);
        section.each_row(|line, row| {
            let Some([count, sub_frame]) = counts(timing, row) else {
                skipped.add_untimed(line, 1);
                return Ok(());
            };
            let is_count = |it: f64, limit| it.fract() == 0.0 && (0.0..limit).contains(&it);
            let is_sound = match timing {
                Timing::Seconds(_) => count.abs() < LARGEST_COUNT,
                _ => is_count(count, LARGEST_COUNT) && is_count(sub_frame, MOST_SUB_FRAMES),
            };
            if !is_sound {
                return Err(Error::file(&path, format!("line {line}: its frame or its time cannot be right. Correct or remove the row")));
            } else if let Timing::Seconds(Some(rate)) = timing {
                grid.add(count, rate.to_f64());
            }
            most = [most[0].max(count), most[1].max(sub_frame)];
            first_frame.get_or_insert(row[0]);
            for (seen, Group { columns, .. }) in seen.iter_mut().zip(&section.groups) {
                seen.has_gaps |= columns.iter().any(|&column| row[column].is_nan());
                if let (&[x, y, z], true) = (&columns[..], section.may_hide_at_origin) {
                    seen.place([row[x], row[y], row[z]]);
                }
            }
            Ok(())
        })?;
        skipped.report(&path, notes);
        let hiding = seen.iter().zip(&section.groups).filter(|it| it.0.hides_at_origin());
        let hiding: Vec<_> = hiding.map(|it| format!("{:?}", it.1.field.name)).collect();
        if !hiding.is_empty() {
            notes.warn(format!(
                "{}: markers that jump to 0, 0, 0 were taken to be hidden there: {}",
                path.display(),
                first_few(hiding)
            ));
        }
        let (tick, ticks) = match timing {
            Timing::VideoFrame => (Ratio::ONE, Ticks::Frame),
            Timing::SubFrame(rate) => (rate.inverse(), Ticks::SubFrames(most[1] as i64 + 1)),
            Timing::Seconds(Some(rate)) if grid.fits() => {
                (rate.inverse(), Ticks::PerSecond(rate.to_f64()))
            }
            Timing::Seconds(_) => (Ratio::NANOSECOND, Ticks::PerSecond(1e9)),
        };
        if let Timing::Seconds(stated) = timing {
            section.metadata.extend(
                first_frame
                    .filter(|it| it.is_finite())
                    .map(|it| ("first_frame".into(), it.to_string())),
            );
            let found = grid
                .span
                .filter(|it| it.2 > 10)
                .map(|(first, last, steps)| steps as f64 / (last - first));
            if let Some((stated, found)) =
                stated.zip(found).filter(|it| (it.1 / it.0.to_f64() - 1.0).abs() > 0.1)
            {
                notes.warn(format!("{}: it states {stated} Hz, and its times give {found:.2} Hz. The times are used", path.display()));
            }
        }
        Ok(Self { section, tick, ticks, seen, frames: (most[0] + 1.0) as u64 })
    }

    /// How many frames it spans, if its rows are those of a video and have no times yet.
    pub fn untimed_frames(&self) -> Option<u64> {
        matches!(self.ticks, Ticks::Frame).then_some(self.frames)
    }

    /// Without `ticks`, each frame lasts one tick.
    pub fn time_frames(&mut self, tick: Ratio, ticks: Option<Vec<i64>>) {
        (self.tick, self.ticks) = (tick, ticks.map_or(Ticks::Frame, Ticks::OfVideo));
    }

    /// The rows of a video's frames have that video's.
    pub fn era(&self) -> Option<Era> {
        self.untimed_frames().is_none().then_some(Era::File)
    }

    fn tick_of(&self, row: &[f64]) -> Option<i64> {
        let [count, sub_frame] = counts(self.section.timing, row)?;
        match &self.ticks {
            Ticks::Frame => Some(count as i64),
            Ticks::OfVideo(ticks) => ticks.get(count as usize).copied(),
            Ticks::SubFrames(each) => {
                (count as i64 - 1).checked_mul(*each)?.checked_add(sub_frame as i64)
            }
            Ticks::PerSecond(ticks) => Some((count * ticks).round() as i64),
        }
    }

    fn stream(&self, target: &mut Target<'_>) -> Result<Stream> {
        let Section { groups, timing, metadata, path, .. } = &self.section;
        let fields = groups.iter().zip(&self.seen).map(|(Group { field, columns }, seen)| {
            let mut field = field.clone();
            let validity =
                if columns.len() > 1 { Validity::PerElement } else { Validity::PerField };
            field.validity = (seen.has_gaps || seen.hides_at_origin()).then_some(validity);
            field
        });
        let mut stream =
            Stream::signal(target.name, &target.clock.name, self.tick, fields.collect());
        stream.metadata.clone_from(metadata);
        stream.rate = match (*timing, &self.ticks) {
            (Timing::Seconds(rate), _) => rate,
            (_, Ticks::OfVideo(_)) => None,
            _ => Some(self.tick.inverse()),
        };
        stream.nominal_times = stream.rate == Some(self.tick.inverse());
        if matches!(self.ticks, Ticks::OfVideo(_)) && self.tick == Ratio::NANOSECOND {
            let mut times = Vec::new();
            self.section.each_row(|_, row| {
                times.extend(self.tick_of(row));
                Ok(())
            })?;
            stream.segments = segments(&times, target.clock, path, target.notes)?;
        }
        Ok(stream)
    }

    pub(super) fn write(&self, mut target: Target<'_>) -> Result<()> {
        let stream = self.stream(&mut target)?;
        let index = target.declare(stream, &self.section.path)?;
        let (mut ticks, mut rows) = (Vec::new(), Vec::new());
        let mut flush = |ticks: &mut Vec<i64>, rows: &mut Vec<f64>| -> Result<()> {
            if !ticks.is_empty() {
                let batch = self.batch(
                    &target.sink.declared().streams[index],
                    std::mem::take(ticks),
                    rows,
                )?;
                target.sink.append(index, &batch)?;
            }
            rows.clear();
            Ok(())
        };
        self.section.each_row(|_, row| {
            if let Some(tick) = self.tick_of(row) {
                ticks.push(tick);
                rows.extend_from_slice(row);
            }
            if rows.len() >= BATCH_NUMBERS { flush(&mut ticks, &mut rows) } else { Ok(()) }
        })?;
        flush(&mut ticks, &mut rows)
    }

    fn batch(&self, stream: &Stream, ticks: Vec<i64>, rows: &[f64]) -> Result<Batch> {
        let (count, mut batch) = (ticks.len(), Batch::new(ticks, Vec::new()));
        for ((field, Group { columns, .. }), seen) in
            stream.fields.iter().zip(&self.section.groups).zip(&self.seen)
        {
            let (mut bytes, mut codes) = (Vec::new(), Vec::new());
            for row in rows.chunks_exact(rows.len() / count) {
                let is_hidden = seen.hides_at_origin() && columns.iter().all(|&it| row[it] == 0.0);
                for value in columns.iter().map(|&column| row[column]) {
                    let is_absent = field.validity.is_some() && (is_hidden || value.is_nan());
                    bytes.extend(if is_absent { 0.0 } else { value }.to_le_bytes());
                    codes.extend(
                        field
                            .validity
                            .map(|_| if is_absent { Reason::NOT_TRACKED } else { Reason::VALID }),
                    );
                }
            }
            let column =
                Column { values: bytes.into(), lengths: Vec::new(), validity: codes[..].into() };
            batch.values.push(arrays::unpack(field, &column, count)?);
            batch.validity.push(field.validity.map(|_| codes.into()));
        }
        Ok(batch)
    }
}
