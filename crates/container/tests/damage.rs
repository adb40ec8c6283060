//! Damage that a checksum alone does not name. `ca3-core` and `fixtures/damage` test the rest.

#![cfg(test)]

use ca3_container::*;

/// Thirty bytes that count up, in three chunks.
fn file() -> Vec<u8> {
    let mut options = WriterOptions::default();
    options.chunk_samples = 10;
    let mut writer = Writer::new(Vec::new(), options).unwrap();
    writer.add_clock(Clock::reference("host")).unwrap();
    let fields = vec![Field::new("count", Scalar::U8)];
    writer.add_stream(Stream::signal("counts", "host", Ratio::ONE, fields)).unwrap();
    let times = vec![(0..30_i64).flat_map(i64::to_le_bytes).collect()];
    let columns = vec![Column { values: (0..30).collect(), ..Column::default() }];
    writer.append(0, &Samples { times, columns }).unwrap();
    writer.seal(None).unwrap()
}

/// Ends `bytes` with the checksum of what comes before it.
fn mend(bytes: &mut [u8]) {
    let (covered, checksum) = bytes.split_last_chunk_mut().unwrap();
    let bit = |crc: u32, _| (crc >> 1) ^ (0xEDB8_8320 * (crc & 1));
    let crc = covered.iter().fold(!0, |crc, &byte| (0..8).fold(crc ^ u32::from(byte), bit));
    *checksum = (!crc).to_le_bytes();
}

#[test]
fn a_flipped_bit_in_the_version_is_damage_and_can_be_recovered() {
    let mut bytes = file();
    bytes[8] ^= 2;
    assert!(matches!(Reader::open(bytes.clone(), &[]), Err(Error::Damaged { offset: 0, .. })));
    let salvage = Salvage::scan(bytes.clone(), &[]).unwrap();
    assert_eq!((salvage.reader.sample_count(0), salvage.losses), (30, vec![Loss::Bytes(0..16)]));

    mend(&mut bytes[..16]);
    let newer = Reader::open(bytes, &[]).err().unwrap();
    assert!(matches!(newer, Error::NewerVersion { major: 3, .. }));
    assert!(newer.to_string().contains("format version 3"));
}

#[test]
fn index_entries_that_overlap_are_damage() {
    let mut bytes = file();
    let index = bytes.windows(4).position(|tag| tag == b"INDX").unwrap() + 24;
    // The chunks now start at samples 0, 5 and 15.
    for (entry, first_sample) in bytes[index + 48..].chunks_mut(48).zip([5, 15]) {
        entry[8] = first_sample;
        mend(entry);
    }
    let reader = Reader::open(bytes, &[]).unwrap();
    let listed: Result<Vec<_>> = reader.chunks(0, 0..20).collect();
    assert!(listed.unwrap_err().to_string().contains("the index lists sample 5 twice"));
    assert!(matches!(reader.read_rows(0, 0..20, &mut [0; 20]), Err(Error::Damaged { .. })));
}
