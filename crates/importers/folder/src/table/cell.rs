//! What a cell can be read as.

use std::borrow::Cow;
use std::ops::{BitOr, BitOrAssign};

use super::records::unquote;
use crate::time::date::{self, DateOrder};

/// The sign between a number's whole part and its fraction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    Point,
    Comma,
}

/// What a cell is, or what any cell of a column is, under one decimal mark.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Traits(u16);

impl Traits {
    pub const EMPTY: Self = Self(1);
    /// `NA`, `null` and the like.
    pub const NOT_AVAILABLE: Self = Self(1 << 1);
    pub const INTEGER: Self = Self(1 << 2);
    pub const NEGATIVE: Self = Self(1 << 3);
    /// An integer that only `u64` holds.
    pub const ABOVE_I64: Self = Self(1 << 4);
    /// An integer that no 64 bits hold.
    pub const HUGE: Self = Self(1 << 5);
    /// An integer that `f64` would round.
    pub const INEXACT: Self = Self(1 << 6);
    /// A number that is not written as an integer.
    pub const REAL: Self = Self(1 << 7);
    /// A number with the decimal mark.
    pub const MARKED: Self = Self(1 << 8);
    /// A number with thousands separators.
    pub const GROUPED: Self = Self(1 << 9);
    pub const TEXT: Self = Self(1 << 10);
    /// A date that can only be day, month, year.
    pub const DAY_FIRST: Self = Self(1 << 11);
    /// A date that can only be month, day, year.
    pub const MONTH_FIRST: Self = Self(1 << 12);
    pub const ABSENT: Self = Self(Self::EMPTY.0 | Self::NOT_AVAILABLE.0);
    pub const NUMBER: Self = Self(Self::INTEGER.0 | Self::REAL.0);

    /// Whether it has any of these.
    #[inline]
    pub fn has(self, any: Self) -> bool {
        self.0 & any.0 != 0
    }
}

