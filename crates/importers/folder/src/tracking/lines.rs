//! The lines of a tracker's file, as cells.

use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf};

use ca3_core::Ratio;
use ca3_format::{Error, Result};
use ca3_ingest::first_bytes;
use encoding_rs::Encoding;

use crate::table::cell::{Mark, Number, is_not_available, non_finite};
use crate::table::quoted;
use crate::table::records::{Records, SPACES, is_empty, unquote};
use crate::text::{self, TextReader};

/// A header row repeats long names, and its start is all that is needed to know it.
const GLANCE_BYTES: u64 = 256 << 10;
/// Room for a title that someone typed above the header.
const GLANCE_LINES: usize = 12;
const HEAD_LINES: u64 = 32;
const LONGEST_LINE: usize = 64 << 20;

/// A line that says something: its number from 1, and its cells without quotes up to the last that is not empty.
pub type Line = (u64, Vec<String>);

/// The first cells of a file's first lines and the numbers of those, with each separator that it may have.
pub fn glances(path: &Path) -> impl Iterator<Item = (u8, Vec<u64>, Vec<Vec<String>>)> {
    let start = first_bytes(path, GLANCE_BYTES);
    let encoding = text::likely_encoding(&start[..start.len().min(text::START_BYTES as usize)]);
    let text = encoding.map(|it| it.decode_with_bom_removal(&start).0.replace("\r\n", "\n"));
    let text = text.unwrap_or_default();
    b",;\t".iter().map(move |&delimiter| {
        let cells = |(number, line): (u64, &str)| {
            let mut cells = Vec::new();
            Records::new(line, delimiter, 1).next(&mut cells);
            (number, owned(&cells[..cells.len().min(4)]))
        };
        let lines = (1..).zip(text.split(['\n', '\r'])).filter(|it| says_something(it.1));
        let (numbers, rows) = lines.take(GLANCE_LINES).map(cells).unzip();
        (delimiter, numbers, rows)
    })
}

fn says_something(line: &str) -> bool {
    line.contains(char::is_alphanumeric) && !line.trim_start_matches('"').starts_with("sep=")
}

pub fn owned(cells: &[&str]) -> Vec<String> {
    let mut cells: Vec<_> = cells.iter().map(|cell| unquote(cell).trim().to_owned()).collect();
    while cells.pop_if(|cell| cell.is_empty()).is_some() {}
    cells
}

/// A cell of a header, or nothing beyond its end.
pub fn cell(row: &[String], column: usize) -> &str {
    row.get(column).map_or("", String::as_str)
}

/// Whether a row's first cells are these, in any case.
pub fn starts_with(row: &[String], words: &[&str]) -> bool {
    words.iter().enumerate().all(|(at, word)| cell(row, at).eq_ignore_ascii_case(word))
}

pub fn rate(cell: &str) -> Option<Ratio> {
    let hertz = cell.replace(',', ".").parse::<f64>().ok()?;
    format!("{hertz:.9}").parse().ok()
}

#[derive(Clone)]
pub struct Text {
    pub path: PathBuf,
    encoding: &'static Encoding,
    delimiter: u8,
    decimal: Option<Mark>,
    /// Where the header begins.
    pub first_line: u64,
}

impl Text {
    pub fn open(
        path: &Path,
        delimiter: u8,
        decimal: Option<Mark>,
        first_line: u64,
    ) -> Result<Self> {
        Ok(Self {
            path: path.to_owned(),
            encoding: text::encoding(path)?,
            delimiter,
            decimal,
            first_line,
        })
    }

    pub fn head(&self) -> Result<Vec<Line>> {
        let mut head = Vec::new();
        self.each_line(self.first_line..self.first_line + HEAD_LINES, |line, cells| {
            head.push((line, owned(cells)));
            Ok(())
        })?;
        Ok(head)
    }

    /// Gives `take` the number and the cells of those lines that say something.
    pub fn each_line(
        &self,
        wanted: Range<u64>,
        mut take: impl FnMut(u64, &[&str]) -> Result<()>,
    ) -> Result<()> {
        let mut reader = TextReader::open(&self.path, self.encoding)?;
        let (mut pending, mut has_more, mut number) = (String::new(), true, 0);
        while has_more && number + 1 < wanted.end {
            has_more = reader.read_more(&mut pending)?;
            let whole =
                if has_more { pending.rfind('\n').map_or(0, |at| at + 1) } else { pending.len() };
            if pending.len() - whole > LONGEST_LINE {
                let problem =
                    format!("the row does not end within the limit of {} MiB", LONGEST_LINE >> 20);
                return Err(self.error_at(number + 1, problem));
            }
            let mut cells = Vec::new();
            for line in pending[..whole].lines() {
                number += 1;
                if wanted.contains(&number) && says_something(line) {
                    // Scripts that write TRC also put spaces between its numbers.
                    let is_spaced = self.delimiter == b'\t'
                        && !line.contains('\t')
                        && line.trim_start().starts_with(|it: char| it.is_ascii_digit());
                    Records::new(line, if is_spaced { SPACES } else { self.delimiter }, number)
                        .next(&mut cells);
                    take(number, &cells)?;
                }
            }
            pending.drain(..whole);
        }
        Ok(())
    }

    /// NaN for a cell without a value. No tracker groups thousands, so a comma is first taken for a decimal mark.
    #[inline]
    pub fn number(&self, cell: &str) -> Result<f64, String> {
        if is_empty(cell) {
            return Ok(f64::NAN);
        }
        cell.parse().or_else(|_| {
            let cell = unquote(cell);
            let cell = cell.trim();
            let read = |mark| Number::read(cell, mark)?.text.parse().ok();
            let marked = || read(self.decimal.unwrap_or(Mark::Comma)).or_else(|| read(Mark::Point));
            let absent = || (cell.is_empty() || is_not_available(cell)).then_some(f64::NAN);
            (cell.parse().ok().or_else(marked).or_else(|| non_finite(cell)).or_else(absent))
                .ok_or_else(|| {
                    format!("{} is not a number. Correct or empty the cell", quoted(cell))
                })
        })
    }

    pub fn error_at(&self, line: u64, problem: impl Display) -> Error {
        Error::file(&self.path, format_args!("line {line}: {problem}"))
    }
}
