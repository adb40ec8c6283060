use arrow_array::{BinaryArray, BooleanArray, Int64Array};
use ca3_core::testing::random_recording;
use proptest::prelude::*;

use super::*;

fn recovered(bytes: &[u8]) -> (MemoryRecording, Vec<Loss>) {
    let mut recording = MemoryRecording::default();
    let losses = recover(bytes.to_vec(), "test.ca3".as_ref(), &mut recording).unwrap();
    (recording, losses)
}

fn chunks(file: &Ca3File, stream: usize) -> Vec<ca3_container::ChunkEntry> {
    file.container().chunks(stream, 0..u64::MAX).map(Result::unwrap).collect()
}

fn check_cut(recording: &MemoryRecording, bytes: &[u8], cut: usize) {
    let whole = open(bytes.to_vec());
    assert!(Ca3File::from_source(bytes[..cut].to_vec(), "test.ca3").is_err());
    let (saved, losses) = recovered(&bytes[..cut]);
    assert!(losses.contains(&Loss::Seal));
    for stream in 0..recording.catalog().streams.len() {
        let before_cut =
            chunks(&whole, stream).into_iter().rfind(|chunk| chunk.bytes().end <= cut as u64);
        let count = before_cut.map_or(0, |chunk| chunk.samples().end);
        assert_eq!(saved.sample_count(stream), count, "cut at {cut}");
        if count > 0 {
            assert_eq!(packed(&saved, stream, 0..count), packed(recording, stream, 0..count));
        }
    }
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn any_file_cut_anywhere_yields_every_whole_chunk(seed: u64, samples in 1..10_usize, cut: prop::sample::Index) {
        let recording = random_recording(seed).unwrap();
        let bytes = to_bytes(&recording, chunks_of(samples));
        check_cut(&recording, &bytes, 1 + cut.index(bytes.len() - 1));
    }

    #[test]
    fn a_changed_byte_fails_verification_and_never_gives_a_wrong_value(seed: u64, at: prop::sample::Index, bit in 0..8_u8) {
        let recording = random_recording(seed).unwrap();
        let mut bytes = to_bytes(&recording, chunks_of(5));
        *at.get_mut(&mut bytes) ^= 1 << bit;
        if let Ok(file) = Ca3File::from_source(bytes, "test.ca3") {
            prop_assert!(file.verify().is_err());
            for stream in 0..file.catalog().streams.len() {
                for select in [Select::Timing, Select::Fixed, Select::All] {
                    if let Ok(batch) = file.read_batch(stream, 0..99, select) {
                        prop_assert_eq!(format!("{batch:?}"), format!("{:?}", recording.read_batch(stream, 0..99, select).unwrap()));
                    }
                }
            }
        }
    }
}

fn small_file() -> (MemoryRecording, Vec<u8>) {
    let mut recording = MemoryRecording::default();
    let stream = add_counter(&mut recording, "a");
    recording.append(stream, &counting(0..25)).unwrap();
    recording.start_segment(stream, 1).unwrap();
    recording.append(stream, &counting(25..40)).unwrap();
    recording.add_attachment(Attachment::new("notes", "text/plain"), b"left arm").unwrap();
    let bytes = to_bytes(&recording, chunks_of(10));
    (recording, bytes)
}

#[test]
fn every_cut_and_every_changed_byte_of_one_file() {
    let (recording, bytes) = small_file();
    for at in 1..bytes.len() {
        check_cut(&recording, &bytes, at);
        let mut changed = bytes.clone();
        changed[at] ^= 0x10;
        assert!(
            Ca3File::from_source(changed, "test.ca3").and_then(|file| file.verify()).is_err(),
            "byte {at}"
        );
    }
}

#[test]
fn a_sound_file_is_recovered_with_no_loss() {
    let (recording, bytes) = small_file();
    let (saved, losses) = recovered(&bytes);
    assert_eq!(
        (content_hash(&saved).unwrap(), losses),
        (content_hash(&recording).unwrap(), Vec::new())
    );
}

