//! Puts the columns of one episode together.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{
    ArrayRef, BinaryArray, Float32Array, Int64Array, RecordBatch, StringArray, StructArray,
    UInt8Array,
};
use arrow_schema::DataType;
use ca3_core::{Ratio, arrays};
use ca3_format::{Error, Result};

use super::cells::Cells;
use super::signal::FilledSignal;
use super::{CameraRows, Rows, Tally};
use crate::layout::episodes::Episode;
use crate::layout::schema::{Dtype, Feature};

/// The time and the index of the sample that a stream last showed.
type Shown = Option<(i64, i64)>;

/// One episode's rows, in batches of bounded size.
pub(crate) struct EpisodeRows<'a> {
    all: &'a Rows<'a>,
    number: u64,
    first_index: u64,
    first_row: usize,
    remaining: Range<usize>,
    /// The row at which each task begins, and its number.
    tasks: Vec<(usize, i64)>,
    signals: Vec<FilledSignal<'a>>,
    /// For each camera and then each signal, its position in the catalog and what it last showed.
    shown: Vec<(usize, Shown)>,
}

impl<'a> Rows<'a> {
    /// The rows of the dataset's episode `number`, the first of which is the dataset's `first_index`.
    pub(crate) fn of(
        &'a self,
        episode: &Episode,
        number: u64,
        first_index: u64,
    ) -> Result<EpisodeRows<'a>> {
        let rows = episode.rows.clone();
        if rows.is_empty() || rows.end > self.view.alignment.row_count() {
            return Err(Error::Unfit(format!(
                "the recording does not have the rows of episode {number}"
            )));
        }
        let numbered = |(row, task)| match self.task_number(task) {
            Some(number) => Ok((row, number)),
            None => Err(Error::Unfit(format!("the task {task:?} is not in the dataset's plan"))),
        };
        let tasks = self.tasks.runs(episode).into_iter().map(numbered);
        let mut shown: Vec<_> =
            self.cameras.iter().map(|it| (it.stream, self.shown_at(it, rows.start))).collect();
        let mut signals = Vec::new();
        for (position, &stream) in self.streams.iter().enumerate() {
            shown.push((stream, None));
            signals.push(FilledSignal::new(self, position, rows.clone())?);
        }
        let (first_row, tasks) = (rows.start, tasks.collect::<Result<_>>()?);
        Ok(EpisodeRows {
            all: self,
            number,
            first_index,
            first_row,
            remaining: rows,
            tasks,
            signals,
            shown,
        })
    }

    pub(super) fn task_number(&self, task: &str) -> Option<i64> {
        self.task_numbers.get(task).copied()
    }

    /// A camera always shows something: in a gap the frame before, or else its first.
    fn shown_at(&self, camera: &CameraRows, row: usize) -> Shown {
        let mut rows = (0..=row).rev().chain(row..camera.shown.len());
        let matched = rows.find_map(|row| self.view.alignment.matched(camera.stream, row))?;
        Some((matched.time_ns, matched.frame_number as i64))
    }
}

impl Iterator for EpisodeRows<'_> {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        let count = self.remaining.len().min(self.all.chunk_rows);
        let rows = self.remaining.start..self.remaining.start + count;
        let batch = (count > 0).then(|| self.batch(rows.clone()))?;
        self.remaining.start = if batch.is_ok() { rows.end } else { self.remaining.end };
        Some(batch)
    }
}

