//! Dates and times of day. `jiff` does the calendar, but reads too few of the forms that people write.

use jiff::civil::Date;
use jiff::tz::Offset;

use super::{SECOND, decimal};

/// How to read 01/02/2024.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DateOrder {
    /// The first of February.
    DayFirst,
    /// The second of January.
    MonthFirst,
}

/// A date with its time of day, as written.
#[derive(Debug, Clone, Copy)]
pub struct Stamp {
    year: i16,
    /// The other two numbers, in the order written.
    parts: [i8; 2],
    /// Their order, where the form or their size settles it.
    order: Option<DateOrder>,
    is_year_first: bool,
    /// Nanoseconds since midnight, if there is a time of day.
    pub time: Option<i64>,
    /// Nanoseconds ahead of UTC, if there is a zone.
    pub zone: Option<i64>,
}

impl Stamp {
    /// Reads `2024-03-05T10:00:00.25Z`, `20240305T100000Z`, `05.03.2024 10:00` or `3/5/2024 1:00:00 PM`.
    pub fn read(text: &str) -> Option<Self> {
        let mut cursor = Cursor(text);
        let first = cursor.digits()?;
        let (year, parts, separator) = if first.len() == 8 && cursor.0.starts_with('T') {
            (&first[..4], [&first[4..6], &first[6..]], None)
        } else {
            if let Some(stamp) = Self::with_month_name(first, cursor.0) {
                return Some(stamp);
            }
            let separator = cursor.one_of(&['-', '/', '.'])?;
            let second = cursor.digits()?;
            cursor.one_of(&[separator])?;
            match (first, cursor.digits()?) {
                (year, day) if year.len() == 4 => (year, [second, day], None),
                (_, year) if year.len() == 4 => (year, [first, second], Some(separator)),
                _ => return None,
            }
        };
        let parts: [i8; 2] = [parts[0].parse().ok()?, parts[1].parse().ok()?];
        let order = match (separator, parts) {
            (None, _) | (_, [_, (13..)]) => Some(DateOrder::MonthFirst),
            (Some('.'), _) | (_, [(13..), _]) => Some(DateOrder::DayFirst),
            _ => None,
        };
        let (year, is_year_first) = (year.parse().ok()?, separator.is_none());
        let stamp = Self { year, parts, order, is_year_first, time: None, zone: None };
        match cursor.0 {
            "" => Some(stamp),
            rest => stamp.at(rest.strip_prefix(['T', 't', ' ', '_', ','])?.trim_start()),
        }
    }

    /// MATLAB's `05-Mar-2024 10:00:00`, or `5 Mar 2024`, given the day and what follows it.
    fn with_month_name(day: &str, rest: &str) -> Option<Self> {
        const MONTHS: [&str; 12] =
            ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
        let (name, rest) = rest.strip_prefix(['-', ' '])?.split_at_checked(3)?;
        let month = 1 + MONTHS.iter().position(|month| name.eq_ignore_ascii_case(month))?;
        let (year, time) = rest.strip_prefix(['-', ' '])?.split_at_checked(4)?;
        Self::read(&format!("{year}-{month}-{day}{time}"))
    }

    /// The same day at a time of day, which may have a zone.
    pub fn at(self, text: &str) -> Option<Self> {
        let mut cursor = Cursor(text);
        let time = cursor.time_of_day().filter(|&time| time <= 86_400 * SECOND)?;
        let zone = match cursor.0.trim() {
            "" => None,
            text => Some(zone(text)?),
        };
        Some(Self { time: Some(time), zone, ..self })
    }

    /// Whether it names another day in each [`DateOrder`].
    pub(super) fn needs_order(self) -> bool {
        self.order.is_none() && self.parts[0] != self.parts[1]
    }

    /// Unix time in nanoseconds. `zone` stands in for one that is not written.
    pub fn unix_ns(self, order: Option<DateOrder>, zone: i64) -> Option<i64> {
        let order = if self.is_year_first { self.order } else { order.or(self.order) };
        let [month, day] = match order {
            Some(DateOrder::DayFirst) => [self.parts[1], self.parts[0]],
            None if self.needs_order() => return None,
            _ => self.parts,
        };
        let midnight =
            Offset::UTC.to_timestamp(Date::new(self.year, month, day).ok()?.into()).ok()?;
        let since_midnight = self.time.unwrap_or(0) - self.zone.unwrap_or(zone);
        midnight.as_second().checked_mul(SECOND)?.checked_add(since_midnight)
    }
}

/// The only order in which a date that ends with its year can be read.
pub fn forced_order(text: &str) -> Option<DateOrder> {
    text.bytes().take(3).any(|byte| b"-/.".contains(&byte)).then(|| Stamp::read(text)?.order)?
}

/// Whether a text is a [`Stamp`] or a [`clock_reading`].
pub fn is_date_or_time(text: &str) -> bool {
    Stamp::read(text).is_some() || clock_reading(text).is_some()
}

