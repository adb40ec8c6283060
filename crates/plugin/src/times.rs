//! The two files that a target is given.

use std::path::Path;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array};
use ca3_core::{
    Batch, Ca3Writer, Clock, Field, Kind, Ratio, Scalar, Select, Sink, Stream, WriterOptions,
};
use ca3_format::{Result, Source};

const CLOCK: &str = "reference";

/// The recording as it is hashed.
pub(crate) fn write_source(source: &Source<'_>, path: &Path) -> Result<()> {
    let mut writer = Ca3Writer::create(path, WriterOptions::default())?;
    ca3_core::copy(source.recording, &mut writer)?;
    Ok(writer.seal().map(drop)?)
}

/// The time of each of its samples on the reference clock, as the plan has it.
pub(crate) fn write_times(source: &Source<'_>, path: &Path) -> Result<()> {
    let Source { recording, alignment, .. } = *source;
    let mut writer = Ca3Writer::create(path, WriterOptions::default())?;
    writer.add_clock(Clock::reference(CLOCK))?;
    for (index, stream) in recording.catalog().streams.iter().enumerate() {
        let has_ends = stream.kind == Kind::Intervals;
        let fields = Vec::from_iter(has_ends.then(|| Field::new("end_ns", Scalar::I64)));
        let times = Stream::events(&stream.name, CLOCK, Ratio::NANOSECOND, fields);
        let (added, mut first) = (writer.add_stream(times)?, 0);
        for batch in recording.read_all(index, Select::Timing)? {
            let batch = batch?;
            let ends = has_ends.then(|| alignment.reference_end_times(index, first, &batch));
            let ends = ends.map(|ends| Arc::new(Int64Array::from(ends)) as ArrayRef);
            let starts = alignment.reference_times(index, first, &batch);
            writer.append(added, &Batch::new(starts, Vec::from_iter(ends)))?;
            first += batch.len() as u64;
        }
    }
    Ok(writer.seal().map(drop)?)
}
