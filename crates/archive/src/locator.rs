//! Finds which sample of a stream changed, from a few numbers. The content hash decides *whether* one did.
//!
//! Each sample gets a small checksum `h`. A block of samples keeps the sums of `h`, `j·h` and `j²·h`, with
//! `j` the sample's place in the block. If one sample changes by `d`, they change by `d`, `j·d` and `j²·d`.

use std::ops::Range;

use ca3_core::Samples;
use xxhash_rust::xxh3::xxh3_64_with_seed;

const BLOCKS: u64 = 16;
const SMALLEST_BLOCK: u64 = 1024;
const HEX_PER_SUM: usize = 16;

pub(crate) struct Locator {
    block: u64,
    next: u64,
    sums: Vec<[u64; 3]>,
    checksums: Vec<u64>,
}

impl Locator {
    /// A locator with the blocks of a stream of `samples`.
    pub fn new(samples: u64) -> Self {
        let block = samples.div_ceil(BLOCKS).max(SMALLEST_BLOCK);
        Self {
            block,
            next: 0,
            sums: vec![[0; 3]; samples.div_ceil(block) as usize],
            checksums: Vec::new(),
        }
    }

    pub fn update(&mut self, samples: &Samples<'_>) {
        let count = samples.len();
        self.checksums.clear();
        self.checksums.resize(count, 0);
        let checksum = |bytes: &[u8], column: usize| xxh3_64_with_seed(bytes, column as u64) >> 32;
        let each = |bytes| <[u8]>::chunks(bytes, (<[u8]>::len(bytes) / count.max(1)).max(1));
        for (column, times) in samples.times.iter().enumerate() {
            self.checksums
                .iter_mut()
                .zip(each(times))
                .for_each(|(sum, time)| *sum += checksum(time, column));
        }
        for (column, field) in (samples.times.len()..).zip(&samples.columns) {
            let sums = self.checksums.iter_mut();
            if field.lengths.is_empty() {
                sums.zip(each(&field.values))
                    .for_each(|(sum, value)| *sum += checksum(value, column));
            } else {
                sums.zip(field.spans())
                    .for_each(|(sum, span)| *sum += checksum(&field.values[span], column));
            }
            let flagged = self.checksums.iter_mut().zip(each(&field.validity));
            for (sum, codes) in flagged.filter(|(_, codes)| codes.iter().any(|&code| code != 0)) {
                *sum += checksum(codes, column + (1 << 20));
            }
        }
        let (mut block, mut place) = ((self.next / self.block) as usize, self.next % self.block);
        for &checksum in &self.checksums {
            let Some([plain, linear, square]) = self.sums.get_mut(block) else { break };
            *plain = plain.wrapping_add(checksum);
            *linear = linear.wrapping_add(checksum.wrapping_mul(place));
            *square = square.wrapping_add(checksum.wrapping_mul(place).wrapping_mul(place));
            place += 1;
            if place == self.block {
                (block, place) = (block + 1, 0);
            }
        }
        self.next += count as u64;
    }

    pub fn to_hex(&self) -> String {
        self.sums.as_flattened().iter().map(|sum| format!("{sum:016x}")).collect()
    }

    /// The first samples that differ from those behind `recorded`: one sample, or a block with several.
    pub fn first_difference(&self, recorded: &str) -> Option<Range<u64>> {
        let recorded_sum = |at: usize| {
            u64::from_str_radix(recorded.get(at * HEX_PER_SUM..)?.get(..HEX_PER_SUM)?, 16).ok()
        };
        for (block, sums) in self.sums.iter().enumerate() {
            let change =
                |at: usize| Some(sums[at].wrapping_sub(recorded_sum(3 * block + at)?) as i64);
            let (plain, linear, square) = (change(0)?, change(1)?, change(2)?);
            if (plain, linear, square) == (0, 0, 0) {
                continue;
            }
            let start = block as u64 * self.block;
            let place = linear.checked_div(plain).filter(|&place| {
                (0..self.block as i64).contains(&place)
                    && place * plain == linear
                    && linear.wrapping_mul(place) == square
            });
            let end = self.next.min(start.saturating_add(self.block));
            return Some(
                place.map_or(start..end, |place| start + place as u64..start + place as u64 + 1),
            );
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn locator(changed: &[usize]) -> Locator {
        let ticks: Vec<_> = (0..40_000)
            .flat_map(|at| (at + usize::from(changed.contains(&at))).to_le_bytes())
            .collect();
        let mut locator = Locator::new(40_000);
        for part in ticks.chunks(8 * 777) {
            locator.update(&Samples { times: vec![part.into()], columns: Vec::new() });
        }
        locator
    }

    #[test]
    fn one_changed_sample_is_found_exactly_and_several_by_their_block() {
        let recorded = locator(&[]).to_hex();
        assert_eq!(locator(&[]).first_difference(&recorded), None);
        for sample in [0, 2_499, 2_500, 39_999] {
            assert_eq!(
                locator(&[sample]).first_difference(&recorded),
                Some(sample as u64..sample as u64 + 1)
            );
        }
        assert_eq!(locator(&[2_600, 2_700]).first_difference(&recorded), Some(2_500..5_000));
    }
}
