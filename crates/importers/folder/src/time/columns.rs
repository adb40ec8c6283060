//! Finds the columns that hold a table's times.

use ca3_format::Result;

use super::date::{Stamp, clock_reading};
use super::names::{self, Rank};
use super::{TimeUnit, choice};
use crate::options::Options;
use crate::settings::StreamSettings;
use crate::table::Table;
use crate::table::cell::{Mark, Number};

/// The one or two columns that together give a time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TimeCells {
    pub column: usize,
    /// The time of day of a date, or the nanoseconds of whole seconds.
    pub rest: Option<usize>,
}

impl TimeCells {
    /// The time that a column is the whole of, or a half of.
    pub fn around(table: &Table, column: usize) -> Self {
        let is_pair = |&first: &usize| {
            let headings = table.headings();
            let is_day = |cell: &str| Stamp::read(cell).is_some_and(|stamp| stamp.time.is_none());
            let is_hour = |cell: &str| cell.contains(':') && Stamp::read(cell).is_none();
            first + 1 < headings.len()
                && (names::are_seconds_and_fraction(&headings[first], &headings[first + 1])
                    || (mostly(table, first, is_day) && mostly(table, first + 1, is_hour)))
        };
        match [Some(column), column.checked_sub(1)].into_iter().flatten().find(is_pair) {
            Some(first) => Self { column: first, rest: Some(first + 1) },
            None => Self { column, rest: None },
        }
    }

    pub fn columns(self) -> impl Iterator<Item = usize> {
        [self.column].into_iter().chain(self.rest)
    }
}

/// When each row is, and for intervals when it ends.
#[derive(Debug, Clone, Copy)]
pub struct TimeColumns {
    pub time: TimeCells,
    pub end: Option<TimeCells>,
}

impl TimeColumns {
    /// `None` if no column looks like a time; an error if several do.
    pub fn find(
        table: &Table,
        settings: &StreamSettings,
        options: &Options,
    ) -> Result<Option<Self>> {
        let stated = |word: &Option<String>| {
            word.as_ref().map(|word| table.require_column(word)).transpose()
        };
        let flagged = options.time_column.as_ref().and_then(|word| table.find_column(word));
        let only = |test: fn(&_) -> bool| {
            let found = (0..table.headings().len()).filter(|&at| test(&table.headings()[at]));
            ca3_ingest::only(found).filter(|&at| holds_times(table, at))
        };
        let bounds = only(names::is_start).zip(only(names::is_end));
        let has_plain_time = table.headings().iter().any(names::is_plain_time);
        let column = match (stated(&settings.time_column)?.or(flagged), bounds) {
            (Some(column), _) => column,
            (None, Some((start, _))) if !has_plain_time => start,
            (None, _) => match by_name(table)?.or_else(|| by_content(table)) {
                Some(column) => column,
                None => return Ok(None),
            },
        };
        let own_end = bounds.filter(|&(start, _)| start == column && settings.may_be_intervals());
        let end = stated(&settings.end_column)?.or(own_end.map(|(_, end)| end));
        let around = |column| TimeCells::around(table, column);
        Ok(Some(Self { time: around(column), end: end.map(around) }))
    }

    pub fn columns(self) -> impl Iterator<Item = usize> {
        self.time.columns().chain(self.end.into_iter().flat_map(TimeCells::columns))
    }
}

fn by_name(table: &Table) -> Result<Option<usize>> {
    let ranked = table.headings().iter().enumerate().filter_map(|(column, heading)| {
        let cells = TimeCells::around(table, column);
        let is_stamp = cells.rest.is_some().then_some(Rank::Compound);
        let is_start = names::is_start(heading).then_some(Rank::Hint);
        let rank = names::rank(heading).max(is_stamp).max(is_start)?;
        let is_credible = match rank {
            Rank::Plain => true,
            _ if cells.rest.is_some() => true,
            _ => holds_times(table, column) && rises(table, column),
        };
        is_credible.then_some((rank, cells.column))
    });
    choice::strongest(&ranked.collect::<Vec<_>>(), |column| table.column_name(column))
        .map_err(|problem| table.error(problem))
}

/// Dates, else Unix times, else the one column of a file with no header.
fn by_content(table: &Table) -> Option<usize> {
    let columns = || 0..table.headings().len();
    let is_unix =
        |cell: &str| number(cell).is_some_and(|number| TimeUnit::of_unix_time(&number).is_some());
    let only = |test: &dyn Fn(&str) -> bool| {
        ca3_ingest::only(columns().filter(|&at| mostly(table, at, test) && rises(table, at)))
    };
    let is_bare_list = table.layout.header.is_none() && columns().len() == 1;
    only(&|cell| Stamp::read(cell).is_some_and(|stamp| stamp.time.is_some()))
        .or_else(|| only(&is_unix).filter(|&at| at <= 1))
        .or_else(|| only(&|cell| clock_reading(cell).is_some()))
        .or(is_bare_list.then_some(0))
}

fn number(cell: &str) -> Option<String> {
    let number = Number::read(cell, Mark::Point).or_else(|| Number::read(cell, Mark::Comma))?;
    Some(number.text.into_owned())
}

fn mostly(table: &Table, column: usize, test: impl Fn(&str) -> bool) -> bool {
    table.sample(column).filter(|cell| test(cell)).count() * 2 > table.layout.sample.len()
}

fn holds_times(table: &Table, column: usize) -> bool {
    let is_time = |cell: &str| number(cell).is_some() || super::date::is_date_or_time(cell);
    table.layout.sample.is_empty() || mostly(table, column, is_time)
}

/// Dates pass as they are.
fn rises(table: &Table, column: usize) -> bool {
    let values = table.sample(column).filter_map(|cell| number(cell)?.parse().ok());
    choice::rises(&values.collect::<Vec<_>>())
}
