//! Reads the times in a table's rows.

use ca3_format::{Notes, Result};
use ca3_ingest::time::form::{Form, NOT_A_TIME, Outline};
use ca3_ingest::time::wraps::Counter;
use ca3_ingest::time::{padding, zone};

use super::columns::TimeCells;
use super::date::{self, DateOrder};
use super::{Era, SECOND, Shifts, TimeUnit, decimal, names};
use crate::options::Options;
use crate::table::cell::{Mark, Number, Traits};
use crate::table::records::unquote;
use crate::table::{Survey, Table, quoted};

/// Gives the time of a row in nanoseconds.
#[derive(Debug, Clone)]
pub struct TimeReader {
    cells: TimeCells,
    name: String,
    /// For whole seconds beside their fraction, the form of the fraction.
    form: Form,
    mark: Mark,
    /// The times of the first row and the last.
    pub ends: Option<[i64; 2]>,
    /// What the order of the rows adds to what [`Self::read`] gives.
    pub shifts: Shifts,
    /// For times that may start again. Only all those of a clock together tell.
    pub counter: Option<Counter>,
}

/// What settles the form of a table's times.
#[derive(Clone, Copy)]
pub struct TimeContext<'a> {
    pub table: &'a Table,
    pub survey: &'a Survey,
    pub options: &'a Options,
    /// The unit in recording.toml, which outranks the header's.
    pub stated_unit: Option<TimeUnit>,
}

impl TimeReader {
    /// `fallback` is the unit of a related column, for numbers that state none.
    pub fn new(
        context: TimeContext<'_>,
        cells: TimeCells,
        fallback: Option<TimeUnit>,
        notes: &mut Notes,
    ) -> Result<Self> {
        let TimeContext { table, survey, .. } = context;
        let name = table.column_name(cells.column);
        let mut reader = Self::unsettled(cells, name, Form::TimeOfDay, Mark::Point);
        let Some(rows) = &survey.ends else { return Ok(reader) };
        reader.settle_form(context, rows, fallback, notes)?;
        let ends = rows
            .each_ref()
            .map(|row| reader.read(&row.iter().map(String::as_str).collect::<Vec<_>>()));
        // A row that cannot be read is reported with its line when all are read.
        if let [Ok(first), Ok(last)] = ends {
            reader.ends = Some([first, last]);
        }
        Ok(reader)
    }

    fn unsettled(cells: TimeCells, name: String, form: Form, mark: Mark) -> Self {
        Self { cells, name, form, mark, ends: None, shifts: Shifts::default(), counter: None }
    }

    /// The same for a column that rises from row to row, with what follows from that.
    pub fn in_order(context: TimeContext<'_>, cells: TimeCells, notes: &mut Notes) -> Result<Self> {
        let TimeContext { table, survey, options, .. } = context;
        let mut reader = Self::new(context, cells, None, notes)?;
        let (Some(ends), Some([first, _])) = (reader.ends, &survey.ends) else { return Ok(reader) };
        let what = reader.what(table);
        if let Some(mut folds) = reader.form.folds(&first[cells.column]) {
            reader.each(table, |row, time| folds.observe(row, time))?;
            reader.shifts = folds.finish(&what, notes);
        } else if let Some(mut counter) = reader.form.counter(ends, what)
            && options.times.is_corrected
        {
            match survey.glance.is_some_and(|glance| glance.rises) && cells.rest.is_none() {
                true => (0..).zip(ends).for_each(|(row, time)| counter.observe(row, time)),
                false => reader.each(table, |row, time| counter.observe(row, time))?,
            }
            reader.counter = Some(counter);
        }
        Ok(reader)
    }

    fn what(&self, table: &Table) -> String {
        format!("the column {:?} of {}", self.name, table.path.display())
    }

    /// Gives each row's number and its time, with the shifts, to `take`.
    pub fn each(&self, table: &Table, mut take: impl FnMut(u64, i64) + Send) -> Result<()> {
        let mut next = 0;
        let take_all = |mut times: Vec<i64>| {
            self.shifts.apply(next, &mut times, 1);
            for time in times {
                take(next, time);
                next += 1;
            }
        };
        table.map_rows(|row| self.read(row), take_all)
    }

    /// The end of an interval, given it and its start as they are read, and the shift of that start. `None` if
    /// no reading of it comes after the start.
    pub fn end_after(&self, start: i64, end: i64, shift: i64) -> Option<i64> {
        let start = start.checked_add(shift)?;
        let readings = match self.form.zone() {
            Some(zone) if end < start => [None, zone.repeat_of(end)],
            Some(_) => [Some(end), None],
            None => {
                let day =
                    matches!(self.form, Form::TimeOfDay).then_some(TimeUnit::DAY.nanoseconds());
                let end = end.checked_add(shift)?;
                let period = self
                    .shifts
                    .period
                    .or(day)
                    .filter(|period| start.saturating_sub(end) > period / 2);
                [Some(end), period.and_then(|period| end.checked_add(period))]
            }
        };
        readings.into_iter().flatten().find(|&end| end >= start)
    }

