//! Reads the times in a table's rows.

use ca3_format::{Notes, Result};

use super::columns::TimeCells;
use super::date::{DateOrder, Stamp, clock_reading};
use super::{Era, SECOND, TimeUnit, decimal, names};
use crate::options::Options;
use crate::table::cell::{Mark, Number, Traits};
use crate::table::records::unquote;
use crate::table::{Survey, Table, quoted};

#[derive(Debug, Clone, Copy)]
enum Form {
    Number { mark: Mark, unit: TimeUnit },
    SecondsAnd { fraction: TimeUnit },
    Date { order: Option<DateOrder>, zone: Option<i64>, is_zoned: bool },
    ClockReading,
}

/// Gives the time of a row in nanoseconds.
#[derive(Debug, Clone)]
pub struct TimeReader {
    cells: TimeCells,
    name: String,
    form: Form,
    /// The times of the first row and the last.
    pub ends: Option<[i64; 2]>,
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
        let mut reader = Self { cells, name, form: Form::ClockReading, ends: None };
        let Some(rows) = &survey.ends else { return Ok(reader) };
        let texts = rows.each_ref().map(|row| row[cells.column].as_str());
        reader.form = match (Stamp::read(texts[0]), cells.rest) {
            (Some(_), _) => reader.date_form(context, rows)?,
            (None, Some(rest)) => Form::SecondsAnd {
                fraction: names::unit(&table.headings()[rest]).unwrap_or(TimeUnit::NANOSECOND),
            },
            (None, None) if clock_reading(texts[0]).is_some() => Form::ClockReading,
            (None, None) => reader.number_form(context, texts, fallback, notes)?,
        };
        let ends = rows
            .each_ref()
            .map(|row| reader.read(&row.iter().map(String::as_str).collect::<Vec<_>>()));
        // A row that cannot be read is reported with its line when all are read.
        if let [Ok(first), Ok(last)] = ends {
            reader.ends = Some([first, last]);
            if last < first && matches!(reader.form, Form::ClockReading) {
                table.warn(notes, "its last time of day is before its first. If it runs past midnight, add the dates");
            }
        }
        Ok(reader)
    }

    /// A reader of lengths of time, whose size says nothing about their unit.
    pub fn of_lengths(context: TimeContext<'_>, column: usize) -> Result<Self> {
        let TimeContext { table, survey, options, .. } = context;
        let name = table.column_name(column);
        let unit =
            names::unit(&table.headings()[column]).or(options.time_unit).ok_or_else(|| {
                table.error(format!("the column {name:?} states no unit. Give it with --time-unit"))
            })?;
        let form = Form::Number { mark: table.mark(survey, column, options.decimal)?, unit };
        Ok(Self { cells: TimeCells { column, rest: None }, name, form, ends: None })
    }

    fn date_form(&self, context: TimeContext<'_>, rows: &[Vec<String>; 2]) -> Result<Form> {
        let TimeContext { table, survey, options, .. } = context;
        let stamps = rows.each_ref().map(|row| self.stamp(&row[self.cells.column], |at| &row[at]));
        let traits = survey.columns[self.cells.column].traits(Mark::Point);
        let order = match (traits.has(Traits::DAY_FIRST), traits.has(Traits::MONTH_FIRST)) {
            (true, false) => Some(DateOrder::DayFirst),
            (false, true) => Some(DateOrder::MonthFirst),
            _ => options.date_order,
        };
        let is_contradictory = traits.has(Traits::DAY_FIRST) && traits.has(Traits::MONTH_FIRST);
        if order.is_none()
            && (is_contradictory || stamps.iter().flatten().any(|stamp| stamp.needs_order()))
        {
            return Err(table.error(format!(
                "dates such as {} in the column {:?} may start with the day or with the month. Say which \
                 with --date-order dmy or --date-order mdy",
                quoted(&rows[0][self.cells.column]),
                self.name
            )));
        }
        let says_utc = self.cells.columns().any(|at| names::says_utc(&table.headings()[at]));
        let zone = says_utc.then_some(0).or(options.time_zone);
        Ok(Form::Date {
            order,
            zone,
            is_zoned: stamps[0].is_some_and(|stamp| stamp.zone.is_some()),
        })
    }

    fn number_form(
        &self,
        context: TimeContext<'_>,
        texts: [&str; 2],
        fallback: Option<TimeUnit>,
        notes: &mut Notes,
    ) -> Result<Form> {
        let TimeContext { table, survey, options, stated_unit } = context;
        let column = self.cells.column;
        let mark = table.mark(survey, column, options.decimal)?;
        let stray = survey.columns[column].example(mark, Traits::TEXT | Traits::ABSENT);
        if let Some(example) = stray {
            return Err(table.error_at(example.line, self.not_a_time(&example.text)));
        }
        let known = stated_unit
            .or(names::unit(&table.headings()[column]))
            .or(fallback)
            .or(options.time_unit);
        if let Some(unit) = known {
            return Ok(Form::Number { mark, unit });
        }
        let numbers = texts
            .map(|text| Number::read(text, mark).map(|number| number.text).unwrap_or_default());
        let subject = format!("the column {:?}", self.name);
        let unit = TimeUnit::by_size(
            [&numbers[0], &numbers[1]],
            survey.rows,
            &table.path,
            &subject,
            notes,
        )?;
        Ok(Form::Number { mark, unit })
    }

    pub fn unit(&self) -> Option<TimeUnit> {
        if let Form::Number { unit, .. } = self.form { Some(unit) } else { None }
    }

    /// What its times count from; `None` if there are none.
    pub fn era(&self) -> Option<Era> {
        let ends = self.ends?;
        Some(match self.form {
            Form::Date { zone: None, is_zoned: false, .. } => Era::Local,
            Form::Date { .. } => Era::Unix,
            _ => Era::of(ends),
        })
    }

    #[inline]
    pub fn read(&self, row: &[&str]) -> Result<i64, String> {
        let cell = unquote(row[self.cells.column]);
        let cell = cell.trim();
        let scaled =
            |cell: &str, mark, factor| decimal::scaled(&Number::read(cell, mark)?.text, factor);
        let time = match self.form {
            Form::Number { mark, unit } => match Number::read(cell, mark) {
                Some(number) => {
                    Some(decimal::scaled(&number.text, unit.nanoseconds()).ok_or_else(|| {
                        format!(
                            "the time {} is too large to be in {unit}. Correct it, or its unit",
                            quoted(cell)
                        )
                    })?)
                }
                None => None,
            },
            Form::SecondsAnd { fraction } => self.cells.rest.and_then(|rest| {
                let part = scaled(unquote(row[rest]).trim(), Mark::Point, fraction.nanoseconds())?;
                scaled(cell, Mark::Point, SECOND)?
                    .checked_add(Some(part).filter(|part| (0..SECOND).contains(part))?)
            }),
            Form::ClockReading => clock_reading(cell),
            Form::Date { order, zone, is_zoned } => {
                let stamp = self.stamp(cell, |at| row[at]);
                if zone.is_none() && stamp.is_some_and(|stamp| stamp.zone.is_some() != is_zoned) {
                    let cell = quoted(cell);
                    return Err(format!(
                        "{cell}: some dates state their zone and some do not. Give the zone of those \
                         that do not with --time-zone"
                    ));
                }
                stamp.and_then(|stamp| stamp.unix_ns(order, zone.unwrap_or(0)))
            }
        };
        time.ok_or_else(|| {
            let cells: Vec<_> = self.cells.columns().map(|at| unquote(row[at])).collect();
            self.not_a_time(&quoted(&cells.join(" ")))
        })
    }

    fn stamp<'a>(&self, cell: &str, other: impl Fn(usize) -> &'a str) -> Option<Stamp> {
        let stamp = Stamp::read(cell)?;
        self.cells.rest.map_or(Some(stamp), |rest| stamp.at(unquote(other(rest)).trim()))
    }

    fn not_a_time(&self, quoted_cell: &str) -> String {
        format!(
            "{quoted_cell} in the column {:?} is not a time such as 12.5 or \
             2024-03-05T10:00:00Z. Correct or remove the row, or name another column with --time-column",
            self.name
        )
    }
}
