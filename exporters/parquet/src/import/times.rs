//! The rows' times, in nanoseconds.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch};
use arrow_schema::DataType;
use ca3_core::{Clock, Ratio, Stream, TimeColumn, TimeKind, arrays};
use ca3_format::{Error, Notes, Result};
use ca3_ingest::time::date::{self, DateOrder, Stamp, clock_reading};
use ca3_ingest::time::{Era, SECOND, TimeOptions, TimeUnit, decimal, names};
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
    reading: Reading,
}

#[derive(Clone, Copy)]
enum Reading {
    /// Numbers, each of so many nanoseconds.
    Count(i64),
    Date {
        order: Option<DateOrder>,
        is_zoned: bool,
    },
    TimeOfDay,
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
        let says_utc = columns.iter().any(|column| names::says_utc(&column.heading));
        let (mut parts, mut era) = (Vec::new(), Era::Relative);
        for column in columns {
            let (reading, own_era) = reading(file, &column, options, notes)?;
            era = if own_era == Era::Relative { era } else { own_era };
            parts.push(Part { column, reading });
        }
        let zone = says_utc.then_some(0).or(options.zone);
        if era == Era::Local && zone.is_none() {
            notes.warn(format!(
                "{}: its dates state no zone and were read as UTC. For another, use --time-zone",
                file.path().display()
            ));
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
        self.parts.iter().filter_map(|Part { column, reading }| match *reading {
            Reading::Count(length) if column.stored.is_floating() => {
                Some((column, Ratio::new(length.unsigned_abs(), SECOND.unsigned_abs())?))
            }
            _ => None,
        })
    }

    /// Null for a row that has no time.
    pub fn read(
        &self,
        projection: &Projection,
        rows: &RecordBatch,
        first_row: i64,
    ) -> Result<Int64Array, String> {
        let is_dated_text =
            self.parts.iter().any(|part| matches!(part.reading, Reading::Date { .. }));
        let zone = self.zone.filter(|_| self.era == Era::Local && !is_dated_text);
        let mut times = vec![Some(-zone.unwrap_or(0)); rows.num_rows()];
        for Part { column, reading } in &self.parts {
            let mut add = |row: usize, part: Option<Result<i64, String>>| {
                let sum = |(time, part): (i64, Result<i64, _>)| {
                    time.checked_add(part?).ok_or_else(too_large)
                };
                let sum = times[row].zip(part).map(sum).transpose();
                let (name, row_in_file) = (&column.heading.text, first_row + row as i64);
                times[row] =
                    sum.map_err(|why| format!("column {name:?}, row {row_in_file}: {why}"))?;
                Ok::<_, String>(())
            };
            let values = projection.values(column, rows).map_err(|error| error.to_string())?;
            match (cells::integers(&values).map_err(|error| error.to_string())?, *reading) {
                (Some(counts), Reading::Count(length)) => {
                    let scaled =
                        |count: i64| count.checked_mul(length).filter(|&time| time != i64::MAX);
                    for (row, count) in counts.into_iter().enumerate() {
                        add(row, count.map(|count| scaled(count).ok_or_else(too_large)))?;
                    }
                }
                _ => {
                    for (row, text) in cells::texts(&values).iter().flatten().enumerate() {
                        let text = text.map(str::trim).filter(|text| !text.is_empty());
                        add(row, text.map(|text| reading.of_text(text, self.zone)))?;
                    }
                }
            }
        }
        Ok(times.into())
    }
}

fn too_large() -> String {
    "the time is more than 292 years from zero, which is 1970 for a date. Correct it, or its unit"
        .to_owned()
}

impl Reading {
    fn of_text(self, text: &str, zone: Option<i64>) -> Result<i64, String> {
        let no_time = || {
            format!("{text:?} is not a time. Correct it, or name another column with --time-column")
        };
        match self {
            Self::Count(length) => {
                text.parse::<f64>().ok().filter(|number| number.is_finite()).ok_or_else(no_time)?;
                decimal::scaled(text, length).ok_or_else(too_large)
            }
            Self::TimeOfDay => clock_reading(text).ok_or_else(no_time),
            Self::Date { order, is_zoned } => match Stamp::read(text).ok_or_else(no_time)? {
                stamp if order.is_none() && stamp.needs_order() => Err(format!(
                    "{text:?} may start with the day or with the month. Say which with --date-order"
                )),
                stamp if zone.is_none() && stamp.zone.is_some() != is_zoned => {
                    Err("some dates state their zone and some do not. Give it with --time-zone"
                        .to_owned())
                }
                stamp => stamp.unix_ns(order, zone.unwrap_or(0)).ok_or_else(no_time),
            },
        }
    }
}

/// How a column is read, and what it counts from.
fn reading(
    file: &ParquetFile,
    column: &Column,
    options: TimeOptions,
    notes: &mut Notes,
) -> Result<(Reading, Era)> {
    let meant = cells::meant(&column.stored, column.hint.data_type());
    if let Some((_, length)) = cells::counted_unit(meant) {
        let era = match meant {
            DataType::Timestamp(_, Some(_)) => Era::Unix,
            DataType::Timestamp(..) | DataType::Date32 | DataType::Date64 => Era::Local,
            _ => Era::Relative,
        };
        return Ok((Reading::Count(length), era));
    }
    let Found { ends: Some([first, last]), order } = scan(file, column)? else {
        return Ok((Reading::Count(1), Era::Relative));
    };
    if let Some(stamp) = Stamp::read(&first) {
        let (order, is_zoned) = (order.or(options.date_order), stamp.zone.is_some());
        return Ok((
            Reading::Date { order, is_zoned },
            if is_zoned { Era::Unix } else { Era::Local },
        ));
    }
    if clock_reading(&first).is_some() {
        return Ok((Reading::TimeOfDay, Era::Relative));
    }
    let subject = format!("the column {:?}", column.heading.text);
    let unit = match names::unit(&column.heading).or(options.unit) {
        Some(unit) => unit,
        None => TimeUnit::by_size([&first, &last], file.row_count(), file.path(), &subject, notes)?,
    };
    let ends = [first, last].map(|end| decimal::scaled(&end, unit.nanoseconds()).unwrap_or(0));
    Ok((Reading::Count(unit.nanoseconds()), Era::of(ends)))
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
