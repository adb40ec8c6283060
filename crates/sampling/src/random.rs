//! Seeded shuffles. They are written out so that a seed gives one order in every version.

/// The output function of SplitMix64, applied to a key and a counter.
pub(crate) fn mix(key: u64, counter: u64) -> u64 {
    let x = key.wrapping_add(counter.wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15));
    let x = (x ^ (x >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    x ^ (x >> 31)
}

/// A number below `bound`, from 64 random bits.
pub(crate) fn below(bound: u64, bits: u64) -> u64 {
    ((u128::from(bits) * u128::from(bound)) >> 64) as u64
}

pub(crate) fn shuffle<T>(items: &mut [T], key: u64) {
    for last in (1..items.len() as u64).rev() {
        items.swap(last as usize, below(last + 1, mix(key, last)) as usize);
    }
}

/// Where a shuffle of `0..count` sends `index`. A Feistel network needs no table, so a worker's memory
/// does not grow with the data set.
pub(crate) fn permute(index: u64, count: u64, key: u64) -> u64 {
    const ROUNDS: u64 = 8;
    let half = (u64::BITS - count.leading_zeros()).div_ceil(2).max(2);
    let mask = (1 << half) - 1;
    let mut place = index;
    // The network permutes a power of four. Going on until the result is in range permutes the range.
    loop {
        let (mut left, mut right) = (place >> half, place & mask);
        for round in 0..ROUNDS {
            (left, right) = (right, left ^ (mix(mix(key, round), right) & mask));
        }
        place = left << half | right;
        if place < count {
            return place;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_index_is_about_equally_likely_in_every_place() {
        let mut counts = [[0; 10]; 10];
        for seed in 0..5000 {
            for (index, places) in (0..).zip(&mut counts) {
                places[permute(index, 10, mix(seed, 0)) as usize] += 1;
            }
        }
        assert!(counts.as_flattened().iter().all(|count| (420..580).contains(count)), "{counts:?}");
    }
}
