//! Another program's table as a recording of one stream.
//!
//! A field's type and validity channel depend on all of its values, so the file is read twice: once for
//! the columns whose statistics do not settle that, and once to convert it.

mod asides;
mod cells;
mod column;
mod form;
mod time_column;
mod times;

use std::path::Path;

use arrow_array::{Array, BooleanArray, RecordBatch};
use arrow_select::filter::filter_record_batch;
use ca3_core::{Batch, Clock, Ratio, Sink, Stream, Type};
use ca3_format::{AtPath, Detection, Entry, Error, ImportOptions, Notes, Result};
use ca3_ingest::settings::TIME_COLUMN;
use ca3_ingest::time::{TimeOptions, rates};
use ca3_tables::ParquetFile;

use self::column::{Column, Projection};
use self::times::Times;

const CLOCK: &str = "reference";
/// The rows that tell a time column from the others.
const FIRST_ROWS: u64 = 4096;
/// Metadata that only says how a library stored the table.
const STORAGE_KEYS: [&str; 3] = ["ARROW:schema", "pandas", SPARK_SCHEMA];
const SPARK_SCHEMA: &str = "org.apache.spark.sql.parquet.row.metadata";

/// What gives each row its time.
enum Timing {
    Column(Box<Times>),
    Rate(Ratio),
}

pub(crate) fn detect(path: &Path) -> Detection {
    // Dask, Spark and pyarrow copy the footers of a folder's files into these. They hold no rows.
    let is_summary = ["_metadata", "_common_metadata"].iter().any(|name| path.ends_with(name));
    let is_table = !is_summary && ca3_ingest::first_bytes(path, 4) == b"PAR1";
    if is_table { Detection::Certain } else { Detection::No }
}

pub(crate) fn open(path: &Path, options: &ImportOptions) -> Result<Vec<Entry>> {
    let (path, options) = (path.to_owned(), options.clone());
    let basis = vec![path.clone()];
    Ok(vec![Entry::new(move |sink, _| import(&path, &options, sink)).based_on(basis)])
}

fn import(path: &Path, options: &ImportOptions, sink: &mut dyn Sink) -> Result<Notes> {
    let time_options = TimeOptions::parse(options)?;
    let mut file = ParquetFile::open_as(path, options.revision)?;
    if options.text(TIME_COLUMN).is_none()
        && let Some(notes) = ca3_tables::import_alone(&file, sink)?
    {
        return Ok(notes);
    }
    let mut notes = Notes::default();
    if !options.revision.is_first() {
        for name in file.fit_dates()? {
            notes.lose(format!(
                "{}: the column {name:?} has dates too far from 1970 to count in nanoseconds, so its digits \
                 below a microsecond were left out",
                path.display()
            ));
        }
    }
    let mut columns = Column::all(&file, &mut notes);
    let all = Projection::of(&columns);
    let first_rows = all.read(&file, 0..FIRST_ROWS)?.next().transpose()?;
    let first_values: Option<Vec<_>> = first_rows
        .map(|rows| columns.iter().map(|column| all.values(column, &rows)).collect())
        .transpose()?;
    let found = time_column::find(
        &columns,
        first_values.as_deref(),
        options.text(TIME_COLUMN),
        &time_options,
    );
    let timing = match found.at(path)? {
        Some(positions) => {
            let parts = positions.iter().map(|&at| columns[at].clone()).collect();
            positions.iter().rev().for_each(|&at| drop(columns.remove(at)));
            Timing::Column(Box::new(Times::survey(&file, parts, &time_options, &mut notes)?))
        }
        None => Timing::Rate(rate(&file, &time_options, &mut notes).ok_or_else(|| {
            let problem = format!(
                "none of its columns ({}) is a time. Name one with --time-column, or give the rate of \
                 its rows with --fps",
                column::list(&columns)
            );
            Error::file(path, problem)
        })?),
    };
    survey(&file, &mut columns)?;
    for column in columns.iter() {
        column.form.warnings(|warning| {
            notes.warn(format!(
                "{}: the column {:?} {warning}",
                path.display(),
                column.heading.text
            ));
        });
    }
    for aside in asides::of(&file, &columns) {
        notes.pass_over(format!("{}: {aside}", path.display()));
    }
    let stream = declare(&file, &columns, &timing, sink)?;
    let untimed =
        copy_rows(&file, &columns, &all, &timing, |batch| Ok(sink.append(stream, batch)?))?;
    if untimed > 0 {
        notes.lose(format!("{}: {untimed} rows have no time, and were left out", path.display()));
    }
    Ok(notes)
}

