//! Tables of integers, floats and text as CSV. A null is an empty cell.

use std::path::Path;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{Array, ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray};
use arrow_schema::Schema;
use csv::ByteRecord;

use ca3_format::{AtPath, Error, Result};

/// The `csv` crate's error does not give that of the system as its source.
fn with_cause(error: csv::Error) -> std::io::Error {
    let errno =
        if let csv::ErrorKind::Io(cause) = error.kind() { cause.raw_os_error() } else { None };
    errno.map_or_else(|| error.into(), std::io::Error::from_raw_os_error)
}

/// Writes a header and the rows.
pub fn write_csv(
    path: &Path,
    schema: &Schema,
    batches: impl IntoIterator<Item = Result<RecordBatch>>,
) -> Result<()> {
    let mut writer = csv::WriterBuilder::new()
        .buffer_capacity(1 << 16)
        .from_path(path)
        .map_err(with_cause)
        .at(path)?;
    for_each_line(schema, batches, |line| {
        writer.write_byte_record(line).map_err(with_cause).at(path)
    })?;
    writer.flush().at(path)
}

/// Checks that a file holds what [`write_csv`] would write, and names the first cell that differs.
pub fn check_csv(
    path: &Path,
    schema: &Schema,
    batches: impl IntoIterator<Item = Result<RecordBatch>>,
) -> Result<()> {
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .from_path(path)
        .map_err(with_cause)
        .at(path)?;
    let mut found = ByteRecord::new();
    let mut lines = 0_u64;
    let place = |lines: u64| {
        lines.checked_sub(1).map_or("the header".to_owned(), |row| format!("row {row}"))
    };
    for_each_line(schema, batches, |expected| {
        if !reader.read_byte_record(&mut found).map_err(with_cause).at(path)? {
            return Err(Error::mismatch(
                path,
                format!("{} and the rows after it are missing", place(lines)),
            ));
        }
        if found != *expected {
            let column =
                (0..expected.len()).find(|&column| found.get(column) != expected.get(column));
            let cell = |line: &ByteRecord, column| {
                String::from_utf8_lossy(line.get(column).unwrap_or_default()).into_owned()
            };
            let problem = column.map_or(format!("{} has cells that were added", place(lines)), |column| {
                let (name, found, expected) = (schema.field(column).name(), cell(&found, column), cell(expected, column));
                format!("column {name:?}, {}: found {found:?}, but the recording gives {expected:?}", place(lines))
            });
            return Err(Error::mismatch(path, problem));
        }
        lines += 1;
        Ok(())
    })?;
    match reader.read_byte_record(&mut found).map_err(with_cause).at(path)? {
        true => {
            Err(Error::mismatch(path, format!("{} and those after it were added", place(lines))))
        }
        false => Ok(()),
    }
}

enum Cells<'a> {
    Integers(&'a Int64Array),
    Floats(&'a Float64Array),
    Texts(&'a StringArray),
}

impl<'a> Cells<'a> {
    fn of(column: &'a ArrayRef) -> Result<Self> {
        let integers = column.as_primitive_opt::<Int64Type>().map(Self::Integers);
        let floats = column.as_primitive_opt::<Float64Type>().map(Self::Floats);
        let cells = integers.or(floats).or(column.as_string_opt().map(Self::Texts));
        cells.ok_or_else(|| {
            Error::Unfit(format!("a column of {} cannot be written as CSV", column.data_type()))
        })
    }
}

fn for_each_line(
    schema: &Schema,
    batches: impl IntoIterator<Item = Result<RecordBatch>>,
    mut visit: impl FnMut(&ByteRecord) -> Result<()>,
) -> Result<()> {
    let mut line: ByteRecord = schema.fields().iter().map(|field| field.name()).collect();
    visit(&line)?;
    let (mut integer, mut float) = (itoa::Buffer::new(), ryu::Buffer::new());
    for batch in batches {
        let batch = batch?;
        let columns = batch.columns().iter().map(Cells::of).collect::<Result<Vec<_>>>()?;
        for row in 0..batch.num_rows() {
            line.clear();
            for cells in &columns {
                let text = match cells {
                    Cells::Integers(cells) if cells.is_valid(row) => {
                        integer.format(cells.value(row))
                    }
                    Cells::Floats(cells) if cells.is_valid(row) => float.format(cells.value(row)),
                    Cells::Texts(cells) if cells.is_valid(row) => cells.value(row),
                    _ => "",
                };
                line.push_field(text.as_bytes());
            }
            visit(&line)?;
        }
    }
    Ok(())
}
