//! A box at the end of each clip that lists every sample's frame and checksum.
//!
//! It lets a check name the row that changed, while the record holds just one hash of it.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// The type of its `uuid` box.
pub(crate) const ID: &[u8; 16] = b"CA3 frame ledger";

/// Stands for the frame number of a packet that the source hides.
const NO_FRAME: u32 = u32::MAX;

pub(crate) const ENTRY_SIZE: usize = 8;

/// What the ledger says of one sample.
pub(crate) fn entry(frame: Option<u64>, packet: &[u8], is_sync: bool) -> [u8; ENTRY_SIZE] {
    let frame = frame.and_then(|frame| u32::try_from(frame).ok()).unwrap_or(NO_FRAME);
    let checksum = xxh3_64_with_seed(packet, is_sync.into()) as u32;
    (u64::from(frame) << 32 | u64::from(checksum)).to_be_bytes()
}

pub(crate) fn frame(entry: &[u8; ENTRY_SIZE]) -> Option<u64> {
    Some(u64::from_be_bytes(*entry) >> 32).filter(|&frame| frame != u64::from(NO_FRAME))
}

pub(crate) fn hash(bytes: &[u8]) -> String {
    format!("{:016x}", xxh3_64(bytes))
}
