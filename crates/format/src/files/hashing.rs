//! The BLAKE3 hash of a file, with the parts of a large one read and hashed in parallel.

use std::io;
use std::ops::Range;

use blake3::Hasher;
use blake3::hazmat::{self, ChainingValue, HasherExt, Mode};
use ca3_core::{ByteSource, Hash};

const PART_BYTES: u64 = 4 << 20;
const READ_BYTES: usize = 128 << 10;

/// The size and the hash.
pub(super) fn measure(file: &dyn ByteSource) -> io::Result<(u64, Hash)> {
    let size = file.size()?;
    let hash = if size <= PART_BYTES {
        part(file, 0..size)?.finalize()
    } else {
        let (left, right) = halves(file, 0..size)?;
        hazmat::merge_subtrees_root(&left, &right, Mode::Hash)
    };
    Ok((size, <[u8; 32]>::from(hash).into()))
}

fn halves(file: &dyn ByteSource, bytes: Range<u64>) -> io::Result<(ChainingValue, ChainingValue)> {
    let middle = bytes.start + hazmat::left_subtree_len(bytes.end - bytes.start);
    let (left, right) =
        rayon::join(|| subtree(file, bytes.start..middle), || subtree(file, middle..bytes.end));
    Ok((left?, right?))
}

fn subtree(file: &dyn ByteSource, bytes: Range<u64>) -> io::Result<ChainingValue> {
    if bytes.end - bytes.start <= PART_BYTES {
        return Ok(part(file, bytes)?.finalize_non_root());
    }
    let (left, right) = halves(file, bytes)?;
    Ok(hazmat::merge_subtrees_non_root(&left, &right, Mode::Hash))
}

fn part(file: &dyn ByteSource, bytes: Range<u64>) -> io::Result<Hasher> {
    let length = |from: u64| READ_BYTES.min((bytes.end - from) as usize);
    let (mut hasher, mut buffer) = (Hasher::new(), vec![0; length(bytes.start)]);
    hasher.set_input_offset(bytes.start);
    for offset in bytes.clone().step_by(READ_BYTES) {
        let piece = &mut buffer[..length(offset)];
        file.read_exact_at(offset, piece)?;
        hasher.update(piece);
    }
    Ok(hasher)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_in_parts_has_the_hash_of_its_bytes() {
        let part = PART_BYTES as usize;
        let mut bytes = vec![0; 3 * part + 70_001];
        Hasher::new().finalize_xof().fill(&mut bytes);
        for size in [0, part, part + 1, 2 * part, bytes.len()] {
            let file = bytes[..size].to_vec();
            assert_eq!(measure(&file).unwrap(), (size as u64, Hash::of(&file)));
        }
    }
}
