//! The numbers in the names of image files.

use std::borrow::Cow;
use std::collections::HashSet;

use crate::table::heading::words;
use crate::time::date::Stamp;
use crate::time::{TimeUnit, decimal};

/// More values than this in one place of the names do not number cameras.
const MOST_CAMERAS: usize = 32;

/// A file's stem, cut into numbers and the text around them.
pub struct Numbered {
    /// One more than there are numbers.
    pub texts: Vec<String>,
    numbers: Vec<Number>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Number {
    /// A decimal. For a date, its seconds since 1970 as if it were in UTC.
    pub text: String,
    pub is_date: bool,
}

impl Number {
    /// Orders numbers by value.
    pub fn key(&self) -> (Option<i128>, String) {
        let (whole, fraction) = self.text.split_once('.').unwrap_or((&self.text, ""));
        (decimal::whole(whole), fraction.trim_end_matches('0').to_owned())
    }
}

impl Numbered {
    /// `None` for a name without a number.
    pub fn new(stem: &str) -> Option<Self> {
        let (mut texts, mut numbers, mut rest) = (Vec::new(), Vec::new(), stem);
        while let Some(start) = rest.find(|c: char| c.is_ascii_digit()) {
            texts.push(rest[..start].to_owned());
            let number;
            (number, rest) = date(&rest[start..]).unwrap_or_else(|| plain(&rest[start..]));
            numbers.push(number);
        }
        texts.push(rest.to_owned());
        (!numbers.is_empty()).then_some(Self { texts, numbers })
    }

    /// The numbers of each place in some names, unless they stay the same or count the names from 0 or 1.
    pub fn telling(names: &[Self]) -> impl Iterator<Item = Vec<&Number>> {
        let places = 0..names.first().map_or(0, |name| name.numbers.len());
        let in_place =
            move |at: usize| Vec::from_iter(names.iter().filter_map(|it| it.numbers.get(at)));
        places.map(in_place).filter(|numbers| {
            let counts_from = |first: u64| {
                (first..).zip(numbers).all(|(count, it)| it.text.parse::<u64>() == Ok(count))
            };
            numbers.iter().any(|it| *it != numbers[0]) && !counts_from(0) && !counts_from(1)
        })
    }
}

/// For each of some names with the same texts: its camera's label, and the number of its frame.
///
/// In `cam2_000017_1710507601.png`, the longest number that varies is the frame's. A number with only a few
/// values is part of the label, and any other just counts along.
pub fn labels_and_numbers(names: &[Numbered]) -> Vec<(String, Number)> {
    let places = names.first().map_or(0, |name| name.numbers.len());
    let distinct =
        |at: usize| names.iter().map(|name| &name.numbers[at]).collect::<HashSet<_>>().len();
    let distinct: Vec<_> = (0..places).map(distinct).collect();
    let longest = |at: usize| names.iter().map(|name| name.numbers[at].text.len()).max();
    let Some(main) = (0..places).max_by_key(|&at| (distinct[at] > 1, longest(at))) else {
        return Vec::new();
    };
    let is_label =
        |at: usize| at != main && distinct[at] <= (names.len() / 2).clamp(1, MOST_CAMERAS);
    let split = |name: &Numbered| {
        let mut label = String::new();
        for (at, text) in name.texts.iter().enumerate() {
            label += text;
            label +=
                name.numbers.get(at).filter(|_| is_label(at)).map_or(" ", |number| &number.text);
        }
        (words(&label).join("_"), name.numbers[main].clone())
    };
    names.iter().map(split).collect()
}

/// Where the nanoseconds are in a name with Unix seconds before them, and no point between.
fn nanoseconds_in(stem: &str) -> Option<(usize, &str)> {
    stem.match_indices(['_', '-']).find_map(|(at, _)| {
        let whole = stem[..at].rsplit(|c: char| !c.is_ascii_digit()).next()?;
        let (part, _) = split_digits(&stem[at + 1..]);
        let is_seconds = whole.len() == 10 && TimeUnit::of_unix_time(whole).is_some();
        (is_seconds && (1..=9).contains(&part.len())).then_some((at + 1, part))
    })
}

/// Whether some names have nine digits of nanoseconds, so that fewer in the others lack leading zeros.
pub fn lack_zeros<'a>(stems: impl Iterator<Item = &'a str>) -> bool {
    let parts: Vec<_> = stems.filter_map(nanoseconds_in).map(|(_, part)| part).collect();
    parts.iter().filter(|part| part.len() == 9).count() * 2 > parts.len()
        && parts.iter().all(|part| *part == "0" || !part.starts_with('0'))
}