#[test]
fn damage_in_the_middle_loses_one_chunk_and_moves_the_reset() {
    for inside in [3, 70] {
        let (_, mut bytes) = small_file();
        let second = chunks(&open(bytes.clone()), 0)[1].bytes();
        bytes[second.start as usize + inside] ^= 1;
        let error = open(bytes.clone()).verify().unwrap_err().to_string();
        assert!(
            error.contains("test.ca3")
                && error.contains("\"a\", samples 10..20")
                && error.contains("ca3 recover")
        );
        let (saved, losses) = recovered(&bytes);
        let [Loss::Bytes(lost), Loss::Samples { stream, at, count, .. }] = &losses[..] else {
            unreachable!("{losses:?}")
        };
        assert_eq!((lost, stream.as_str(), *at, *count), (&second, "a", 10, 10));
        assert!(
            saved
                .read_batch(0, 0..99, Select::All)
                .unwrap()
                .ticks
                .values()
                .iter()
                .copied()
                .eq((0..10).chain(20..40))
        );
        assert_eq!(saved.catalog().streams[0].segments, [Segment { first_sample: 15, number: 1 }]);
    }
}

#[test]
fn a_damaged_start_is_made_up_for_by_the_seal() {
    let (recording, mut bytes) = small_file();
    bytes[..200].fill(0);
    assert_eq!(content_hash(&recovered(&bytes).0).unwrap(), content_hash(&recording).unwrap());
}

#[test]
fn frames_that_depend_on_a_lost_chunk_are_hidden() {
    let mut recording = MemoryRecording::default();
    recording.add_clock(Clock::reference("host")).unwrap();
    let codec = Encoding::new("h264", vec![1]);
    recording
        .add_stream(Stream::frames("cam", "host", Ratio::NANOSECOND, codec, Picture::new(2, 2)))
        .unwrap();
    // The packet after the second keyframe is presented before it, as in an open GOP.
    let order = vec![0, 1, 2, 3, 4, 5, 7, 6, 8, 9];
    let values: Vec<arrow_array::ArrayRef> = vec![
        Arc::new(BinaryArray::from_iter_values([[9]; 10])),
        Arc::new(Int64Array::from(order.clone())),
        Arc::new(BooleanArray::from_iter((0..10).map(|sample| Some(sample % 6 == 0)))),
        Arc::new(BooleanArray::from(vec![false; 10])),
    ];
    recording.append(0, &Batch::new(order, values)).unwrap();
    let mut bytes = to_bytes(&recording, chunks_of(2));
    let second = chunks(&open(bytes.clone()), 0)[1].bytes();
    bytes[second.start as usize + 60] ^= 1;
    let frames = FrameIndex::read(&recovered(&bytes).0, 0).unwrap();
    let shown: Vec<_> =
        frames.samples().iter().map(|&sample| frames.order()[sample as usize]).collect();
    assert_eq!((frames.order().len(), shown), (8, vec![0, 1, 7, 8, 9]));
}

#[test]
fn a_file_inside_an_attachment_is_not_taken_for_records() {
    let (mut recording, inner) = small_file();
    recording.add_attachment(Attachment::new("inner.ca3", ""), &inner).unwrap();
    let bytes = to_bytes(&recording, chunks_of(10));
    let end = bytes.windows(inner.len()).position(|window| window == inner).unwrap() + inner.len();
    assert!(Ca3File::from_source(bytes[..end].to_vec(), "test.ca3").is_err());
    assert_eq!(recovered(&bytes[..end - 8]).0.sample_count(0), 0);
}

#[test]
fn another_magic_and_a_newer_version_are_told_apart() {
    let refusal = |bytes: Vec<u8>| Ca3File::from_source(bytes, "x.ca3").err().unwrap().to_string();
    assert!(
        refusal(b"PK\x03\x04 and so on".to_vec())
            .starts_with("x.ca3: not a CA3 file: it starts with \"PK")
    );
    let (_, mut bytes) = small_file();
    bytes[8] = 2;
    assert!(refusal(bytes).contains("format version 2"));
}
