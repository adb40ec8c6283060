//! The aligned view of a signal: one value per row and field.

mod blend;
mod carry;
mod derived;
mod fields;
pub(crate) mod inspect;
mod needs;
mod pool;
mod quaternion;
mod reader;

use std::ops::Range;

use ca3_core::{Batch, Field, Kind, Ratio, Reason, Recording, Select, Stream, arrays};

use self::blend::Means;
use self::derived::Derived;
pub(crate) use self::fields::blendable;
use self::fields::{Treatment, aligned_field};
use self::needs::Needs;
use self::pool::{Column, Pool};
use self::reader::Reader;
use crate::alignment::Aligned;
use crate::{Alignment, Error, Result};

/// What one batch of every signal, with the samples that it is made from, should weigh.
pub(crate) const BATCH_BYTES: usize = 16 << 20;
const MAX_BATCH_ROWS: usize = 4096;
/// The indices and the tick that go with each sample while a batch is made.
const BOOKKEEPING_BYTES: usize = 32;
/// The samples looked at to guess the size of text, bytes and lists.
const SIZE_PROBES: u64 = 3;

/// The rows per batch. It depends on the recording's content alone, never on how it is stored.
pub(crate) fn batch_rows(recording: &dyn Recording, streams: &[Aligned]) -> Result<usize> {
    let mut row_bytes = 1usize;
    for (index, aligned) in streams.iter().enumerate() {
        let stream = &aligned.track.source.stream;
        if stream.kind != Kind::Signal {
            continue;
        }
        let fields = stream.fields.iter().map(|field| aligned_field(field, &aligned.plan));
        let fixed = fields
            .map(|field| field.ty.fixed_size().unwrap_or(0) + field.validity_width())
            .sum::<usize>();
        let stored = stream.fields.iter().filter_map(|field| field.ty.fixed_size()).sum::<usize>();
        let sample = stored + largest_variable_size(recording, index, stream)? + BOOKKEEPING_BYTES;
        let slots = aligned.plan.window.unwrap_or(1) as usize;
        row_bytes = row_bytes.saturating_add(fixed).saturating_add(sample.saturating_mul(slots));
    }
    Ok(1 << (BATCH_BYTES / row_bytes).clamp(1, MAX_BATCH_ROWS).ilog2())
}

fn largest_variable_size(
    recording: &dyn Recording,
    index: usize,
    stream: &Stream,
) -> Result<usize> {
    let count = recording.sample_count(index);
    let is_variable = |field: &Field| field.ty.fixed_size().is_none();
    let mut largest = 0;
    if count > 0 && stream.fields.iter().any(is_variable) {
        for sample in (0..SIZE_PROBES).map(|probe| (count - 1) / (SIZE_PROBES - 1) * probe) {
            let batch = recording.read_batch(index, sample..sample + 1, Select::All)?;
            let mut size = 0;
            for (field, values) in
                stream.fields.iter().zip(&batch.values).filter(|(field, _)| is_variable(field))
            {
                size += arrays::pack(&field.ty, values)?.values.len();
            }
            largest = largest.max(size);
        }
    }
    Ok(largest)
}

impl Alignment {
    /// The number of rows in each batch of aligned values but the last. It is the same for every
    /// stream, so that their batches can be zipped.
    pub fn batch_rows(&self) -> usize {
        self.batch_rows
    }

    /// The columns of a signal's aligned view, one for each of its fields. Empty for other streams.
    pub fn aligned_fields(&self, stream: usize) -> Vec<Field> {
        let fields = |aligned: &Aligned| {
            if let Some(computed) = &aligned.computed {
                return computed.fields.clone();
            }
            aligned
                .track
                .source
                .stream
                .fields
                .iter()
                .map(|field| aligned_field(field, &aligned.plan))
                .collect()
        };
        self.signal(stream).map(fields).unwrap_or_default()
    }

    /// A signal's aligned view, described as a stream whose ticks are the rows' nanoseconds.
    pub fn aligned_stream(&self, stream: usize) -> Result<Stream> {
        let aligned = self.signal(stream)?;
        let source = aligned.computed.as_ref().unwrap_or(&aligned.track.source.stream);
        let clock = self.plan.clock.as_ref().unwrap_or(&source.clock);
        let mut view =
            Stream::signal(&source.name, clock, Ratio::NANOSECOND, self.aligned_fields(stream));
        view.rate = Some(self.rate());
        view.metadata.clone_from(&source.metadata);
        view.reasons = source.reasons.iter().cloned().chain(Reason::standard()).collect();
        view.reasons.sort_by_key(|reason| reason.code);
        view.reasons.dedup_by_key(|reason| reason.code);
        Ok(view)
    }

    /// The aligned view of a signal, [`batch_rows`](Self::batch_rows) rows at a time.
    pub fn values<'a>(&'a self, recording: &'a dyn Recording, stream: usize) -> Values<'a> {
        self.values_in(recording, stream, 0..self.row_count())
    }

