//! The import options, parsed.

use ca3_core::Ratio;
use ca3_format::{Error, ImportOptions, Result};

use crate::table::cell::Mark;
use crate::time::TimeUnit;
use crate::time::date::{self, DateOrder};

#[derive(Debug, Clone, Default)]
pub struct Options {
    pub time_unit: Option<TimeUnit>,
    pub time_column: Option<String>,
    /// Nanoseconds ahead of UTC.
    pub time_zone: Option<i64>,
    pub date_order: Option<DateOrder>,
    pub decimal: Option<Mark>,
    pub fps: Option<Ratio>,
}

impl Options {
    pub fn parse(options: &ImportOptions) -> Result<Self> {
        let date_order = |word: &str| match word {
            "dmy" => Some(DateOrder::DayFirst),
            "mdy" => Some(DateOrder::MonthFirst),
            _ => None,
        };
        let decimal = |word: &str| match word {
            "point" | "." => Some(Mark::Point),
            "comma" | "," => Some(Mark::Comma),
            _ => None,
        };
        Ok(Self {
            time_unit: flag("time-unit", &options.time_unit, "s, ms, us or ns", TimeUnit::named)?,
            time_column: options.time_column.clone(),
            time_zone: flag(
                "time-zone",
                &options.time_zone,
                "UTC or an offset such as +02:00",
                date::zone,
            )?,
            date_order: flag("date-order", &options.date_order, "dmy or mdy", date_order)?,
            decimal: flag("decimal", &options.decimal, "point or comma", decimal)?,
            fps: flag("fps", &options.fps, "a rate such as 30 or 30000/1001", |word| {
                word.parse().ok()
            })?,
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
