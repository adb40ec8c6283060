//! What a column of times shows of a counter behind it.

use crate::time::Shifts;

/// A sample that is written late follows within so many rows.
const LATE_ROWS: u64 = 16;

/// Watches a column of times that do not count from 1970.
#[derive(Debug, Clone)]
pub struct Counter {
    /// Names it in messages.
    pub(super) what: String,
    /// The nanoseconds in its unit; `None` for times of day.
    pub(super) unit: Option<i64>,
    pub(super) rows: u64,
    pub(super) ends: [i64; 2],
    pub(super) least: i64,
    pub(super) most: i64,
    /// The longest step forward that is not among the jumps.
    longest_step: i64,
    /// Each step back, and each step forward over most of the range so far, with the row that it leads to.
    pub(super) jumps: Vec<(u64, i64)>,
}

impl Counter {
    /// `unit` is in nanoseconds, or `None` for times of day. `what` names the column in messages.
    pub fn new(what: String, unit: Option<i64>) -> Self {
        let (least, most) = (i64::MAX, i64::MIN);
        Self { what, unit, rows: 0, ends: [0; 2], least, most, longest_step: 0, jumps: Vec::new() }
    }

    /// Takes the nanoseconds of the next row that has a time.
    #[inline]
    pub fn observe(&mut self, row: u64, time: i64) {
        (self.least, self.most) = (self.least.min(time), self.most.max(time));
        match time.saturating_sub(self.ends[1]) {
            _ if self.rows == 0 => self.ends[0] = time,
            step if step < 0 || step > self.range() / 2 => self.jumps.push((row, step)),
            step => self.longest_step = self.longest_step.max(step),
        }
        (self.ends[1], self.rows) = (time, self.rows + 1);
    }

    pub(super) fn range(&self) -> i64 {
        self.most.saturating_sub(self.least)
    }

    /// Whether a counter with this period, with or without a sign, can show all these times.
    pub(super) fn fits(&self, period: i64) -> bool {
        let low = if self.least < 0 { -period / 2 } else { 0 };
        self.rows > 0 && self.least >= low && self.most < low + period
    }

    pub(super) fn longest_step(&self, period: i64) -> i64 {
        let steps = self.jumps.iter().map(|&(_, step)| step).filter(|&step| step < period / 2);
        steps.fold(self.longest_step, i64::max)
    }

    /// Takes each fall by more than `least_fall` for a turn.
    pub(super) fn shifts(&self, period: i64, least_fall: i64) -> Shifts {
        let (mut shifts, mut shift, mut last_turn) = (Shifts::default(), 0_i64, None);
        let late = self.longest_step(period).saturating_mul(4).min(period / 4);
        shifts.period = Some(period);
        for &(row, step) in &self.jumps {
            if step < -least_fall {
                (shift, last_turn) = (shift.saturating_add(period), Some(row));
            } else if step >= period - late
                && last_turn.take().is_some_and(|turn| row - turn <= LATE_ROWS)
            {
                shift -= period;
            } else {
                continue;
            }
            shifts.set(row, shift);
        }
        shifts
    }

    /// The first time and the last, corrected.
    pub(super) fn span(&self, shifts: &Shifts) -> [i64; 2] {
        [
            self.ends[0].saturating_add(shifts.at(0)),
            self.ends[1].saturating_add(shifts.at(u64::MAX)),
        ]
    }
}
