//! The times of each message.

use ca3_core::arrow_array::Int64Array;
use ca3_core::arrow_array::cast::AsArray;
use ca3_core::arrow_array::types::Int64Type;
use ca3_core::{Batch, Kind, Ratio, Select, Stream};
use ca3_format::{Result, Source};
use ca3_ingest::time::SECOND;

/// ROS 2 counts seconds in 32 signed bits.
pub(crate) const LAST_STAMP: i64 = (i32::MAX as i64 + 1) * SECOND - 1;

/// All on the reference clock.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Moment {
    /// When it was measured.
    pub time: i64,
    /// What its header says in place of `time`, where the stamp that was recorded was no time.
    pub recorded_stamp: Option<i64>,
    pub end: i64,
    pub log_time: i64,
    pub publish_time: i64,
    pub sequence: u32,
}

/// What is done to a stream's times.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Timing {
    pub shift_ns: i64,
    pub zero_stamps: bool,
}

impl Moment {
    pub fn at(time: i64) -> Self {
        Self { time, log_time: time, publish_time: time, ..Self::default() }
    }
}

/// A stream's batches, with a moment for each sample.
pub(crate) fn timed_batches<'a>(
    source: Source<'a>,
    index: usize,
    select: Select,
    Timing { shift_ns, zero_stamps }: Timing,
) -> Result<impl Iterator<Item = Result<(Batch, Vec<Moment>)>> + Send + use<'a>> {
    let (catalog, alignment) = (source.recording.catalog(), source.alignment);
    let stream = &catalog.streams[index];
    let reference = catalog.clocks.first().map(|clock| &clock.name);
    let is_video = stream.kind == Kind::Frames
        && stream.encoding().is_some_and(|it| !["jpeg", "png", "raw"].contains(&it.name.as_str()));
    let (mut first, mut latest) = (0, i64::MIN);
    Ok(source.recording.read_all(index, select)?.map(move |batch| {
        let batch = batch?;
        let times = alignment.reference_times(index, first, &batch);
        let ends = alignment.reference_end_times(index, first, &batch);
        // A bag's own times are kept, and move with their stream where they share its clock.
        let [logged, published] = ["log_time", "publish_time"].map(|name| {
            let (clock, column) = bag_column(stream, &batch, name)?;
            if clock != Some(&stream.clock) {
                return (clock == reference).then(|| column.values().to_vec());
            }
            let mut arrivals = batch.clone();
            arrivals.ticks = column.clone();
            Some(alignment.reference_times(index, first, &arrivals))
        });
        let [stamps, sequences] =
            ["stamp", "sequence"].map(|name| bag_column(stream, &batch, name).map(|it| it.1));
        let moments = times.iter().enumerate().map(|(row, &time)| {
            // Video is played in the order of its packets.
            latest = if is_video { latest.max(time) } else { time };
            let log_time = logged.as_ref().map_or(latest, |times| times[row]);
            let publish_time = published.as_ref().map_or(log_time, |times| times[row]);
            let stamp = stamps.map(|stamps| stamps.value(row));
            Moment {
                time: time.saturating_add(shift_ns),
                recorded_stamp: (zero_stamps.then_some(0))
                    .or(stamp.filter(|&stamp| stamp == 0 || stamp != batch.ticks.value(row))),
                end: ends.get(row).map_or(0, |end| end.saturating_add(shift_ns)),
                log_time: log_time.saturating_add(shift_ns),
                publish_time: publish_time.saturating_add(shift_ns),
                sequence: sequences.map_or(0, |counts| counts.value(row) as u32),
            }
        });
        let moments = moments.collect();
        first += batch.len() as u64;
        Ok((batch, moments))
    }))
}

/// A time column that the import of a bag has made, with its clock.
fn bag_column<'a>(
    stream: &'a Stream,
    batch: &'a Batch,
    name: &str,
) -> Option<(Option<&'a String>, &'a Int64Array)> {
    let position = stream.time_index(name)?;
    let column = &stream.times[position];
    let is_from_bag = stream.tick == Ratio::NANOSECOND
        && (column.tick == stream.tick || name == "sequence")
        && stream.metadata.iter().any(|(key, _)| key == "topic");
    let values = batch.times.get(position)?.as_primitive_opt::<Int64Type>()?;
    is_from_bag.then_some((column.clock.as_ref(), values))
}
