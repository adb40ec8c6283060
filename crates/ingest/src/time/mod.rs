//! Times as people write them, read exactly as nanoseconds.
//!
//! [`names`] and [`choice`] find the column that holds them, and a [`form::Form`] reads its cells. What only the
//! order of the rows can tell, [`folds`] and [`wraps`] give as [`Shifts`].

pub mod choice;
pub mod date;
pub mod decimal;
pub mod folds;
pub mod form;
pub mod names;
mod options;
pub mod padding;
pub mod rates;
mod shifts;
pub mod wraps;
pub mod zone;

use std::ops::Range;
use std::path::Path;

pub use self::options::TimeOptions;
pub use self::shifts::Shifts;
pub use self::zone::Zone;
use ca3_format::{Error, Notes, Result};

/// One second, in nanoseconds.
pub const SECOND: i64 = 1_000_000_000;
/// The years 2000 to 2099 in nanoseconds. A number is Unix time of this century in one unit at most.
pub const CENTURY: Range<i64> = 946_684_800 * SECOND..4_102_444_800 * SECOND;
/// The same years as spreadsheets count them, in days.
const SHEET_DAYS: Range<f64> = 36_526.0..73_051.0;

/// What to say of a file in the era [`Era::Local`].
pub const READ_AS_UTC: &str =
    "its dates state no zone and were read as UTC. For another, use --time-zone";

/// Seconds as the nearest nanosecond. `None` for what is no time.
#[inline]
pub fn nanoseconds(seconds: f64) -> Option<i64> {
    scaled_float(Some(seconds).filter(|seconds| seconds.abs() < 9e9)?, SECOND)
}

/// The same for a time in a unit of so many nanoseconds.
#[inline]
pub fn scaled_float(time: f64, unit: i64) -> Option<i64> {
    // The whole part is scaled as an integer, since a product of floats would round a Unix time.
    let whole = (time.abs() < 9e18).then_some(time.trunc() as i64)?;
    whole.checked_mul(unit)?.checked_add((time.fract() * unit as f64).round() as i64)
}

/// What the times of a stream count from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Era {
    /// 1970 in UTC.
    Unix,
    /// 1970 in a zone that is not known.
    Local,
    /// Some zero that the writer chose, such as its start.
    Relative,
    /// The start of the file: it has no timestamps.
    File,
}

impl Era {
    /// The era of numbers, by the first and the last.
    pub fn of(ends: [i64; 2]) -> Self {
        if ends.iter().any(|time| CENTURY.contains(time)) { Self::Unix } else { Self::Relative }
    }
}

/// A unit of time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TimeUnit {
    nanoseconds: i64,
    name: &'static str,
}

impl TimeUnit {
    /// One nanosecond.
    pub const NANOSECOND: Self = Self { nanoseconds: 1, name: "nanoseconds" };
    const MICROSECOND: Self = Self { nanoseconds: 1_000, name: "microseconds" };
    const MILLISECOND: Self = Self { nanoseconds: 1_000_000, name: "milliseconds" };
    /// One second.
    pub const SECOND: Self = Self { nanoseconds: SECOND, name: "seconds" };
    /// One day, which only a typed date counts.
    pub const DAY: Self = Self { nanoseconds: 86_400 * SECOND, name: "days" };

    /// The unit that a lower-case word means.
    pub fn named(word: &str) -> Option<Self> {
        Some(match word.strip_suffix('s').filter(|stem| stem.chars().count() > 2).unwrap_or(word) {
            "ns" | "nsec" | "nano" | "nanosec" | "nanosecond" => Self::NANOSECOND,
            "us" | "µs" | "μs" | "usec" | "micro" | "microsec" | "microsecond" => {
                Self::MICROSECOND
            }
            "ms" | "msec" | "milli" | "millisec" | "millisecond" => Self::MILLISECOND,
            "s" | "sec" | "second" => Self::SECOND,
            "min" | "minute" => Self { nanoseconds: 60 * SECOND, name: "minutes" },
            "h" | "hour" => Self { nanoseconds: 3_600 * SECOND, name: "hours" },
            _ => return None,
        })
    }

    /// Its length.
    pub fn nanoseconds(self) -> i64 {
        self.nanoseconds
    }

    /// The unit in which a number is Unix time of this century.
    pub fn of_unix_time(number: &str) -> Option<Self> {
        [Self::SECOND, Self::MILLISECOND, Self::MICROSECOND, Self::NANOSECOND].into_iter().find(
            |unit| {
                decimal::scaled(number, unit.nanoseconds)
                    .is_some_and(|time| CENTURY.contains(&time))
            },
        )
    }

    /// The unit of `count` times that state none, by the first and the last. `what` names them in messages.
    ///
    /// A count of microseconds since start-up can be as large as Unix seconds. Read so, its samples are
    /// minutes apart, which gives it away.
    pub fn by_size(
        ends: [&str; 2],
        count: u64,
        path: &Path,
        what: &str,
        notes: &mut Notes,
    ) -> Result<Self> {
        let reading = || {
            let unit = Self::of_unix_time(ends[0])
                .filter(|&unit| Self::of_unix_time(ends[1]) == Some(unit))?;
            let [first, last] = ends.map(|end| decimal::scaled(end, unit.nanoseconds));
            let may_be_counter =
                unit != Self::NANOSECOND && ends.iter().all(|end| !end.contains('.'));
            let step =
                first?.abs_diff(last?) / count.saturating_sub(1).max(1) / SECOND.unsigned_abs();
            Some((unit, if may_be_counter { step } else { 0 }))
        };
        match reading() {
            Some((unit, ..2)) => Ok(unit),
            Some((unit, step @ ..900)) => {
                notes.warn(format!(
                    "{}: {what} states no unit and was read as Unix time in {unit}, with {step} s \
                     between samples. If that is wrong, use --time-unit",
                    path.display()
                ));
                Ok(unit)
            }
            _ => {
                let is_day =
                    |end: &&str| end.parse::<f64>().is_ok_and(|it| SHEET_DAYS.contains(&it));
                let besides = match ends.iter().all(is_day) {
                    true => {
                        ". If they are a spreadsheet's dates, format them as dates and save it again"
                    }
                    false => "",
                };
                let problem = format!(
                    "{what} states no unit, and times from {} to {} could be in several. Give it \
                     with --time-unit s, ms, us or ns{besides}",
                    ends[0], ends[1]
                );
                Err(Error::file(path, problem))
            }
        }
    }
}

impl std::fmt::Display for TimeUnit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name)
    }
}

impl std::str::FromStr for TimeUnit {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        Self::named(word).ok_or_else(|| format!("{word:?} is not one of s, ms, us, ns"))
    }
}