/// `10:00:01.5`, or pandas' `0 days 10:00:01.5`, in nanoseconds.
pub fn clock_reading(text: &str) -> Option<i64> {
    let (days, text) = match text.split_once(" days ").or_else(|| text.split_once(" day ")) {
        Some((days, rest)) => (days.parse::<i64>().ok()?, rest.trim_start_matches('+')),
        None => (0, text),
    };
    // 12:30 may be hours and minutes, or minutes and seconds.
    let mut cursor = Cursor(Some(text).filter(|text| text.matches(':').count() == 2)?);
    let time = cursor.time_of_day().filter(|_| cursor.0.is_empty())?;
    days.checked_mul(86_400 * SECOND)?.checked_add(time)
}

/// `Z`, `UTC`, `+02:00`, `-0500` or `UTC+2`, in nanoseconds ahead of UTC.
pub fn zone(text: &str) -> Option<i64> {
    // RFC 9557 puts the zone's name after the offset.
    let text = text.split_once('[').map_or(text, |(offset, _)| offset);
    let named = ["UTC", "utc", "GMT", "Z", "z"].iter().find_map(|name| text.strip_prefix(name));
    if named == Some("") {
        return Some(0);
    }
    let mut cursor = Cursor(named.unwrap_or(text));
    let sign = if cursor.one_of(&['+', '-', '−'])? == '+' { 1 } else { -1 };
    let (hours, minutes) = match cursor.digits()? {
        digits if digits.len() == 4 => digits.split_at(2),
        hours => (hours, cursor.one_of(&[':']).map_or(Some("0"), |_| cursor.digits())?),
    };
    let (hours, minutes): (i64, i64) = (hours.parse().ok()?, minutes.parse().ok()?);
    (cursor.0.is_empty() && hours < 24 && minutes < 60)
        .then(|| sign * (hours * 60 + minutes) * 60 * SECOND)
}

struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    fn digits(&mut self) -> Option<&'a str> {
        let digits;
        (digits, self.0) = self.0.split_at(self.0.bytes().take_while(u8::is_ascii_digit).count());
        Some(digits).filter(|digits| !digits.is_empty())
    }

    fn one_of(&mut self, signs: &[char]) -> Option<char> {
        let sign = self.0.chars().next().filter(|sign| signs.contains(sign))?;
        self.0 = &self.0[sign.len_utf8()..];
        Some(sign)
    }

    fn time_of_day(&mut self) -> Option<i64> {
        let first = self.digits()?;
        let (hours, minutes, seconds) = match self.one_of(&[':']) {
            Some(_) => (first, self.digits()?, self.one_of(&[':']).and_then(|_| self.digits())),
            None if first.len() == 6 => (&first[..2], &first[2..4], Some(&first[4..])),
            None => return None,
        };
        let fraction = match seconds.and_then(|_| self.one_of(&['.', ','])) {
            Some(_) => {
                let digits = self.digits()?;
                let digits = &digits[..digits.len().min(18)];
                let power = 10_i64.pow(digits.len() as u32);
                let scaled = i128::from(decimal::scaled(digits, 1)?) * i128::from(SECOND);
                ((scaled + i128::from(power / 2)) / i128::from(power)) as i64
            }
            None => 0,
        };
        let number = |digits: &str| digits.parse::<u16>().ok().map(i64::from);
        let (mut hours, minutes, seconds) =
            (number(hours)?, number(minutes)?, seconds.map_or(Some(0), number)?);
        let rest = self.0.trim_start();
        for (half, added) in [("am", 0), ("pm", 12)] {
            if rest.get(..2).is_some_and(|word| word.eq_ignore_ascii_case(half)) && hours <= 12 {
                (hours, self.0) = (hours % 12 + added, &rest[2..]);
            }
        }
        (minutes < 60 && seconds <= 60)
            .then(|| ((hours * 60 + minutes) * 60 + seconds) * SECOND + fraction)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_spellings_name_one_instant() {
        for text in [
            "2024-03-15T13:00:01.25Z",
            "2024-03-15 13:00:01,250",
            "2024-03-15T18:30:01.250000000+05:30",
            "2024-03-15 09:00:01.25 -0400",
            "2024-03-15T14:00:01.25+01:00[Europe/Berlin]",
            "20240315T130001.25Z",
            "2024/03/15 13:00:01.25 UTC",
            "15.03.2024 13:00:01.25",
            "15-Mar-2024 13:00:01.25",
            "3/15/2024 1:00:01.25 PM",
        ] {
            let time = Stamp::read(text).and_then(|stamp| stamp.unix_ns(None, 0));
            assert_eq!(time, Some(1_710_507_601_250_000_000), "{text}");
        }
    }

    #[test]
    fn impossible_and_ambiguous_dates_have_no_time() {
        for text in
            ["2023-02-29 10:00", "01/02/2024 10:00", "2024-01-01 10:61", "2024-01-01 10:00 EST"]
        {
            assert_eq!(Stamp::read(text).and_then(|stamp| stamp.unix_ns(None, 0)), None, "{text}");
        }
    }
}
