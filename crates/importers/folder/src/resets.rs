//! Where a stream's own times show the resets that its clock's sync file has.

use std::path::Path;

use ca3_core::{Segment, SyncPair};
use ca3_format::{Error, Notes, Result};

use crate::time::SECOND;

/// A step back in a stream's times.
#[derive(Debug, Clone, Copy)]
struct Fall {
    sample: u64,
    from: i64,
    to: i64,
}

impl Fall {
    fn depth(self) -> u64 {
        self.from.abs_diff(self.to)
    }
}

/// Finds where a stream's times show the resets of its clock.
pub struct Resets {
    /// The first and the last reading in each segment of the sync file.
    segments: Vec<[i64; 2]>,
    /// The deepest falls so far: one more than can be explained.
    falls: Vec<Fall>,
    /// The last three times, oldest first.
    recent: [Option<i64>; 3],
    first: Option<i64>,
    count: u64,
}

impl Resets {
    /// `None` for a clock without sync pairs.
    pub fn of(pairs: &[SyncPair]) -> Option<Self> {
        let runs = pairs.chunk_by(|a, b| a.segment == b.segment);
        let segments: Vec<_> =
            runs.map(|run| [run[0].time_ns, run[run.len() - 1].time_ns]).collect();
        (!segments.is_empty()).then_some(Self {
            segments,
            falls: Vec::new(),
            recent: [None; 3],
            first: None,
            count: 0,
        })
    }

    pub fn extend(&mut self, times: &[i64]) {
        for &time in times {
            self.look_back(Some(time));
            self.recent = [self.recent[1], self.recent[2], Some(time)];
            self.first.get_or_insert(time);
            self.count += 1;
        }
    }

    /// Judges the latest time by those around it: one stray time, early or late, is no reset.
    fn look_back(&mut self, next: Option<i64>) {
        let [before, Some(from), Some(to)] = self.recent else { return };
        // With no neighbour to judge by, a fall counts only if the sync file has resets at all.
        let is_expected = self.segments.len() > 1;
        let stays_low = next.map_or(is_expected, |next| next <= from);
        if to < from && stays_low && before.map_or(is_expected, |before| before >= to) {
            self.falls.push(Fall { sample: self.count - 1, from, to });
            self.falls.sort_by_key(|fall| std::cmp::Reverse(fall.depth()));
            self.falls.truncate(self.segments.len());
        }
    }

    /// The segments of the stream in `path`, by the numbers of its times.
    pub fn finish(mut self, path: &Path, notes: &mut Notes) -> Result<Vec<Segment>> {
        self.look_back(None);
        let (Some(first), Some(last)) = (self.first, self.recent[2]) else { return Ok(Vec::new()) };
        let known = self.segments.len() - 1;
        if let Some(Fall { sample, from, to }) =
            self.falls.get(known).filter(|fall| fall.depth() > SECOND as u64)
        {
            return Err(Error::file(
                path,
                format!(
                    "its time falls back from {from} ns to {to} ns at sample {sample}, but its sync file \
                     shows no such reset. Add sync pairs from both sides of the reset"
                ),
            ));
        }
        let shallowest =
            self.segments.windows(2).map(|pair| pair[0][1].abs_diff(pair[1][0]) / 2).min();
        self.falls.truncate(known);
        self.falls.retain(|fall| Some(fall.depth()) >= shallowest.min(Some(SECOND as u64)));
        self.falls.sort_by_key(|fall| fall.sample);

        // A stream that missed some segments lies in those whose readings are most like its own.
        let bounds = self.falls.iter().flat_map(|fall| [fall.from, fall.to]);
        let bounds: Vec<_> = [first].into_iter().chain(bounds).chain([last]).collect();
        let distance = |skipped: usize| -> u128 {
            let readings = self.segments[skipped..].as_flattened();
            bounds.iter().zip(readings).map(|(own, known)| u128::from(own.abs_diff(*known))).sum()
        };
        let skipped =
            (0..=known - self.falls.len()).min_by_key(|&skipped| distance(skipped)).unwrap_or(0);
        if self.falls.len() < known {
            notes.warn(format!(
                "{}: its clock was reset {known} times, but its times show {} resets. By their range, it \
                 was taken to start after {skipped} of them",
                path.display(),
                self.falls.len()
            ));
        }
        let starts = [0].into_iter().chain(self.falls.iter().map(|fall| fall.sample));
        let segments = starts
            .zip(skipped as u32..)
            .map(|(first_sample, number)| Segment { first_sample, number });
        Ok(segments.filter(|segment| segment.number > 0).collect())
    }
}