    /// A reader of lengths of time, whose size says nothing about their unit.
    pub fn of_lengths(context: TimeContext<'_>, column: usize) -> Result<Self> {
        let TimeContext { table, survey, options, .. } = context;
        let name = table.column_name(column);
        let unit =
            names::unit(&table.headings()[column]).or(options.times.unit).ok_or_else(|| {
                table.error(format!("the column {name:?} states no unit. Give it with --time-unit"))
            })?;
        let (form, mark) = (Form::Count(unit), table.mark(survey, column, options.decimal)?);
        Ok(Self::unsettled(TimeCells { column, rest: None }, name, form, mark))
    }

    /// `rows` are the first and the last.
    fn settle_form(
        &mut self,
        context: TimeContext<'_>,
        rows: &[Vec<String>; 2],
        fallback: Option<TimeUnit>,
        notes: &mut Notes,
    ) -> Result<()> {
        let TimeContext { table, survey, options, stated_unit } = context;
        let (TimeCells { column, rest }, name) = (self.cells, &self.name);
        let (found, mut ends) =
            (&survey.columns[column], rows.each_ref().map(|row| row[column].as_str().into()));
        if let Some(rest) = rest.filter(|_| date::Stamp::read(&rows[0][column]).is_none()) {
            let fraction = names::unit(&table.headings()[rest]).unwrap_or(TimeUnit::NANOSECOND);
            self.form = Form::Count(fraction);
            return Ok(());
        } else if !date::is_date_or_time(zone::split_name(&rows[0][column]).0) {
            self.mark = table.mark(survey, column, options.decimal)?;
            if let Some(stray) = found.example(self.mark, Traits::TEXT | Traits::ABSENT) {
                return Err(table.error_at(stray.line, self.blame(&stray.text, NOT_A_TIME)));
            }
            let number = |row| Number::read(row, self.mark).map(|it| it.text).unwrap_or_default();
            ends = rows.each_ref().map(|row| number(&row[column]));
        }
        let allows = |order| found.traits(Mark::Point).has(order);
        let order = match (allows(Traits::DAY_FIRST), allows(Traits::MONTH_FIRST)) {
            (true, false) => Some(DateOrder::DayFirst),
            (false, true) => Some(DateOrder::MonthFirst),
            (true, true) if options.times.date_order.is_none() => {
                return Err(table.error(format!(
                    "some dates in the column {name:?} start with the day, and some with the month. \
                     Correct them, or say which with --date-order dmy or --date-order mdy"
                )));
            }
            _ => None,
        };
        let headings: Vec<_> = self.cells.columns().map(|at| &table.headings()[at]).collect();
        let mut options = options.times.for_column(&headings, order);
        options.unit = stated_unit.or(names::unit(headings[0])).or(fallback).or(options.unit);
        let outline = Outline {
            path: &table.path,
            name,
            ends: [&ends[0], &ends[1]],
            first_time_of_day: rest.map(|rest| rows[0][rest].as_str()),
            rows: survey.rows,
            options: &options,
        };
        self.form = Form::of(outline, notes)?;
        let glance = survey.glance.filter(|glance| glance.column == column);
        if options.is_corrected
            && self.unit() == Some(TimeUnit::SECOND)
            && self.mark == Mark::Point
            && glance.is_none_or(|glance| glance.fractions.width().is_some())
        {
            let mut cells = Vec::new();
            table.map_rows(
                |row| Ok(unquote(row[column]).trim().to_owned()),
                |more| cells.extend(more.into_iter().take(padding::ENOUGH - cells.len())),
            )?;
            let cells: Vec<_> = cells.iter().map(String::as_str).collect();
            self.form = padding::form_of_seconds(&cells, true, &self.what(table), notes);
        }
        Ok(())
    }

    pub fn unit(&self) -> Option<TimeUnit> {
        match (&self.form, self.cells.rest) {
            (Form::Count(unit), None) => Some(*unit),
            (Form::Unpadded(_), _) => Some(TimeUnit::SECOND),
            _ => None,
        }
    }

    /// What its times count from; `None` if there are none.
    pub fn era(&self) -> Option<Era> {
        Some(self.form.era(self.ends?))
    }

    #[inline]
    pub fn read(&self, row: &[&str]) -> Result<i64, String> {
        let (cell, rest) =
            (unquote(row[self.cells.column]), self.cells.rest.map(|at| unquote(row[at])));
        let (cell, rest) = (cell.trim(), rest.as_deref().map(str::trim));
        let count =
            |cell| self.form.read(&Number::read(cell, self.mark).ok_or(NOT_A_TIME)?.text, None);
        let time = match (&self.form, rest) {
            (Form::Count(_), None) => count(cell),
            (Form::Count(_), Some(rest)) => count(rest).and_then(|part| {
                let whole = Number::read(cell, Mark::Point).filter(|_| (0..SECOND).contains(&part));
                whole
                    .and_then(|it| decimal::scaled(&it.text, SECOND)?.checked_add(part))
                    .ok_or(NOT_A_TIME)
            }),
            (form, _) => form.read(cell, rest),
        };
        time.map_err(|why| {
            let cells: Vec<_> = [cell].into_iter().chain(rest).collect();
            self.blame(&quoted(&cells.join(" ")), why)
        })
    }

    fn blame(&self, quoted_cell: &str, why: &str) -> String {
        format!("{quoted_cell} in the column {:?} {why}", self.name)
    }
}
