//! Whatever is done to a file, importing it ends in a recording. `fixtures/tests` checks the values
//! against pyxdf.

#![cfg(test)]

use ca3_core::{MemoryRecording, Recording};
use ca3_format::{ImportOptions, Importer, Notes};
use ca3_import_xdf::XdfImporter;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

fn chunk(tag: u16, stream: u32, content: &[&[u8]]) -> Vec<u8> {
    let body = [&tag.to_le_bytes()[..], &stream.to_le_bytes(), &content.concat()].concat();
    [&[4][..], &(body.len() as u32).to_le_bytes(), &body].concat()
}

/// Two streams of four samples each, on clocks that are reset halfway.
fn file() -> Vec<u8> {
    let mut bytes = b"XDF:".to_vec();
    for (stream, format, values) in
        [(1, "int16", &[1, 0, 2, 0][..]), (2, "string", b"\x01\x01a\x01\x00")]
    {
        let xml = format!(
            "<info><channel_count>2</channel_count><nominal_srate>10</nominal_srate>\
             <channel_format>{format}</channel_format><desc><channel><unit>mV</unit></channel>\
             <channel><label>b</label></channel></desc></info>"
        );
        bytes.extend(chunk(2, stream, &[xml.as_bytes()]));
        for time in [500.0, 20.0].map(f64::to_le_bytes) {
            bytes.extend(chunk(3, stream, &[&[1, 2, 8], &time, values, &[0], values]));
            bytes.extend(chunk(4, stream, &[&time, &1.5_f64.to_le_bytes()]));
        }
    }
    bytes
}

/// The number of samples, and the notes.
fn import(bytes: &[u8]) -> (u64, Notes) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("session.xdf");
    std::fs::write(&path, bytes).unwrap();
    let mut recording = MemoryRecording::default();
    let entries = XdfImporter.open(&path, &ImportOptions::default()).unwrap();
    let notes = entries[0].read(&mut recording, folder.path()).unwrap();
    let streams = 0..recording.catalog().streams.len();
    (streams.map(|stream| recording.sample_count(stream)).sum(), notes)
}

#[test]
fn a_longer_piece_never_gives_less_and_only_cuts_between_chunks_go_unreported() {
    let bytes = file();
    let pieces: Vec<_> = (5..=bytes.len()).map(|length| import(&bytes[..length])).collect();
    assert!(pieces.is_sorted_by_key(|(samples, _)| *samples));
    assert_eq!(pieces.last().unwrap().0, 8);
    assert_eq!(pieces.iter().filter(|(_, notes)| notes.losses.is_empty()).count(), 10);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_damaged_file_still_imports(changes in prop::collection::vec(any::<(Index, u8)>(), 1..4)) {
        let mut bytes = file();
        changes.iter().for_each(|(place, byte)| *place.get_mut(&mut bytes[4..]) = *byte);
        import(&bytes);
    }
}
