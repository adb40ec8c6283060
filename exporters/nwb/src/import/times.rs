//! NWB's seconds as ticks of a nanosecond.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array};
use ca3_core::arrays::numbers;
use ca3_core::{Ratio, Stream, TimeColumn, TimeKind};
use ca3_format::Result;
use ca3_hdf5_io::{Dataset, Group};
use ca3_ingest::time::nanoseconds;

use super::CLOCK;

/// When a stream's samples were taken.
pub(super) enum Times {
    /// With the number of those that were written. Their floats are kept too, as a further time column.
    Stamps(Dataset, u64),
    Rate {
        start_ns: i64,
        rate: f64,
    },
}

/// The ticks of some rows, `None` where one is no time, and their further column.
pub(super) type Ticks = (Vec<Option<i64>>, Option<ArrayRef>);

impl Times {
    pub fn stamps(dataset: Dataset) -> Result<Self> {
        match dataset.row_type()? {
            row if row.scalar().is_some() && row.element_count() == 1 => {
                let rows = dataset.rows();
                Ok(Self::Stamps(dataset, rows))
            }
            row => Err(dataset.error(format!("it holds {row}, not times"))),
        }
    }

    /// Timestamps win over a rate, as in PyNWB.
    pub fn of_series(series: &Group) -> Result<Self> {
        if let Some(dataset) = series.find_dataset("timestamps")? {
            return Self::stamps(dataset);
        }
        let start = series.dataset("starting_time")?;
        let start_ns = start.value()?.number().and_then(nanoseconds);
        let rate = start.number_attribute("rate")?.unwrap_or(f64::NAN);
        Ok(Self::Rate { start_ns: start_ns.ok_or_else(|| start.error("it is no time"))?, rate })
    }

    /// The same without the zeros that follow later times, where a writer made room for more.
    pub fn without_unwritten_end(self) -> Result<Self> {
        let Self::Stamps(dataset, rows) = self else { return Ok(self) };
        let (mut end, mut step) = (rows, 1);
        while end > 0 {
            let start = end.saturating_sub(step);
            let seconds = numbers(&dataset.read_elements(start..end)?)?;
            if let Some(last) = seconds.iter().rposition(|&time| time != 0.0) {
                let written = if seconds[last] > 0.0 { start + last as u64 + 1 } else { rows };
                return Ok(Self::Stamps(dataset, written));
            }
            (end, step) = (start, (step * 2).min(1 << 16));
        }
        Ok(Self::Stamps(dataset, rows))
    }

    /// How many there are. Without a usable rate, only the first sample has a time.
    pub fn count(&self) -> Option<u64> {
        match self {
            Self::Stamps(_, rows) => Some(*rows),
            Self::Rate { rate, .. } => (!(rate.is_finite() && *rate > 0.0)).then_some(1),
        }
    }

    /// Declares them in a stream. `column` is the name for the floats.
    pub fn describe(&self, stream: &mut Stream, column: &str) {
        stream.tick = Ratio::NANOSECOND;
        match self {
            Self::Stamps(..) => {
                stream.times.push(TimeColumn::new(
                    column,
                    TimeKind::F64,
                    Ratio::ONE,
                    Some(CLOCK.into()),
                ));
            }
            Self::Rate { rate, .. } => {
                (stream.rate, stream.nominal_times) = (rate.to_string().parse().ok(), true);
            }
        }
    }

    pub fn read(&self, rows: Range<u64>) -> Result<Ticks> {
        Ok(match *self {
            Self::Stamps(ref dataset, _) => {
                let seconds = numbers(&dataset.read_elements(rows)?)?;
                let ticks = seconds.iter().copied().map(nanoseconds).collect();
                (ticks, Some(Arc::new(Float64Array::from(seconds))))
            }
            Self::Rate { start_ns, rate } => {
                let elapsed =
                    |row: u64| if row == 0 { Some(0) } else { nanoseconds(row as f64 / rate) };
                (rows.map(|row| start_ns.checked_add(elapsed(row)?)).collect(), None)
            }
        })
    }
}