impl BitOr for Traits {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Traits {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// Traits under each [`Mark`], in its order.
pub type Readings = [Traits; 2];

/// Classifies a cell without converting it.
#[inline]
pub fn readings(cell: &str) -> Readings {
    plain_readings(cell.as_bytes()).unwrap_or_else(|| {
        let text = unquote(cell);
        plain_readings(text.as_bytes()).unwrap_or_else(|| any_readings(text.trim()))
    })
}

/// The common cases: an integer that fits `i64`, or digits around one mark, with or without an exponent.
#[inline]
fn plain_readings(cell: &[u8]) -> Option<Readings> {
    let unsigned = cell.strip_prefix(b"-").unwrap_or(cell);
    let sign = if unsigned.len() < cell.len() { Traits::NEGATIVE } else { Traits(0) };
    match digits(unsigned) {
        (0, _) => None,
        (..=15, []) => Some([Traits::INTEGER | sign; 2]),
        (..=19, []) => {
            let size = unsigned.iter().fold(0, |size, digit| size * 10 + u64::from(digit - b'0'));
            let rounding = if fits_f64(size.into()) { Traits(0) } else { Traits::INEXACT };
            i64::try_from(size).is_ok().then(|| [Traits::INTEGER | sign | rounding; 2])
        }
        (whole, [mark @ (b'.' | b','), rest @ ..]) => {
            let (fraction, rest) = digits(rest);
            let may_be_thousands = fraction == 3 && whole <= 3 && unsigned[0] != b'0';
            let other = match rest {
                [] if may_be_thousands => Traits::INTEGER | Traits::GROUPED | sign,
                _ if !may_be_thousands && is_exponent(rest) => Traits::TEXT,
                _ => return None,
            };
            let own = Traits::REAL | Traits::MARKED;
            Some(if *mark == b'.' { [own, other] } else { [other, own] })
        }
        _ => None,
    }
}

/// How many digits a text starts with, and what follows them.
#[inline]
fn digits(text: &[u8]) -> (usize, &[u8]) {
    let count = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    (count, &text[count..])
}

/// Whether a text is an exponent, or nothing.
#[inline]
fn is_exponent(text: &[u8]) -> bool {
    match text {
        [] => true,
        [b'e' | b'E', b'-' | b'+', rest @ ..] | [b'e' | b'E', rest @ ..] => {
            matches!(digits(rest), (1.., []))
        }
        _ => false,
    }
}

fn fits_f64(size: u128) -> bool {
    size.leading_zeros() + size.trailing_zeros() + f64::MANTISSA_DIGITS >= u128::BITS
}

fn any_readings(cell: &str) -> Readings {
    if cell.is_empty() {
        return [Traits::EMPTY; 2];
    }

    if is_not_available(cell) {
        return [Traits::NOT_AVAILABLE; 2];
    }
    if non_finite(cell).is_some() {
        return [Traits::REAL; 2];
    }
    let text = match date::forced_order(cell) {
        Some(DateOrder::DayFirst) => Traits::TEXT | Traits::DAY_FIRST,
        Some(DateOrder::MonthFirst) => Traits::TEXT | Traits::MONTH_FIRST,
        None => Traits::TEXT,
    };
    [Mark::Point, Mark::Comma].map(|mark| {
        let Some(number) = Number::read(cell, mark) else { return text };
        let grouped = if number.is_grouped { Traits::GROUPED } else { Traits(0) };
        grouped
            | match (number.text.contains('.'), number.text.contains(['e', 'E'])) {
                (true, _) => Traits::REAL | Traits::MARKED,
                (false, true) => Traits::REAL,
                (false, false) => integer_traits(&number.text),
            }
    })
}

fn integer_traits(text: &str) -> Traits {
    let Ok(value) = text.parse::<i128>() else {
        let digits = text.trim_start_matches(['-', '+', '0']);
        let is_exact = digits.parse::<f64>().is_ok_and(|float| format!("{float:.0}") == digits);
        return Traits::INTEGER | Traits::HUGE | if is_exact { Traits(0) } else { Traits::INEXACT };
    };

    let (signed, unsigned) = (i64::try_from(value).is_ok(), u64::try_from(value).is_ok());
    [
        (value < 0, Traits::NEGATIVE),
        (!signed && unsigned, Traits::ABOVE_I64),
        (!signed && !unsigned, Traits::HUGE),
        (!fits_f64(value.unsigned_abs()), Traits::INEXACT),
    ]
    .into_iter()
    .filter(|(applies, _)| *applies)
    .fold(Traits::INTEGER, |all, (_, one)| all | one)
}

/// Whether a cell says that there is no value, as R, pandas, databases and spreadsheets write it.
pub fn is_not_available(cell: &str) -> bool {
    const WORDS: [&str; 26] = [
        "na",
        "n/a",
        "n.a.",
        "<na>",
        "nat",
        "null",
        "none",
        "nil",
        "missing",
        "undefined",
        "\\n",
        "-",
        "--",
        "---",
        "–",
        "—",
        ".",
        "?",
        "#n/a",
        "#na",
        "#div/0!",
        "#value!",
        "#num!",
        "#ref!",
        "#name?",
        "#null!",
    ];
    WORDS.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

/// NaN or an infinity. Every spelling of NaN gives the same bits.
pub fn non_finite(cell: &str) -> Option<f64> {
    const NAN: [&str; 11] = [
        "nan",
        ".nan",
        "qnan",
        "snan",
        "nan(ind)",
        "nan(snan)",
        "1.#qnan",
        "1.#qnan0",
        "1.#snan",
        "1.#ind",
        "1.#ind00",
    ];
    const INFINITY: [&str; 6] = ["inf", ".inf", "infinity", "∞", "1.#inf", "1.#inf00"];
    let word = cell.strip_prefix(['-', '+', '−']).unwrap_or(cell);
    let is_among = |words: &[&str]| words.iter().any(|known| word.eq_ignore_ascii_case(known));
    let infinity = if cell.starts_with(['-', '−']) { f64::NEG_INFINITY } else { f64::INFINITY };
    is_among(&NAN).then_some(f64::NAN).or_else(|| is_among(&INFINITY).then_some(infinity))
}

/// A finite number, respelled as Rust parses it.
pub struct Number<'a> {
    pub text: Cow<'a, str>,
    is_grouped: bool,
}

impl<'a> Number<'a> {
    /// Reads a cell that has no quotes or padding.
    #[inline]
    pub fn read(cell: &'a str, mark: Mark) -> Option<Self> {
        if is_plain(cell.as_bytes()) && (mark == Mark::Point || !cell.contains('.')) {
            return Some(Self { text: cell.into(), is_grouped: false });
        }
        Self::respell(Some(cell).filter(|cell| !cell.starts_with(char::is_alphabetic))?, mark)
    }

