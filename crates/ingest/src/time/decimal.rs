//! Exact arithmetic on decimal text. The text must be known to be a number, with a point as its mark.

/// Digits beyond these are far below a nanosecond in any time that fits 64 bits.
const LARGEST_MANTISSA: i128 = 10_i128.pow(24);

/// `text` times `factor`, to the nearest whole number with halves up. `None` if that overflows.
#[inline]
pub fn scaled(text: &str, factor: i64) -> Option<i64> {
    if let Ok(whole) = text.parse::<i64>() {
        return whole.checked_mul(factor);
    }
    let (mantissa, exponent, _) = split(text)?;
    let product = mantissa.checked_mul(factor.into())?;
    let value = match 10_i128.checked_pow(exponent.unsigned_abs()) {
        Some(power) if exponent >= 0 => product.checked_mul(power)?,
        Some(power) => product.checked_add(power / 2)?.div_euclid(power),
        None => (exponent < 0 || product == 0).then_some(0)?,
    };
    value.try_into().ok()
}

/// The value of a whole number, however it is written: `12`, `12.0`, `1.2e1`.
pub fn whole(text: &str) -> Option<i128> {
    let (mantissa, exponent, is_exact) = split(text)?;
    let power = 10_i128.checked_pow(exponent.unsigned_abs()).filter(|_| is_exact)?;
    match exponent >= 0 {
        true => mantissa.checked_mul(power),
        false => (mantissa % power == 0).then_some(mantissa / power),
    }
}

/// The digits, their power of ten, and whether no digit was lost.
fn split(text: &str) -> Option<(i128, i32, bool)> {
    let (mut mantissa, mut exponent) = (0_i128, 0_i32);
    let (mut in_fraction, mut is_exact) = (false, true);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'0'..=b'9' if mantissa < LARGEST_MANTISSA => {
                mantissa = mantissa * 10 + i128::from(byte - b'0');
                exponent -= i32::from(in_fraction);
            }
            b'0'..=b'9' => {
                is_exact &= byte == b'0';
                exponent += i32::from(!in_fraction);
            }
            b'.' => in_fraction = true,
            b'e' | b'E' => {
                exponent = exponent.checked_add(text[at + 1..].parse().ok()?)?;
                break;
            }
            _ => {}
        }
    }
    Some((if text.starts_with('-') { -mantissa } else { mantissa }, exponent, is_exact))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_keep_every_nanosecond() {
        for (text, nanoseconds) in [
            ("1728546109.222467161", Some(1_728_546_109_222_467_161)),
            ("1.728546109222467161e+09", Some(1_728_546_109_222_467_161)),
            ("0.30000000000000004", Some(300_000_000)),
            ("0.1000000000000000055511151231257827", Some(100_000_000)),
            ("-.0000000016", Some(-2)),
            ("1e-400", Some(0)),
            ("1e400", None),
            ("9223372037", None),
        ] {
            assert_eq!(scaled(text, 1_000_000_000), nanoseconds, "{text}");
        }
    }

    #[test]
    fn whole_numbers_have_no_fraction() {
        assert_eq!(["-12.00", "1.2e1", "1.25e1"].map(whole), [Some(-12), Some(12), None]);
    }
}
