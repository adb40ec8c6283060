//! The rows' times, in nanoseconds.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch};
use arrow_schema::DataType;
use ca3_core::{Clock, Ratio, Stream, TimeColumn, TimeKind, arrays};
use ca3_format::{Error, Notes, Result};
use ca3_ingest::time::date::{self, DateOrder};
use ca3_ingest::time::form::{Form, NOT_A_TIME, Outline, TOO_LARGE};
use ca3_ingest::time::{Era, READ_AS_UTC, SECOND, TimeOptions, TimeUnit};
use ca3_tables::ParquetFile;

use super::cells;
use super::column::{Column, Projection};

/// The one or two columns whose sum is each row's time.
pub(super) struct Times {
    parts: Vec<Part>,
    /// The zone of dates that state none, in nanoseconds ahead of UTC.
    zone: Option<i64>,
    era: Era,
}

struct Part {
    column: Column,
    form: Form,
}

/// What one pass over a column of times finds.
#[derive(Default)]
struct Found {
    /// The first value and the last, as text.
    ends: Option<[String; 2]>,
    order: Option<DateOrder>,
}

impl Times {
    pub fn survey(
        file: &ParquetFile,
        columns: Vec<Column>,
        options: TimeOptions,
        notes: &mut Notes,
    ) -> Result<Self> {
        let headings: Vec<_> = columns.iter().map(|column| &column.heading).collect();
        let zone = options.for_column(&headings, None).zone;
        let (mut parts, mut era) = (Vec::new(), Era::Relative);
        for column in columns {
            let (form, own_era) = form(file, &column, TimeOptions { zone, ..options }, notes)?;
            era = if own_era == Era::Relative { era } else { own_era };
            parts.push(Part { column, form });
        }
        if era == Era::Local && zone.is_none() {
            notes.warn(format!("{}: {READ_AS_UTC}", file.path().display()));
        }
        Ok(Self { parts, zone, era })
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
        self.parts.iter().filter_map(|Part { column, form }| match form {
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
        // Dates in text are read in their zone, and so are never local where one is given.
        let zone = self.zone.filter(|_| self.era == Era::Local);
        let mut times = vec![Some(-zone.unwrap_or(0)); rows.num_rows()];
        for Part { column, form } in &self.parts {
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
        Ok(times.into())
    }
}

/// How a column is read, and what it counts from.
fn form(
    file: &ParquetFile,
    column: &Column,
    options: TimeOptions,
    notes: &mut Notes,
) -> Result<(Form, Era)> {
    let meant = cells::meant(&column.stored, column.hint.data_type());
    if let Some((code, _)) = cells::counted_unit(meant) {
        let era = match meant {
            DataType::Timestamp(_, Some(_)) => Era::Unix,
            DataType::Timestamp(..) | DataType::Date32 | DataType::Date64 => Era::Local,
            _ => Era::Relative,
        };
        return Ok((Form::Count(TimeUnit::named(code).unwrap_or(TimeUnit::DAY)), era));
    }
    let Found { ends: Some([first, last]), order } = scan(file, column)? else {
        return Ok((Form::Count(TimeUnit::NANOSECOND), Era::Relative));
    };
    let outline = Outline {
        path: file.path(),
        name: &column.heading.text,
        ends: [&first, &last],
        first_time_of_day: None,
        rows: file.row_count(),
        options: &options.for_column(&[&column.heading], order),
    };
    let form = Form::of(outline, notes)?;
    let ends = [first, last].map(|end| form.read(&end, None).unwrap_or(0));
    Ok((form, if let Form::TimeOfDay = form { Era::Relative } else { form.era(ends) }))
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
