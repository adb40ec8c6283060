//! A compact column of integers that mostly rise evenly, with constant-time access.
//!
//! Each block stores a line and the distance of every value from it, in as few bits as the block
//! needs: none for evenly spaced ticks, one or two for such ticks rounded to nanoseconds.

use std::ops::Range;

use crate::arith::difference;

const BLOCK_LEN: usize = 1024;
/// Fractional bits of a block's slope: enough that the line is off by less than one at its end.
const SLOPE_BITS: u32 = 12;

#[derive(Debug, Clone, Copy)]
struct Block {
    base: i64,
    slope: i64,
    first_word: usize,
    width: u32,
}

/// All arithmetic wraps, so a poor prediction costs bits but never correctness.
#[inline]
fn rise(slope: i64, index: usize) -> i64 {
    slope.wrapping_mul(index as i64) >> SLOPE_BITS
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Packed {
    blocks: Vec<Block>,
    words: Vec<u64>,
    /// Values after the last whole block.
    tail: Vec<i64>,
}

impl Packed {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.blocks.len() * BLOCK_LEN + self.tail.len()
    }

    #[inline]
    pub(crate) fn push(&mut self, value: i64) {
        self.tail.push(value);
        if self.tail.len() == BLOCK_LEN {
            self.seal_tail();
        }
    }

    pub(crate) fn extend_from_slice(&mut self, mut values: &[i64]) {
        while !values.is_empty() {
            let fitting;
            (fitting, values) = values.split_at(values.len().min(BLOCK_LEN - self.tail.len()));
            self.tail.extend_from_slice(fitting);
            if self.tail.len() == BLOCK_LEN {
                self.seal_tail();
            }
        }
    }

    #[inline(never)]
    fn seal_tail(&mut self) {
        let (first, first_word) = (self.tail[0], self.words.len());
        let step = self.tail[1].wrapping_sub(first);
        let steps =
            self.tail.iter().zip(&self.tail[1..]).map(|(one, next)| next.wrapping_sub(*one));
        if i32::try_from(step).is_ok() && steps.fold(0, |odd, it| odd | (it ^ step)) == 0 {
            self.blocks.push(Block {
                base: first,
                slope: step << SLOPE_BITS,
                first_word,
                width: 0,
            });
            return self.tail.clear();
        }
        let total = self.tail[BLOCK_LEN - 1].wrapping_sub(first);
        let slope = (total << SLOPE_BITS) / (BLOCK_LEN as i64 - 1);
        let (mut low, mut high) = (0, 0);
        for (index, value) in self.tail.iter_mut().enumerate() {
            *value = value.wrapping_sub(first).wrapping_sub(rise(slope, index));
            (low, high) = (low.min(*value), high.max(*value));
        }
        let width = u64::BITS - high.abs_diff(low).leading_zeros();
        self.blocks.push(Block { base: first.wrapping_add(low), slope, first_word, width });
        if width > 0 {
            let (mut pending, mut filled) = (0u128, 0);
            for residual in &self.tail {
                pending |= u128::from(residual.abs_diff(low)) << filled;
                filled += width;
                if filled >= u64::BITS {
                    self.words.push(pending as u64);
                    (pending, filled) = (pending >> u64::BITS, filled - u64::BITS);
                }
            }
        }
        self.tail.clear();
    }

    /// The value at `index`, which is below `len`.
    #[inline]
    pub(crate) fn get(&self, index: usize) -> i64 {
        let within = index % BLOCK_LEN;
        let Some(block) = self.blocks.get(index / BLOCK_LEN) else {
            return self.tail[within];
        };
        let predicted = block.base.wrapping_add(rise(block.slope, within));
        if block.width == 0 {
            return predicted;
        }
        let bit = within * block.width as usize;
        let (word, shift) = (block.first_word + bit / 64, (bit % 64) as u32);
        let mut bits = self.words[word] >> shift;
        if shift + block.width > u64::BITS {
            bits |= self.words[word + 1] << (u64::BITS - shift);
        }
        predicted.wrapping_add((bits & (u64::MAX >> (u64::BITS - block.width))) as i64)
    }

    pub(crate) fn first(&self) -> Option<i64> {
        (self.len() > 0).then(|| self.get(0))
    }

    pub(crate) fn last(&self) -> Option<i64> {
        self.len().checked_sub(1).map(|index| self.get(index))
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = i64> + '_ {
        (0..self.len()).map(|index| self.get(index))
    }

    /// How much higher each value is than the one before.
    pub(crate) fn steps(&self) -> impl Iterator<Item = i128> + '_ {
        self.iter().zip(self.iter().skip(1)).map(|(one, next)| difference(next, one))
    }

    /// The indices between steps, up or down, of more than `pause`.
    pub(crate) fn runs(&self, pause: i64) -> impl Iterator<Item = Range<usize>> + '_ {
        let mut end = 0;
        std::iter::from_fn(move || {
            let start = Some(end).filter(|&start| start < self.len())?;
            let is_pause =
                |&at: &usize| self.get(at).abs_diff(self.get(at - 1)) > pause.unsigned_abs();
            end = (start + 1..self.len()).find(is_pause).unwrap_or(self.len());
            Some(start..end)
        })
    }

    /// For sorted values: the first index from `from` on whose value is at least `limit`.
    pub(crate) fn first_at_or_after(&self, from: usize, limit: i64) -> usize {
        self.gallop(from, |value| value < limit)
    }

    /// For sorted values: the first index from `from` on whose value is above `limit`.
    pub(crate) fn first_after(&self, from: usize, limit: i64) -> usize {
        self.gallop(from, |value| value <= limit)
    }

    /// A binary search whose cost grows with the distance moved, not with the length.
    fn gallop(&self, from: usize, is_before: impl Fn(i64) -> bool) -> usize {
        let (mut low, mut high, mut stride) = (from, from, 1);
        while high < self.len() && is_before(self.get(high)) {
            (low, high, stride) = (high + 1, high + stride, stride * 2);
        }
        high = high.min(self.len());
        while low < high {
            let middle = low + (high - low) / 2;
            if is_before(self.get(middle)) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        low
    }
}