    fn respell(cell: &str, mark: Mark) -> Option<Self> {
        let (decimal, thousands) = if mark == Mark::Point { ('.', ',') } else { (',', '.') };
        let mut text = String::with_capacity(cell.len());
        let mut separators = Vec::new();
        for c in cell.chars() {
            // Full-width forms are ASCII moved up by a fixed amount.
            let narrow = ('！'..='～').contains(&c).then(|| char::from((c as u32 - 0xfee0) as u8));
            match narrow.unwrap_or(c) {
                c if c == decimal => text.push('.'),
                c if c == thousands || "\u{a0}\u{202f}\u{2009}'’".contains(c) => {
                    separators.push(text.len());
                }
                '−' => text.push('-'),
                c @ ('0'..='9' | '-' | '+' | 'e' | 'E') => text.push(c),
                _ => return None,
            }
        }
        let is_number = is_plain(text.as_bytes()) && are_thousands(&text, &separators);
        is_number.then(|| Self { text: text.into(), is_grouped: !separators.is_empty() })
    }
}

/// Whether separators at these positions cut the whole part of a number into threes.
fn are_thousands(number: &str, separators: &[usize]) -> bool {
    let Some(&first) = separators.first() else { return true };
    let start = usize::from(number.starts_with(['-', '+']));
    let end = number.find(['.', 'e', 'E']).unwrap_or(number.len());
    let expected = (0..separators.len()).map(|index| first + 3 * index);
    (start + 1..=start + 3).contains(&first)
        && !number[start..].starts_with('0')
        && first + 3 * separators.len() == end
        && expected.eq(separators.iter().copied())
}

/// A sign, digits with at most one point, and an exponent.
#[inline]
fn is_plain(text: &[u8]) -> bool {
    let (whole, rest) = digits(if let [b'-' | b'+', rest @ ..] = text { rest } else { text });
    let (fraction, rest) = rest.strip_prefix(b".").map_or((0, rest), digits);
    whole + fraction > 0 && is_exponent(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_mark_has_its_own_reading() {
        for (cell, point, comma) in [
            ("1,234", Some("1234"), Some("1.234")),
            ("0,234", None, Some("0.234")),
            ("-1,234,567.5", Some("-1234567.5"), None),
            ("1.234,5", None, Some("1234.5")),
            ("−1\u{a0}234,5e3", None, Some("-1234.5e3")),
            ("１２.５", Some("12.5"), None),
            ("1,2,3", None, None),
            ("e5", None, None),
        ] {
            let read = |mark| Number::read(cell, mark).map(|number| number.text);
            assert_eq!(read(Mark::Point).as_deref(), point, "{cell}");
            assert_eq!(read(Mark::Comma).as_deref(), comma, "{cell}");
        }
    }

    #[test]
    fn the_fast_path_agrees_with_the_general_one() {
        let integers = ["0", "-7", "999999999999999", "9007199254740992", "-9007199254740993"];
        let reals = ["0.125", "-1.125", "1,125", "1234.567", "5.", "-0,5", "1.50e-03"];
        for cell in integers.into_iter().chain(reals) {
            assert_eq!(plain_readings(cell.as_bytes()), Some(any_readings(cell)), "{cell}");
        }
    }
}
