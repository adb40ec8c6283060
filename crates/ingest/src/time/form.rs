//! How the texts in a column of times are read.

use std::path::Path;

use ca3_format::{Notes, Result};

use super::date::{DateOrder, Stamp, clock_reading};
use super::folds::Folds;
use super::wraps::Counter;
use super::zone::split_name;
use super::{Era, TimeOptions, TimeUnit, Zone, decimal, padding};

/// Completes a sentence about a cell.
pub const NOT_A_TIME: &str = "is not a time such as 12.5 or 2024-03-05T10:00:00Z. Correct or remove the \
                              row, or name another column with --time-column";
/// Completes a sentence about a cell.
pub const TOO_LARGE: &str =
    "is more than 292 years from zero, which is too large. Correct it, or its unit";

/// The way in which a column gives its times.
#[derive(Debug, Clone)]
pub enum Form {
    /// Numbers in a unit.
    Count(TimeUnit),
    /// Seconds whose fraction lacks the leading zeros that give it so many digits.
    Unpadded(u32),
    /// `10:00:01.5`.
    TimeOfDay,
    /// Dates, with or without their time of day.
    Date {
        /// The order in those that allow two.
        order: Option<DateOrder>,
        /// The zone of those that state none.
        zone: Option<Zone>,
        /// Whether the first states its zone.
        is_zoned: bool,
    },
}

/// What is known of a column before it is read.
#[derive(Debug, Clone, Copy)]
pub struct Outline<'a> {
    /// Its file.
    pub path: &'a Path,
    /// Its name in messages.
    pub name: &'a str,
    /// The first time and the last. Numbers have a point as their mark.
    pub ends: [&'a str; 2],
    /// The time of day of the first, if that is in another column.
    pub first_time_of_day: Option<&'a str>,
    /// How many times there are.
    pub rows: u64,
    /// What the file itself settles, or else the flags.
    pub options: &'a TimeOptions,
}

impl Form {
    /// The form of a column's first time. The unit of numbers may have to follow from their size.
    pub fn of(column: Outline<'_>, notes: &mut Notes) -> Result<Self> {
        let Outline { path, name, ends, first_time_of_day, rows, options } = column;
        let (first, zone_name) = split_name(ends[0]);
        if Stamp::read(first).is_some() {
            let is_zoned = stamp(first, first_time_of_day).is_some_and(|it| it.zone.is_some());
            let own = zone_name.filter(|name| name.contains('/')).and_then(Zone::parse);
            let zone = own.or_else(|| options.zone.clone());
            return Ok(Self::Date { order: options.date_order, zone, is_zoned });
        } else if clock_reading(ends[0]).is_some() {
            return Ok(Self::TimeOfDay);
        }
        let by_size =
            || TimeUnit::by_size(ends, rows, path, &format!("the column {name:?}"), notes);
        Ok(Self::Count(options.unit.map_or_else(by_size, Ok)?))
    }

    /// A time in nanoseconds, or the rest of a sentence about its text. A count must be known to be a number.
    #[inline]
    pub fn read(&self, text: &str, time_of_day: Option<&str>) -> Result<i64, &'static str> {
        match *self {
            Self::Count(unit) => decimal::scaled(text, unit.nanoseconds()).ok_or(TOO_LARGE),
            Self::Unpadded(width) => padding::read(text, width).ok_or(NOT_A_TIME),
            Self::TimeOfDay => clock_reading(text).ok_or(NOT_A_TIME),
            Self::Date { order, ref zone, is_zoned } => {
                let (text, zone_name) = split_name(text);
                match stamp(text, time_of_day).ok_or(NOT_A_TIME)? {
                    stamp if order.is_none() && stamp.needs_order() => Err(
                        "may start with the day or with the month. Say which with --date-order dmy or \
                         --date-order mdy",
                    ),
                    stamp if zone.is_none() && stamp.zone.is_some() != is_zoned => Err(
                        "is among dates of which only some state their zone. Give that of the others with \
                         --time-zone",
                    ),
                    stamp => {
                        let time = stamp.unix_ns(order, 0).ok_or(NOT_A_TIME)?;
                        match (stamp.zone, zone_name, zone) {
                            (None, Some(name), _) => Zone::utc_by_name(zone.as_ref(), time, name),
                            (None, None, Some(zone)) => zone.utc(time),
                            _ => Ok(time),
                        }
                    }
                }
            }
        }
    }

    /// What times of this form count from, given the first and the last.
    pub fn era(&self, ends: [i64; 2]) -> Era {
        match self {
            Self::Date { zone: None, is_zoned: false, .. } => Era::Local,
            Self::Date { .. } => Era::Unix,
            _ => Era::of(ends),
        }
    }

    /// The zone in which it reads dates that state no offset.
    pub fn zone(&self) -> Option<&Zone> {
        if let Self::Date { zone, .. } = self { zone.as_ref() } else { None }
    }

    /// What must see a column of dates in order, given its first.
    pub fn folds(&self, first: &str) -> Option<Folds> {
        let is_explicit = matches!(self, Self::Date { is_zoned: true, .. })
            || split_name(first).1.is_some_and(|name| !name.contains('/'));
        Folds::of(self.zone().filter(|_| !is_explicit))
    }

    /// What must see other times in order, given the first and the last. `what` names them in messages.
    pub fn counter(&self, ends: [i64; 2], what: String) -> Option<Counter> {
        let unit = match self {
            _ if self.era(ends) != Era::Relative => return None,
            Self::Count(unit) => Some(unit.nanoseconds()),
            Self::Unpadded(_) => Some(TimeUnit::SECOND.nanoseconds()),
            _ => None,
        };
        Some(Counter::new(what, unit))
    }
}

fn stamp(text: &str, time_of_day: Option<&str>) -> Option<Stamp> {
    let stamp = Stamp::read(text)?;
    time_of_day.map_or(Some(stamp), |time| stamp.at(time))
}
