//! The rows of an alignment, and the window of time that belongs to each.

mod build;
mod silence;

use std::collections::BTreeMap;
use std::ops::Range;

use crate::packed::Packed;

#[derive(Debug, Clone, Default)]
pub(crate) struct Rows {
    /// Never falling. Two are equal only where the reference stream repeats a time.
    pub(crate) times: Vec<i64>,
    /// The row ranges between pauses. They cover all rows, and none is empty.
    pub(crate) runs: Vec<Range<usize>>,
    /// Where rows follow the reference stream: its position at each row, or -1 at a filler.
    followed: Option<Packed>,
    period: i64,
    /// The windows of the rows that have lost a neighbour.
    edges: BTreeMap<usize, (i64, i64)>,
}

impl Rows {
    pub(crate) fn len(&self) -> usize {
        self.times.len()
    }

    pub(crate) fn period(&self) -> i64 {
        self.period
    }

    /// Some of them, each with the window that it had. Each stretch becomes a run, or several.
    pub(crate) fn keeping(&self, stretches: &[Range<usize>]) -> Self {
        let mut kept = Self { period: self.period, ..Self::default() };
        for rows in stretches.iter().flat_map(|stretch| self.runs_within(stretch)) {
            let start = kept.len();
            let end = start + rows.len();
            kept.edges.insert(start, self.window(rows.start));
            kept.edges.insert(end - 1, self.window(rows.end - 1));
            kept.times.extend(&self.times[rows]);
            kept.runs.push(start..end);
        }
        let rows = stretches.iter().cloned().flatten();
        kept.followed = self.followed.as_ref().map(|all| rows.map(|row| all.get(row)).collect());
        kept
    }

    /// Some rows, cut where a run ends. No part is empty.
    pub(crate) fn runs_within(&self, rows: &Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let first = self.runs.partition_point(|run| run.end <= rows.start);
        let parts =
            self.runs[first..].iter().map(|run| run.start.max(rows.start)..run.end.min(rows.end));
        parts.take_while(|part| !part.is_empty())
    }

    /// The position of the reference sample that a row sits at.
    pub(crate) fn followed_position(&self, row: usize) -> Option<usize> {
        self.followed.as_ref()?.get(row).try_into().ok()
    }

    pub(crate) fn filler_count(&self) -> usize {
        self.followed
            .as_ref()
            .map_or(0, |positions| positions.iter().filter(|&position| position < 0).count())
    }

    pub(crate) fn starts_run(&self, row: usize) -> bool {
        self.runs.binary_search_by_key(&row, |run| run.start).is_ok()
    }

    /// Halfway from the row before to this one, rounded up.
    fn midpoint(&self, row: usize) -> Option<i64> {
        let (before, own) = (self.times.get(row.checked_sub(1)?)?, self.times.get(row)?);
        Some(((i128::from(*before) + i128::from(*own) + 1) >> 1) as i64)
    }

    /// A row's window, as its first and last nanosecond: up to halfway to each neighbour, and half
    /// a period outward at the ends of a run.
    pub(crate) fn window(&self, row: usize) -> (i64, i64) {
        if let Some(&window) = self.edges.get(&row) {
            return window;
        }
        let time = self.times[row];
        let mut first = self.midpoint(row).unwrap_or(i64::MIN);
        let mut last = self.midpoint(row + 1).map_or(i64::MAX, |next| next.saturating_sub(1));
        if self.starts_run(row) {
            first = first.max(time.saturating_sub(self.period / 2));
        }
        if row + 1 == self.len() || self.starts_run(row + 1) {
            last = last.min(time.saturating_add((self.period - 1) / 2));
        }
        (first, last)
    }

    /// The positions of the sorted `times` in a row's window. None of them is before `from`.
    pub(crate) fn positions_in_window(
        &self,
        row: usize,
        times: &Packed,
        from: usize,
    ) -> Range<usize> {
        let (first, last) = self.window(row);
        let start = times.first_at_or_after(from, first);
        start..times.first_after(start, last)
    }

    /// The row whose window holds `time`.
    pub(crate) fn at(&self, time: i64) -> Option<usize> {
        let after = self.times.partition_point(|&row| row <= time);
        (after.saturating_sub(1)..self.len().min(after + 1)).find(|&row| {
            let (first, last) = self.window(row);
            (first..=last).contains(&time)
        })
    }

    /// The rows from `start` up to but not including `end`.
    pub(crate) fn between(&self, start: i64, end: i64) -> Range<usize> {
        let rows_before = |limit| self.times.partition_point(|&time| time < limit);
        rows_before(start)..rows_before(end.max(start))
    }
}
