//! The values of options, which are written the same way in flags, job files and plans.

use std::fmt::{self, Display};
use std::str::FromStr;

use ca3_core::Ratio;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::arith::{MILLISECOND, SECOND};
use crate::rate::ntsc_rates;
use crate::{Error, Result};

/// A row rate: `30`, `12.5`, `30000/1001`, or `29.97`, which means the same.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Fps(Ratio);

impl Fps {
    /// `None` above 1 GHz, where rows would share a nanosecond.
    pub fn new(rate: Ratio) -> Option<Self> {
        (u128::from(rate.numerator()) <= u128::from(rate.denominator()) * SECOND as u128)
            .then_some(Self(rate))
    }

    /// Rows per second.
    pub fn ratio(self) -> Ratio {
        self.0
    }

    /// The rate closest to `rate` that is allowed.
    pub(crate) fn capped(rate: Ratio) -> Self {
        Self::new(rate).unwrap_or(Self(Ratio::NANOSECOND.inverse()))
    }

    pub(crate) fn period_ns(self) -> i64 {
        self.0.inverse().ticks_to_ns(1).unwrap_or(i64::MAX)
    }
}

impl FromStr for Fps {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let rate = text.trim().parse::<Ratio>().ok().map(|rate| {
            let mut rounded =
                ntsc_rates().filter(|ntsc| (ntsc.to_f64() - rate.to_f64()).abs() < 0.005);
            rounded.next().filter(|_| text.contains('.')).unwrap_or(rate)
        });
        rate.and_then(Self::new)
            .ok_or_else(|| invalid(text, "a rate such as 30, 29.97 or 30000/1001"))
    }
}

impl Display for Fps {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A signed length of time: a decimal number and `ns`, `us`, `ms`, `s`, `min` or `h`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct TimeDelta(i64);

impl TimeDelta {
    /// From nanoseconds.
    pub const fn from_nanos(nanos: i64) -> Self {
        Self(nanos)
    }

    /// In nanoseconds.
    pub const fn as_nanos(self) -> i64 {
        self.0
    }
}

const UNITS: [(&str, i64); 7] = [
    ("s", SECOND),
    ("ms", MILLISECOND),
    ("us", 1000),
    ("ns", 1),
    ("µs", 1000),
    ("min", 60 * SECOND),
    ("h", 3600 * SECOND),
];

impl FromStr for TimeDelta {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let (number, unit) = match text.trim() {
                "0" => ("0", "s"),
                text => text.split_at(text.find(char::is_alphabetic)?),
            };
            let unit = UNITS.iter().find(|(name, _)| *name == unit)?.1;
            let number = number.trim_end();
            let (whole, decimals) = number.split_once('.').unwrap_or((number, ""));
            let digits: i128 = format!("{whole}{decimals}").parse().ok()?;
            let divisor = 10i128.checked_pow(decimals.len().try_into().ok()?)?;
            let scaled = digits.checked_mul(unit.into())?;
            let well_formed = decimals.bytes().all(|byte| byte.is_ascii_digit());
            well_formed.then(|| crate::arith::div_round(scaled, divisor))?.try_into().ok()
        };
        parse()
            .map(Self)
            .ok_or_else(|| invalid(text, "a duration with a unit, such as 20ms, -1.5s or 2min"))
    }
}

impl Display for TimeDelta {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let magnitude = self.0.unsigned_abs();
        let fitting = UNITS.iter().find(|(_, unit)| magnitude >= unit.unsigned_abs());
        let (name, unit) = fitting.map_or(("s", 1), |&(name, unit)| (name, unit.unsigned_abs()));
        let decimals = format!(".{:0width$}", magnitude % unit, width = unit.ilog10() as usize);
        let decimals = decimals.trim_end_matches('0').trim_end_matches('.');
        write!(f, "{}{}{decimals}{name}", if self.0 < 0 { "-" } else { "" }, magnitude / unit)
    }
}

fn invalid(text: &str, expected: &'static str) -> Error {
    Error::Parse { text: text.to_owned(), expected }
}

macro_rules! words {
    ($(#[$doc:meta])* $name:ident, $expected:literal { $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name { $($(#[$variant_doc])* $variant,)* }

        impl $name {
            /// The word that stands for it.
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $word,)* }
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                match text {
                    $($word => Ok(Self::$variant),)*
                    _ => Err(invalid(text, $expected)),
                }
            }
        }

        impl Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}

words! {
    /// The stretch of time that gets rows.
    Span, "overlap, reference or all" {
        /// While every camera and continuously sampled signal is running.
        Overlap = "overlap",
        /// From the reference stream's first sample to its last.
        Reference = "reference",
        /// From the first sample of any camera or signal to the last.
        All = "all",
    }
}

words! {
    /// How a stream's samples become a row's values.
    Policy, "nearest, previous, hold, linear, mean or window" {
        /// The sample closest in time.
        Nearest = "nearest",
        /// The last sample that is not after the row.
        Previous = "previous",
        /// The same, however old it is.
        Hold = "hold",
        /// Interpolated between the samples on both sides.
        Linear = "linear",
        /// The mean of the samples in the row's window.
        Mean = "mean",
        /// Every sample in the row's window, side by side.
        Window = "window",
    }
}

words! {
    /// What a row holds of a stream.
    Status, "ok, repeat, absent or gap" {
        /// A sample that the row before does not show.
        Ok = "ok",
        /// The same sample as the row before.
        Repeat = "repeat",
        /// A sample of which some values are absent.
        Absent = "absent",
        /// No sample.
        Gap = "gap",
    }
}

/// Reads text, and numbers as their text, so that a job file can say `fps = 30`.
struct TextVisitor<T>(std::marker::PhantomData<T>);

impl<T: FromStr<Err = Error>> de::Visitor<'_> for TextVisitor<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the text that the flag takes")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }
}

macro_rules! serde_as_text {
    ($($name:ident),*) => {$(
        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_any(TextVisitor(std::marker::PhantomData))
            }
        }
    )*};
}

serde_as_text!(Fps, TimeDelta, Span, Policy, Status);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounded_ntsc_rates_mean_the_exact_ones() {
        let read = ["29.97", "23.976", "23.98", "30", "12.5", "2997/100"];
        let read = read.map(|text| text.parse::<Fps>().unwrap().to_string());
        assert_eq!(read, ["30000/1001", "24000/1001", "24000/1001", "30", "25/2", "2997/100"]);
        assert!(["0", "-30", "fast", "2000000000"].iter().all(|text| text.parse::<Fps>().is_err()));
    }

    #[test]
    fn durations_are_exact_and_print_as_they_parse() {
        let nanos = |text: &str| text.parse::<TimeDelta>().map(TimeDelta::as_nanos).ok();
        assert_eq!(nanos("-12ms"), Some(-12_000_000));
        assert_eq!(nanos("-0.5 s"), Some(-500_000_000));
        assert_eq!(nanos("+1728546108.163313161s"), Some(1_728_546_108_163_313_161));
        assert_eq!(["12", "ms", "1e3s", ".-5s", "99999999999h"].map(nanos), [None; 5]);
        for value in [0, 7, -1500, 12_000_000, 100 * SECOND, i64::MIN, i64::MAX] {
            assert_eq!(nanos(&TimeDelta(value).to_string()), Some(value));
        }
        assert_eq!(TimeDelta(-12_050_000).to_string(), "-12.05ms");
    }
}