impl Extend<i64> for Packed {
    fn extend<I: IntoIterator<Item = i64>>(&mut self, values: I) {
        values.into_iter().for_each(|value| self.push(value));
    }
}

impl FromIterator<i64> for Packed {
    fn from_iter<I: IntoIterator<Item = i64>>(values: I) -> Self {
        let mut packed = Self::default();
        packed.extend(values);
        packed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_of_every_width_come_back() {
        for width in 0..64 {
            let mut values: Vec<i64> = (0..2100i64)
                .map(|i| i.wrapping_mul(0x9E37_79B9_7F4A_7C15_u64 as i64) >> width)
                .collect();
            values[1500..1502].copy_from_slice(&[i64::MIN, i64::MAX]);
            let packed: Packed = values.iter().copied().collect();
            assert_eq!(packed.iter().collect::<Vec<_>>(), values);
        }
    }

    #[test]
    fn evenly_spaced_values_come_back_from_slices() {
        for step in [0, 1, -7, i32::MAX.into(), i32::MIN.into(), 1 << 45, i64::MIN] {
            let value = |i: i64| (i64::MAX - 1500).wrapping_add(i.wrapping_mul(step));
            let mut values: Vec<_> = (0..3100).map(value).collect();
            values[2047] ^= 1;
            let mut packed = Packed::default();
            values.chunks(1300).for_each(|part| packed.extend_from_slice(part));
            assert_eq!(packed.iter().collect::<Vec<_>>(), values);
        }
    }

    #[test]
    fn audio_times_take_at_most_two_bits_each() {
        let count = 100 * BLOCK_LEN;
        let ticks: Packed = (0..count as i64).collect();
        let times: Packed = ticks.iter().map(|i| (1 << 60) + i * 1_000_000_000 / 48_000).collect();
        assert_eq!(ticks.words.len(), 0);
        assert!(times.words.len() * 64 <= 2 * count);
    }

    #[test]
    fn searches_agree_with_a_plain_slice() {
        let values: Vec<i64> = (0..3000).map(|i| i / 3 * 2).collect();
        let packed: Packed = values.iter().copied().collect();
        for limit in -1..2002 {
            assert_eq!(packed.first_after(0, limit), values.partition_point(|&v| v <= limit));
            assert_eq!(packed.first_at_or_after(0, limit), values.partition_point(|&v| v < limit));
        }
    }
}
