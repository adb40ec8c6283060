//! The import options, parsed.

use ca3_format::{Error, ImportOptions, Result};
use ca3_ingest::pixels::Pixels;
use ca3_ingest::settings::{DECIMAL, TIME_COLUMN};
use ca3_ingest::time::TimeOptions;

use crate::table::cell::Mark;

#[derive(Debug, Clone, Default)]
pub struct Options {
    pub times: TimeOptions,
    pub time_column: Option<String>,
    pub decimal: Option<Mark>,
    pub pixels: Pixels,
}

impl Options {
    pub fn parse(options: &ImportOptions) -> Result<Self> {
        let mark = |word: &str| match word.trim().to_lowercase().as_str() {
            "point" | "." => Ok(Mark::Point),
            "comma" | "," => Ok(Mark::Comma),
            _ => Err(Error::Usage(format!("--decimal takes point or comma, not {word:?}"))),
        };
        Ok(Self {
            times: TimeOptions::parse(options)?,
            time_column: options.text(TIME_COLUMN).map(str::to_owned),
            decimal: options.text(DECIMAL).map(mark).transpose()?,
            pixels: Pixels::parse(options)?,
        })
    }
}
