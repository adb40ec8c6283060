//! The integer arithmetic that the specification builds on.

pub(crate) const MILLISECOND: i64 = 1_000_000;
pub(crate) const SECOND: i64 = 1_000_000_000;

/// The nearest integer to `numerator / denominator`, halves upward. The denominator is positive.
pub(crate) fn div_round(numerator: i128, denominator: i128) -> i128 {
    let quotient = numerator.div_euclid(denominator);
    let remainder = numerator - quotient * denominator;
    quotient + i128::from(remainder >= denominator - remainder)
}

pub(crate) fn saturate(value: i128) -> i64 {
    value.clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

/// `value × numerator / denominator`, rounded, and clamped to 64 bits.
pub(crate) fn scale(value: i64, numerator: i64, denominator: i64) -> i64 {
    saturate(div_round(i128::from(value) * i128::from(numerator), denominator.into()))
}

/// `a - b`, which always fits.
pub(crate) fn difference(a: i64, b: i64) -> i128 {
    i128::from(a) - i128::from(b)
}

/// A length of time, for a message.
pub(crate) fn seconds(ns: i128) -> String {
    format!("{:.3} s", ns as f64 / SECOND as f64)
}

pub(crate) fn gcd(mut a: u128, mut b: u128) -> u128 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

/// The middle value, or the upper of the middle two. Reorders `values`.
pub(crate) fn median(values: &mut [i64]) -> Option<i64> {
    let middle = values.len() / 2;
    (!values.is_empty()).then(|| *values.select_nth_unstable(middle).1)
}

/// The default `max-gap` for a period: 2 s, or ten periods if that is more.
pub(crate) fn pause_limit(period: i64) -> i64 {
    period.saturating_mul(10).max(2 * SECOND)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn halves_round_upward_on_both_sides_of_zero() {
        let rounded = [-6, -5, -2, -1, 1, 2, 5, 6].map(|n| div_round(n, 4));
        assert_eq!(rounded, [-1, -1, 0, 0, 0, 1, 1, 2]);
    }
}
