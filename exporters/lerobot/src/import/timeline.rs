//! When an episode's rows are.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array};
use ca3_core::{Ratio, Stream, TimeColumn, TimeKind};
use ca3_format::Result;

use super::CLOCK;
use super::table::DataRows;
use crate::layout::rows::seconds;
use crate::layout::schema::names::ROW_TIME;

/// How far LeRobot lets a timestamp be from where it should be, in seconds.
const TOLERANCE: f64 = 1e-4;

/// The rows that are a stream's samples, and their times.
#[derive(Clone)]
pub(super) struct Timeline {
    /// Rising.
    pub(super) rows: Vec<usize>,
    pub(super) ticks: Vec<i64>,
    tick: Ratio,
    /// The rate that the ticks were computed from; `None` if they were measured.
    pub(super) nominal: Option<Ratio>,
    /// The `timestamp` column, where it says something that the ticks do not.
    pub(super) timestamps: Option<Vec<f64>>,
}

impl Timeline {
    /// All rows: at their real times if the dataset was ours, and otherwise one period apart.
    pub(super) fn of(table: &DataRows, rate: Ratio) -> Result<Self> {
        let rows: Vec<_> = (0..table.len()).collect();
        if table.data_type(ROW_TIME).is_some() {
            return Ok(Self::measured(rows, table.integers(ROW_TIME)?));
        }
        let stated =
            table.data_type("timestamp").map(|_| table.numbers("timestamp")).transpose()?;
        let ticks = stated.as_ref().and_then(|stated| slots(stated, rate));
        let ticks = ticks.unwrap_or_else(|| (0..rows.len() as i64).collect());
        let agrees = |(&stated, &tick): (&f64, &i64)| is_near(stated, seconds(tick as u64, rate));
        let timestamps = stated.filter(|stated| !stated.iter().zip(&ticks).all(agrees));
        Ok(Self { rows, ticks, tick: rate.inverse(), nominal: Some(rate), timestamps })
    }

    /// Rows at times in nanoseconds.
    pub(super) fn measured(rows: Vec<usize>, ticks: Vec<i64>) -> Self {
        Self { rows, ticks, tick: Ratio::NANOSECOND, nominal: None, timestamps: None }
    }

    /// The same stream with these ticks' unit, rate and nature.
    pub(super) fn stamp(&self, mut stream: Stream) -> Stream {
        (stream.tick, stream.rate, stream.nominal_times) =
            (self.tick, self.nominal, self.nominal.is_some());
        stream
    }

    /// The further time column that a signal gets.
    pub(super) fn time_column(&self) -> Option<TimeColumn> {
        let column = TimeColumn::new("timestamp", TimeKind::F64, Ratio::ONE, Some(CLOCK.into()));
        self.timestamps.is_some().then_some(column)
    }

    /// Of `count` rows from `first`, those that are samples: their positions among these rows, their
    /// ticks, and their further time columns.
    pub(super) fn within(&self, first: usize, count: usize) -> (Vec<u32>, Vec<i64>, Vec<ArrayRef>) {
        let [start, end] =
            [first, first + count].map(|limit| self.rows.partition_point(|&row| row < limit));
        let rows = &self.rows[start..end];
        let stated = |all: &Vec<f64>| {
            Arc::new(Float64Array::from_iter_values(rows.iter().map(|&row| all[row]))) as ArrayRef
        };
        let positions = rows.iter().map(|row| (row - first) as u32).collect();
        (positions, self.ticks[start..end].to_vec(), self.timestamps.iter().map(stated).collect())
    }
}

/// Within the tolerance, or what a float32 can tell apart.
fn is_near(stated: f64, exact: f64) -> bool {
    (stated - exact).abs() <= TOLERANCE + exact.abs() * f64::from(f32::EPSILON)
}

/// The frame periods since the first row, if all rows lie on that grid. Dropped rows then keep
/// their place.
fn slots(stated: &[f64], rate: Ratio) -> Option<Vec<i64>> {
    let first = *stated.first()?;
    let slot = |&time: &f64| {
        let slot = ((time - first) * rate.to_f64()).round() as u64;
        (slot < 1 << 40 && is_near(time - first, seconds(slot, rate))).then_some(slot as i64)
    };
    stated
        .iter()
        .map(slot)
        .collect::<Option<Vec<_>>>()
        .filter(|slots| slots.is_sorted_by(|a, b| a < b))
}
