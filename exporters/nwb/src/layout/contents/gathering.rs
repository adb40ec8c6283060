//! A stream's samples in another order than their own.

use ca3_core::{Batch, Select};
use ca3_format::Result;

use super::Contents;

/// About how much of a stream is held at once.
const WINDOW_BYTES: usize = 32 << 20;
/// What a value of varying size is taken to weigh.
const USUAL_BYTES: usize = 4 << 10;

impl Contents<'_> {
    /// The time of each sample on the clock of the rows.
    pub(super) fn sample_times(&self, stream: usize) -> Result<Vec<i64>> {
        let mut times = Vec::new();
        for batch in self.source.recording.read_all(stream, Select::Timing)? {
            times.extend(self.source.alignment.reference_times(
                stream,
                times.len() as u64,
                &batch?,
            ));
        }
        Ok(times)
    }

    /// The given samples, in batches that are small enough to hold.
    pub(super) fn gathered(
        &self,
        stream: usize,
        samples: &[u64],
    ) -> impl Iterator<Item = Result<Batch>> {
        let weight = |field: &ca3_core::Field| match field.ty {
            ca3_core::Type::Text => 32,
            ref other => other.fixed_size().unwrap_or(USUAL_BYTES),
        };
        let bytes: usize = self.descriptor(stream).fields.iter().map(weight).sum();
        samples.chunks((WINDOW_BYTES / (bytes + 32)).max(1)).map(move |it| self.window(stream, it))
    }

    /// One batch of samples, of which there is at least one.
    pub(super) fn window(&self, stream: usize, samples: &[u64]) -> Result<Batch> {
        let mut wanted: Vec<(u64, u32)> = samples.iter().copied().zip(0..).collect();
        wanted.sort_unstable();
        let (mut first, end) = (wanted[0].0, wanted[wanted.len() - 1].0 + 1);
        let (mut rest, mut parts) = (&wanted[..], Vec::new());
        for batch in self.source.recording.read(stream, first..end, Select::All)? {
            let batch = batch?;
            let next = first + batch.len() as u64;
            let (inside, later) = rest.split_at(rest.partition_point(|it| it.0 < next));
            let inside: Vec<_> = inside.iter().map(|it| (it.0 - first) as u32).collect();
            parts.push(batch.take(&inside)?);
            (first, rest) = (next, later);
        }
        let mut places = vec![0; wanted.len()];
        (0..).zip(&wanted).for_each(|(at, &(_, place))| places[place as usize] = at);
        Ok(Batch::concat(self.descriptor(stream), &parts)?.take(&places)?)
    }
}
