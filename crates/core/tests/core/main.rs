//! Recordings written to CA3 files and read back.

#![allow(clippy::unwrap_used)]

mod damage;
mod hashing;
mod reading;
mod rules;

use std::sync::Arc;

use arrow_array::Int16Array;
use ca3_core::*;
use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() }
}

fn chunks_of(samples: usize) -> WriterOptions {
    let mut options = WriterOptions::default();
    options.chunk_samples = samples;
    options
}

fn to_bytes(recording: &dyn Recording, options: WriterOptions) -> Vec<u8> {
    let mut writer = Ca3Writer::new(Vec::new(), "test.ca3", options).unwrap();
    copy(recording, &mut writer).unwrap();
    writer.seal().unwrap().0
}

fn open(bytes: Vec<u8>) -> Ca3File {
    Ca3File::from_source(bytes, "test.ca3").unwrap()
}

/// Adds a stream of one i16 field on the clock `host`.
fn add_counter(sink: &mut dyn Sink, name: &str) -> usize {
    if sink.declared().clocks.is_empty() {
        sink.add_clock(Clock::reference("host")).unwrap();
    }
    sink.add_stream(Stream::signal(
        name,
        "host",
        Ratio::NANOSECOND,
        vec![Field::new("n", Scalar::I16)],
    ))
    .unwrap()
}

/// Samples whose tick and value are their own number.
fn counting(samples: std::ops::Range<i16>) -> Batch {
    Batch::new(
        samples.clone().map(i64::from).collect::<Vec<_>>(),
        vec![Arc::new(Int16Array::from_iter_values(samples))],
    )
}

/// The stored bytes of a range of samples, which compare bit for bit where floats would not.
fn packed(recording: &dyn Recording, stream: usize, samples: std::ops::Range<u64>) -> String {
    let batch = recording.read_batch(stream, samples, Select::All).unwrap();
    format!("{:?}", batch.to_samples(&recording.catalog().streams[stream]).unwrap())
}
