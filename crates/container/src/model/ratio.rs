use crate::{Describe, Error, Result, Value};

/// A positive fraction in lowest terms: a tick length in seconds, or a rate in hertz.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Ratio {
    numerator: u64,
    denominator: u64,
}

impl Ratio {
    /// One.
    pub const ONE: Self = Self { numerator: 1, denominator: 1 };
    /// One nanosecond, in seconds.
    pub const NANOSECOND: Self = Self { numerator: 1, denominator: 1_000_000_000 };

    /// The fraction, reduced. `None` if a term is zero, or above `i64::MAX` when reduced.
    pub const fn new(numerator: u64, denominator: u64) -> Option<Self> {
        if numerator == 0 || denominator == 0 {
            return None;
        }
        let divisor = gcd(numerator as u128, denominator as u128) as u64;
        let (numerator, denominator) = (numerator / divisor, denominator / divisor);
        if numerator > i64::MAX as u64 || denominator > i64::MAX as u64 {
            return None;
        }
        Some(Self { numerator, denominator })
    }

    /// The upper term.
    pub const fn numerator(self) -> u64 {
        self.numerator
    }

    /// The lower term.
    pub const fn denominator(self) -> u64 {
        self.denominator
    }

    /// One over this: a rate's period, or a period's rate.
    pub const fn inverse(self) -> Self {
        Self { numerator: self.denominator, denominator: self.numerator }
    }

    /// The nearest float.
    pub fn to_f64(self) -> f64 {
        self.numerator as f64 / self.denominator as f64
    }

    /// `ticks` of this length in nanoseconds, to the nearest with halves up. `None` if that overflows.
    #[inline]
    pub fn ticks_to_ns(self, ticks: i64) -> Option<i64> {
        if self == Self::NANOSECOND {
            return Some(ticks);
        }
        // The same sum in 64 bits, where most ticks fit and dividing is several times as fast.
        let short = u64::try_from(ticks).ok().and_then(|ticks| {
            let factor = self.numerator.checked_mul(2_000_000_000)?;
            ticks.checked_mul(factor)?.checked_add(self.denominator)
        });
        if let Some(sum) = short {
            return Some((sum / (2 * self.denominator)) as i64);
        }
        let scaled = (i128::from(ticks) * i128::from(self.numerator)).checked_mul(2_000_000_000)?;
        let denominator = i128::from(self.denominator);
        scaled.checked_add(denominator)?.div_euclid(2 * denominator).try_into().ok()
    }
}

const fn gcd(mut a: u128, mut b: u128) -> u128 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

impl std::fmt::Display for Ratio {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.denominator {
            1 => write!(f, "{}", self.numerator),
            denominator => write!(f, "{}/{denominator}", self.numerator),
        }
    }
}

/// Reads `30`, `12.5` or `30000/1001`, exactly.
impl std::str::FromStr for Ratio {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || match (text.split_once('/'), text.split_once('.')) {
            (Some((upper, lower)), _) => {
                Self::new(upper.trim().parse().ok()?, lower.trim().parse().ok()?)
            }
            (None, Some((whole, decimals))) => Self::new(
                format!("{whole}{decimals}").parse().ok()?,
                10_u64.checked_pow(decimals.len() as u32)?,
            ),
            (None, None) => Self::new(text.parse().ok()?, 1),
        };
        parse().ok_or_else(|| {
            Error::Invalid(format!(
                "{text:?} is not a positive number or a fraction like 30000/1001"
            ))
        })
    }
}

impl Describe for Ratio {
    fn to_value(&self) -> Value {
        (self.numerator, self.denominator).to_value()
    }

    fn from_value(value: Value) -> Result<Self> {
        let (numerator, denominator) = Describe::from_value(value)?;
        Self::new(numerator, denominator)
            .ok_or_else(|| Error::Invalid("a ratio has a zero term".into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_exactly() {
        assert_eq!("12.5".parse::<Ratio>().unwrap().to_string(), "25/2");
        assert_eq!("60000/2002".parse::<Ratio>().unwrap().to_string(), "30000/1001");
        assert!("0".parse::<Ratio>().is_err() && "-3".parse::<Ratio>().is_err());
    }

    #[test]
    fn converts_ticks_to_the_nearest_nanosecond() {
        let tick = Ratio::new(1, 90_000).unwrap();
        assert_eq!(
            [1, 5, -5].map(|ticks| tick.ticks_to_ns(ticks)),
            [Some(11_111), Some(55_556), Some(-55_556)]
        );
        assert_eq!(Ratio::ONE.ticks_to_ns(i64::MAX), None);
    }
}
