//! The rows' times, in nanoseconds.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch};
use arrow_schema::DataType;
use ca3_core::{Clock, Ratio, Stream, TimeColumn, TimeKind, arrays};
use ca3_format::{Error, Notes, Result};
use ca3_ingest::time::date::{self, DateOrder};
use ca3_ingest::time::folds::Folds;
use ca3_ingest::time::form::{Form, NOT_A_TIME, Outline, TOO_LARGE};
use ca3_ingest::time::wraps::{self, Counter};
use ca3_ingest::time::{Era, READ_AS_UTC, SECOND, Shifts, TimeOptions, TimeUnit, Zone, padding};
use ca3_tables::ParquetFile;

use super::cells;
use super::column::{Column, Projection};

/// The one or two columns whose sum is each row's time.
pub(super) struct Times {
    parts: Vec<Part>,
    /// The zone of dates that state none.
    zone: Option<Zone>,
    era: Era,
    shifts: Shifts,
}

struct Part {
    column: Column,
    form: Form,
    /// Its first value, if it is a text.
    first: String,
}

/// What one pass over a column of times finds.
#[derive(Default)]
struct Found {
    /// The first value and the last, as text.
    ends: Option<[String; 2]>,
    order: Option<DateOrder>,
    /// The first values of a column of text.
    texts: Vec<String>,
}

impl Times {
    pub fn survey(
        file: &ParquetFile,
        columns: Vec<Column>,
        options: &TimeOptions,
        notes: &mut Notes,
    ) -> Result<Self> {
        let headings: Vec<_> = columns.iter().map(|column| &column.heading).collect();
        let zone = options.for_column(&headings, None).zone;
        let (mut parts, mut era) = (Vec::new(), Era::Relative);
        // A day's offset may not be that of its midnight, so a date and a time of day are added up first.
        let of_parts =
            TimeOptions { zone: zone.clone().filter(|_| columns.len() == 1), ..*options };
        for column in columns {
            let (part, own_era) = Part::survey(file, column, &of_parts, notes)?;
            era = if own_era == Era::Relative { era } else { own_era };
            parts.push(part);
        }
        if era == Era::Local && zone.is_none() {
            notes.warn(format!("{}: {READ_AS_UTC}", file.path().display()));
        }
        let mut times = Self { parts, zone, era, shifts: Shifts::default() };
        if options.is_corrected {
            times.shifts = times.in_order(file, options, notes)?;
        }
        Ok(times)
    }

    /// What the order of the rows adds to their times.
    fn in_order(
        &self,
        file: &ParquetFile,
        options: &TimeOptions,
        notes: &mut Notes,
    ) -> Result<Shifts> {
        let Part { column, form, first } = &self.parts[0];
        let what = format!("the column {:?} of {}", column.heading.text, file.path().display());
        let local = self.zone.as_ref().filter(|_| self.era == Era::Local);
        if let Some(mut folds) = Folds::of(local).or_else(|| form.folds(first)) {
            self.each(file, |row, time| folds.observe(row, time))?;
            return Ok(folds.finish(&what, notes));
        }
        let counter = match cells::meant(&column.stored, column.hint.data_type()) {
            _ if self.era != Era::Relative => None,
            DataType::Time32(_) | DataType::Time64(_) => Some(Counter::new(what, None)),
            _ => form.counter([0; 2], what),
        };
        let Some(mut counter) = counter else { return Ok(Shifts::default()) };
        self.each(file, |row, time| counter.observe(row, time))?;
        Ok(wraps::unwrap(&[&counter], options.wrap, notes).pop().unwrap_or_default())
    }

    /// Gives the number and the time of each row that has one to `take`.
    fn each(&self, file: &ParquetFile, mut take: impl FnMut(u64, i64)) -> Result<()> {
        let (projection, mut row) = (Projection::of(self.parts.iter().map(|part| &part.column)), 0);
        for rows in projection.read(file, 0..file.row_count())? {
            for time in &self.read(file, &projection, &rows?, row as i64)? {
                time.into_iter().for_each(|time| take(row, time));
                row += 1;
            }
        }
        Ok(())
    }

    /// Adds what the times say about themselves.
    pub fn describe(&self, stream: &mut Stream, clock: &mut Clock) {
        clock.utc_epoch_ns = (self.era != Era::Relative).then_some(0);
        for (column, tick) in self.floats() {
            let (name, clock) = (&column.heading.name, Some(clock.name.clone()));
            stream.times.push(TimeColumn::new(name, TimeKind::F64, tick, clock));
        }
        for Part { column, .. } in &self.parts {
            if let DataType::Timestamp(_, Some(zone)) = column.hint.data_type() {
                stream.metadata.push(("time_zone".to_owned(), zone.to_string()));
            }
            let mut pairs: Vec<_> = column.hint.metadata().iter().collect();
            pairs.sort();
            let named = |(key, value): (_, &String)| {
                (format!("{}.{key}", column.heading.name), value.clone())
            };
            stream.metadata.extend(pairs.into_iter().map(named));
        }
    }

    /// The further time columns of [`Self::describe`]: floats, which rounding to nanoseconds would lose.
    pub fn originals(&self, projection: &Projection, rows: &RecordBatch) -> Result<Vec<ArrayRef>> {
        let original = |(column, _)| {
            let numbers = arrays::numbers(&projection.values(column, rows)?)?;
            Ok(Arc::new(Float64Array::from(numbers)) as ArrayRef)
        };
        self.floats().map(original).collect()
    }

    fn floats(&self) -> impl Iterator<Item = (&Column, Ratio)> {
        self.parts.iter().filter_map(|Part { column, form, .. }| match form {
            Form::Count(unit) if column.stored.is_floating() => Some((
                column,
                Ratio::new(unit.nanoseconds().unsigned_abs(), SECOND.unsigned_abs())?,
            )),
            _ => None,
        })
    }

