//! Finds the values in JSON text without building a tree.
//!
//! It also reads `NaN` and `Infinity`, which Python writes by default, and the `nan` and `inf` of C's
//! `printf`, which `jiter` refuses as `serde_json` does.

use std::borrow::Cow;
use std::ops::Range;

use super::Misfit;

const NOT_JSON: Misfit = Misfit("it is not JSON");
const MAX_DEPTH: usize = 128;

/// What a value is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Null,
    Bool,
    Integer,
    Float,
    Text,
    List,
    Object,
}

/// The kind of a value that this module has found.
pub(crate) fn kind(value: &[u8]) -> Kind {
    match value {
        b"null" => Kind::Null,
        b"true" | b"false" => Kind::Bool,
        [b'"', ..] => Kind::Text,
        [b'[', ..] => Kind::List,
        [b'{', ..] => Kind::Object,
        _ if value.iter().all(|&byte| byte == b'-' || byte.is_ascii_digit()) => Kind::Integer,
        _ => Kind::Float,
    }
}

/// A number, if it fits the type.
pub(crate) fn number<T: std::str::FromStr>(value: &[u8]) -> Option<T> {
    std::str::from_utf8(value).ok()?.parse().ok()
}

/// A string without its quotes and escapes.
pub(crate) fn string(value: &[u8]) -> Result<Cow<'_, str>, Misfit> {
    match value {
        [b'"', plain @ .., b'"'] if !plain.contains(&b'\\') => {
            std::str::from_utf8(plain).map(Cow::Borrowed).map_err(|_| NOT_JSON)
        }
        _ => serde_json::from_slice(value).map(Cow::Owned).map_err(|_| NOT_JSON),
    }
}

/// The place of the one value that a whole text holds.
pub(crate) fn document(text: &[u8]) -> Result<Range<usize>, Misfit> {
    let mut scanner = Scanner { text, at: 0, depth: 0 };
    let span = scanner.value()?;
    scanner.peek().is_none().then_some(span).ok_or(NOT_JSON)
}

/// Visits the key and the place of each member of the object at `span`.
pub(crate) fn members(
    text: &[u8],
    span: Range<usize>,
    mut visit: impl FnMut(&str, Range<usize>) -> Result<(), Misfit>,
) -> Result<(), Misfit> {
    Scanner { text, at: span.start, depth: 0 }.sequence(*b"{}", |scanner| {
        let (key, value) = scanner.member()?;
        visit(&string(&text[key])?, value)
    })
}

/// Visits the place of each item of the list at `span`.
pub(crate) fn items(
    text: &[u8],
    span: Range<usize>,
    mut visit: impl FnMut(Range<usize>) -> Result<(), Misfit>,
) -> Result<(), Misfit> {
    Scanner { text, at: span.start, depth: 0 }.sequence(*b"[]", |scanner| visit(scanner.value()?))
}

/// The position of a member. Keys mostly come in one order, so the search begins at `expected`.
pub(crate) fn find<T>(members: &[T], expected: usize, is_it: impl Fn(&T) -> bool) -> Option<usize> {
    (expected..members.len()).chain(0..expected.min(members.len())).find(|&at| is_it(&members[at]))
}

struct Scanner<'a> {
    text: &'a [u8],
    at: usize,
    depth: usize,
}

impl Scanner<'_> {
    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        self.skip_while(|byte| byte.is_ascii_whitespace());
        self.text.get(self.at).copied()
    }

    fn skip_while(&mut self, skips: impl Fn(u8) -> bool) {
        self.at += self.text.iter().skip(self.at).take_while(|&&byte| skips(byte)).count();
    }

    fn take(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.at += usize::from(is_next);
        is_next
    }

    fn value(&mut self) -> Result<Range<usize>, Misfit> {
        let first = self.peek().ok_or(NOT_JSON)?;
        let start = self.at;
        match first {
            b'{' => self.sequence(*b"{}", |scanner| scanner.member().map(drop))?,
            b'[' => self.sequence(*b"[]", |scanner| scanner.value().map(drop))?,
            b'"' => loop {
                self.at += 1;
                self.skip_while(|byte| byte != b'"' && byte != b'\\');
                let byte = *self.text.get(self.at).ok_or(NOT_JSON)?;
                self.at += 1;
                if byte == b'"' {
                    break;
                }
            },
            _ => {
                self.skip_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte));
                let word = &self.text[start..self.at];
                if !matches!(word, b"null" | b"true" | b"false") && number::<f64>(word).is_none() {
                    return Err(NOT_JSON);
                }
            }
        }
        Ok(start..self.at)
    }

    fn member(&mut self) -> Result<(Range<usize>, Range<usize>), Misfit> {
        let key = if self.peek() == Some(b'"') { self.value()? } else { return Err(NOT_JSON) };
        if self.take(b':') { Ok((key, self.value()?)) } else { Err(NOT_JSON) }
    }

    fn sequence(
        &mut self,
        [open, close]: [u8; 2],
        mut element: impl FnMut(&mut Self) -> Result<(), Misfit>,
    ) -> Result<(), Misfit> {
        if !self.take(open) {
            return Err(super::WRONG_TYPE);
        } else if self.depth == MAX_DEPTH {
            return Err(Misfit("it is nested too deeply"));
        }
        self.depth += 1;
        let mut is_first = true;
        while !self.take(close) {
            if !std::mem::take(&mut is_first) && !self.take(b',') {
                return Err(NOT_JSON);
            }
            element(self)?;
        }
        self.depth -= 1;
        Ok(())
    }
}
