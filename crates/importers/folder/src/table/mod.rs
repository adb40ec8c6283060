//! Tables in text files.
//!
//! A table is read twice. The [`Survey`] sees every cell, so types and validity channels are known before
//! the first sample is written; the second pass converts the cells.

mod blocks;
pub mod cell;
pub mod fields;
mod head;
mod layout;
pub mod records;
pub mod sheet;
mod survey;
pub mod values;

use std::fmt::Display;
use std::path::{Path, PathBuf};

use ca3_format::{Error, Notes, Result};
pub use ca3_ingest::heading;
use ca3_ingest::{first_few, limits};
use encoding_rs::{Encoding, WINDOWS_1252};

pub use self::blocks::{Block, Skipped};
use self::cell::{Mark, Traits};
use self::head::SAMPLE_ROWS;
pub use self::head::is_value;
use self::heading::Heading;
use self::layout::Layout;
pub use self::survey::Survey;
use crate::text::{self, TextReader};

const LONGEST_HEAD: usize = 4 << 20;

/// A text file whose layout is known.
#[derive(Debug, Clone)]
pub struct Table {
    pub path: PathBuf,
    encoding: &'static Encoding,
    pub layout: Layout,
    /// Rows that have nothing in this column are left out.
    pub needed_time: Option<usize>,
}