    /// Null for a row that has no time.
    pub fn read(
        &self,
        file: &ParquetFile,
        projection: &Projection,
        rows: &RecordBatch,
        first_row: i64,
    ) -> Result<Int64Array> {
        let mut times = vec![Some(0_i64); rows.num_rows()];
        for Part { column, form, .. } in &self.parts {
            let mut add = |row: usize, text: Option<&str>, part: Option<Result<i64, &str>>| {
                let sum =
                    |(time, part): (i64, Result<i64, _>)| time.checked_add(part?).ok_or(TOO_LARGE);
                times[row] = times[row].zip(part).map(sum).transpose().map_err(|why| {
                    let (name, row) = (&column.heading.text, first_row + row as i64);
                    let what = text.map_or("the time".to_owned(), |text| format!("{text:?}"));
                    Error::file(file.path(), format!("column {name:?}, row {row}: {what} {why}"))
                })?;
                Ok::<_, Error>(())
            };
            let values = projection.values(column, rows)?;
            if let (Some(counts), Form::Count(unit)) = (cells::integers(&values)?, form) {
                let scaled = |count: i64| {
                    count
                        .checked_mul(unit.nanoseconds())
                        .filter(|&it| it != i64::MAX)
                        .ok_or(TOO_LARGE)
                };
                counts
                    .into_iter()
                    .enumerate()
                    .try_for_each(|(row, it)| add(row, None, it.map(scaled)))?;
                continue;
            }
            let read = |text: &str| match form {
                Form::Count(_) if !text.parse().is_ok_and(f64::is_finite) => Err(NOT_A_TIME),
                _ => form.read(text, None),
            };
            for (row, text) in cells::texts(&values).iter().flatten().enumerate() {
                let text = text.map(str::trim).filter(|text| !text.is_empty());
                add(row, text, text.map(read))?;
            }
        }
        // Dates in one column of text are read in their zone, and so are never local where one is given.
        let zone = self.zone.as_ref().filter(|_| self.era == Era::Local);
        if zone.is_some() || !self.shifts.is_empty() {
            for (row, time) in (first_row..).zip(&mut times) {
                let Some(time) = time else { continue };
                let utc = zone.map_or(Ok(*time), |zone| zone.utc(*time));
                let utc = utc.map_err(|why| {
                    Error::file(file.path(), format!("row {row}: the time {why}"))
                })?;
                *time = utc.saturating_add(self.shifts.at(row as u64));
            }
        }
        Ok(times.into())
    }
}

impl Part {
    /// How a column is read, and what it counts from.
    fn survey(
        file: &ParquetFile,
        column: Column,
        options: &TimeOptions,
        notes: &mut Notes,
    ) -> Result<(Self, Era)> {
        let meant = cells::meant(&column.stored, column.hint.data_type());
        if let Some((code, _)) = cells::counted_unit(meant) {
            let era = match meant {
                DataType::Timestamp(_, Some(_)) => Era::Unix,
                DataType::Timestamp(..) | DataType::Date32 | DataType::Date64 => Era::Local,
                _ => Era::Relative,
            };
            let form = Form::Count(TimeUnit::named(code).unwrap_or(TimeUnit::DAY));
            return Ok((Self { column, form, first: String::new() }, era));
        }
        let Found { ends: Some([first, last]), order, texts } = scan(file, &column)? else {
            let form = Form::Count(TimeUnit::NANOSECOND);
            return Ok((Self { column, form, first: String::new() }, Era::Relative));
        };
        let outline = Outline {
            path: file.path(),
            name: &column.heading.text,
            ends: [&first, &last],
            first_time_of_day: None,
            rows: file.row_count(),
            options: &options.for_column(&[&column.heading], order),
        };
        let mut form = Form::of(outline, notes)?;
        if options.is_corrected && matches!(form, Form::Count(TimeUnit::SECOND)) {
            let what = format!("the column {:?} of {}", column.heading.text, file.path().display());
            form = padding::form_of_seconds(
                &Vec::from_iter(texts.iter().map(String::as_str)),
                true,
                &what,
                notes,
            );
        }
        let ends = [&first, &last].map(|end| form.read(end, None).unwrap_or(0));
        let era = if let Form::TimeOfDay = form { Era::Relative } else { form.era(ends) };
        Ok((Self { column, form, first }, era))
    }
}

fn scan(file: &ParquetFile, column: &Column) -> Result<Found, Error> {
    let (projection, mut found) = (Projection::of([column]), Found::default());
    for rows in projection.read(file, 0..file.row_count())? {
        let values = projection.values(column, &rows?)?;
        let ends = match (cells::integers(&values)?, cells::texts(&values)) {
            (Some(counts), _) => ends_of(counts.iter().flatten()),
            (_, Some(texts)) => {
                let texts =
                    || texts.iter().flatten().map(str::trim).filter(|text| !text.is_empty());
                if column.stored == DataType::Utf8 {
                    found.order = found.order.or_else(|| texts().find_map(date::forced_order));
                    found.texts.extend(
                        texts().take(padding::ENOUGH - found.texts.len()).map(str::to_owned),
                    );
                }
                ends_of(texts())
            }
            _ => None,
        };
        if let Some([first, last]) = ends {
            found.ends = Some([found.ends.map_or(first, |[earliest, _]| earliest), last]);
        }
    }
    Ok(found)
}

fn ends_of<T: ToString>(mut values: impl Iterator<Item = T>) -> Option<[String; 2]> {
    let first = values.next()?.to_string();
    let last = values.last().map_or_else(|| first.clone(), |last| last.to_string());
    Some([first, last])
}
