//! Whether two recordings with different hashes are one take: grown, edited or partly deleted.

use std::collections::HashMap;

use arrow_array::ArrayRef;
use ca3_core::{Kind, Recording, Result, Select};

use crate::side_by_side::{self, Side, TICK};

/// Takes that count from their own start share their ticks. Later ones are a date, or a machine's uptime.
const EARLIEST_TELLING_NS: i64 = 10_000_000_000;
const COMPARED_SAMPLES: u64 = 10_000;
const COMPARED_FRAMES: u64 = 100;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Likeness {
    /// They have nothing in common that could tell.
    Unknown,
    Other,
    /// The same take, with as many samples, of which those that were compared are equal.
    Same,
    /// The same take, with other samples.
    Changed,
}

/// Of one column. A value that both only repeat is not counted, or any two quiet signals would agree.
#[derive(Default)]
struct Agreement {
    equal: u64,
    different: u64,
}

impl Agreement {
    fn add(&mut self, [ours, theirs]: &[ArrayRef; 2], samples: usize) {
        let (width, mut before) = (ours.len() / samples, None);
        for sample in 0..samples {
            let [ours, theirs] = [ours, theirs].map(|it| it.slice(sample * width, width).to_data());
            let now = (ours == theirs).then_some(ours);
            self.different += u64::from(now.is_none());
            self.equal += u64::from(now.is_some() && before.is_some() && now != before);
            before = now;
        }
    }

    fn holds(&self) -> bool {
        self.equal >= 4 * self.different
    }
}

/// One take has the same ticks in all common streams, and nearly the same values in every column. Where the
/// ticks tell when it was, one such column is enough.
pub(super) fn compare(input: &dyn Recording, exported: &dyn Recording) -> Result<Likeness> {
    let (mut columns, mut is_dated) = (Vec::new(), false);
    for (ours, theirs) in common_streams(input, exported) {
        let counts = [input.sample_count(ours), exported.sample_count(theirs)];
        if counts.contains(&0) {
            continue;
        }
        let ours = Side { recording: input, stream: ours, first: 0 };
        let mut theirs = Side { recording: exported, stream: theirs, first: 0 };
        let start = first_time(ours)?;
        if start != first_time(theirs)? {
            // The deletion of a folder of pictures leaves the last ones.
            theirs.first = counts[1].saturating_sub(counts[0]);
        }
        let is_camera = input.catalog().stream(ours.stream)?.kind == Kind::Frames;
        let most = if is_camera { COMPARED_FRAMES } else { COMPARED_SAMPLES };
        let mut agreements = HashMap::<_, Agreement>::new();
        let count = most.min(counts[0]).min(counts[1]);
        let other_ticks = side_by_side::find([ours, theirs], count, |stretch| {
            for (name, arrays) in stretch.columns {
                if name != TICK {
                    agreements.entry(name).or_default().add(&arrays, stretch.length);
                } else if arrays[0].to_data() != arrays[1].to_data() {
                    return Some(());
                }
            }
            None
        })?;
        if other_ticks.is_some() {
            return Ok(Likeness::Other);
        }
        is_dated |= start >= Some(EARLIEST_TELLING_NS);
        columns.extend(agreements.into_values());
    }
    let agrees = columns.iter().all(Agreement::holds)
        || is_dated && columns.iter().any(|it| it.equal > 0 && it.holds());
    Ok(if !agrees {
        Likeness::Other
    } else if columns.iter().all(|it| it.equal == 0) {
        Likeness::Unknown
    } else if samples(input) == samples(exported) && columns.iter().all(|it| it.different == 0) {
        Likeness::Same
    } else {
        Likeness::Changed
    })
}

/// By name. A lone stream may be named after its folder, so its name does not count.
fn common_streams(a: &dyn Recording, b: &dyn Recording) -> Vec<(usize, usize)> {
    let (a, b) = (a.catalog(), b.catalog());
    if a.streams.len() == 1 && b.streams.len() == 1 {
        return vec![(0, 0)];
    }
    let streams = a.streams.iter().enumerate();
    streams.filter_map(|(index, stream)| Some((index, b.stream_index(&stream.name)?))).collect()
}

fn first_time(Side { recording, stream, .. }: Side<'_>) -> Result<Option<i64>> {
    let tick = recording.catalog().stream(stream)?.tick;
    let batch = recording.read_batch(stream, 0..1, Select::Timing)?;
    Ok(batch.ticks.values().first().and_then(|&first| tick.ticks_to_ns(first)))
}

fn samples(recording: &dyn Recording) -> u64 {
    let streams = 0..recording.catalog().streams.len();
    streams.map(|stream| recording.sample_count(stream)).fold(0, u64::saturating_add)
}
