//! Finds a table in the first lines of a text: its separator, its header and its first row.

use std::collections::BTreeMap;

use super::cell::{Traits, readings};
use super::head::{Row, headings, stated_delimiter};
use super::heading::Heading;
use super::records::SPACES;
use crate::time::{date, names};

/// Rows such as `rate,100` that may pass for data and still stand above the header.
const DETAIL_ROWS: usize = 30;
/// Least likely first, since the last of equals wins.
const DELIMITERS: [u8; 5] = [SPACES, b'|', b'\t', b';', b','];

/// How a text holds its table.
#[derive(Debug, Clone)]
pub struct Layout {
    pub delimiter: u8,
    /// One per column. Without a header they have no names.
    pub headings: Vec<Heading>,
    /// The header as it stands, to know it where joined logs repeat it.
    pub header: Option<Vec<String>>,
    /// The first column that holds a number or a date in most rows.
    pub key: usize,
    /// The byte at which the rows start.
    pub start: usize,
    /// The line at which the rows start.
    pub first_line: u64,
    /// The first line above the table that says something, and how many do.
    pub preamble: Option<(u64, usize)>,
    /// The first rows, without quotes.
    pub sample: Vec<Vec<String>>,
    /// Whether nearly all lines from the start on are such rows.
    pub is_regular: bool,
}

impl Layout {
    /// The likeliest layout of `head`, which is whole lines. `None` if it shows no table.
    pub fn find(head: &str) -> Option<Self> {
        let delimiters = stated_delimiter(head).map_or(DELIMITERS.to_vec(), |stated| vec![stated]);
        let candidates = delimiters.into_iter().filter_map(|delimiter| {
            let rows = Row::sample(head, delimiter);
            with_data(&rows, delimiter).or_else(|| header_only(&rows, delimiter, head.len()))
        });
        candidates.max_by_key(|(score, _)| *score).map(|(_, layout)| layout)
    }
}

/// How well a separator explains the text; earlier members count more.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Score {
    has_rows: bool,
    header_fits: bool,
    /// Text that a sign divides evenly has spaces inside its cells, not between them.
    sign_divides_header: bool,
    percent_values: usize,
    is_not_spaces: bool,
    has_several_columns: bool,
}

fn filled_width(cells: &[String]) -> usize {
    cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
}

fn names_a_time(names: &[String]) -> bool {
    names.iter().any(|name| names::mentions_time(&Heading::new(name)))
}

/// The commonest number; the largest of equals.
fn commonest(numbers: impl Iterator<Item = usize>) -> Option<usize> {
    let mut counts = BTreeMap::new();
    numbers.for_each(|number| *counts.entry(number).or_insert(0) += 1);
    counts.into_iter().max_by_key(|&(_, count)| count).map(|(number, _)| number)
}

/// What the rows of data look like.
struct Shape {
    delimiter: u8,
    /// Cells in most rows.
    width: usize,
    /// The same without empty cells at the end.
    filled: usize,
    /// The columns that hold a number or a date in most rows.
    dense: Vec<usize>,
    percent_values: usize,
}

impl Shape {
    fn of(rows: &[Row], delimiter: u8) -> Option<Self> {
        let has_value = |row: &&Row| !row.record.is_commented && row.is_value.contains(&true);
        let valued: Vec<_> = rows.iter().filter(has_value).collect();
        // The later half is past any details that stand above the table.
        let late = &valued[valued.len() / 2..];
        let width = commonest(late.iter().map(|row| row.cells.len()))?;
        let typical: Vec<_> = late.iter().filter(|row| row.cells.len() == width).collect();
        let values_in = |column: usize| typical.iter().filter(|row| row.is_value[column]).count();
        let dense: Vec<_> = (0..width).filter(|&at| values_in(at) * 2 > typical.len()).collect();
        let filled = commonest(typical.iter().map(|row| filled_width(&row.cells)))?;
        let percent_values =
            100 * (0..width).map(values_in).sum::<usize>() / (typical.len() * filled);
        (!dense.is_empty()).then_some(Self { delimiter, width, filled, dense, percent_values })
    }

    fn is_data(&self, row: &Row) -> bool {
        let is_value = |&at: &usize| row.is_value.get(at) == Some(&true);
        let is_absent =
            |at: usize| row.cells.get(at).is_none_or(|cell| readings(cell)[0].has(Traits::ABSENT));
        let has_holes = || {
            self.dense.iter().any(is_value)
                && self.dense.iter().all(|at| is_value(at) || is_absent(*at))
        };
        // pandas heads the columns of a plain array `,0,1,2`.
        let is_numbering =
            || row.cells.iter().skip(1).zip(0..).all(|(cell, number)| cell.parse() == Ok(number));
        !row.record.is_commented && (is_value(&self.dense[0]) || (has_holes() && !is_numbering()))
    }

