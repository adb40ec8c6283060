//! Cuts the rows into episodes.

use std::ops::Range;

use crate::rows::Rows;
use crate::track::Track;

/// Consecutive rows with no long pause among them.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Episode {
    /// Never empty.
    pub rows: Range<usize>,
    /// The interval that marks it, as a sample of the episodes stream.
    pub sample: Option<u64>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Episodes {
    pub(crate) found: Vec<Episode>,
    /// The intervals that hold no row.
    pub(crate) empty: Vec<u64>,
}

impl Episodes {
    pub(crate) fn new(rows: &Rows, intervals: Option<&Track>) -> Self {
        let Some(track) = intervals else {
            let found = rows.runs.iter().map(|run| Episode { rows: run.clone(), sample: None });
            return Self { found: found.collect(), empty: Vec::new() };
        };
        let mut episodes = Self::default();
        for sample in 0..track.source.item_count() as u64 {
            let end = track.end_time(sample, track.source.end_ticks(sample));
            let inside = rows.between(track.real_time(sample), end);
            if inside.is_empty() || track.is_guessed(sample) {
                episodes.empty.push(sample);
                continue;
            }
            for rows in rows.runs_within(&inside) {
                episodes.found.push(Episode { rows, sample: Some(sample) });
            }
        }
        episodes
    }
}
