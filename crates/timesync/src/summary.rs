//! How well a recording aligned, in numbers.

use serde::{Deserialize, Serialize};

use crate::alignment::Aligned;
use crate::arith::{difference, saturate};
use crate::track::Track;
use crate::{Alignment, Doubt, Fps, Link, LinkSummary, Policy, Span, Status};

/// How well a recording aligned.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// The number of rows.
    pub rows: u64,
    /// Their nominal rate.
    pub rate: Fps,
    /// The reference stream, if there is one.
    pub reference: Option<String>,
    /// The rule that chose the first and last row.
    pub span: Span,
    /// The rows at which the followed reference stream has no sample.
    pub filler_rows: u64,
    /// The number of runs: one more than the long pauses.
    pub runs: u64,
    /// What lies before the span.
    pub trimmed_start: Option<Trim>,
    /// What lies after the span.
    pub trimmed_end: Option<Trim>,
    /// The samples of the episodes stream whose interval holds no row.
    pub empty_episodes: Vec<u64>,
    /// Every stream, in the catalog's order.
    pub streams: Vec<StreamSummary>,
    /// What `--sync` found.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<LinkSummary>,
    /// What the user should know, in plain words.
    pub notices: Vec<String>,
    /// The notices that put the rows in doubt, each with its kind. Only their words are serialised.
    #[serde(skip)]
    pub doubts: Vec<Doubt>,
}

impl Summary {
    /// What a plan tells without its recording: nothing is counted.
    #[doc(hidden)]
    pub fn of_plan(plan: &crate::Plan) -> Self {
        Self {
            rows: plan.rows.count,
            rate: plan.rate,
            reference: plan.rows.reference.clone(),
            span: plan.span,
            filler_rows: 0,
            runs: 0,
            trimmed_start: None,
            trimmed_end: None,
            empty_episodes: Vec::new(),
            streams: Vec::new(),
            links: plan.links.iter().map(Link::summary).collect(),
            notices: Vec::new(),
            doubts: Vec::new(),
        }
    }
}

/// Sampled data at one end of a recording that got no rows. The full-rate streams keep it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Trim {
    /// How far the data reach beyond the span.
    pub duration_ns: i64,
    /// The stream whose late start or early end set the span.
    pub by: Option<String>,
}

/// How well one stream aligned. The counts are of rows, and zero for a stream that is not matched.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StreamSummary {
    /// The stream's name.
    pub name: String,
    /// Its samples; for a camera, the frames that are not hidden.
    pub samples: u64,
    /// `None` for events, intervals and packets.
    pub policy: Option<Policy>,
    /// Its measured rate on the reference clock, dropped samples counted if it is regular.
    pub rate_hz: Option<f64>,
    /// Whether its samples lie on a grid.
    pub regular: bool,
    /// Rows without a sample.
    pub gaps: u64,
    /// Rows with the same sample as the row before.
    pub repeats: u64,
    /// Rows that move on by more samples than the two rates explain.
    pub skips: u64,
    /// Rows whose sample has an absent value.
    pub absent: u64,
    /// The greatest distance between a row and its sample.
    pub worst_offset_ns: Option<i64>,
    /// How much faster its clock runs than the one it is linked to.
    pub drift_ppm: Option<f64>,
    /// Whether it has samples and no row shows any.
    pub meets_no_row: bool,
}

impl Alignment {
    /// Counts what happened to each stream. It visits every row, so keep the result.
    pub fn summary(&self) -> Summary {
        let plan = &self.plan.rows;
        let mut summary = Summary {
            filler_rows: self.rows.filler_count() as u64,
            runs: self.runs().len() as u64,
            trimmed_start: self.trim(plan.start_ns, -1, |track| track.times().first()),
            trimmed_end: self.trim(plan.end_ns, 1, |track| track.times().last()),
            empty_episodes: self.episodes.empty.clone(),
            streams: self.streams.iter().enumerate().map(|it| self.summarise(it)).collect(),
            doubts: self.doubts(),
            ..Summary::of_plan(&self.plan)
        };
        summary.notices = self.notices(&summary);
        summary
    }

    /// `outward` is the sign of the way out of the span at `limit`.
    fn trim(
        &self,
        limit: i64,
        outward: i128,
        end_of: impl Fn(&Track) -> Option<i64>,
    ) -> Option<Trim> {
        let is_reference = |track: &Track| Some(track.name()) == self.plan.rows.reference.as_ref();
        let sampled = self
            .by_name()
            .map(|(_, aligned)| aligned)
            .filter(|aligned| is_reference(&aligned.track) || aligned.plan.is_continuous());
        let ends: Vec<_> =
            sampled.filter_map(|aligned| Some((&aligned.track, end_of(&aligned.track)?))).collect();
        let beyond = ends.iter().map(|&(_, end)| outward * difference(end, limit)).max()?;
        let by = ends
            .iter()
            .filter(|&&(_, end)| end == limit)
            .min_by_key(|(track, _)| !is_reference(track));
        (beyond > 0).then(|| Trim {
            duration_ns: saturate(beyond),
            by: by.map(|(track, _)| track.name().clone()),
        })
    }

    fn summarise(&self, (index, aligned): (usize, &Aligned)) -> StreamSummary {
        let track = &aligned.track;
        let mut summary = StreamSummary {
            name: track.name().clone(),
            samples: track.source.item_count() as u64,
            policy: aligned.plan.policy,
            drift_ppm: track.route.drift_ppm(),
            meets_no_row: aligned.meets_no_row(self.row_count()),
            ..StreamSummary::default()
        };
        if summary.policy.is_none() {
            return summary;
        }
        summary.rate_hz = match self.roughness(index) {
            Some(rough) => Some(1e9 / rough.period_ns),
            None => track.cadence().map(|cadence| cadence.period.hertz()),
        };
        summary.regular = track.cadence().is_some_and(|cadence| cadence.regular);
        let stride = aligned.plan.samples_per_row(self.rows.period());
        for (row, &time) in self.row_times().iter().enumerate() {
            let Some(matched) = aligned.matched(row) else {
                summary.gaps += 1;
                continue;
            };
            let before =
                (!self.rows.starts_run(row)).then(|| aligned.matches.position(row - 1)).flatten();
            let advance = aligned
                .matches
                .position(row)
                .zip(before)
                .map(|(now, before)| now.saturating_sub(before));
            summary.skips += u64::from(advance.is_some_and(|advance| advance as u64 > stride));
            summary.repeats += u64::from(aligned.is_repeat(row));
            summary.absent += u64::from(matched.status == Status::Absent);
            let offset = saturate(difference(matched.time_ns, time).abs());
            summary.worst_offset_ns = summary.worst_offset_ns.max(Some(offset));
        }
        summary
    }
}
