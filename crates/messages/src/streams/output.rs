//! Collects the samples of one stream, and hands them to the sink in batches.

use ca3_core::{Column, Reason, Samples, Sink, Stream};
use ca3_format::Result;

use super::conveyor::Conveyor;
use super::timing::{Moment, Timer};

/// A batch is handed over at about this size.
const BATCH_BYTES: usize = 256 << 10;

pub(super) struct Output {
    index: usize,
    timer: Timer,
    samples: Samples<'static>,
    /// The bytes of each sample that do not vary, and the columns whose values do.
    fixed_bytes: usize,
    varying: Vec<usize>,
}

impl Output {
    /// Declares the stream.
    pub fn new(stream: Stream, timer: Timer, sink: &mut dyn Sink) -> Result<Self> {
        let sizes: Vec<_> = stream.fields.iter().map(|field| field.ty.fixed_size()).collect();
        let samples = Samples {
            times: vec![Default::default(); 1 + stream.times.len()],
            columns: vec![Column::default(); sizes.len()],
        };
        Ok(Self {
            fixed_bytes: 8 * samples.times.len() + sizes.iter().flatten().sum::<usize>(),
            varying: (0..sizes.len()).filter(|&field| sizes[field].is_none()).collect(),
            index: sink.add_stream(stream)?,
            timer,
            samples,
        })
    }

    /// Adds a sample, whose values `fill` appends to the columns.
    #[inline]
    pub fn push(
        &mut self,
        moment: Moment,
        conveyor: &Conveyor,
        fill: impl FnOnce(&mut [Column<'static>]),
    ) -> Result<()> {
        for (column, time) in self.samples.times.iter_mut().zip(self.timer.times(moment)) {
            column.to_mut().extend(time.to_le_bytes());
        }
        fill(&mut self.samples.columns);
        let varying: usize =
            self.varying.iter().map(|&field| self.samples.columns[field].values.len()).sum();
        if varying + self.fixed_bytes * self.samples.len() < BATCH_BYTES {
            Ok(())
        } else {
            self.flush(conveyor)
        }
    }

    pub fn flush(&mut self, conveyor: &Conveyor) -> Result<()> {
        if self.samples.is_empty() {
            return Ok(());
        }
        // The next batch will be about as large.
        let like = |bytes: &[u8]| Vec::with_capacity(bytes.len()).into();
        let column = |column: &Column<'_>| Column {
            values: like(&column.values),
            lengths: Vec::with_capacity(column.lengths.len()),
            validity: like(&column.validity),
        };
        let next = Samples {
            times: self.samples.times.iter().map(|times| like(times)).collect(),
            columns: self.samples.columns.iter().map(column).collect(),
        };
        conveyor.send(self.index, std::mem::replace(&mut self.samples, next))
    }
}

/// Appends a value of varying size.
#[inline]
pub(super) fn push_varying(column: &mut Column<'_>, value: &[u8]) {
    column.values.to_mut().extend_from_slice(value);
    column.lengths.push(value.len() as u32);
}

/// Appends a value of `size` bytes, or zeros for one that is empty.
#[inline]
pub(super) fn push_fixed(column: &mut Column<'_>, value: &[u8], size: usize) {
    let values = column.values.to_mut();
    match value {
        [] => values.resize(values.len() + size, 0),
        _ => values.extend_from_slice(value),
    }
}

/// Appends the validity code of a whole field.
#[inline]
pub(super) fn push_presence(column: &mut Column<'_>, is_present: bool) {
    column.validity.to_mut().push(if is_present { Reason::VALID } else { Reason::MISSING });
}
