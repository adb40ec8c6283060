//! Holds just the samples that a batch of rows shows, and deals them out.

use arrow_array::{ArrayRef, UInt32Array};
use ca3_core::{Batch, Reason, Stream, arrays};

use crate::Result;

/// One field of a batch of rows, with at least one validity code per row.
pub(super) struct Column {
    pub(super) values: ArrayRef,
    pub(super) codes: Vec<u8>,
}

/// Collects wanted samples from batches that come in sample order.
pub(super) struct Pool<'a> {
    stream: &'a Stream,
    /// Rising, without repeats.
    wanted: Vec<u64>,
    collected: usize,
    parts: Vec<Batch>,
}

impl<'a> Pool<'a> {
    pub(super) fn new(stream: &'a Stream, wanted: impl Iterator<Item = u64>) -> Self {
        let mut wanted: Vec<_> = wanted.collect();
        wanted.sort();
        wanted.dedup();
        Self { stream, wanted, collected: 0, parts: Vec::new() }
    }

    pub(super) fn next_wanted(&self) -> Option<u64> {
        self.wanted.get(self.collected).copied()
    }

    pub(super) fn collect(&mut self, first: u64, batch: &Batch) -> Result<()> {
        let rest = &self.wanted[self.collected..];
        let here = &rest[..rest.partition_point(|&sample| sample < first + batch.len() as u64)];
        if !here.is_empty() {
            let positions: Vec<_> = here.iter().map(|&sample| (sample - first) as u32).collect();
            // A slice keeps all of its batch in memory.
            let part = match run_start(&positions).filter(|_| 2 * here.len() >= batch.len()) {
                Some(start) => batch.slice(start, here.len()),
                None => batch.take(&positions)?,
            };
            self.parts.push(part.with_times(Vec::new()));
            self.collected += here.len();
        }
        Ok(())
    }

    /// Joins the samples, and adds one after them that is zero and absent in every field.
    pub(super) fn finish(mut self) -> Result<Filled> {
        let mut blank = Batch::new(vec![0], Vec::new());
        for field in &self.stream.fields {
            blank.values.push(arrays::zeros(&field.ty, 1)?);
            blank
                .validity
                .push(field.validity.map(|_| vec![Reason::MISSING; field.validity_width()].into()));
        }
        self.parts.push(blank);
        Ok(Filled { batch: Batch::concat(self.stream, &self.parts)?, samples: self.wanted })
    }
}

pub(super) struct Filled {
    samples: Vec<u64>,
    batch: Batch,
}

impl Filled {
    fn blank(&self) -> u32 {
        self.samples.len() as u32
    }

    /// Where each sample is in the pool; for `None`, where the blank is.
    pub(super) fn locate(&self, samples: &[Option<u64>]) -> UInt32Array {
        let mut next = 0;
        let mut place = |sample: u64| {
            // Most follow the one before.
            if self.samples.get(next) != Some(&sample) {
                next = self.samples.partition_point(|&other| other < sample);
            }
            next += 1;
            next as u32 - 1
        };
        UInt32Array::from_iter_values(
            samples.iter().map(|sample| sample.map_or(self.blank(), &mut place)),
        )
    }

    /// A field of every sample in the pool. It has no codes without a validity channel.
    pub(super) fn column(&self, field: usize) -> Column {
        Column { values: self.batch.values[field].clone(), codes: self.batch.codes(field).to_vec() }
    }

    pub(super) fn pick(&self, field: usize, places: &UInt32Array) -> Result<Column> {
        let all = &self.batch.values[field];
        let values = match run_start(places.values()) {
            Some(start) => all.slice(start, places.len()),
            None => arrow_select::take::take(all, places, None)?,
        };
        let (places, stored) = (places.values().iter(), self.batch.codes(field));
        let width = stored.len() / self.batch.len();
        let codes = if width == 0 {
            let blank = self.blank();
            places
                .map(|&place| if place == blank { Reason::MISSING } else { Reason::VALID })
                .collect()
        } else if width == 1 {
            places.map(|&place| stored[place as usize]).collect()
        } else {
            places.flat_map(|&place| &stored[place as usize * width..][..width]).copied().collect()
        };
        Ok(Column { values, codes })
    }
}

/// The first of some positions, if they follow each other.
fn run_start(positions: &[u32]) -> Option<usize> {
    // Without an early end, the loop takes several at a time.
    let steps = positions.iter().zip(positions.get(1..)?);
    let is_run = steps.fold(true, |is_run, (one, next)| is_run & (one.wrapping_add(1) == *next));
    is_run.then_some(positions[0] as usize)
}
