//! Which times of a stream are used, and what they are in nanoseconds.

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use ca3_core::{Batch, Ratio, Stream};

use crate::arith::{SECOND, div_round, gcd};

/// A stream's ticks, or one of its time columns.
#[derive(Debug, Clone)]
pub(crate) struct TimeBase {
    pub(crate) column: Option<usize>,
    pub(crate) tick: Ratio,
    /// `None` for a column with a timeline of its own.
    pub(crate) clock: Option<String>,
}

impl TimeBase {
    pub(crate) fn new(stream: &Stream, column: Option<&String>) -> Self {
        let column = column.and_then(|name| stream.time_index(name));
        match column.map(|index| &stream.times[index]) {
            Some(times) => Self { column, tick: times.tick, clock: times.clock.clone() },
            None => Self { column, tick: stream.tick, clock: Some(stream.clock.clone()) },
        }
    }

    /// Each sample's time on its own clock; `None` where that does not fit in 64 bits.
    pub(crate) fn own_times(&self, batch: &Batch) -> Vec<Option<i64>> {
        let whole =
            |ticks: &[i64]| ticks.iter().map(|&ticks| self.tick.ticks_to_ns(ticks)).collect();
        let Some(column) = self.column else {
            return whole(batch.ticks.values());
        };
        let column = batch.times.get(column);
        if let Some(ticks) = column.and_then(|array| array.as_primitive_opt::<Int64Type>()) {
            whole(ticks.values())
        } else if let Some(ticks) = column.and_then(|array| array.as_primitive_opt::<Float64Type>())
        {
            let ns = u128::from(self.tick.numerator()) * SECOND as u128;
            let common = gcd(ns, self.tick.denominator().into());
            let (ns, per) = (ns / common, u128::from(self.tick.denominator()) / common);
            ticks
                .values()
                .iter()
                .map(|&ticks| scale_float(ticks, ns as i128, per as i128))
                .collect()
        } else {
            vec![None; batch.ticks.len()]
        }
    }
}

/// `value × numerator / denominator`, rounded once, from the exact value of the float.
fn scale_float(value: f64, numerator: i128, denominator: i128) -> Option<i64> {
    let bits = value.to_bits();
    let biased = (bits >> 52 & 0x7ff) as i32;
    let magnitude = i128::from(bits & ((1 << 52) - 1) | u64::from(biased > 0) << 52);
    let scaled =
        if value.is_sign_negative() { -magnitude } else { magnitude }.checked_mul(numerator)?;
    // Twice the product, rounded down, decides the rounding just as the exact product does.
    let shift = biased.max(1) - 1075 + 1;
    let doubled = match u32::try_from(shift) {
        Ok(up) => scaled.checked_mul(2i128.checked_pow(up)?)?,
        Err(_) => scaled >> shift.unsigned_abs().min(127),
    };
    div_round(doubled, 2 * denominator).try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn float_seconds_become_the_nearest_nanosecond() {
        let nanos = |seconds| scale_float(seconds, SECOND.into(), 1);
        assert_eq!(
            [0.0, -0.0, 5e-324, 0.1, -2.5].map(nanos),
            [0, 0, 0, 100_000_000, -2_500_000_000].map(Some)
        );
        // 2^-22 s is 238.4 ns, which a float product with 1e9 would round to 256.
        assert_eq!(nanos(1_700_000_000.0 + 1.0 / 4_194_304.0), Some(1_700_000_000_000_000_238));
        assert_eq!([f64::NAN, f64::INFINITY, 1e10, -1e300].map(nanos), [None; 4]);
    }
}
