//! Reads a table's rows in blocks, several at a time.

use std::path::Path;

use ca3_format::{Error, Notes, Result};
use rayon::prelude::*;

use super::Table;
use super::cell::{is_not_available, non_finite};
use super::head::is_value;
use super::records::{Records, is_empty, unquote};
use crate::text::TextReader;

const BLOCK_BYTES: usize = 1 << 20;
/// What the blocks that are read side by side hold, which bounds the memory.
const WAVE_BYTES: usize = 16 << 20;
const LONGEST_ROW: usize = 64 << 20;

/// Whole rows of a table.
pub struct Block<'a> {
    table: &'a Table,
    text: String,
    first_line: u64,
    lines: usize,
}

/// The lines among a table's rows that are left out.
#[derive(Debug, Clone, Copy, Default)]
pub struct Skipped {
    /// The line of the first comment that says something.
    pub first_comment: Option<u64>,
    /// The line of the first row without a time, and how many there are.
    pub untimed: Option<(u64, u64)>,
}

impl Skipped {
    pub fn add_untimed(&mut self, line: u64, count: u64) {
        self.untimed.get_or_insert((line, 0)).1 += count;
    }

    pub fn extend(&mut self, next: Self) {
        self.first_comment = self.first_comment.or(next.first_comment);
        next.untimed.into_iter().for_each(|(line, count)| self.add_untimed(line, count));
    }

    pub fn report(&self, path: &Path, notes: &mut Notes) {
        let path = path.display();
        notes.losses.extend(self.untimed.map(|(line, count)| match count {
            1 => format!("{path}: 1 row has no time, and was left out: line {line}"),
            _ => format!(
                "{path}: {count} rows have no time, and were left out, the first in line {line}"
            ),
        }));
    }
}

/// A spreadsheet's error, such as `#REF!`, is a mistake and no absence.
#[inline]
fn is_no_time(cell: &str) -> bool {
    !cell.starts_with(|it: char| it.is_ascii_digit() || it == '#') && {
        let cell = unquote(cell);
        let cell = cell.trim();
        cell.is_empty() || is_not_available(cell) || non_finite(cell).is_some_and(f64::is_nan)
    }
}

impl Block<'_> {
    /// The rows to make room for. Empty lines in a wide table must not count in full.
    pub fn likely_rows(&self) -> usize {
        self.lines.min(self.text.len() / self.table.layout.headings.len().max(1) + 1)
    }

    /// Calls `visit` with each row's line and exactly one cell per column. A problem that it returns is
    /// reported with the file and the line.
    pub fn rows<'a>(
        &'a self,
        mut visit: impl FnMut(u64, &[&'a str]) -> Result<(), String>,
    ) -> Result<Skipped> {
        let layout = &self.table.layout;
        let width = layout.headings.len();
        let named = layout.headings.iter().rposition(|heading| !heading.name.is_empty());
        let needed = named.map_or(width, |last| last + 1);
        let mut records = Records::new(&self.text, layout.delimiter, self.first_line);
        let (mut cells, mut skipped) = (Vec::new(), Skipped::default());
        while let Some(record) = records.next(&mut cells) {
            let fail = |problem: String| self.table.error_at(record.line, problem);
            if record.has_open_quote {
                return Err(fail("a quote opens and is not closed. Close it, or remove it".into()));
            }
            let fits = cells.len() >= needed && cells.iter().skip(width).all(|cell| is_empty(cell));
            // A label such as `#1` in the first column does not make its row a comment.
            let is_data = || {
                fits && layout.key > 0 && cells.get(layout.key).is_some_and(|cell| is_value(cell))
            };
            let is_header = layout.header.as_ref().is_some_and(|header| *header == cells);
            if (record.is_commented && !is_data())
                || is_header
                || cells.iter().all(|cell| is_empty(cell))
            {
                if !is_header && cells.iter().any(|cell| cell.contains(char::is_alphanumeric)) {
                    skipped.first_comment.get_or_insert(record.line);
                }
                continue;
            }
            if !fits {
                return Err(fail(misfit(cells.len(), needed)));
            }
            cells.resize(width, "");
            match self.table.needed_time.is_some_and(|column| is_no_time(cells[column])) {
                true => skipped.add_untimed(record.line, 1),
                false => visit(record.line, &cells).map_err(fail)?,
            }
        }
        Ok(skipped)
    }
}

fn misfit(found: usize, needed: usize) -> String {
    let remedy = match found < needed {
        true => "If the file was cut short there, complete or remove the line",
        false => "Put quotes around a cell that holds the separator, or name every column",
    };
    format!("the table has {needed} columns, but this row has {found}. {remedy}")
}

