//! Seconds and their fraction as two integers with a point between them, as `"%d.%d"` prints a stamp. So
//! `12.5` can be 12 s and 5 ns.

use ca3_format::Notes;

use super::form::Form;
use super::{SECOND, TimeUnit, decimal};

/// How many times tell it.
pub const ENOUGH: usize = 100_000;
/// Fewer times than this can be in order, or evenly spaced, by chance.
const FEW: usize = 10;

/// The lengths of the fractions in some numbers.
#[derive(Debug, Clone, Copy, Default)]
pub struct Fractions {
    /// A bit for each length. Bit 0 is for a number that two integers do not give.
    lengths: u16,
}

impl Fractions {
    /// Takes the next number.
    #[inline]
    pub fn observe(&mut self, number: &str) {
        if self.lengths & 1 == 0 {
            self.lengths |= 1 << fraction(number).map_or(0, str::len);
        }
    }

    /// Takes those of further numbers.
    pub fn extend(&mut self, other: Self) {
        self.lengths |= other.lengths;
    }

    /// The digits of a full fraction, if the others may lack leading zeros.
    pub fn width(self) -> Option<u32> {
        let is_possible = self.lengths & 1 == 0 && self.lengths.count_ones() > 1;
        self.lengths.checked_ilog2().filter(|width| is_possible && width % 3 == 0)
    }
}

fn fraction(number: &str) -> Option<&str> {
    let (_, digits) = number.split_once('.').filter(|_| !number.starts_with('-'))?;
    let is_integer = (1..=9).contains(&digits.len())
        && (digits == "0" || !digits.starts_with('0'))
        && digits.bytes().all(|byte| byte.is_ascii_digit());
    is_integer.then_some(digits)
}

/// The nanoseconds of a number whose fraction has `width` digits once its zeros are back.
pub(super) fn read(number: &str, width: u32) -> Option<i64> {
    let (whole, part) = number.split_once('.')?;
    let part = part.parse::<i64>().ok().filter(|part| (0..10_i64.pow(width)).contains(part))?;
    whole.parse::<i64>().ok()?.checked_mul(SECOND)?.checked_add(part * 10_i64.pow(9 - width))
}

/// The form of numbers of seconds. `is_in_order` says that they come as they were taken, and `what` names
/// them in messages.
pub fn form_of_seconds(numbers: &[&str], is_in_order: bool, what: &str, notes: &mut Notes) -> Form {
    let mut fractions = Fractions::default();
    numbers.iter().for_each(|number| fractions.observe(number));
    let found = fractions.width().and_then(|width| {
        let is_short = |number: &&&str| {
            fraction(number).is_some_and(|it| it != "0" && it.len() < width as usize)
        };
        let example = numbers.iter().find(is_short)?;
        let (whole, part) = example.split_once('.')?;
        let padded = format!("{whole}.{part:0>digits$}", digits = width as usize);
        Some((width, example, padded, lacks_zeros(numbers, width, is_in_order)?))
    });
    match found {
        Some((width, example, padded, true)) => {
            notes.warn(format!("{what} has fractions without leading zeros, so {example} was read as {padded}"));
            return Form::Unpadded(width);
        }
        Some((_, example, padded, false)) => notes.doubt(format!(
            "{what} may have fractions without leading zeros. {example} was read as it stands, and could \
             mean {padded}. Write all with as many digits"
        )),
        None => {}
    }
    Form::Count(TimeUnit::SECOND)
}

/// `None` if nothing speaks for it; else whether it is sure.
fn lacks_zeros(numbers: &[&str], width: u32, is_in_order: bool) -> Option<bool> {
    let padded: Vec<_> = numbers.iter().map(|number| read(number, width)).collect::<Option<_>>()?;
    let plain: Vec<_> =
        numbers.iter().map(|it| decimal::scaled(it, SECOND)).collect::<Option<_>>()?;
    let is_enough = numbers.len() >= FEW;
    match (is_in_order, padded.is_sorted(), plain.is_sorted()) {
        (true, true, false) if is_enough => return Some(true),
        (true, false, true) => return None,
        _ => {}
    }
    // Nine in ten of a clock's fractions need no zero, unlike numbers that are typed.
    let fractions = || numbers.iter().filter_map(|number| fraction(number));
    if fractions().filter(|digits| digits.len() == width as usize).count() * 3 < numbers.len() * 2 {
        return None;
    }
    // Decimals differ in length only where the zeros at their ends are left out.
    let keeps_last_zeros = fractions().any(|digits| digits.len() > 1 && digits.ends_with('0'));
    let [padded, plain] = [padded, plain].map(unevenness);
    let is_sure = (keeps_last_zeros && width > 3) || (is_enough && padded * 4.0 < plain);
    // No float holds Unix time to the nanosecond, so such digits were not rounded from one.
    let is_of_integers = width == 9 && TimeUnit::of_unix_time(numbers[0]).is_some();
    (is_sure || is_of_integers || (is_enough && keeps_last_zeros)).then_some(is_sure)
}

/// The variance of the steps between times, over the square of their mean.
fn unevenness(mut times: Vec<i64>) -> f64 {
    times.sort_unstable();
    let steps = || times.windows(2).map(|pair| pair[0].abs_diff(pair[1]) as f64);
    let mean = steps().sum::<f64>() / steps().len() as f64;
    steps().map(|step| (step / mean - 1.0).powi(2)).sum::<f64>() / steps().len() as f64
}