impl EpisodeRows<'_> {
    /// The rows so far in which something was filled in.
    pub(crate) fn filled(&self) -> Tally {
        let (alignment, rows) = (self.all.view.alignment, self.first_row..self.remaining.start);
        let gaps = |it: &CameraRows| {
            rows.clone().filter(|&row| alignment.matched(it.stream, row).is_none()).count() as u64
        };
        let signals = self.signals.iter().map(|signal| signal.holes.clone()).collect();
        Tally { cameras: self.all.cameras.iter().map(gaps).collect(), signals }
    }

    /// Whether [`FILLING`](super::FILLING) has changed a value so far.
    pub(crate) fn is_changed(&self) -> bool {
        self.signals.iter().any(FilledSignal::is_changed)
    }

    /// The columns in the order of [`Schema::columns`](crate::layout::schema::Schema::columns).
    fn batch(&mut self, rows: Range<usize>) -> Result<RecordBatch> {
        let all = self.all;
        let cells = (0..self.signals.len()).map(|signal| self.cells(signal, rows.clone()));
        let cells = cells.collect::<Result<Vec<_>>>()?;
        let features =
            all.schema.features.iter().map(|feature| self.feature(feature, &cells, rows.len()));
        let mut columns: Vec<_> = features.collect();
        for camera in &all.cameras {
            if let Some(depth) = &camera.depth {
                columns.push(images(&depth.images(&camera.shown[rows.clone()])?)?);
            }
        }
        columns.extend(self.counters(rows.clone()));
        for at in 0..self.shown.len() {
            let (signal, mut present) = (at.checked_sub(all.cameras.len()), Vec::new());
            if !signal.is_some_and(|signal| all.schema.signals[signal].is_named()) {
                let (time, index);
                (time, index, present) = self.samples(at, rows.clone());
                columns.extend([integers(time), integers(index)]);
            }
            let usable = match signal {
                Some(signal) => {
                    side_by_side(cells[signal].iter().map(|cells| &cells.usable[..]), rows.len())
                }
                None => present,
            };
            columns.push(Arc::new(UInt8Array::from(usable)));
        }
        let shaped =
            columns.into_iter().zip(&all.columns).map(|(elements, column)| match column.width {
                1 => Ok(elements),
                width => arrays::reshape(elements, &[width as u32]),
            });
        Ok(RecordBatch::try_new(all.table.clone(), shaped.collect::<ca3_core::Result<_>>()?)?)
    }

    fn cells(&mut self, position: usize, rows: Range<usize>) -> Result<Vec<Cells>> {
        let (all, end) = (self.all, self.remaining.end);
        let filled = &mut self.signals[position];
        let mut cells = filled.reader.read(rows.len())?;
        if rows.start == self.first_row && filled.looks_ahead {
            // Few signals need it, since few begin with so long a hole.
            let mut later = None;
            let mut read = |count| match &mut later {
                None => later.insert(all.reader(position, rows.end..end)?).read(count),
                Some(reader) => reader.read(count),
            };
            let mut counts =
                (rows.end..end).step_by(rows.len()).map(|start| rows.len().min(end - start));
            filled.look_ahead(&cells, || counts.next().map(&mut read).transpose())?;
        }
        filled.fill(&mut cells, rows.len());
        for Cells { usable, held, .. } in &mut cells {
            held.iter().for_each(|&at| usable[at] = 0);
        }
        Ok(cells)
    }

    fn feature(&self, feature: &Feature, cells: &[Vec<Cells>], rows: usize) -> ArrayRef {
        let parts = feature.parts.iter().map(|&(signal, part)| &cells[signal][part].bits[..]);
        let (signal, part) = feature.parts[0];
        self.signals[signal].reader.parts[part].array(&side_by_side(parts, rows))
    }

    /// LeRobot's own columns, then the row's number and time in the recording.
    fn counters(&self, rows: Range<usize>) -> [ArrayRef; 7] {
        let alignment = self.all.view.alignment;
        let frames = rows.start - self.first_row..rows.end - self.first_row;
        let task = |row| self.tasks[self.tasks.partition_point(|&(first, _)| first <= row) - 1].1;
        let timestamps = frames.clone().map(|frame| seconds(frame as u64, alignment.rate()) as f32);
        [
            Arc::new(Float32Array::from_iter_values(timestamps)),
            integers(frames.clone().map(|frame| frame as i64)),
            integers(frames.clone().map(|_| self.number as i64)),
            integers(frames.map(|frame| self.first_index.wrapping_add(frame as u64) as i64)),
            integers(rows.clone().map(task)),
            integers(rows.clone().map(|row| row as i64)),
            integers(alignment.row_times()[rows].iter().copied()),
        ]
    }

    /// The time and index of the sample behind each row, and whether it is the row's own.
    fn samples(&mut self, at: usize, rows: Range<usize>) -> (Vec<i64>, Vec<i64>, Vec<u8>) {
        let (alignment, (stream, shown)) = (self.all.view.alignment, &mut self.shown[at]);
        let sample = |row| {
            let own =
                alignment.matched(*stream, row).map(|it| (it.time_ns, it.frame_number as i64));
            *shown = own.or(*shown);
            let (time, index) = shown.unwrap_or((alignment.row_times()[row], -1));
            (time, index, u8::from(own.is_some()))
        };
        rows.map(sample).collect()
    }
}

/// The time of a frame in a video of this rate.
pub(crate) fn seconds(frame: u64, rate: Ratio) -> f64 {
    frame as f64 * rate.denominator() as f64 / rate.numerator() as f64
}

fn integers(values: impl IntoIterator<Item = i64>) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(values))
}

/// Joins tables of as many rows, row by row.
fn side_by_side<'a, T: Copy + Default + 'a>(
    parts: impl Iterator<Item = &'a [T]>,
    rows: usize,
) -> Vec<T> {
    let parts: Vec<_> = parts.collect();
    if let [only] = parts[..] {
        return only.to_vec();
    }
    let mut joined = vec![T::default(); parts.iter().map(|part| part.len()).sum()];
    let (all, mut start) = (joined.len() / rows, 0);
    for part in parts {
        let (places, width) = (joined[start..].chunks_mut(all), part.len() / rows);
        match width {
            1 => places.zip(part).for_each(|(place, &value)| place[0] = value),
            _ => places
                .zip(part.chunks(width))
                .for_each(|(to, row)| to[..width].copy_from_slice(row)),
        }
        start += width;
    }
    joined
}

fn images(files: &[Vec<u8>]) -> Result<ArrayRef> {
    let members = match Dtype::Image.arrow() {
        DataType::Struct(members) => members,
        _ => Default::default(),
    };
    let (bytes, paths) = (BinaryArray::from_iter_values(files), StringArray::new_null(files.len()));
    Ok(Arc::new(StructArray::try_new(members, vec![Arc::new(bytes), Arc::new(paths)], None)?))
}
