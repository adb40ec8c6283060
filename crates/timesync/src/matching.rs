//! Chooses the sample that each row shows.

use std::ops::Range;

use ca3_core::Kind;

use crate::Policy;
use crate::arith::{difference, div_round};
use crate::packed::Packed;
use crate::plan::StreamPlan;
use crate::rows::Rows;
use crate::track::Track;

/// Per row, the position of the sample shown.
#[derive(Debug, Clone, Default)]
pub(crate) struct Matches(Packed);

impl Matches {
    /// `None` in a gap, and beyond the last row.
    pub(crate) fn position(&self, row: usize) -> Option<usize> {
        (row < self.0.len()).then(|| self.0.get(row))?.try_into().ok()
    }

    /// Those of some rows.
    pub(crate) fn of_rows(&self, rows: impl Iterator<Item = usize>) -> Self {
        Self(rows.take_while(|&row| row < self.0.len()).map(|row| self.0.get(row)).collect())
    }

    pub(crate) fn new(track: &Track, plan: &StreamPlan, rows: &Rows, is_followed: bool) -> Self {
        let Some(policy) = plan.policy else { return Self::default() };
        let mut matcher = Matcher {
            times: track.times(),
            rows,
            policy,
            tolerance: plan.tolerance_ns.map_or(i128::MAX, i128::from),
            camera_period: plan.period_ns.filter(|_| track.source.stream.kind == Kind::Frames),
            lead: plan.lead_ns,
            cursor: 0,
        };
        // A filler marks a sample that is known to be lost: a jittery neighbour does not replace it
        // unless the tolerance was widened to a whole period, or the policy looks back.
        let fills_gaps = matches!(policy, Policy::Previous | Policy::Hold)
            || matcher.tolerance >= rows.period().into();
        let mut previous = None;
        let positions = (0..rows.len()).map(|row| {
            previous = match rows.followed_position(row) {
                Some(own) if is_followed => Some(own),
                None if is_followed && !fills_gaps => None,
                _ => matcher.choose(row, previous.filter(|_| !rows.starts_run(row))),
            };
            previous.map_or(-1, |position| position as i64)
        });
        Self(positions.collect())
    }
}

struct Matcher<'a> {
    times: &'a Packed,
    rows: &'a Rows,
    policy: Policy,
    tolerance: i128,
    camera_period: Option<i64>,
    lead: Option<i64>,
    /// No later search needs to look before this position.
    cursor: usize,
}

impl Matcher<'_> {
    fn error(&self, position: usize, time: i64) -> i128 {
        difference(self.times.get(position), time).abs()
    }

    fn choose(&mut self, row: usize, previous: Option<usize>) -> Option<usize> {
        let time = self.rows.times[row];
        let everything = 0..self.times.len();
        let position = match self.policy {
            Policy::Previous | Policy::Hold => {
                self.cursor = self.times.first_after(self.cursor, time);
                self.cursor.checked_sub(1)?
            }
            Policy::Nearest | Policy::Linear => {
                self.cursor = self.times.first_at_or_after(self.cursor, time);
                let nearest = self.nearest(everything, self.cursor, time)?;
                let ahead = difference(self.times.get(nearest), time);
                let is_refused = |lead: i64| ahead > lead.into() || ahead.abs() > self.tolerance;
                if self.lead.is_some_and(is_refused) {
                    return self.last_given(time, previous);
                }
                previous
                    .and_then(|previous| self.keep_stride(previous, nearest, time))
                    .unwrap_or(nearest)
            }
            Policy::Mean | Policy::Window => {
                let window = self.rows.positions_in_window(row, self.times, self.cursor);
                self.cursor = window.start;
                let after = self.times.first_at_or_after(window.start, time);
                if !window.is_empty() || self.policy == Policy::Window {
                    return self.nearest(window, after, time);
                }
                self.nearest(everything, after, time)?
            }
        };
        (self.error(position, time) <= self.tolerance).then_some(position)
    }

    /// The last position that is not after `time`. One that no row has shown yet may be twice as old.
    fn last_given(&self, time: i64, previous: Option<usize>) -> Option<usize> {
        let last = self.times.first_after(self.cursor, time).checked_sub(1)?;
        let is_new = previous.is_some_and(|shown| self.times.get(shown) < self.times.get(last));
        let tolerance = self.tolerance.saturating_mul(1 + i128::from(is_new));
        (self.error(last, time) <= tolerance).then_some(last)
    }

    /// The nearest of `among`, given the first position that is not before `time`.
    fn nearest(&self, among: Range<usize>, after: usize, time: i64) -> Option<usize> {
        let candidates =
            (after.saturating_sub(1)..=after).filter(|position| among.contains(position));
        let position = candidates.min_by_key(|&position| self.error(position, time))?;
        let repeats = position > 0 && self.times.get(position - 1) == self.times.get(position);
        Some(if repeats {
            self.times.first_at_or_after(0, self.times.get(position))
        } else {
            position
        })
    }

    /// A camera's frame one stride on, while that is almost as good as the nearest. Jitter would
    /// otherwise make it skip and repeat by turns, and each skip costs a re-encode.
    fn keep_stride(&self, previous: usize, nearest: usize, time: i64) -> Option<usize> {
        let (camera, row) = (i128::from(self.camera_period?), i128::from(self.rows.period()));
        if 10 * camera > 11 * row {
            return None;
        }
        let stride = usize::try_from(div_round(row, camera)).ok()?;
        let next = previous.checked_add(stride).filter(|&next| next < self.times.len());
        let close = next.filter(|&next| {
            let error = self.error(next, time);
            error <= self.tolerance && 4 * (error - self.error(nearest, time)) <= camera
        });
        close.or(Some(nearest.max(previous)))
    }
}
