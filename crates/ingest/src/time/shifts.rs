//! Corrections that follow from the order of rows, and not from any one of them.

/// What to add to the times of a column, by row.
#[derive(Debug, Clone, Default)]
pub struct Shifts {
    /// Rising rows, each with the nanoseconds that hold from it on.
    steps: Vec<(u64, i64)>,
    /// What holds for all rows besides.
    pub base: i64,
    /// After how many nanoseconds the column's counter starts again, if it does.
    pub period: Option<i64>,
}

impl Shifts {
    /// Sets the shift from a row on. Rows must come in order.
    pub(super) fn set(&mut self, row: u64, shift: i64) {
        self.steps.push((row, shift));
    }

    /// Whether it changes nothing.
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty() && self.base == 0
    }

    /// The shift of one row.
    pub fn at(&self, row: u64) -> i64 {
        let passed = self.steps.partition_point(|&(first, _)| first <= row);
        self.steps[..passed].last().map_or(0, |&(_, shift)| shift).saturating_add(self.base)
    }

    /// Corrects the times of consecutive rows, which count in units of so many nanoseconds.
    pub fn apply(&self, first_row: u64, times: &mut [i64], unit: i64) {
        if !self.is_empty() {
            for (row, time) in (first_row..).zip(times) {
                *time = time.saturating_add(self.at(row) / unit);
            }
        }
    }
}
