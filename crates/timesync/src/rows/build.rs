//! Lays out the rows that a plan describes.

use ca3_core::Ratio;

use super::Rows;
use super::silence::{active_stretches, refuse_empty_rows};
use crate::arith::{SECOND, difference, div_round, saturate};
use crate::options::is_matched;
use crate::packed::Packed;
use crate::plan::{RowPlan, Spacing};
use crate::slots::drops;
use crate::track::Track;
use crate::{Error, Fps, Result};

/// The rows allowed beyond four per sample. It stops a wrong rate before it fills the memory.
const SPARE_ROWS: u64 = 20_000_000;
/// A row this close outside the span is kept, so that rounded times do not cost the last frame.
const SLACK_NS: i64 = 100_000;

struct Builder<'a> {
    plan: &'a RowPlan,
    tracks: &'a [&'a Track],
    rows: Rows,
    slack: i64,
    limit: u64,
    reserved: u64,
}

impl Rows {
    /// `tracks` are the timeline's, none of them empty.
    pub(crate) fn build(plan: &RowPlan, rate: Fps, tracks: &[&Track]) -> Result<Self> {
        let rows = Self { period: plan.period_ns, ..Self::default() };
        if tracks.is_empty() {
            return Ok(rows);
        }
        let samples: u64 = tracks.iter().map(|track| track.times().len() as u64).sum();
        // With nothing but events, the rows exist so that each of them falls in one.
        let only_events = !is_matched(tracks[0].source.stream.kind);
        let slack =
            if only_events { plan.period_ns / 2 + 1 } else { SLACK_NS.min(plan.period_ns / 16) };
        let mut builder =
            Builder { plan, tracks, rows, slack, limit: SPARE_ROWS + 4 * samples, reserved: 0 };
        match plan.spacing {
            Spacing::Follow => {
                let reference =
                    tracks.iter().find(|track| Some(track.name()) == plan.reference.as_ref());
                builder.follow(
                    reference
                        .ok_or_else(|| Error::BadPlan("its reference has no sample".into()))?
                        .times(),
                )?;
            }
            Spacing::Uniform => {
                refuse_empty_rows(tracks, plan.start_ns, plan.end_ns, plan.period_ns)?;
                builder.grid(plan.start_ns, plan.end_ns, rate.ratio())?;
            }
            Spacing::UniformRuns => {
                for (start, end) in
                    active_stretches(tracks, plan.start_ns, plan.end_ns, plan.max_gap_ns)
                {
                    refuse_empty_rows(tracks, start, end, plan.period_ns)?;
                    builder.grid(start, end, rate.ratio())?;
                }
            }
        }
        Ok(builder.rows)
    }
}

impl Builder<'_> {
    fn reserve(&mut self, count: i128) -> Result<i64> {
        let count = saturate(count).max(0);
        self.reserved = self.reserved.saturating_add(count.unsigned_abs());
        if self.reserved > self.limit {
            Err(Error::TooManyRows { limit: self.limit })
        } else {
            Ok(count)
        }
    }

    fn end_run(&mut self) {
        let start = self.rows.runs.last().map_or(0, |run| run.end);
        if start < self.rows.len() {
            self.rows.runs.push(start..self.rows.len());
        }
    }

    fn grid(&mut self, start: i64, end: i64, rate: Ratio) -> Result<()> {
        // A shorter slack than the shortest pause keeps the runs in order.
        let duration = difference(end, start) + i128::from(self.slack.min(self.plan.max_gap_ns));
        let per_second = i128::from(rate.denominator()) * i128::from(SECOND);
        let count = self.reserve(duration * i128::from(rate.numerator()) / per_second + 1)?;
        let period = rate.inverse();
        let times = (0..count).map_while(|row| start.checked_add(period.ticks_to_ns(row)?));
        self.rows.times.extend(times);
        self.end_run();
        Ok(())
    }

    fn push(&mut self, time: i128, position: Option<usize>) {
        if let Ok(time) = time.try_into() {
            self.rows.times.push(time);
            self.rows
                .followed
                .get_or_insert_default()
                .push(position.map_or(-1, |position| position as i64));
        }
    }

    fn push_within_span(&mut self, time: i128, position: Option<usize>) {
        let slack = i128::from(self.slack);
        if (i128::from(self.plan.start_ns) - slack..=i128::from(self.plan.end_ns) + slack)
            .contains(&time)
        {
            self.push(time, position);
        }
    }

    /// The number of fillers, a period apart, that come nearest to covering `from..=to`.
    fn reserve_extension(&mut self, from: i64, to: i64) -> Result<i64> {
        refuse_empty_rows(self.tracks, from, to.max(from), self.plan.period_ns)?;
        self.reserve(div_round(difference(to, from), self.plan.period_ns.into()))
    }

    fn follow(&mut self, times: &Packed) -> Result<()> {
        let period = i128::from(self.plan.period_ns);
        let (first, last) = (times.get(0), times.get(times.len() - 1));
        let leading = self.reserve_extension(self.plan.start_ns, first)?;
        let trailing = self.reserve_extension(last, self.plan.end_ns)?;
        for back in (1..=leading).rev() {
            self.push(i128::from(first) - i128::from(back) * period, None);
        }
        for run in times.runs(self.plan.max_gap_ns) {
            if run.start > 0 {
                self.end_run();
            }
            self.follow_run(times, run.start, run.len())?;
        }
        for ahead in 1..=trailing {
            self.push(i128::from(last) + i128::from(ahead) * period, None);
        }
        self.end_run();
        Ok(())
    }

    fn follow_run(&mut self, times: &Packed, start: usize, len: usize) -> Result<()> {
        let period = self.plan.period_ns;
        for (position, dropped) in (start..).zip(drops(|i| times.get(start + i), len, period)) {
            let time = times.get(position);
            if dropped > 0 {
                let before = times.get(position - 1);
                refuse_empty_rows(self.tracks, before, time, period)?;
                for filler in 1..=self.reserve(dropped.into())? {
                    let elapsed =
                        difference(time, before) * i128::from(filler) / i128::from(dropped + 1);
                    self.push_within_span(i128::from(before) + elapsed, None);
                }
            }
            self.push_within_span(time.into(), Some(position));
        }
        Ok(())
    }
}
