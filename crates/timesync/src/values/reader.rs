//! Reads a stream forward, and starts again only to go back or to leap.

use ca3_core::{Batch, Batches, Recording, Select};

use super::derived::Derived;
use crate::Result;

pub(super) struct Reader<'a> {
    pub(super) recording: &'a dyn Recording,
    stream: usize,
    batches: Option<Batches<'a>>,
    /// The batch in hand, and its first sample.
    current: Option<(u64, Batch)>,
    longest_batch: u64,
}

impl<'a> Reader<'a> {
    pub(super) fn new(recording: &'a dyn Recording, stream: usize) -> Self {
        Self { recording, stream, batches: None, current: None, longest_batch: 0 }
    }

    /// The batch that holds `sample`, with its first sample. `None` past the stream's end.
    pub(super) fn seek(&mut self, sample: u64, derived: &Derived) -> Result<Option<(u64, &Batch)>> {
        let in_hand =
            self.current.as_ref().map(|(first, batch)| *first..first + batch.len() as u64);
        let reachable =
            in_hand.filter(|held| (held.start..held.end + self.longest_batch).contains(&sample));
        let mut next = match reachable {
            Some(held) => held.end,
            None => {
                let rest = sample..self.recording.sample_count(self.stream);
                self.batches = Some(self.recording.read(self.stream, rest, Select::All)?);
                sample
            }
        };
        while next <= sample {
            self.current = None;
            let Some(batch) = self.batches.as_mut().and_then(Iterator::next).transpose()? else {
                return Ok(None);
            };
            let count = batch.len() as u64;
            self.longest_batch = self.longest_batch.max(count);
            self.current = Some((next, derived.prepare(batch)?));
            next += count;
        }
        Ok(self.current.as_ref().map(|(first, batch)| (*first, batch)))
    }
}
