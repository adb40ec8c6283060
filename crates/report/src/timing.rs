//! The timing of a whole recording.

use ca3_core::Catalog;
use ca3_timesync::{Alignment, Fps, Span, Summary};
use rayon::prelude::*;
use serde::Serialize;

use crate::clocks::{self, ClockTiming};
use crate::streams::{self, Measured, StreamTiming, origin};

/// The timing of a recording, in numbers.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "docs/report.md defines each")]
pub struct Timing {
    pub rows: u64,
    pub rate: Fps,
    pub reference: Option<String>,
    pub span: Span,
    pub start_ns: i64,
    pub duration_ns: i64,
    pub trimmed_start_ns: i64,
    pub trimmed_end_ns: i64,
    pub missing_share: Option<f64>,
    pub worst_offset_ns: Option<i64>,
    pub streams: Vec<StreamTiming>,
    pub clocks: Vec<ClockTiming>,
}

/// What the findings and the plots are made from.
pub(crate) struct Survey<'a> {
    pub catalog: &'a Catalog,
    pub alignment: &'a Alignment,
    pub summary: &'a Summary,
    /// In order of name.
    pub streams: Vec<Measured<'a>>,
    pub timing: Timing,
}

impl<'a> Survey<'a> {
    /// `room` is the number of bins for each plot.
    pub fn new(
        catalog: &'a Catalog,
        alignment: &'a Alignment,
        summary: &'a Summary,
        room: usize,
    ) -> Self {
        let mut streams: Vec<_> = (catalog.streams.par_iter().zip(&summary.streams).enumerate())
            .map(|(index, stream)| Measured::new(alignment, index, stream, room))
            .collect();
        streams.sort_by_key(|measured| &measured.stream.name);
        streams::compare(&mut streams, summary.rows);

        let (plan, origin) = (alignment.plan(), origin(alignment));
        let [start, end] =
            [plan.rows.start_ns, plan.rows.end_ns].map(|at| at.saturating_sub(origin));
        // A stream on the wrong clock is reported as that, and not as years of trimmed data.
        let in_rows = || {
            let counts = |one: &&Measured| one.is_continuous() && !one.summary.meets_no_row;
            streams.iter().filter(counts).map(|one| &one.timing)
        };
        let first = in_rows().filter_map(|timing| timing.first_ns).fold(start, i64::min);
        let last = in_rows().filter_map(|timing| timing.last_ns).fold(end, i64::max);
        let timings = || streams.iter().map(|one| &one.timing);
        let timing = Timing {
            rows: summary.rows,
            rate: summary.rate,
            reference: summary.reference.clone(),
            span: summary.span,
            start_ns: origin,
            duration_ns: alignment.row_times().last().map_or(0, |last| last.saturating_sub(origin)),
            trimmed_start_ns: start.saturating_sub(first),
            trimmed_end_ns: last.saturating_sub(end),
            missing_share: timings().filter_map(|timing| timing.missing_share).reduce(f64::max),
            worst_offset_ns: timings().filter_map(|timing| timing.worst_offset_ns).max(),
            streams: timings().cloned().collect(),
            clocks: clocks::linked(catalog, plan).map(ClockTiming::new).collect(),
        };
        Self { catalog, alignment, summary, streams, timing }
    }

    /// A row's time, from row 0.
    pub fn row_time(&self, row: usize) -> i64 {
        self.alignment.row_times()[row].saturating_sub(self.timing.start_ns)
    }
}
