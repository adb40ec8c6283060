//! One signal's values in the rows of an episode, with what is lacking filled in.

use std::ops::Range;

use ca3_core::Batch;
use ca3_format::{Error, Result, View};
use ca3_timesync::{Policy, Values};

use super::cells::{Cells, PartReader};
use super::stream_index;
use crate::layout::schema::Signal;

/// Reads a signal's parts as they are, a few rows at a time.
pub(super) struct SignalReader<'a> {
    pub(super) parts: Vec<PartReader<'a>>,
    values: Values<'a>,
    unread: Option<Batch>,
}

impl<'a> SignalReader<'a> {
    pub(super) fn new(
        view: &View<'a>,
        signal: &'a Signal,
        rows: Range<usize>,
        task_number: &dyn Fn(&str) -> Option<i64>,
    ) -> Result<Self> {
        let stream = stream_index(view, &signal.stream)?;
        let parts =
            signal.parts.iter().map(|part| PartReader::new(view, stream, part, task_number));
        let values = view.alignment.values_in(view.recording, stream, rows);
        Ok(Self { parts: parts.collect::<Result<_>>()?, values, unread: None })
    }

    /// The next rows of each part. `count` divides the alignment's batches, but for the last rows.
    pub(super) fn read(&mut self, count: usize) -> Result<Vec<Cells>> {
        let batch = self.unread.take().map(Ok).or_else(|| self.values.next()).transpose()?;
        let batch = batch.filter(|batch| batch.len() >= count);
        let batch =
            batch.ok_or_else(|| Error::Unfit("a signal has fewer rows than its episode".into()))?;
        self.unread = (batch.len() > count).then(|| batch.slice(count, batch.len()));
        self.parts.iter_mut().map(|part| part.read(&batch.slice(0, count))).collect()
    }
}

/// A signal's rows with no hole in them.
pub(super) struct FilledSignal<'a> {
    pub(super) reader: SignalReader<'a>,
    /// For each part and element, the value that fills a hole now.
    held: Vec<Vec<u64>>,
    /// The rows so far in which something was filled in.
    pub(super) filled_rows: u64,
}

impl<'a> FilledSignal<'a> {
    pub(super) fn new(
        view: &View<'a>,
        signal: &'a Signal,
        rows: Range<usize>,
        task_number: &dyn Fn(&str) -> Option<i64>,
    ) -> Result<Self> {
        let reader = SignalReader::new(view, signal, rows, task_number)?;
        let held = signal.parts.iter().map(|part| vec![0; part.elements()]).collect();
        Ok(Self { reader, held, filled_rows: 0 })
    }

    /// Whether holes at the start take the first usable value. The policies that promise never to
    /// look ahead leave zeros there.
    pub(super) fn may_look_ahead(view: &View, signal: &Signal) -> bool {
        let policy = view.alignment.plan().streams.get(&signal.stream).and_then(|plan| plan.policy);
        !matches!(policy, Some(Policy::Previous | Policy::Hold))
    }

    /// Takes each element's first usable value in `first`, or failing that in `later`, as the one
    /// that fills holes at the start.
    pub(super) fn look_ahead(
        &mut self,
        first: &[Cells],
        mut later: impl FnMut() -> Result<Option<Vec<Cells>>>,
    ) -> Result<()> {
        let mut open: Vec<Vec<usize>> =
            self.held.iter().map(|held| (0..held.len()).collect()).collect();
        let mut settle = |cells: &[Cells]| {
            for ((open, held), cells) in open.iter_mut().zip(&mut self.held).zip(cells) {
                open.retain(|&element| {
                    let mut places = (element..cells.bits.len()).step_by(held.len());
                    let first = places.find(|&at| cells.usable[at] == 1);
                    first.inspect(|&at| held[element] = cells.bits[at]).is_none()
                });
            }
            open.iter().all(Vec::is_empty)
        };
        let mut settled = settle(first);
        while !settled {
            settled = later()?.is_none_or(|cells| settle(&cells));
        }
        Ok(())
    }

    /// Gives each hole the element's last usable value. A window's slots follow each other in time.
    pub(super) fn fill(&mut self, parts: &mut [Cells]) {
        for (cells, held) in parts.iter_mut().zip(&mut self.held) {
            for (bits, usable) in
                cells.bits.chunks_mut(held.len()).zip(cells.usable.chunks(held.len()))
            {
                for ((bits, &usable), held) in bits.iter_mut().zip(usable).zip(&mut *held) {
                    *held = if usable == 1 { *bits } else { *held };
                    *bits = *held;
                }
            }
        }
        let rows = 0..parts.first().map_or(0, |cells| cells.lacking.len());
        self.filled_rows +=
            rows.filter(|&row| parts.iter().any(|cells| cells.lacking[row])).count() as u64;
    }
}
