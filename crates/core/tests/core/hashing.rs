use std::collections::HashSet;

use arrow_array::Float32Array;

use super::*;

#[test]
fn zero_nan_and_absent_are_different_things() {
    let cases = [
        (0.0, 0),
        (-0.0, 0),
        (f32::NAN, 0),
        (f32::from_bits(0x7FC0_0001), 0),
        (0.0, 1),
        (0.0, 3),
        (0.0, 128),
    ];
    let hashes = cases.map(|(value, code): (f32, u8)| {
        let mut recording = MemoryRecording::default();
        recording.add_clock(Clock::reference("host")).unwrap();
        let field = Field::new("x", Scalar::F32).with_validity(Validity::PerField);
        recording
            .add_stream(Stream::signal("gaze", "host", Ratio::NANOSECOND, vec![field]))
            .unwrap();
        let batch = Batch::new(vec![0], vec![Arc::new(Float32Array::from(vec![value]))])
            .with_validity(0, vec![code]);
        recording.append(0, &batch).unwrap();
        content_hash(&open(to_bytes(&recording, chunks_of(9)))).unwrap()
    });
    assert_eq!(HashSet::from(hashes).len(), cases.len());
}

fn hash_of(names: [&str; 2], edit: impl FnOnce(&mut Ca3Writer<Vec<u8>>)) -> Hash {
    let mut writer = Ca3Writer::new(Vec::new(), "test.ca3", WriterOptions::default()).unwrap();
    for name in names {
        let stream = add_counter(&mut writer, name);
        writer.append(stream, &counting(0..name.len() as i16)).unwrap();
    }
    edit(&mut writer);
    let (bytes, hash) = writer.seal().unwrap();
    assert_eq!(open(bytes).verify().unwrap(), hash);
    hash
}

#[test]
fn the_hash_ignores_record_order_checkpoints_and_provenance() {
    let edited = hash_of(["bb", "a"], |writer| {
        writer.checkpoint().unwrap();
        writer.add_provenance("source", "elsewhere").unwrap();
    });
    assert_eq!(edited, hash_of(["a", "bb"], |_| ()));
}

#[test]
fn the_hash_covers_everything_declared() {
    type Edit = fn(&mut Ca3Writer<Vec<u8>>) -> Result<()>;
    let edits: [Edit; 9] = [
        |_| Ok(()),
        |writer| writer.add_metadata("task", "pour"),
        |writer| writer.add_clock(Clock::against("imu", "host")),
        |writer| {
            writer
                .add_clock(Clock::against("imu", "host"))
                .and(writer.add_sync_pairs("imu", &[SyncPair::new(1, 2)]))
        },
        |writer| writer.add_frame(Frame::new("base", Handedness::Right)),
        |writer| writer.start_segment(0, 1),
        |writer| writer.add_attachment(Attachment::new("a", ""), b"1"),
        |writer| writer.add_attachment(Attachment::new("a", ""), b"2"),
        |writer| writer.append(0, &counting(5..6)),
    ];
    let hashes = edits.map(|edit| hash_of(["a", "bb"], |writer| edit(writer).unwrap()));
    assert_eq!(HashSet::from(hashes).len(), edits.len());
}

#[test]
fn a_subset_is_the_recording_that_never_had_the_other_streams() {
    let build = |with_imu: bool| {
        let mut recording = MemoryRecording::default();
        add_counter(&mut recording, "a");
        if with_imu {
            recording.add_clock(Clock::against("imu", "host")).unwrap();
            recording.add_frame(Frame::new("body", Handedness::Right)).unwrap();
            let field = Field::new("x", Scalar::F32).with_frame("body");
            recording
                .add_stream(Stream::signal("imu", "imu", Ratio::NANOSECOND, vec![field]))
                .unwrap();
            let mut attachment = Attachment::new("calibration", "");
            attachment.stream = Some("imu".into());
            recording.add_attachment(attachment, b"1").unwrap();
        }
        recording.add_attachment(Attachment::new("notes", ""), b"2").unwrap();
        recording
    };
    let whole = build(true);
    assert_eq!(
        content_hash(&Subset::new(&whole, |name| name == "a")).unwrap(),
        content_hash(&build(false)).unwrap()
    );
    let imu = Subset::new(&whole, |name| name == "imu");
    assert_eq!(
        (imu.catalog().clocks.len(), imu.catalog().frames.len(), imu.catalog().attachments.len()),
        (2, 1, 2)
    );
}
