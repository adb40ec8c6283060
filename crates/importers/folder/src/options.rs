//! The import options, parsed.

use ca3_core::Ratio;
use ca3_format::{Error, ImportOptions, Result};
use ca3_ingest::settings::{DECIMAL, TIME_COLUMN};
use ca3_ingest::time::TimeOptions;

use crate::table::cell::Mark;
use crate::time::TimeUnit;
use crate::time::date::DateOrder;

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
        let TimeOptions { unit, zone, date_order, fps, .. } = TimeOptions::parse(options)?;
        let mark = |word: &str| match word.trim().to_lowercase().as_str() {
            "point" | "." => Ok(Mark::Point),
            "comma" | "," => Ok(Mark::Comma),
            _ => Err(Error::Usage(format!("--decimal takes point or comma, not {word:?}"))),
        };
        Ok(Self {
            time_unit: unit,
            time_column: options.text(TIME_COLUMN).map(str::to_owned),
            time_zone: zone,
            date_order,
            decimal: options.text(DECIMAL).map(mark).transpose()?,
            fps,
        })
    }
}
