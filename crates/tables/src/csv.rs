//! Tables of integers, floats and text as CSV. A null is an empty cell.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::Path;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{Array, ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray};
use arrow_schema::Schema;
use csv::ByteRecord;

use ca3_format::{AtPath, Error, Result};

const BLOCK_BYTES: usize = 120 << 10;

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
    let mut file = File::create(path).at(path)?;
    for_each_block(schema, &mut batches.into_iter(), &mut |text, _| file.write_all(text).at(path))
}

/// Checks that a file holds what [`write_csv`] would write, and names the first cell that differs.
pub fn check_csv(
    path: &Path,
    schema: &Schema,
    batches: impl IntoIterator<Item = Result<RecordBatch>>,
) -> Result<()> {
    check_lines(path, schema, &mut batches.into_iter())
}

fn check_lines(
    path: &Path,
    schema: &Schema,
    batches: &mut dyn Iterator<Item = Result<RecordBatch>>,
) -> Result<()> {
    let (mut file, mut stored) = (&File::open(path).at(path)?, Vec::new());
    // A file is parsed only from where its bytes differ, as they may after another program saved it.
    let (mut parser, mut lines, mut found) = (None, 0_u64, ByteRecord::new());
    let place = |lines: u64| {
        lines.checked_sub(1).map_or("the header".to_owned(), |row| format!("row {row}"))
    };
    for_each_block(schema, batches, &mut |text, count| {
        if parser.is_none() {
            stored.clear();
            stored.reserve(text.len());
            file.take(text.len() as u64).read_to_end(&mut stored).at(path)?;
            if stored == text {
                lines += count;
                return Ok(());
            }
            file.seek_relative(-(stored.len() as i64)).at(path)?;
        }
        let parser = parser.get_or_insert_with(|| parser_of(file));
        for expected in parser_of(text).byte_records() {
            let expected = expected.map_err(with_cause).at(path)?;
            let problem = match parser.read_byte_record(&mut found).map_err(with_cause).at(path)? {
                true if found == expected => {
                    lines += 1;
                    continue;
                }
                true => difference(schema, &found, &expected, &place(lines)),
                false => format!("{} and the rows after it are missing", place(lines)),
            };
            return Err(Error::mismatch(path, problem));
        }
        Ok(())
    })?;
    // Setting a parser up takes as long as comparing a short file.
    if parser.is_none() && file.stream_position().at(path)? == file.metadata().at(path)?.len() {
        return Ok(());
    }
    let mut parser = parser.unwrap_or_else(|| parser_of(file));
    match parser.read_byte_record(&mut found).map_err(with_cause).at(path)? {
        true => {
            Err(Error::mismatch(path, format!("{} and those after it were added", place(lines))))
        }
        false => Ok(()),
    }
}

fn parser_of<R: Read>(text: R) -> csv::Reader<R> {
    csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(text)
}

fn difference(schema: &Schema, found: &ByteRecord, expected: &ByteRecord, place: &str) -> String {
    let Some(column) = (0..expected.len()).find(|&at| found.get(at) != expected.get(at)) else {
        return format!("{place} has cells that were added");
    };
    let [found, expected] =
        [found, expected].map(|line| String::from_utf8_lossy(line.get(column).unwrap_or_default()));
    let name = schema.field(column).name();
    format!("column {name:?}, {place}: found {found:?}, but the recording gives {expected:?}")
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

/// Hands over the text in blocks of whole lines, each with their number. Numbers need no quotes, and the `csv`
/// crate's writer takes several times as long to find that out as to write them.
fn for_each_block(
    schema: &Schema,
    batches: &mut dyn Iterator<Item = Result<RecordBatch>>,
    visit: &mut dyn FnMut(&[u8], u64) -> Result<()>,
) -> Result<()> {
    let (mut text, mut lines) = (Vec::with_capacity(BLOCK_BYTES + (4 << 10)), 1);
    for field in schema.fields() {
        push_text(field.name(), &mut text);
        text.push(b',');
    }
    end_line(0, &mut text);
    let (mut integer, mut float) = (itoa::Buffer::new(), ryu::Buffer::new());
    for batch in batches {
        let batch = batch?;
        let columns = batch.columns().iter().map(Cells::of).collect::<Result<Vec<_>>>()?;
        for row in 0..batch.num_rows() {
            if text.len() >= BLOCK_BYTES {
                visit(&text, std::mem::take(&mut lines))?;
                text.clear();
            }
            let start = text.len();
            for cells in &columns {
                match cells {
                    Cells::Integers(cells) if cells.is_valid(row) => match cells.value(row) {
                        digit @ 0..=9 => text.push(b'0' + digit as u8),
                        value => text.extend_from_slice(integer.format(value).as_bytes()),
                    },
                    Cells::Floats(cells) if cells.is_valid(row) => {
                        text.extend_from_slice(float.format(cells.value(row)).as_bytes());
                    }
                    Cells::Texts(cells) if cells.is_valid(row) => {
                        push_text(cells.value(row), &mut text);
                    }
                    _ => {}
                }
                text.push(b',');
            }
            end_line(start, &mut text);
            lines += 1;
        }
    }
    visit(&text, lines)
}

fn push_text(cell: &str, text: &mut Vec<u8>) {
    match cell.bytes().any(|byte| matches!(byte, b',' | b'"' | b'\r' | b'\n')) {
        true => text.extend(format!("\"{}\"", cell.replace('"', "\"\"")).bytes()),
        false => text.extend_from_slice(cell.as_bytes()),
    }
}

/// Replaces the comma after the last cell of the line that began at `start`. An empty line would be no row.
fn end_line(start: usize, text: &mut Vec<u8>) {
    text.truncate(start.max(text.len().saturating_sub(1)));
    text.extend_from_slice(if text.len() == start { b"\"\"\n" } else { b"\n" });
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn cells_are_quoted_and_checked_in_any_spelling() {
        let texts = ["ok", "a,b", "say \"so\"", "two\nlines", ""];
        let rows = 0..40_000;
        let columns: [(_, ArrayRef); 2] = [
            (
                "n, m",
                Arc::new(Int64Array::from_iter(rows.clone().map(|it| (it != 4).then_some(it - 1)))),
            ),
            (
                "text",
                Arc::new(StringArray::from_iter_values(rows.map(|it| texts[it as usize % 5]))),
            ),
        ];
        let (table, file) =
            (RecordBatch::try_from_iter(columns).unwrap(), tempfile::NamedTempFile::new().unwrap());
        write_csv(file.path(), &table.schema(), [Ok(table.clone())]).unwrap();
        let text = std::fs::read_to_string(file.path()).unwrap();
        let start =
            "\"n, m\",text\n-1,ok\n0,\"a,b\"\n1,\"say \"\"so\"\"\"\n2,\"two\nlines\"\n,\n4,ok\n";
        assert!(text.starts_with(start) && text.len() > 2 * BLOCK_BYTES);
        let problem = |text: &str| {
            std::fs::write(file.path(), text).unwrap();
            let checked = check_csv(file.path(), &table.schema(), [Ok(table.clone())]);
            checked.err().map(|error| error.to_string()).unwrap_or_default()
        };
        assert_eq!(problem(&text), "");
        assert_eq!(problem(&text.replace("\n29999,ok\n", "\r\n\"29999\",ok\r\n")), "");
        assert!(problem(&text.replace("\n29999,", "\n7,")).contains("row 30000: found \"7\""));
        assert!(problem(&text.replace("39998,\n", "")).contains("row 39999 and the rows after it"));
        assert!(problem(&(text + "1,ok\n")).contains("row 40000 and those after it were added"));
    }
}
