//! A Zstandard block that repeats the bytes before it (RFC 8878, section 3.1.1.3).
//!
//! The library would search such a plane byte by byte, and find only short matches nearby.

use std::ops::RangeInclusive;

/// Shorter matches have irregular codes, and longer ones do not fit a block.
pub(super) const LENGTHS: RangeInclusive<usize> = 131..=128 << 10;

const COMPRESSED_BLOCK: u32 = 2 << 1;
const NO_LITERALS: u8 = 0;
const ONE_SEQUENCE: u8 = 1;
/// The three tables each have a single code, which then takes no bits.
const SINGLE_CODES: u8 = 0b0101_0100;
const NO_LITERALS_CODE: u8 = 0;
/// A match length's code is this plus the count of its extra bits.
const LENGTH_CODES: u32 = 36;

/// Repeats the last `length` bytes of a frame that has been flushed. Only more such blocks may follow,
/// since the compressor does not know of this one.
pub(super) fn append_block(length: usize, is_last: bool, frame: &mut Vec<u8>) {
    let (matched, offset) = (length as u64 - 3, length as u64 + 3);
    let (matched_bits, offset_bits) = (matched.ilog2(), offset.ilog2());
    // They are read from the top, where the offset's leading one marks the start.
    let bits = offset << matched_bits | (matched - (1 << matched_bits));
    let bits = &bits.to_le_bytes()[..=bits.ilog2() as usize / 8];
    let codes = [NO_LITERALS_CODE, offset_bits as u8, (LENGTH_CODES + matched_bits) as u8];
    let body = [&[NO_LITERALS, ONE_SEQUENCE, SINGLE_CODES], &codes, bits].concat();
    let header = (body.len() as u32) << 3 | COMPRESSED_BLOCK | u32::from(is_last);
    frame.extend(&header.to_le_bytes()[..3]);
    frame.extend(body);
}
