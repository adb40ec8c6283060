//! Chooses the stretch of time that gets rows.

use std::collections::BTreeSet;

use crate::options::is_matched;
use crate::plan::RowPlan;
use crate::rows::Rows;
use crate::track::Track;
use crate::{Error, Fps, Result, Span};

/// The streams that decide where a span starts and ends.
pub(crate) struct Spans<'a> {
    pub(crate) timeline: &'a [&'a Track],
    /// Those that are not held.
    pub(crate) continuous: &'a [&'a Track],
    pub(crate) reference: Option<&'a Track>,
    pub(crate) rate: Fps,
    /// Those that have a value before their first sample.
    pub(crate) preset: &'a BTreeSet<String>,
}

fn union(tracks: &[&Track]) -> Option<(i64, i64)> {
    tracks.iter().filter_map(|track| track.extent()).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

impl Spans<'_> {
    /// Without a reference: the signal with the most samples, and those that run during it. One on
    /// the wrong clock then meets no row, as it would beside a reference.
    fn stand_in(&self) -> Option<(i64, i64)> {
        let mut sampled = self.continuous.to_vec();
        sampled.retain(|track| is_matched(track.source.stream.kind));
        let (start, end) =
            sampled.iter().rev().max_by_key(|track| track.times().len())?.extent()?;
        sampled.retain(|track| {
            track.extent().is_some_and(|(first, last)| first <= end && last >= start)
        });
        union(&sampled)
    }

    /// The span `reference`, if there is a reference or a stand-in.
    pub(crate) fn own(&self) -> Option<(i64, i64)> {
        self.reference.and_then(Track::extent).or_else(|| self.stand_in())
    }

    /// Fills in the span and the count of `plan`, and returns its rows.
    pub(crate) fn lay_out(&self, span: Span, plan: &mut RowPlan) -> Result<Rows> {
        let all = union(self.timeline).unwrap_or((0, 0));
        let own = self.own().unwrap_or(all);
        (plan.start_ns, plan.end_ns) = if span == Span::All { all } else { own };
        let (mut starts, mut ends) = (plan.reference.clone(), plan.reference.clone());
        for track in self.continuous.iter().filter(|_| span == Span::Overlap) {
            // A stream that misses the reference altogether is reported as that, and cuts nothing.
            let meets =
                |&(first, last): &(i64, i64)| first < last && first <= own.1 && last >= own.0;
            let sampled = is_matched(track.source.stream.kind);
            let Some((first, last)) = track.extent().filter(|extent| sampled && meets(extent))
            else {
                continue;
            };
            if first > plan.start_ns && !self.preset.contains(track.name()) {
                (plan.start_ns, starts) = (first, Some(track.name().clone()));
            }
            if last < plan.end_ns {
                (plan.end_ns, ends) = (last, Some(track.name().clone()));
            }
        }
        let rows = if plan.start_ns <= plan.end_ns {
            Rows::build(plan, self.rate, self.timeline)?
        } else {
            Rows::default()
        };
        if rows.len() == 0 && !self.timeline.is_empty() {
            return Err(Error::NoOverlap {
                starts: starts.unwrap_or_default(),
                ends: ends.unwrap_or_default(),
            });
        }
        plan.count = rows.len() as u64;
        Ok(rows)
    }
}