struct Blocks<'a> {
    table: &'a Table,
    reader: TextReader,
    pending: String,
    has_more: bool,
    line: u64,
}

impl<'a> Blocks<'a> {
    fn open(table: &'a Table) -> Result<Self> {
        let mut reader = TextReader::open(&table.path, table.encoding)?;
        let (mut pending, mut has_more) = (String::new(), true);
        while has_more && pending.len() < table.layout.start {
            has_more = reader.read_more(&mut pending)?;
        }
        let pending = pending.get(table.layout.start..).ok_or_else(|| table.changed())?.to_owned();
        Ok(Self { table, reader, pending, has_more, line: table.layout.first_line })
    }

    fn next(&mut self) -> Result<Option<Block<'a>>> {
        let mut wanted = self.block_bytes();
        let end = loop {
            while self.has_more && self.pending.len() < wanted {
                self.has_more = self.reader.read_more(&mut self.pending)?;
            }
            match self.end_of_whole_rows() {
                0 if !self.has_more => return Ok(None),
                0 if wanted < LONGEST_ROW => wanted *= 2,
                0 => {
                    let problem = format!(
                        "the row does not end within the limit of {} MiB. Close its quote, or remove it",
                        LONGEST_ROW >> 20
                    );
                    return Err(self.table.error_at(self.line, problem));
                }
                end => break end,
            }
        };
        let rest = self.pending.split_off(end);
        let text = std::mem::replace(&mut self.pending, rest);
        let (first_line, lines) = (self.line, memchr::memchr_iter(b'\n', text.as_bytes()).count());
        self.line += lines as u64;
        Ok(Some(Block { table: self.table, text, first_line, lines: lines + 1 }))
    }

    fn block_bytes(&self) -> usize {
        ca3_core::limits::widened(BLOCK_BYTES, self.table.headings().len())
    }

    fn end_of_whole_rows(&self) -> usize {
        if !self.has_more {
            return self.pending.len();
        }
        let lines = &self.pending[..self.pending.rfind('\n').map_or(0, |last| last + 1)];
        if memchr::memchr(b'"', lines.as_bytes()).is_none() {
            return lines.len();
        }
        let mut records = Records::new(lines, self.table.layout.delimiter, 1);
        let mut cells = Vec::new();
        std::iter::from_fn(|| records.next(&mut cells))
            .find(|record| record.has_open_quote)
            .map_or(lines.len(), |record| record.start)
    }

    fn wave(&mut self) -> Result<Vec<Block<'a>>> {
        let count =
            (2 * rayon::current_num_threads()).min((WAVE_BYTES / self.block_bytes()).max(2));
        std::iter::from_fn(|| self.next().transpose()).take(count).collect()
    }
}

impl Table {
    /// Runs `parse` on all blocks in parallel, and gives the results to `take` in order.
    pub fn for_each_block<T: Send>(
        &self,
        parse: &(dyn Fn(&Block<'_>) -> Result<T> + Sync),
        take: &mut (dyn FnMut(T) -> Result<()> + Send),
    ) -> Result<()> {
        let mut blocks = Blocks::open(self)?;
        let (mut wave, mut parsed) = (blocks.wave()?, Vec::new());
        while !wave.is_empty() || !parsed.is_empty() {
            let (next, results) = rayon::join(
                || {
                    parsed.into_iter().try_for_each(|result: Result<T>| take(result?))?;
                    blocks.wave()
                },
                || wave.par_iter().map(parse).collect(),
            );
            (wave, parsed) = (next?, results);
        }
        Ok(())
    }

    /// Gives what `read` makes of each row to `take`, a block at a time.
    pub fn map_rows<T: Send>(
        &self,
        read: impl Fn(&[&str]) -> Result<T, String> + Sync,
        mut take: impl FnMut(Vec<T>) + Send,
    ) -> Result<()> {
        let parse = |block: &Block<'_>| {
            let mut values = Vec::with_capacity(block.likely_rows());
            block.rows(|_, row| read(row).map(|value| values.push(value)))?;
            Ok(values)
        };
        self.for_each_block(&parse, &mut |values| {
            take(values);
            Ok(())
        })
    }

    /// What `read` makes of all rows, for a table with no more of them than a camera has frames.
    pub fn collect_rows<T: Send>(
        &self,
        read: impl Fn(&[&str]) -> Result<T, String> + Sync,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        self.map_rows(read, |values| all.extend(values))?;
        Ok(all)
    }

    pub fn changed(&self) -> Error {
        self.error("it changed while it was read. Import it again once it is complete")
    }
}
