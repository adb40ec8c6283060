//! The first rows of a text, split by one separator.

use super::cell::{Traits, readings};
use super::heading::{Heading, is_known_unit, make_distinct, split_brackets};
use super::records::{Record, Records, SPACES, strip_comment_mark, unquote};
use crate::time::{date, names};

/// Rows that are looked at.
pub const SAMPLE_ROWS: usize = 400;

/// Excel's first line `sep=;`.
pub fn stated_delimiter(head: &str) -> Option<u8> {
    match head.lines().next()?.trim_matches('"').as_bytes() {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter] => Some(*delimiter),
        _ => None,
    }
}

/// A row that may be a title, a header, units or data.
pub struct Row {
    pub record: Record,
    /// With their quotes.
    pub raw: Vec<String>,
    pub cells: Vec<String>,
    pub is_value: Vec<bool>,
}

impl Row {
    pub fn sample(head: &str, delimiter: u8) -> Vec<Self> {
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
    pub fn names(&self, delimiter: u8) -> Vec<String> {
        let narrow = |cell: &String| {
            cell.replace('（', "(").replace('）', ")").replace('［', "[").replace('］', "]")
        };
        let mut names: Vec<_> = self.cells.iter().map(narrow).collect();
        if let Some(first) = names.first_mut().filter(|_| self.record.is_commented) {
            *first = unquote(strip_comment_mark(first).unwrap_or(first).trim()).into_owned();
        }
        if delimiter != SPACES {
            return names;
        }
        // In `time [s] x [m]`, a unit belongs to the name before it.
        let (mut joined, mut open_brackets) = (Vec::<String>::new(), 0);
        for name in names.into_iter().filter(|name| !name.is_empty()) {
            let opened = name.matches(['[', '(']).count() as isize
                - name.matches([']', ')']).count() as isize;
            match joined.last_mut() {
                Some(last) if name.starts_with(['[', '(']) || open_brackets > 0 => {
                    last.extend([" ", name.as_str()]);
                    open_brackets += opened;
                }
                _ => {
                    joined.push(name);
                    open_brackets = opened;
                }
            }
        }
        joined
    }

    pub fn holds_units(&self) -> bool {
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

/// The headings of a header, and of the row of units under it.
pub fn headings(header: &Row, units: Option<&Row>, delimiter: u8) -> Vec<Heading> {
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
