//! Splits text into rows of cells.
//!
//! The `csv` crate cannot do this: cells may be separated by runs of spaces, a quote may follow a space,
//! and a line that starts like a comment may be a header or data.

use std::borrow::Cow;

/// Stands for any run of spaces and tabs.
pub const SPACES: u8 = b' ';

const COMMENT_MARKS: [&str; 4] = ["#", "//", "%", "```"];

/// A line's text after its comment mark, if it has one.
pub fn strip_comment_mark(line: &str) -> Option<&str> {
    // A spreadsheet's `#N/A` starts a row of data.
    let first_cell = line.split([',', ';', '\t', '|', ' ', '\n']).next().unwrap_or(line);
    if first_cell.starts_with('#') && super::cell::is_not_available(first_cell) {
        return None;
    }
    let mark = COMMENT_MARKS.iter().find(|mark| line.starts_with(**mark))?;
    Some(line.trim_start_matches(|c| mark.contains(c)))
}

/// What a cell says: its text without quotes.
pub fn unquote(cell: &str) -> Cow<'_, str> {
    match cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inner) if !inner.contains('"') => inner.into(),
        Some(inner) if !inner.replace("\"\"", "").contains('"') => {
            inner.replace("\"\"", "\"").into()
        }
        _ => cell.into(),
    }
}

/// Whether a cell holds nothing.
pub fn is_empty(cell: &str) -> bool {
    cell.is_empty() || cell == "\"\""
}

/// Where a row is, and how it is marked.
#[derive(Debug, Clone, Copy)]
pub struct Record {
    /// Its first line, counted from 1.
    pub line: u64,
    /// Its first byte in the text.
    pub start: usize,
    /// Whether it starts with a comment mark.
    pub is_commented: bool,
    /// Whether a quote opens in it that is not properly closed.
    pub has_open_quote: bool,
}

/// The rows of a text.
pub struct Records<'a> {
    text: &'a str,
    delimiter: u8,
    position: usize,
    line: u64,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a str, delimiter: u8, first_line: u64) -> Self {
        Self { text, delimiter, position: 0, line: first_line }
    }

    /// Puts the next row in `cells`, trimmed but with their quotes.
    pub fn next(&mut self, cells: &mut Vec<&'a str>) -> Option<Record> {
        cells.clear();
        let start = self.position;
        let rest = self.text.get(start..).filter(|rest| !rest.is_empty())?;
        let is_commented = !rest.as_bytes()[0].is_ascii_digit()
            && strip_comment_mark(rest.trim_start_matches([' ', '\t'])).is_some();
        // A quote in a comment must not swallow the lines after it.
        let text = match is_commented {
            true => &self.text[..start + rest.find('\n').unwrap_or(rest.len())],
            false => self.text,
        };
        let mut record = Record { line: self.line, start, is_commented, has_open_quote: false };
        let bytes = text.as_bytes();
        let mut at = start;
        loop {
            at = self.skip_padding(bytes, at);
            let mut end = at;
            if bytes.get(at) == Some(&b'"') {
                end = self.skip_quoted(bytes, at).unwrap_or_else(|| {
                    record.has_open_quote = !is_commented;
                    at
                });
            }
            end = self.cell_end(bytes, end);
            let cell = trim_end(&text[at..end]);
            if self.delimiter != SPACES || !cell.is_empty() {
                cells.push(cell);
            }
            at = end + 1;
            if bytes.get(end).is_none_or(|&byte| byte == b'\n') {
                break;
            }
        }
        self.position = at;
        self.line += 1;
        Some(record)
    }

    #[inline]
    fn skip_padding(&self, bytes: &[u8], mut at: usize) -> usize {
        let is_padding =
            |byte: u8| byte <= b' ' && byte != b'\n' && (byte != self.delimiter || byte == SPACES);
        while bytes.get(at).is_some_and(|&byte| is_padding(byte)) {
            at += 1;
        }
        at
    }

    #[inline]
    fn cell_end(&self, bytes: &[u8], from: usize) -> usize {
        let (first, rest) = (self.delimiter, &bytes[from..]);
        let second = if first == SPACES { b'\t' } else { first };
        from + memchr::memchr3(first, second, b'\n', rest).unwrap_or(rest.len())
    }

    /// The position after the quote that closes the one at `open`; `open` itself for a cell that only
    /// begins with a quotation.
    fn skip_quoted(&mut self, bytes: &[u8], open: usize) -> Option<usize> {
        let mut end = open + 1;
        loop {
            end += memchr::memchr(b'"', &bytes[end..])? + 1;
            if bytes.get(end) != Some(&b'"') {
                break;
            }
            end += 1;
        }
        let line_breaks = bytes[open..end].iter().filter(|&&byte| byte == b'\n').count();
        if self.cell_end(bytes, end) > self.skip_padding(bytes, end) {
            return (line_breaks == 0).then_some(open);
        }
        self.line += line_breaks as u64;
        Some(end)
    }
}

#[inline]
fn trim_end(cell: &str) -> &str {
    match cell.as_bytes().last() {
        Some(&byte) if byte <= b' ' => cell.trim_end_matches(|c| c <= ' '),
        _ => cell,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(text: &str, delimiter: u8) -> Vec<(u64, String)> {
        let (mut records, mut cells) = (Records::new(text, delimiter, 1), Vec::new());
        std::iter::from_fn(|| {
            let line = records.next(&mut cells)?.line;
            Some((line, cells.iter().map(|cell| unquote(cell)).collect::<Vec<_>>().join("|")))
        })
        .collect()
    }

    #[test]
    fn quotes_hold_separators_and_line_breaks() {
        let found = rows("1, \"a,\n\"\"b\"\"\" ,c\n\"x\" or \"y\",\n# a,\"b\n2", b',');
        let expected = [(1, "1|a,\n\"b\"|c"), (3, "\"x\" or \"y\"|"), (4, "# a|\"b"), (5, "2")];
        assert_eq!(found, expected.map(|(line, text)| (line, text.to_owned())));
    }

    #[test]
    fn a_run_of_spaces_is_one_separator_and_a_run_of_tabs_is_not() {
        assert_eq!(rows("  1 \t 2  \"a b\" ", SPACES)[0].1, "1|2|a b");
        assert_eq!(rows("1\t\t2 ", b'\t')[0].1, "1||2");
    }
}
