//! Whatever is done to a file, importing it ends in a recording or an error, and no message vanishes.
//! `fixtures/tests` checks the values against the formats' own readers.

#![cfg(test)]

use std::collections::BTreeMap;
use std::io::Cursor;

use ca3_core::{MemoryRecording, Recording};
use ca3_format::{ImportOptions, Importer, Notes, Result};
use ca3_import_mcap::McapImporter;
use mcap::records::MessageHeader;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

const REPEATS: u64 = 3;

#[derive(Clone)]
struct Topic {
    encoding: &'static str,
    type_name: &'static str,
    language: &'static str,
    schema: Vec<u8>,
    message: Vec<u8>,
}

fn sized(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_le_bytes(), bytes].concat()
}

/// A length-delimited protobuf member.
fn member(number: u8, bytes: &[u8]) -> Vec<u8> {
    [&[number << 3 | 2, bytes.len() as u8], bytes].concat()
}

fn topics() -> Vec<Topic> {
    let topic = |encoding, type_name, language, schema: &[u8], message: &[&[u8]]| Topic {
        encoding,
        type_name,
        language,
        schema: schema.to_vec(),
        message: message.concat(),
    };
    let [one, two] = [1_u32, 2].map(u32::to_le_bytes);
    let field = |name: &[u8], number, label, kind, type_name: &[u8]| {
        let numbers = vec![0x18, number, 0x20, label, 0x28, kind];
        member(2, &[member(1, name), numbers, member(6, type_name)].concat())
    };
    let fields = [member(1, b"M"), field(b"n", 1, 3, 17, b""), field(b"m", 2, 1, 11, b".M")];
    vec![
        topic(
            "ros1",
            "sensor_msgs/JointState",
            "ros1msg",
            b"time stamp\nstring[] name\nfloat64[] position",
            &[&one, &two, &two, &sized(b"a"), &sized(b"b"), &two, &[0; 16]],
        ),
        topic(
            "ros1",
            "sensor_msgs/Image",
            "ros1msg",
            b"uint32 height\nuint32 width\nstring encoding\nuint32 step\nuint8[] data",
            &[&two, &one, &sized(b"mono8"), &two, &sized(&[1, 2, 3, 4])],
        ),
        topic(
            "cdr",
            "a/msg/B",
            "ros2idl",
            b"module a { struct C { short n[2]; }; struct B { sequence<C> c; string s; }; };",
            &[&[0, 1, 0, 0], &one, &two, &sized(b"x\0")],
        ),
        topic(
            "protobuf",
            "M",
            "protobuf",
            &member(1, &member(4, &fields.concat())),
            &[&member(1, &[1, 0x80, 1]), &member(2, &[8, 1])],
        ),
        topic(
            "json",
            "J",
            "jsonschema",
            br##"{"properties": {"a": {"$ref": "#"}, "b": {"type": "number"}}}"##,
            &[br#"{"b": 1, "c": [{"sec": 1, "nsec": 2}], "d": "\u00e9\\", "e": [[1.5], null]}"#],
        ),
    ]
}

/// A file without checksums, so that damage reaches the decoders.
fn file(topics: &[Topic]) -> Vec<u8> {
    let options = mcap::WriteOptions::new().calculate_chunk_crcs(false).chunk_size(Some(400));
    let mut bytes = Cursor::new(Vec::new());
    let mut writer = options.create(&mut bytes).unwrap();
    for (number, topic) in topics.iter().enumerate() {
        let schema = writer.add_schema(topic.type_name, topic.language, &topic.schema).unwrap();
        let name = format!("/topic{number}");
        let channel_id =
            writer.add_channel(schema, &name, topic.encoding, &BTreeMap::new()).unwrap();
        for log_time in 0..REPEATS {
            let header = MessageHeader { channel_id, sequence: 0, log_time, publish_time: 0 };
            writer.write_to_known_channel(&header, &topic.message).unwrap();
        }
    }
    writer.finish().unwrap();
    drop(writer);
    bytes.into_inner()
}

/// The number of samples, and the notes.
fn import(bytes: &[u8]) -> Result<(u64, Notes)> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("bag.mcap");
    std::fs::write(&path, bytes).unwrap();
    let mut recording = MemoryRecording::default();
    let entries = McapImporter.open(&path, &ImportOptions::default())?;
    let notes = entries[0].read(&mut recording, folder.path())?;
    let streams = 0..recording.catalog().streams.len();
    Ok((streams.map(|stream| recording.sample_count(stream)).sum(), notes))
}

#[test]
fn the_sound_file_decodes() {
    let (samples, notes) = import(&file(&topics())).unwrap();
    assert_eq!(samples, REPEATS * topics().len() as u64);
    assert!(
        notes.losses.is_empty() && !notes.warnings.iter().any(|note| note.contains("as bytes"))
    );
}

#[test]
fn a_longer_piece_never_gives_less_and_every_cut_is_reported() {
    let bytes = file(&topics());
    let mut most = 0;
    for length in (8..bytes.len() - 8).step_by(11) {
        let (samples, notes) = import(&bytes[..length]).unwrap();
        assert!(samples >= most && !notes.losses.is_empty(), "cut at {length}");
        most = samples;
    }
    assert_eq!(most, REPEATS * topics().len() as u64);
}

#[test]
fn a_schema_that_doubles_at_each_level_stays_bytes() {
    let level = |n: usize| format!("===\nMSG: a/T{n}\nT{0} a\nT{0} b\nT{0} c\nT{0} d\n", n + 1);
    let schema = format!("T0 top\n{}MSG: a/T15\nbool end", (0..15).map(level).collect::<String>());
    let topic = Topic { type_name: "a/Top", schema: schema.into(), ..topics().remove(0) };
    let (samples, notes) = import(&file(&[topic])).unwrap();
    assert!(samples == REPEATS && notes.warnings[0].contains("too large"), "{notes:?}");
}

fn changes() -> impl Strategy<Value = Vec<(Index, u8)>> {
    let byte = prop_oneof![any::<u8>(), 0..4_u8, prop::sample::select(&b"[]{}<>\";:, \n19"[..])];
    prop::collection::vec((any::<Index>(), byte), 1..4)
}

fn change(bytes: &mut [u8], changes: &[(Index, u8)]) {
    changes.iter().for_each(|(place, byte)| *place.get_mut(bytes) = *byte);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_change_to_schemas_or_messages_loses_a_message(changes in changes(), in_schema: bool) {
        let mut topics = topics();
        for topic in &mut topics {
            change(if in_schema { &mut topic.schema } else { &mut topic.message }, &changes);
        }
        let (samples, notes) = import(&file(&topics)).unwrap();
        prop_assert!(samples >= REPEATS * topics.len() as u64 && notes.losses.is_empty());
    }

    #[test]
    fn a_damaged_file_still_imports(changes in changes()) {
        let mut bytes = file(&topics());
        change(&mut bytes[8..], &changes);
        import(&bytes).unwrap();
    }
}
