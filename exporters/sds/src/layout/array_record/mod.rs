//! ArrayRecord files: Riegeli chunks, cut by a block header every 64 KiB, with an index at the end.

mod chunk;
mod read;
#[cfg(test)]
mod tests;
mod wire;
mod write;

use highway::{HighwayHash, HighwayHasher, Key};

pub(crate) use self::chunk::Chunk;
pub(crate) use self::read::{Reader, Shard};
pub(crate) use self::write::Writer;

const BLOCK: u64 = 1 << 16;
const BLOCK_HEADER: u64 = 24;
const CHUNK_HEADER: u64 = 40;
const VERSION: u64 = 1;
const MAGIC: u64 = 0x7193_0e70_4fda_e05e;

fn hash(bytes: &[u8]) -> u64 {
    let [first, second] = [*b"Riegeli/", *b"records\n"].map(u64::from_le_bytes);
    HighwayHasher::new(Key([first, second, first, second])).hash64(bytes)
}

/// A block's or a chunk's header: some numbers, after their hash.
fn header(numbers: &[u64]) -> Vec<u8> {
    let bytes: Vec<_> = numbers.iter().flat_map(|number| number.to_le_bytes()).collect();
    [&hash(&bytes).to_le_bytes()[..], &bytes].concat()
}

/// The bytes from a position to the next block header; none if one starts there.
fn left_in_block(position: u64) -> u64 {
    position.wrapping_neg() % BLOCK
}

/// Where `length` bytes from a position end, with the block headers among them.
fn advance(position: u64, length: u64) -> u64 {
    let headers = length.saturating_sub(left_in_block(position)).div_ceil(BLOCK - BLOCK_HEADER);
    position.saturating_add(length).saturating_add(headers * BLOCK_HEADER)
}