    /// The same for a range of rows. Batches are counted from its start.
    pub fn values_in<'a>(
        &'a self,
        recording: &'a dyn Recording,
        stream: usize,
        rows: Range<usize>,
    ) -> Values<'a> {
        let remaining = rows.start..rows.end.min(self.row_count());
        let derived =
            self.signal(stream).ok().map(|it| Derived::new(&it.track.source.stream, &it.plan));
        Values {
            alignment: self,
            stream,
            derived,
            reader: Reader::new(recording, stream),
            remaining,
        }
    }

    fn signal(&self, stream: usize) -> Result<&Aligned> {
        match self.streams.get(stream) {
            Some(aligned) if aligned.computed.is_some() => Ok(aligned),
            Some(aligned) if aligned.track.source.stream.kind == Kind::Signal => Ok(aligned),
            other => {
                let stream = other
                    .map_or_else(|| stream.to_string(), |aligned| aligned.track.name().clone());
                Err(Error::NotASignal { stream })
            }
        }
    }
}

/// The rows of an aligned view, as batches of [`Alignment::aligned_stream`]: the ticks are the rows' times,
/// and every field has validity codes. It ends after an error.
pub struct Values<'a> {
    alignment: &'a Alignment,
    stream: usize,
    /// `None` for a stream that is no signal.
    derived: Option<Derived<'a>>,
    reader: Reader<'a>,
    remaining: Range<usize>,
}

impl Iterator for Values<'_> {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.remaining.is_empty() {
            return None;
        }
        let rows = self.remaining.start
            ..self.remaining.end.min(self.remaining.start + self.alignment.batch_rows);
        let batch = self.batch(rows.clone());
        self.remaining.start = if batch.is_ok() { rows.end } else { self.remaining.end };
        Some(batch)
    }
}

impl Values<'_> {
    fn batch(&mut self, rows: Range<usize>) -> Result<Batch> {
        let aligned = self.alignment.signal(self.stream)?;
        if aligned.computed.is_some() {
            let (recording, samples) = (self.reader.recording, rows.start as u64..rows.end as u64);
            return Ok(recording.read_batch(self.stream, samples, Select::All)?);
        }
        let not_a_signal = || Error::NotASignal { stream: aligned.track.name().clone() };
        let derived = self.derived.as_ref().ok_or_else(not_a_signal)?;
        let (stream, times) = (&derived.stream, &self.alignment.row_times()[rows.clone()]);
        let needs = Needs::new(aligned, &self.alignment.rows, rows.clone())?;
        let carried = carry::samples(aligned, times, rows.start);
        let wanted = needs.shown.iter().chain(&needs.further).chain(carried.iter().flatten());
        let mut pool = Pool::new(stream, wanted.flatten().copied());
        let mut means = Means::new(stream, &aligned.plan, rows.len(), needs.averaged);
        // One pass in sample order serves both, however the times are ordered.
        while let Some(sample) = pool.next_wanted().into_iter().chain(means.next_wanted()).min() {
            let missing = || Error::MissingSample { stream: stream.name.clone(), sample };
            let (first, batch) = self.reader.seek(sample, derived)?.ok_or_else(missing)?;
            pool.collect(first, batch)?;
            means.collect(first, batch)?;
        }
        let pool = pool.finish()?;
        let (shown, further) = (pool.locate(&needs.shown), pool.locate(&needs.further));
        let carried: Vec<_> = carried.iter().map(|samples| pool.locate(samples)).collect();
        let groups = |index: usize| {
            aligned.mentions.group_of.get(index).filter(|it| it.iter().any(Option::is_some))
        };
        let nearest = |index: usize| match groups(index) {
            Some(groups) => {
                carry::pick(&pool, (index, &stream.fields[index]), &shown, groups, &carried)
            }
            None => pool.pick(index, &shown),
        };

        let column = |(index, field): (usize, &Field)| match Treatment::of(field, &aligned.plan) {
            Treatment::Pick => nearest(index),
            Treatment::Interpolate => {
                let mut far = pool.pick(index, &further)?;
                if groups(index).is_some() {
                    // A carried value is of another time than the fractions count from.
                    let codes = far.codes.iter_mut().zip(pool.pick(index, &shown)?.codes);
                    codes.filter(|it| it.1 == Reason::MISSING).for_each(|(far, own)| *far = own);
                }
                blend::interpolate(field, nearest(index)?, &far, &needs.fractions)
            }
            Treatment::Average => means.finish(index, nearest(index)?),
            Treatment::Gather(slots) => {
                fields::side_by_side(field, slots, pool.pick(index, &further)?)
            }
        };
        let mut columns = stream.fields.iter().enumerate().map(column).collect::<Result<_>>()?;
        derived.restore(&mut columns, nearest)?;
        let mut batch = Batch::new(times.to_vec(), Vec::new());
        for Column { values, codes } in columns {
            batch.values.push(values);
            batch.validity.push(Some(codes.into()));
        }
        Ok(batch)
    }
}