/// A name with those zeros.
pub fn padded(stem: &str) -> Cow<'_, str> {
    nanoseconds_in(stem).map_or(stem.into(), |(at, part)| {
        format!("{}{part:0>9}{}", &stem[..at], &stem[at + part.len()..]).into()
    })
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// Digits, with a fraction after a point, or the nanoseconds of Unix seconds after any sign.
fn plain(text: &str) -> (Number, &str) {
    let (whole, rest) = split_digits(text);
    let is_seconds = whole.len() == 10 && TimeUnit::of_unix_time(whole).is_some();
    let (text, rest) = match rest.strip_prefix(['.', '_', '-']).map(split_digits) {
        Some((part, after))
            if (rest.starts_with('.') && !part.is_empty()) || (is_seconds && part.len() == 9) =>
        {
            (format!("{whole}.{part}"), after)
        }
        _ => (whole.to_owned(), rest),
    };
    (Number { text, is_date: false }, rest)
}

/// `2024-03-05_10-00-01.250`, `20240305T100001` and the like.
fn date(text: &str) -> Option<(Number, &str)> {
    let (mut parts, mut rest) = (Vec::new(), text);
    for length in [4, 2, 2, 2, 2, 2] {
        let (part, after) = rest
            .strip_prefix(['-', '_', ' ', 'T', '.', ':'])
            .unwrap_or(rest)
            .split_at_checked(length)?;
        parts.push(Some(part).filter(|part| part.bytes().all(|byte| byte.is_ascii_digit()))?);
        rest = after;
    }
    let is_fraction =
        |(digits, _): &(&str, &str)| [3, 6, 9].contains(&digits.len()) || rest.starts_with('.');
    let after_sign = rest.strip_prefix(['.', '_', '-']).map(split_digits).filter(is_fraction);
    let (fraction, rest) =
        after_sign.filter(|(digits, _)| !digits.is_empty()).unwrap_or_else(|| split_digits(rest));
    let stamp = Stamp::read(&format!("{}T{}", parts[..3].join("-"), parts[3..].join(":")))?;
    let seconds = (stamp.unix_ns(None, 0)? / crate::time::SECOND).to_string();
    let is_credible = TimeUnit::of_unix_time(&seconds).is_some()
        && TimeUnit::of_unix_time(split_digits(text).0).is_none();
    is_credible.then(|| (Number { text: format!("{seconds}.{fraction}0"), is_date: true }, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(stems: &[&str]) -> Vec<String> {
        let names: Vec<_> = stems.iter().map(|stem| Numbered::new(stem).unwrap()).collect();
        labels_and_numbers(&names)
            .into_iter()
            .map(|(label, number)| format!("{label} {}", number.text))
            .collect()
    }

    #[test]
    fn the_longest_varying_number_is_the_frames() {
        assert_eq!(read(&["f_1_1710507601", "f_2_1710507602"]), ["f 1710507601", "f 1710507602"]);
        assert_eq!(read(&["1710507601_07", "1710507601_08"]), ["1710507601 07", "1710507601 08"]);
        assert_eq!(read(&["1710507601_050000000"]), [" 1710507601.050000000"]);
        let stereo = read(&["cam0_001", "cam0_002", "cam1_001", "cam1_002"]);
        assert_eq!(stereo, ["cam0 001", "cam0 002", "cam1 001", "cam1 002"]);
    }

    #[test]
    fn a_date_is_one_number() {
        for stem in ["2024-03-15_13-00-01.250", "20240315_130001_250", "20240315130001250"] {
            assert_eq!(read(&[stem]), [" 1710507601.2500"]);
        }
    }
}
