//! A small table that people keep by hand, with every cell as text.

use std::path::Path;

use ca3_format::{Error, Result};
use ca3_ingest::first_few;

use super::records::{Records, strip_comment_mark, unquote};
use crate::text;

const DELIMITERS: [u8; 4] = *b",;\t|";

/// A row of a sheet.
#[derive(Debug)]
pub struct SheetRow {
    /// Its line in the file, from 1.
    pub line: u64,
    /// Its cells, up to the last that is not empty.
    pub cells: Vec<String>,
    /// Whether it starts as a comment does.
    pub is_commented: bool,
}

/// The rows of a sheet from its header on, which is the first that has the heading `key`.
pub fn read_sheet(path: &Path, key: &str) -> Result<Vec<SheetRow>> {
    let text = text::read_whole(path)?;
    let from_header = |delimiter: u8| {
        let (mut records, mut raw, mut rows) =
            (Records::new(&text, delimiter, 1), Vec::new(), Vec::new());
        while let Some(record) = records.next(&mut raw) {
            let mut cells: Vec<_> = raw.iter().map(|cell| unquote(cell).into_owned()).collect();
            while cells.pop_if(|cell| cell.trim_matches(['\0', '\x1a', ' ']).is_empty()).is_some() {
            }
            if let Some(first) =
                cells.first_mut().filter(|_| rows.is_empty() && record.is_commented)
            {
                *first = strip_comment_mark(first).unwrap_or(first).to_owned();
            }
            let is_header = || cells.iter().any(|cell| cell.trim().eq_ignore_ascii_case(key));
            if !cells.is_empty() && (!rows.is_empty() || is_header()) {
                rows.push((
                    SheetRow { line: record.line, cells, is_commented: record.is_commented },
                    record.has_open_quote,
                ));
            }
        }
        rows
    };
    // The widest header wins, and of equals the first.
    let readings = DELIMITERS.into_iter().rev().map(from_header);
    let rows = readings
        .max_by_key(|rows| rows.first().map(|(header, _)| header.cells.len()))
        .unwrap_or_default();
    if let Some((row, _)) = rows.iter().find(|(_, has_open_quote)| *has_open_quote) {
        return Err(Error::file(
            path,
            format!(
                "line {}: a quote opens and never closes; close it, or write it as \"\"",
                row.line
            ),
        ));
    }
    if rows.is_empty() {
        let first = text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
        let found =
            first_few(first.split(DELIMITERS.map(char::from)).map(|it| format!("{:?}", it.trim())));
        return Err(Error::file(
            path,
            format!(
                "it has no column {key:?}; its first line has {found}. Give a column that heading"
            ),
        ));
    }
    Ok(rows.into_iter().map(|(row, _)| row).collect())
}
