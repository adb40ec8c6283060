use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ca3_core::testing::random_recording;
use proptest::prelude::*;

use super::*;

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn any_recording_survives_any_chunking(
        seed: u64, samples in 1..40_usize, bytes in 1..2000_usize, compress: bool, start in 0..30_u64, count in 0..30_u64,
    ) {
        let recording = random_recording(seed).unwrap();
        let mut options = chunks_of(samples);
        options.chunk_bytes = bytes;
        options.codec = compress.then(zstd_codec);
        let file = open(to_bytes(&recording, options));
        prop_assert_eq!(file.catalog(), recording.catalog());
        prop_assert_eq!(file.verify().unwrap(), content_hash(&recording).unwrap());
        for stream in 0..file.catalog().streams.len() {
            prop_assert_eq!(packed(&file, stream, start..start + count), packed(&recording, stream, start..start + count));
            for select in [Select::Timing, Select::Fixed] {
                let read = |from: &dyn Recording| format!("{:?}", from.read_batch(stream, start..start + count, select));
                prop_assert_eq!(read(&file), read(&recording));
            }
        }
    }

    #[test]
    fn a_catalog_survives_json(seed: u64) {
        let catalog = random_recording(seed).unwrap().catalog().clone();
        let text = json::to_json(&catalog).to_string();
        let parsed: Catalog = json::from_json(serde_json::from_str(&text).unwrap()).unwrap();
        prop_assert_eq!(parsed.checked().unwrap(), catalog);
    }
}

/// Bytes that count how many of them are read.
struct Counted(Vec<u8>, AtomicU64);

impl ByteSource for Counted {
    fn size(&self) -> std::io::Result<u64> {
        self.0.size()
    }

    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> std::io::Result<()> {
        self.1.fetch_add(buffer.len() as u64, Relaxed);
        self.0.read_exact_at(offset, buffer)
    }
}

fn two_counters(long: i16) -> Arc<Counted> {
    let mut recording = MemoryRecording::default();
    for (name, count) in [("long", long), ("short", 10)] {
        let stream = add_counter(&mut recording, name);
        recording.append(stream, &counting(0..count)).unwrap();
    }
    Arc::new(Counted(to_bytes(&recording, chunks_of(1)), 0.into()))
}

#[test]
fn opening_and_reading_one_stream_cost_the_same_in_a_larger_file() {
    let touched = |source: Arc<Counted>| {
        let file = Ca3File::from_source(source.clone(), "test.ca3").unwrap();
        assert_eq!(file.read_batch(1, 0..10, Select::All).unwrap().len(), 10);
        source.1.load(Relaxed)
    };
    assert_eq!(touched(two_counters(10)), touched(two_counters(10_000)));
}

#[test]
fn a_sample_is_found_in_a_long_index_with_few_reads() {
    let source = two_counters(10_000);
    let file = Ca3File::from_source(source.clone(), "test.ca3").unwrap();
    assert_eq!(
        file.read_batch(0, 7_777..7_779, Select::All).unwrap().ticks.values()[..],
        [7_777, 7_778]
    );
    assert!(source.1.load(Relaxed) < 10_000);
}

#[test]
fn uneven_chunks_are_found_by_halving() {
    let mut writer = Ca3Writer::new(Vec::new(), "test.ca3", WriterOptions::default()).unwrap();
    let stream = add_counter(&mut writer, "a");
    for samples in
        std::iter::once(0..20_000).chain((20_000..20_600).map(|sample| sample..sample + 1))
    {
        writer.append(stream, &counting(samples)).unwrap();
        writer.checkpoint().unwrap();
    }
    let file = open(writer.seal().unwrap().0);
    for sample in [0, 19_999, 20_000, 20_300, 20_599] {
        assert_eq!(
            file.read_batch(0, sample..sample + 1, Select::Timing).unwrap().ticks.value(0),
            sample as i64
        );
    }
}

#[test]
fn a_one_sample_chunk_has_about_a_hundred_bytes_of_framing() {
    let per_sample = (two_counters(1010).0.len() - two_counters(10).0.len()) / 1000;
    assert_eq!(per_sample, 104 + 16, "framing, then a tick and a padded value");
}

#[test]
fn rows_are_read_straight_from_their_offset() {
    for codec in [None, Some(zstd_codec())] {
        let mut recording = MemoryRecording::default();
        let stream = add_counter(&mut recording, "a");
        recording.append(stream, &counting(0..1000)).unwrap();
        let mut options = chunks_of(300);
        options.codec = codec;
        let mut rows = [0; 8];
        open(to_bytes(&recording, options)).container().read_rows(0, 298..302, &mut rows).unwrap();
        assert_eq!(rows[..], [298_i16, 299, 300, 301].map(i16::to_le_bytes).concat());
    }
}

#[test]
fn a_reader_that_races_the_writer_sees_whole_checkpoints() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("live.ca3");
    let mut writer = Ca3Writer::create(&path, chunks_of(3)).unwrap();
    let stream = add_counter(&mut writer, "a");
    std::thread::scope(|scope| {
        let writing = scope.spawn(|| {
            for first in (0..1000).step_by(10) {
                writer.append(stream, &counting(first..first + 10)).unwrap();
                writer.checkpoint().unwrap();
            }
        });
        while !writing.is_finished() {
            let live = Ca3File::open_live(&path).unwrap();
            let count = live.sample_count(0);
            assert_eq!(count % 10, 0);
            if count > 0 {
                let ticks = live.read_batch(0, 0..count, Select::All).unwrap().ticks;
                assert!(ticks.values().iter().copied().eq(0..count as i64));
            }
        }
    });
    writer.append(stream, &counting(1000..1007)).unwrap();
    assert_eq!(Ca3File::open_live(&path).unwrap().sample_count(0), 1000);
    assert!(Ca3File::open(&path).err().unwrap().to_string().contains("no seal"));
    writer.seal().unwrap();
    assert_eq!(Ca3File::open_live(&path).unwrap().sample_count(0), 1007);
}

#[test]
fn joined_batches_keep_their_codes_where_only_some_have_any() {
    let field = Field::new("n", Scalar::I16).with_validity(Validity::PerField);
    let stream = Stream::signal("counter", "host", Ratio::NANOSECOND, vec![field]);
    let lost = counting(2..4).with_validity(0, vec![Reason::MISSING, Reason::VALID]);
    let joined = Batch::concat(&stream, &[counting(0..2), lost, counting(4..5)]).unwrap();
    assert_eq!(joined.codes(0), [0, 0, Reason::MISSING, 0, 0]);
}
