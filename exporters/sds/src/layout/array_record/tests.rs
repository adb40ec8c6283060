use std::path::Path;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::*;

/// The signature, and one chunk's header and the start of its data.
const BEFORE_RECORD: usize = 64 + 40 + 5;

fn write(path: &Path, chunks: &[Chunk]) -> Vec<u8> {
    let mut writer = Writer::create(path.to_owned()).unwrap();
    chunks.iter().for_each(|chunk| writer.push(chunk).unwrap());
    let (size, bytes) = (writer.finish().unwrap(), std::fs::read(path).unwrap());
    assert_eq!(size, bytes.len() as u64);
    bytes
}

fn read(path: &Path) -> ca3_format::Result<Vec<Vec<u8>>> {
    let shard = Shard::open(path)?;
    let mut reader = shard.reader()?;
    (0..shard.count()).map(|index| reader.read(index, |bytes| Ok(bytes.to_vec()))).collect()
}

/// Walks from chunk to chunk with the formula of Riegeli's specification, checking every block header.
fn check_blocks(file: &[u8]) {
    let word = |bytes: &[u8], at: usize| u64::from_le_bytes(bytes[at..at + 8].try_into().unwrap());
    let mut start = 0;
    while start < file.len() {
        let content = (start..).filter(|at| at % 65_536 >= 24);
        let head: Vec<_> = content.take(40).map(|at| file[at]).collect();
        assert_eq!(word(&head, 0), hash(&head[8..]));
        let size = 40 + word(&head, 8) as usize;
        let end = start + size + (size + (start + 65_511) % 65_536) / 65_512 * 24;
        for block in (start.next_multiple_of(65_536)..end).step_by(65_536) {
            let distances = [block - start, end - block].map(|distance| distance as u64);
            assert_eq!(file[block..block + 24], header(&distances));
        }
        start = end;
    }
    assert_eq!((start, start % 65_536), (file.len(), 0));
}

#[test]
fn a_file_starts_with_the_signature_of_the_specification() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("empty");
    let file = write(&path, &[]);
    let words: Vec<_> = file[..64].as_chunks().0.iter().map(|it| u64::from_be_bytes(*it)).collect();
    let hashes = [0x83af_70d1_0d88_4a3f, 0x91ba_c23c_9287_e1a9, 0xe19f_13c0_e9b1_c372];
    assert_eq!(words, [hashes[0], 0, 0x40 << 56, hashes[1], 0, hashes[2], 0x73 << 56, 0]);
    assert!(read(&path).unwrap().is_empty());
}

#[test]
fn every_part_of_a_file_can_lie_across_a_block_edge() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("shard");
    let (one, two) = (65_536 - BEFORE_RECORD, 2 * 65_536 - 24 - BEFORE_RECORD);
    let pattern: Vec<_> = (0..two + 3).map(|at| (at % 251) as u8).collect();
    // In turn, the edge cuts the padding's header, the footer, the second chunk and the first.
    for size in (one - 170..one + 3).chain(two - 2..two + 3) {
        let records = [&pattern[..size], b"next", b""];
        let chunks = [Chunk::uncompressed(&records[..1]), Chunk::uncompressed(&records[1..])];
        check_blocks(&write(&path, &chunks));
        assert!(read(&path).unwrap() == records, "{size}");
    }
}

#[test]
fn a_changed_bit_is_found_by_the_chunk_hash() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("shard");
    let mut file = write(&path, &[Chunk::uncompressed(&[b"a record"])]);
    file[BEFORE_RECORD] ^= 1;
    std::fs::write(&path, file).unwrap();
    assert!(read(&path).unwrap_err().to_string().contains("the chunk at byte 64 is damaged"));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// The damage is done before the hashes are, so that they do not stand in its way.
    #[test]
    fn a_false_chunk_gives_an_error_or_as_many_records_as_it_claims(
        is_compressed: bool,
        changes in prop::collection::vec(any::<(Index, u8)>(), 0..3),
        count in prop_oneof![3 => Just(1), 1 => 0..1_u64 << 56],
        decoded_size in prop_oneof![3 => Just(300), 1 => any::<u64>()],
    ) {
        let record = [b"abc".as_slice(); 100].concat();
        let mut chunk = match is_compressed {
            true => Chunk::compress(&record).unwrap(),
            false => Chunk::uncompressed(&[&record]),
        };
        changes.iter().for_each(|(place, byte)| *place.get_mut(&mut chunk.data[..32]) = *byte);
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("shard");
        write(&path, &[Chunk { count, decoded_size, ..chunk }]);
        match read(&path) {
            Ok(records) => prop_assert_eq!(records.len() as u64, count),
            Err(error) => prop_assert!(error.to_string().contains("shard: ")),
        }
    }
}
