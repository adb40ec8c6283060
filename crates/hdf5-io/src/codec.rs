//! HDF5's shuffle and deflate filters, run without the library.

use std::cell::RefCell;

use libdeflater::{CompressionLvl, Compressor, Decompressor, adler32};

/// The level that the datasets declare, and that other programs use when they add to them.
pub(crate) const DECLARED_LEVEL: u8 = 4;
const ZLIB_HEADER: [u8; 2] = [0x78, 0x01];
/// How much of a byte plane is tried to see whether it is noise. This is deflate's window.
const TRIAL_BYTES: usize = 32 << 10;

thread_local! {
    static COMPRESSOR: RefCell<Compressor> = RefCell::new(Compressor::new(CompressionLvl::new(1).unwrap_or_default()));
}

/// Shuffles and deflates a chunk of elements of `size` bytes.
///
/// The low bytes of measurements are mostly noise, on which deflate spends most of its time and saves
/// nothing. Shuffling puts them first, so they go into stored blocks, and deflate finishes the stream.
pub(crate) fn encode(chunk: &[u8], size: usize) -> Vec<u8> {
    let planes = shuffle(chunk, size);
    let plane_bytes = planes.len() / size;
    let noisy = planes.chunks(plane_bytes).take_while(|plane| is_noise(plane)).count();
    let (noise, rest) = planes.split_at(noisy * plane_bytes);
    let mut stored = ZLIB_HEADER.to_vec();
    for block in noise.chunks(u16::MAX.into()) {
        let length = block.len() as u16;
        stored.push(0);
        stored.extend([length, !length].map(u16::to_le_bytes).as_flattened());
        stored.extend_from_slice(block);
    }
    deflate(rest, &mut stored);
    stored.extend(adler32(&planes).to_be_bytes());
    stored
}

/// The `length` bytes of a chunk, or `None` if it is damaged. A `size` of 1 means no shuffle.
pub(crate) fn decode(stored: &[u8], length: usize, size: usize) -> Option<Vec<u8>> {
    let mut planes = vec![0; length];
    let found = Decompressor::new().zlib_decompress(stored, &mut planes).ok()?;
    (found == length).then(|| if size == 1 { planes } else { unshuffle(&planes, size) })
}

fn deflate(bytes: &[u8], out: &mut Vec<u8>) {
    COMPRESSOR.with_borrow_mut(|compressor| {
        let start = out.len();
        out.resize(start + compressor.deflate_compress_bound(bytes.len()), 0);
        // Compression fails only for lack of room, which the bound rules out.
        let length = compressor.deflate_compress(bytes, &mut out[start..]).unwrap_or(0);
        out.truncate(start + length);
    });
}

fn is_noise(plane: &[u8]) -> bool {
    if plane.len() < 2 * TRIAL_BYTES {
        return false;
    }
    let mut trial = Vec::new();
    deflate(&plane[..TRIAL_BYTES], &mut trial);
    // A signal that goes quiet later on has runs of equal bytes, which one in 256 would be by chance.
    let repeats = || plane.iter().zip(&plane[1..]).map(|(a, b)| u32::from(a == b)).sum::<u32>();
    trial.len() > TRIAL_BYTES / 100 * 98 && (repeats() as usize) < plane.len() / 50
}

fn shuffle(chunk: &[u8], size: usize) -> Vec<u8> {
    fn split<const N: usize, const PLANE: usize>(chunk: &[u8], planes: &mut Vec<u8>) {
        if PLANE < N {
            planes.extend(chunk.as_chunks::<N>().0.iter().map(|element| element[PLANE % N]));
        }
    }
    fn split_all<const N: usize>(chunk: &[u8]) -> Vec<u8> {
        let mut planes = Vec::with_capacity(chunk.len());
        let steps = [split::<N, 0>, split::<N, 1>, split::<N, 2>, split::<N, 3>];
        let more = [split::<N, 4>, split::<N, 5>, split::<N, 6>, split::<N, 7>];
        steps.iter().chain(&more).for_each(|step| step(chunk, &mut planes));
        planes
    }
    // Sizes that are known when compiling let the loops use vector instructions.
    match size {
        1 => chunk.to_vec(),
        2 => split_all::<2>(chunk),
        4 => split_all::<4>(chunk),
        8 => split_all::<8>(chunk),
        _ => (0..size).flat_map(|plane| chunk[plane..].iter().step_by(size)).copied().collect(),
    }
}

fn unshuffle(planes: &[u8], size: usize) -> Vec<u8> {
    fn join<const N: usize>(planes: &[u8]) -> Vec<u8> {
        let count = planes.len() / N;
        let planes: [&[u8]; N] = std::array::from_fn(|plane| &planes[plane * count..][..count]);
        (0..count).map(|at| planes.map(|plane| plane[at])).collect::<Vec<_>>().into_flattened()
    }
    let count = planes.len() / size;
    match size {
        2 => join::<2>(planes),
        4 => join::<4>(planes),
        8 => join::<8>(planes),
        _ => (0..count).flat_map(|at| planes[at..].iter().step_by(count)).copied().collect(),
    }
}

#[cfg(test)]
mod tests {
    use ca3_core::testing::Random;

    use super::*;

    #[test]
    fn noise_is_stored_and_the_rest_deflated() {
        let mut random = Random(1);
        let chunk: Vec<_> = (0..100_000).flat_map(|_| [random.bits() as u8, 7]).collect();
        let stored = encode(&chunk, 2);
        assert_eq!(stored[2..5], [0, 0xFF, 0xFF]);
        assert!(stored.len() < 101_000);
        assert_eq!(decode(&stored, chunk.len(), 2).unwrap(), chunk);
    }

    #[test]
    fn noise_that_goes_quiet_is_deflated() {
        let mut random = Random(2);
        let mut chunk: Vec<_> = (0..TRIAL_BYTES).map(|_| random.bits() as u8).collect();
        chunk.resize(10 * TRIAL_BYTES, 0);
        assert!(encode(&chunk, 1).len() < 2 * TRIAL_BYTES);
    }

    #[test]
    fn every_element_size_comes_back() {
        let mut random = Random(3);
        let chunk: Vec<_> = (0..240_000).map(|_| random.bits() as u8).collect();
        for size in [1, 2, 3, 4, 8, 12] {
            assert_eq!(decode(&encode(&chunk, size), chunk.len(), size).unwrap(), chunk);
        }
    }
}
