//! Finds a table in the first lines of a text: its separator, its header and its first row.

use std::collections::BTreeMap;

use super::cell::{Traits, readings};
use super::heading::{Heading, is_known_unit, make_distinct, split_brackets};
use super::records::{Record, Records, SPACES, strip_comment_mark, unquote};
use crate::time::{date, names};

/// Rows that are looked at.
pub const SAMPLE_ROWS: usize = 400;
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

/// Excel's first line `sep=;`.
fn stated_delimiter(head: &str) -> Option<u8> {
    match head.lines().next()?.trim_matches('"').as_bytes() {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter] => Some(*delimiter),
        _ => None,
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

struct Row {
    record: Record,
    raw: Vec<String>,
    cells: Vec<String>,
    is_value: Vec<bool>,
}

impl Row {
    fn sample(head: &str, delimiter: u8) -> Vec<Self> {
        let (mut records, mut raw) = (Records::new(head, delimiter, 1), Vec::new());
        let rows = std::iter::from_fn(|| {
            let record = records.next(&mut raw)?;
            let cells: Vec<_> = raw.iter().map(|cell| unquote(cell).trim().to_owned()).collect();
            let is_value = cells.iter().map(|cell| is_value(cell)).collect();
            let raw = raw.iter().map(|&cell| cell.to_owned()).collect();
            Some(Self { record, raw, cells, is_value })
        });
        let is_stated = stated_delimiter(head).is_some();
        let rows = rows.filter(|row| !(is_stated && row.record.line == 1));
        rows.filter(|row| !is_decoration(&row.cells)).take(SAMPLE_ROWS).collect()
    }

    /// The row read as a header.
    fn names(&self, delimiter: u8) -> Vec<String> {
        let mut names = self.cells.clone();
        if let Some(first) = names.first_mut().filter(|_| self.record.is_commented) {
            *first = unquote(strip_comment_mark(first).unwrap_or(first).trim()).into_owned();
        }
        if delimiter != SPACES {
            return names;
        }
        // In `time [s] x [m]`, a unit belongs to the name before it.
        let mut joined: Vec<String> = Vec::new();
        for name in names.into_iter().filter(|name| !name.is_empty()) {
            let is_open =
                |text: &str| text.matches(['[', '(']).count() > text.matches([']', ')']).count();
            match joined.last_mut() {
                Some(last) if name.starts_with(['[', '(']) || is_open(last) => {
                    *last = format!("{last} {name}");
                }
                _ => joined.push(name),
            }
        }
        joined
    }

    fn holds_units(&self) -> bool {
        let is_unit = |cell: &str| {
            split_brackets(cell).is_some_and(|(name, _)| name.is_empty()) || is_known_unit(cell)
        };
        let others = || self.cells.iter().filter(|cell| !is_unit(cell) && has_words(cell));
        let units = self.cells.iter().filter(|cell| is_unit(cell)).count();
        units >= others().count().max(1)
            && !others().any(|cell| is_value(cell) || names::is_plain_time(&Heading::new(cell)))
    }
}

/// Whether a cell is a number, a date or a time of day.
pub fn is_value(cell: &str) -> bool {
    readings(cell).iter().any(|traits| traits.has(Traits::NUMBER)) || date::is_date_or_time(cell)
}

fn has_words(cell: &str) -> bool {
    cell.contains(char::is_alphanumeric)
}

/// An empty row, a rule under the header or a code fence.
fn is_decoration(cells: &[String]) -> bool {
    !cells.iter().any(|cell| has_words(cell)) || cells[0].starts_with("```")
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

fn with_data(rows: &[Row], delimiter: u8) -> Option<(Score, Layout)> {
    let valued: Vec<_> = rows
        .iter()
        .filter(|row| !row.record.is_commented && row.is_value.contains(&true))
        .collect();
    // The later half is past any details that stand above the table.
    let late = &valued[valued.len() / 2..];
    let width = commonest(late.iter().map(|row| row.cells.len()))?;
    let typical: Vec<_> = late.iter().filter(|row| row.cells.len() == width).collect();
    let values_in = |column: usize| typical.iter().filter(|row| row.is_value[column]).count();
    let key = (0..width).find(|&column| values_in(column) * 2 > typical.len())?;
    let filled = commonest(typical.iter().map(|row| filled_width(&row.cells)))?;
    let is_data = |row: &Row| !row.record.is_commented && row.is_value.get(key) == Some(&true);
    let fits = |row: &Row| {
        let names = row.names(delimiter);
        names.len() >= filled && (filled.min(2)..=width).contains(&filled_width(&names))
    };

    let first_data = rows.iter().position(|row| is_data(row) && row.cells.len() >= filled)?;
    let has_units = |at: usize| {
        rows.get(at + 1).is_some_and(|row| !is_data(row) && row.holds_units()) && fits(&rows[at])
    };
    let above = || (0..first_data).rev().filter(|&at| !is_data(&rows[at]));
    let above = || above().filter(|&at| at == 0 || !has_units(at - 1));
    let is_timed = |at: &usize| names_a_time(&rows[*at].names(delimiter));
    let is_plain = |at: &usize| !rows[*at].record.is_commented;
    let fitting = || above().filter(|&at| fits(&rows[at]));
    let mut below_details = (first_data..rows.len()).take(DETAIL_ROWS).filter(|&at| {
        key > 0 && is_plain(&at) && fits(&rows[at]) && !rows[at].is_value.contains(&true)
    });
    let header = (fitting().filter(is_plain).find(is_timed))
        .or_else(|| below_details.find(is_timed))
        .or_else(|| fitting().find(is_timed))
        .or_else(|| fitting().find(is_plain))
        .or_else(|| above().filter(is_plain).find(is_timed))
        .or_else(|| fitting().next());

    let (mut headings, first_row) = match header {
        Some(at) if has_units(at) => (headings(&rows[at], rows.get(at + 1), delimiter), at + 2),
        Some(at) => (headings(&rows[at], None, delimiter), at + 1),
        // A row of another width above the rest is reported with its line, not skipped.
        None => (Vec::new(), rows.iter().position(is_data)?),
    };
    let header_fits = header.is_some_and(|at| fits(&rows[at]));
    if header.is_none() {
        headings.resize(width, Heading::default());
    }
    let body = || rows.iter().skip(first_row).filter(|row| !row.record.is_commented);
    let sample: Vec<_> = body()
        .filter(|row| is_data(row) && row.cells.len() >= filled)
        .map(|row| row.cells.clone())
        .collect();
    let values: usize = (0..width).map(values_in).sum();
    let score = Score {
        has_rows: true,
        header_fits,
        sign_divides_header: header_fits && delimiter != SPACES && filled > 1,
        percent_values: 100 * values / (typical.len() * filled),
        is_not_spaces: delimiter != SPACES,
        has_several_columns: width > 1,
    };
    let first = rows.get(first_row)?.record;
    let preamble = &rows[..header.unwrap_or(first_row)];
    let layout = Layout {
        delimiter,
        headings,
        header: header.map(|at| rows[at].raw.clone()),
        key,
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

fn headings(header: &Row, units: Option<&Row>, delimiter: u8) -> Vec<Heading> {
    let mut headings: Vec<_> =
        header.names(delimiter).iter().map(|name| Heading::new(name)).collect();
    let units = units.map_or(&[][..], |row| &row.cells);
    for (heading, unit) in headings.iter_mut().zip(units) {
        let unit = strip_comment_mark(unit).filter(|rest| !rest.is_empty()).unwrap_or(unit).trim();
        let unit =
            split_brackets(unit).filter(|(name, _)| name.is_empty()).map_or(unit, |pair| pair.1);
        if heading.unit.is_empty() && unit != "-" {
            heading.unit = unit.to_owned();
        }
    }
    make_distinct(&mut headings);
    headings
}