/// The rate that the file's metadata states, or else the one given.
fn rate(file: &ParquetFile, options: &TimeOptions, notes: &mut Notes) -> Option<Ratio> {
    let stated = file.pairs().filter(|(key, _)| rates::NAMES.contains(key) && options.is_corrected);
    if let Some(stated) = stated.filter_map(|(_, value)| value.trim().parse().ok()).next() {
        rates::warn_of_stated(file.path(), options.fps, stated, notes);
        return Some(stated);
    }
    let hint = |(key, value): (&str, &str)| {
        Some((format!("its metadata {key:?}"), rates::hinted(key, value.trim().parse().ok()?)?))
    };
    rates::doubt_given(
        file.path(),
        options.fps?,
        &Vec::from_iter(file.pairs().filter_map(hint)),
        notes,
    );
    options.fps
}

fn survey(file: &ParquetFile, columns: &mut [Column]) -> Result<()> {
    let mut unsettled = Vec::new();
    for column in columns {
        if !column.settle_by_statistics(file) {
            unsettled.push(column);
        }
    }
    let projection = Projection::of(unsettled.iter().map(|column| &**column));
    for rows in projection.read(file, 0..file.row_count())? {
        let rows = rows?;
        for column in &mut unsettled {
            column.form.observe(&projection.values(column, &rows)?)?;
        }
    }
    Ok(())
}

fn declare(
    file: &ParquetFile,
    columns: &[Column],
    timing: &Timing,
    sink: &mut dyn Sink,
) -> Result<usize> {
    let stem = file.path().file_stem().unwrap_or_default().to_string_lossy();
    let fields: Vec<_> = columns.iter().map(Column::field).collect();
    let is_events = fields.iter().all(|field| field.ty == Type::Text);
    let new = if is_events { Stream::events } else { Stream::signal };
    let (mut stream, mut clock) =
        (new(stem, CLOCK, Ratio::NANOSECOND, fields), Clock::reference(CLOCK));
    match timing {
        Timing::Column(times) => times.describe(&mut stream, &mut clock),
        Timing::Rate(rate) => {
            (stream.tick, stream.rate, stream.nominal_times) = (rate.inverse(), Some(*rate), true);
        }
    }
    sink.add_clock(clock)?;
    for (key, value) in file.pairs().filter(|(key, _)| !STORAGE_KEYS.contains(key)) {
        sink.add_metadata(key, value)?;
    }
    sink.add_stream(stream).at(file.path())
}

/// Hands over the rows that have a time, and counts those that have none.
fn copy_rows(
    file: &ParquetFile,
    columns: &[Column],
    projection: &Projection,
    timing: &Timing,
    mut append: impl FnMut(&Batch) -> Result<()>,
) -> Result<usize> {
    let (mut first_row, mut untimed) = (0, 0);
    for rows in projection.read(file, 0..file.row_count())? {
        let mut rows: RecordBatch = rows?;
        let count = rows.num_rows() as i64;
        let mut batch = match timing {
            Timing::Rate(_) => Batch::new(Vec::from_iter(first_row..first_row + count), Vec::new()),
            Timing::Column(times) => {
                let ticks = times.read(file, projection, &rows, first_row)?;
                if let Some(timed) = ticks.nulls().filter(|nulls| nulls.null_count() > 0) {
                    untimed += timed.null_count();
                    rows = filter_record_batch(&rows, &BooleanArray::from(timed.inner().clone()))?;
                }
                Batch::new(ticks.iter().flatten().collect::<Vec<_>>(), Vec::new())
                    .with_times(times.originals(projection, &rows)?)
            }
        };
        for column in columns {
            let blame = |error| {
                Error::file(file.path(), format!("column {:?}: {error}", column.heading.text))
            };
            let (values, codes) =
                column.form.to_field(&projection.values(column, &rows)?).map_err(blame)?;
            batch.values.push(values);
            batch.validity.push(codes);
        }
        append(&batch)?;
        first_row += count;
    }
    let stated = file.row_count();
    if first_row as u64 != stated && file.gives_rows() {
        let problem =
            format!("it states {stated} rows, but {first_row} could be read. Copy it again");
        return Err(Error::file(file.path(), problem));
    }
    Ok(untimed)
}
