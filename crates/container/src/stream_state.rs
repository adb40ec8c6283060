//! What the writer holds of one stream: the samples of its next chunk, and the index of those before.

use std::ops::Range;

use crate::layout::Layout;
use crate::{ChunkEntry, Column, Samples};

pub(crate) struct StreamState {
    pub layout: Layout,
    pub pending: Samples<'static>,
    pub pending_bytes: usize,
    pub written: u64,
    pub entries: Vec<ChunkEntry>,
    /// How many of `entries` a checkpoint lists already.
    pub listed: usize,
}

impl StreamState {
    pub fn new(layout: Layout) -> Self {
        let pending = empty_samples(&layout);
        Self { layout, pending, pending_bytes: 0, written: 0, entries: Vec::new(), listed: 0 }
    }

    /// Adds a range of `samples` to what is pending. `consumed` follows the bytes taken from each column.
    pub fn take(&mut self, samples: &Samples<'_>, range: Range<usize>, consumed: &mut [usize]) {
        let cut = |width: usize| range.start * width..range.end * width;
        for (pending, times) in self.pending.times.iter_mut().zip(&samples.times) {
            pending.to_mut().extend_from_slice(&times[cut(8)]);
        }
        let columns = self.pending.columns.iter_mut().zip(&samples.columns);
        for (((pending, column), slot), consumed) in columns.zip(&self.layout.fields).zip(consumed)
        {
            let bytes = match slot.in_row {
                Some((_, size)) => range.len() * size,
                None => {
                    pending.lengths.extend_from_slice(&column.lengths[cut(1)]);
                    column.lengths[cut(1)].iter().map(|&length| length as usize).sum()
                }
            };
            pending.values.to_mut().extend_from_slice(&column.values[*consumed..*consumed + bytes]);
            pending.validity.to_mut().extend_from_slice(&column.validity[cut(slot.validity_width)]);
            *consumed += bytes;
        }
    }

    /// Forgets what is pending, and keeps its buffers for the next chunk.
    pub fn clear(&mut self) {
        self.pending.times.iter_mut().for_each(|times| times.to_mut().clear());
        for column in &mut self.pending.columns {
            column.values.to_mut().clear();
            column.lengths.clear();
            column.validity.to_mut().clear();
        }
        self.pending_bytes = 0;
    }

    /// Gives back the buffers that [`Self::clear`] kept.
    pub fn release_buffers(&mut self) {
        self.pending = empty_samples(&self.layout);
    }
}

fn empty_samples(layout: &Layout) -> Samples<'static> {
    Samples {
        times: vec![Default::default(); layout.times],
        columns: vec![Column::default(); layout.fields.len()],
    }
}