    fn is_whole(&self, row: &Row) -> bool {
        self.is_data(row) && row.cells.len() >= self.filled
    }

    fn fits_header(&self, row: &Row) -> bool {
        let names = row.names(self.delimiter);
        names.len() >= self.filled
            && (self.filled.min(2)..=self.width).contains(&filled_width(&names))
            && !names.iter().any(|name| date::is_date_or_time(name))
    }

    /// Whether a row of units follows the row `at`.
    fn has_units(&self, rows: &[Row], at: usize) -> bool {
        rows.get(at + 1).is_some_and(|row| !self.is_data(row) && row.holds_units())
            && self.fits_header(&rows[at])
    }

    /// The last row above the data that fits it, preferring one that names a time to one that does not,
    /// and then a plain row to a comment.
    fn find_header(&self, rows: &[Row]) -> Option<usize> {
        let first_data = rows.iter().position(|row| self.is_whole(row))?;
        let above = || {
            let rows_above = (0..first_data).rev().filter(|&at| !self.is_data(&rows[at]));
            rows_above.filter(|&at| at == 0 || !self.has_units(rows, at - 1))
        };
        let is_timed = |at: &usize| names_a_time(&rows[*at].names(self.delimiter));
        let is_plain = |at: &usize| !rows[*at].record.is_commented;
        let fits = |at: &usize| self.fits_header(&rows[*at]);
        let mut below_details = (first_data..rows.len()).take(DETAIL_ROWS).filter(|at| {
            self.dense[0] > 0 && is_plain(at) && fits(at) && !rows[*at].is_value.contains(&true)
        });
        (above().filter(fits).filter(is_plain).find(is_timed))
            .or_else(|| below_details.find(is_timed))
            .or_else(|| above().filter(fits).find(is_timed))
            .or_else(|| above().filter(fits).find(is_plain))
            .or_else(|| above().filter(is_plain).find(is_timed))
            .or_else(|| above().find(fits))
    }
}

fn with_data(rows: &[Row], delimiter: u8) -> Option<(Score, Layout)> {
    let shape = Shape::of(rows, delimiter)?;
    let header = shape.find_header(rows);
    let (headings, first_row) = match header {
        Some(at) if shape.has_units(rows, at) => {
            (headings(&rows[at], rows.get(at + 1), delimiter), at + 2)
        }
        Some(at) => (headings(&rows[at], None, delimiter), at + 1),
        // A row of another width above the rest is reported with its line, not skipped.
        None => {
            (vec![Heading::default(); shape.width], rows.iter().position(|row| shape.is_data(row))?)
        }
    };
    let header_fits = header.is_some_and(|at| shape.fits_header(&rows[at]));
    let score = Score {
        has_rows: true,
        header_fits,
        sign_divides_header: header_fits && delimiter != SPACES && shape.filled > 1,
        percent_values: shape.percent_values,
        is_not_spaces: delimiter != SPACES,
        has_several_columns: shape.width > 1,
    };
    let body = || rows.iter().skip(first_row).filter(|row| !row.record.is_commented);
    let sample: Vec<_> =
        body().filter(|row| shape.is_whole(row)).map(|row| row.cells.clone()).collect();
    let first = rows.get(first_row)?.record;
    let preamble = &rows[..header.unwrap_or(first_row)];
    let layout = Layout {
        delimiter,
        headings,
        header: header.map(|at| rows[at].raw.clone()),
        key: shape.dense[0],
        start: first.start,
        first_line: first.line,
        preamble: preamble.first().map(|row| (row.record.line, preamble.len())),
        is_regular: sample.len() * 4 >= body().count() * 3 && (header_fits || header.is_none()),
        sample,
    };
    Some((score, layout))
}

fn header_only(rows: &[Row], delimiter: u8, end: usize) -> Option<(Score, Layout)> {
    let (header, preamble) = rows.split_last()?;
    let headings = headings(header, None, delimiter);
    if !names_a_time(&header.names(delimiter))
        || preamble.iter().any(|row| !row.record.is_commented)
    {
        return None;
    }
    let is_not_spaces = delimiter != SPACES;
    let score =
        Score { is_not_spaces, has_several_columns: headings.len() > 1, ..Score::default() };
    let layout = Layout {
        delimiter,
        headings,
        header: Some(header.raw.clone()),
        key: 0,
        start: end,
        first_line: header.record.line + 1,
        preamble: preamble.first().map(|row| (row.record.line, preamble.len())),
        sample: Vec::new(),
        is_regular: false,
    };
    Some((score, layout))
}
