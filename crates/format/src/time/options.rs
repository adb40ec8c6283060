use ca3_core::Ratio;

use super::TimeUnit;
use super::date::{self, DateOrder};
use crate::{Error, ImportOptions, Result};

/// The [`ImportOptions`] that are about time, parsed.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct TimeOptions {
    /// The unit of times that state none.
    pub unit: Option<TimeUnit>,
    /// The zone of dates that state none, in nanoseconds ahead of UTC.
    pub zone: Option<i64>,
    /// The order in dates that allow both.
    pub date_order: Option<DateOrder>,
    /// The rate of data that has no timestamps.
    pub fps: Option<Ratio>,
}

impl TimeOptions {
    /// A wrong value is an [`Error::Usage`].
    pub fn parse(options: &ImportOptions) -> Result<Self> {
        let date_order = |word: &str| match word {
            "dmy" => Some(DateOrder::DayFirst),
            "mdy" => Some(DateOrder::MonthFirst),
            _ => None,
        };
        let ImportOptions { time_unit, time_zone, fps, .. } = options;
        Ok(Self {
            unit: flag("time-unit", time_unit, "s, ms, us or ns", TimeUnit::named)?,
            zone: flag("time-zone", time_zone, "UTC or an offset such as +02:00", date::zone)?,
            date_order: flag("date-order", &options.date_order, "dmy or mdy", date_order)?,
            fps: flag("fps", fps, "a rate such as 30 or 30000/1001", |word| word.parse().ok())?,
        })
    }
}

fn flag<T>(
    name: &str,
    given: &Option<String>,
    expected: &str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<Option<T>> {
    let read = |word: &String| {
        parse(&word.trim().to_lowercase())
            .ok_or_else(|| Error::Usage(format!("--{name} takes {expected}, not {word:?}")))
    };
    given.as_ref().map(read).transpose()
}