impl Table {
    /// Finds the table in a text file, if it holds one.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        let encoding = text::encoding(path)?;
        let (mut reader, mut head) = (TextReader::open(path, encoding)?, String::new());
        while reader.read_more(&mut head)? {
            if head.len() >= LONGEST_HEAD || head.lines().nth(SAMPLE_ROWS).is_some() {
                head.truncate(head.rfind('\n').map_or(0, |last| last + 1));
                break;
            }
        }
        let Some(layout) = Layout::find(&head) else { return Ok(None) };
        let (columns, limit) = (layout.headings.len(), limits::FIELDS);
        if columns > limit {
            return Err(Error::file(
                path,
                format!("its {columns} columns are over the limit of {limit}"),
            ));
        }
        Ok(Some(Self { path: path.to_owned(), encoding, layout, needed_time: None }))
    }

    pub fn headings(&self) -> &[Heading] {
        &self.layout.headings
    }

    /// Replaces the headings with ones that the user gives.
    pub fn rename_columns(&mut self, names: &[String]) -> Result<()> {
        let headings = &mut self.layout.headings;
        let named = headings.iter().filter(|heading| !heading.name.is_empty()).count();
        if !(named..=headings.len()).contains(&names.len()) {
            let (found, given) = (headings.len(), names.len());
            return Err(
                self.error(format!("it has {found} columns, but recording.toml names {given}"))
            );
        }
        for (heading, name) in headings.iter_mut().zip(names) {
            *heading = Heading::new(name);
        }
        heading::make_distinct(headings);
        Ok(())
    }

    /// A column's name; for one that has none, `column_` and its number from 1.
    pub fn column_name(&self, column: usize) -> String {
        match self.headings()[column].name.as_str() {
            "" => format!("column_{}", column + 1),
            name => name.to_owned(),
        }
    }

    /// The column that a user's word means: by name, in any case, or by its number from 1.
    pub fn find_column(&self, word: &str) -> Option<usize> {
        let is_unnamed = |&at: &usize| self.column_name(at).eq_ignore_ascii_case(word);
        crate::time::choice::named(&Vec::from_iter(self.headings()), word)
            .or_else(|| (0..self.headings().len()).find(is_unnamed))
    }

    /// As [`Self::find_column`], for a column that recording.toml names.
    pub fn require_column(&self, word: &str) -> Result<usize> {
        self.find_column(word).ok_or_else(|| {
            let known = self.list_columns(0..self.headings().len());
            self.error(format!(
                "recording.toml names the column {word:?}, but there are only {known}"
            ))
        })
    }

    /// Column names for a message.
    pub fn list_columns(&self, columns: impl IntoIterator<Item = usize>) -> String {
        first_few(columns.into_iter().map(|column| format!("{:?}", self.column_name(column))))
    }

    /// The cells of one column in the first rows, except empty ones.
    pub fn sample(&self, column: usize) -> impl Iterator<Item = &str> + Clone {
        let cells = self.layout.sample.iter().filter_map(move |row| row.get(column));
        cells.map(String::as_str).filter(|cell| !cell.is_empty())
    }

    /// The decimal mark of a column. Its own cells decide, then the option, then the other columns.
    pub fn mark(&self, survey: &Survey, column: usize, option: Option<Mark>) -> Result<Mark> {
        let reads = |at: usize, mark| !survey.columns[at].traits(mark).has(Traits::TEXT);
        let own = &survey.columns[column];
        let [point, comma] = [Mark::Point, Mark::Comma].map(|mark| own.traits(mark));
        match (reads(column, Mark::Point), reads(column, Mark::Comma)) {
            (true, true) if (point | comma).has(Traits::MARKED) => {}
            (false, true) => return Ok(Mark::Comma),
            (false, false) => {
                // The mark that reads furthest points at the cell that is truly no number.
                let stop = |mark| own.example(mark, Traits::TEXT).map(|example| example.line);
                return Ok(if stop(Mark::Comma) > stop(Mark::Point) {
                    Mark::Comma
                } else {
                    Mark::Point
                });
            }
            _ => return Ok(Mark::Point),
        }
        // Loggers mix the marks, so a column is read as thousands only where another one has them too.
        let (written, other) = match point.has(Traits::GROUPED) {
            true => (Mark::Comma, Mark::Point),
            false => (Mark::Point, Mark::Comma),
        };
        let usual = written == Mark::Point && self.layout.delimiter != b';';
        let inferred =
            match (survey.shows(written, Traits::MARKED), survey.shows(other, Traits::NUMBER)) {
                (true, _) => (!survey.shows(other, Traits::GROUPED)).then_some(written),
                (false, false) => usual.then_some(written),
                (false, true) => survey.shows(other, Traits::GROUPED).then_some(other),
            };
        option.or(inferred).ok_or_else(|| {
            let example = own.example(written, Traits::MARKED);
            let (line, text) = example.map_or((0, ""), |example| (example.line, &example.text));
            let name = self.column_name(column);
            self.error_at(
                line,
                format!(
                    "{text} in the column {name:?} may have a decimal mark or a thousands separator. \
                     Name the decimal mark with --decimal point or --decimal comma"
                ),
            )
        })
    }

    /// Tells the user of what was assumed or passed over in reading the file.
    pub fn report(&self, survey: &Survey, notes: &mut Notes) {
        if let Some(line) =
            self.layout.preamble.map(|(line, _)| line).or(survey.skipped.first_comment)
        {
            notes
                .pass_over(format!("{}: the title or comment in line {line}", self.path.display()));
        }
        survey.skipped.report(&self.path, notes);
        if self.encoding == WINDOWS_1252 {
            self.warn(notes, "it is not UTF-8 and was read as Windows-1252. If its text is wrong, save it as UTF-8");
        }
        match self.layout.preamble {
            Some((line, 1)) => {
                self.warn(notes, format!("line {line} is above the table and was skipped"))
            }
            Some((_, count)) => {
                self.warn(notes, format!("{count} lines above the table were skipped"))
            }
            None => {}
        }
    }

    pub fn warn(&self, notes: &mut Notes, warning: impl Display) {
        notes.warn(format!("{}: {warning}", self.path.display()));
    }

    pub fn error(&self, problem: impl Display) -> Error {
        Error::file(&self.path, problem)
    }

    pub fn error_at(&self, line: u64, problem: impl Display) -> Error {
        self.error(format_args!("line {line}: {problem}"))
    }
}

/// A cell for a message: in quotes, and cut if it is long.
pub fn quoted(cell: &str) -> String {
    match cell.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}...", &cell[..end]),
        None => format!("{cell:?}"),
    }
}
