//! Alignments of made-up and real recordings, through the public interface.

#![allow(clippy::unwrap_used)]

mod clock_fit;
mod clock_links;
mod clock_pairs;
mod clock_steps;
mod corpus;
mod matching;
mod odd;
mod plans;
mod rows;
mod values;

use std::sync::Arc;

use arrow_array::{BinaryArray, BooleanArray, Float64Array, Int64Array, RecordBatch};
use ca3_core::testing::Random;
use ca3_core::*;
use ca3_timesync::{Alignment, Options, Plan, Span};
use serde_json::{Value, json};

const MS: i64 = 1_000_000;
const SECOND: i64 = 1_000_000_000;
/// A Unix time, where a float would lose the nanoseconds.
const EPOCH: i64 = 1_728_546_108_163_313_161;

fn uniform(random: &mut Random) -> f64 {
    ((random.bits() >> 11) as f64 + 0.5) / (1u64 << 53) as f64
}

fn normal(random: &mut Random) -> f64 {
    (-2.0 * uniform(random).ln()).sqrt() * (std::f64::consts::TAU * uniform(random)).cos()
}

fn even(start: i64, hertz: f64, count: usize) -> Vec<i64> {
    (0..count).map(|n| start + (n as f64 * 1e9 / hertz).round() as i64).collect()
}

fn jittered(times: Vec<i64>, sigma_ns: i64, seed: u64) -> Vec<i64> {
    let random = &mut Random(seed);
    times.iter().map(|time| time + (normal(random) * sigma_ns as f64) as i64).collect()
}

fn ms(times: &[i64]) -> Vec<i64> {
    times.iter().map(|time| time * MS).collect()
}

fn recording() -> MemoryRecording {
    let mut recording = MemoryRecording::default();
    recording.add_clock(Clock::reference("host")).unwrap();
    recording
}

fn signal(name: &str, clock: &str) -> Stream {
    Stream::signal(name, clock, Ratio::NANOSECOND, vec![Field::new("n", Scalar::F64)])
}

/// Appends samples whose one value is their own index.
fn append(recording: &mut MemoryRecording, stream: usize, times: &[i64]) {
    let first = recording.sample_count(stream);
    let values = Float64Array::from_iter_values((first..).take(times.len()).map(|n| n as f64));
    recording.append(stream, &Batch::new(times.to_vec(), vec![Arc::new(values)])).unwrap();
}

fn add(recording: &mut MemoryRecording, stream: Stream, times: &[i64]) -> usize {
    let index = recording.add_stream(stream).unwrap();
    times.chunks(1000).for_each(|times| append(recording, index, times));
    index
}

fn add_signal(recording: &mut MemoryRecording, name: &str, times: &[i64]) -> usize {
    add(recording, signal(name, "host"), times)
}

fn add_events(recording: &mut MemoryRecording, name: &str, clock: &str, times: &[i64]) -> usize {
    let mut stream = signal(name, clock);
    stream.kind = Kind::Events;
    add(recording, stream, times)
}

fn camera(name: &str) -> Stream {
    Stream::frames(
        name,
        "host",
        Ratio::NANOSECOND,
        Encoding::new("h264", vec![]),
        Picture::new(2, 2),
    )
}

fn packets(times: &[i64], order: Vec<i64>, hidden: Vec<bool>) -> Batch {
    let data = Arc::new(BinaryArray::from_iter_values(times.iter().map(|_| b"x")));
    let keyframes = Arc::new(BooleanArray::from(vec![true; times.len()]));
    let (order, hidden) = (Arc::new(Int64Array::from(order)), Arc::new(BooleanArray::from(hidden)));
    Batch::new(times.to_vec(), vec![data, order, keyframes, hidden])
}

fn add_camera(recording: &mut MemoryRecording, name: &str, times: &[i64]) -> usize {
    let index = recording.add_stream(camera(name)).unwrap();
    let batch = packets(times, (0..times.len() as i64).collect(), vec![false; times.len()]);
    recording.append(index, &batch).unwrap();
    index
}

fn table(alignment: &Alignment) -> RecordBatch {
    let (schema, batches) = alignment.table(&[]);
    let batches: Vec<_> = batches.map(Result::unwrap).collect();
    arrow_select::concat::concat_batches(&schema, &batches).unwrap()
}

/// Resolves, and checks that the plan gives the same table after a trip through JSON.
fn try_align(recording: &dyn Recording, options: Value) -> ca3_timesync::Result<Alignment> {
    let options: Options = serde_json::from_value(options).unwrap();
    let alignment = Alignment::resolve(recording, &options, Span::Reference)?;
    let plan: Plan =
        serde_json::from_str(&serde_json::to_string(alignment.plan()).unwrap()).unwrap();
    let replayed = Alignment::replay(recording, &plan).unwrap();
    assert_eq!(table(&replayed), table(&alignment));
    assert_eq!((replayed.runs(), replayed.episodes()), (alignment.runs(), alignment.episodes()));
    Ok(alignment)
}

fn align_with(recording: &dyn Recording, options: Value) -> Alignment {
    try_align(recording, options).unwrap()
}

fn align(recording: &dyn Recording) -> Alignment {
    align_with(recording, json!({}))
}

/// The frame number in each row, with -1 for a gap.
fn shown(alignment: &Alignment, stream: usize) -> Vec<i64> {
    let number =
        |row| alignment.matched(stream, row).map_or(-1, |matched| matched.frame_number as i64);
    (0..alignment.row_count()).map(number).collect()
}

fn doubts(alignment: &Alignment) -> Vec<&'static str> {
    alignment.summary().doubts.iter().map(|doubt| doubt.kind).collect()
}

fn notices(alignment: &Alignment) -> String {
    alignment.summary().notices.join("\n")
}
