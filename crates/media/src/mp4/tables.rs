//! The sample tables of a track, unrolled.

use std::cell::Cell;
use std::fs::File;
use std::io;
use std::iter::repeat_n;
use std::rc::Rc;

use ca3_core::{ByteSource, limits};
use mp4_atom::{Co64, Ctts, Stco, Stsc, Stss, Stsz, StszSamples, Stts};

use super::boxes::{Parsed, optional, required};
use super::entry;

/// In all tracks of a file. It would be six days of video at 30 frames a second.
const MOST_SAMPLES: usize = 1 << 24;

/// One packet of a track.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Sample {
    pub offset: u64,
    /// The composition time, before edits.
    pub time: i64,
    pub size: u32,
    pub duration: u32,
    /// Which sample entry describes it, from 0.
    pub entry: u32,
    pub is_sync: bool,
}

/// Appends the bytes of `samples` to `buffer`, reading neighbours together.
pub(crate) fn read_samples(
    file: &File,
    samples: &[Sample],
    buffer: &mut Vec<u8>,
) -> io::Result<()> {
    for run in samples.chunk_by(|one, next| one.offset + u64::from(one.size) == next.offset) {
        let start = buffer.len();
        buffer.resize(start + run.iter().map(|sample| sample.size as usize).sum::<usize>(), 0);
        file.read_exact_at(run[0].offset, &mut buffer[start..])?;
    }
    Ok(())
}

/// Collects a track's samples, and refuses any that the file cannot hold.
pub(super) struct Collector {
    pub samples: Vec<Sample>,
    /// The decode time of the next sample.
    pub clock: i64,
    file_size: u64,
    total_size: u64,
    /// The samples in all tracks of the file so far.
    in_file: Rc<Cell<usize>>,
}

impl Collector {
    pub fn new(file_size: u64, in_file: Rc<Cell<usize>>) -> Self {
        Self { samples: Vec::new(), clock: 0, file_size, total_size: 0, in_file }
    }

    /// Adds a sample whose `time` is counted from its decode time.
    pub fn push(&mut self, mut sample: Sample) -> Parsed<()> {
        let number = self.samples.len();
        if sample.offset.saturating_add(sample.size.into()) > self.file_size {
            return Err(format!("packet {number} lies beyond its end at byte {}", self.file_size));
        }
        self.total_size += u64::from(sample.size.max(1));
        if self.total_size > self.file_size {
            return Err("it lists more packets than it can hold".into());
        }
        if self.in_file.replace(self.in_file.get() + 1) == MOST_SAMPLES {
            return Err(format!("it lists more packets than the limit of {MOST_SAMPLES}"));
        }
        if sample.size as usize > limits::SAMPLE_BYTES {
            return Err(format!(
                "packet {number} is over the limit of {} MiB",
                limits::SAMPLE_BYTES >> 20
            ));
        }
        if self.clock.unsigned_abs() > 1 << 61 {
            return Err(format!("packet {number} has an impossible time"));
        }
        sample.time += self.clock;
        // Some writers step back with a negative duration.
        self.clock += i64::from(sample.duration as i32);
        self.samples.push(sample);
        Ok(())
    }
}

/// A run of samples that lie next to each other.
struct Chunk {
    offset: u64,
    count: u32,
    entry: u32,
}

fn chunks(table: &[u8]) -> Parsed<Vec<Chunk>> {
    let offsets = match optional::<Co64>(table)? {
        Some(wide) => wide.entries,
        None => required::<Stco>(table)?.entries.into_iter().map(u64::from).collect(),
    };
    let runs = required::<Stsc>(table)?.entries;
    let mut runs = runs.iter().peekable();
    let mut current = None;
    let chunk = |(number, offset): (u32, u64)| {
        while let Some(run) = runs.next_if(|run| run.first_chunk <= number) {
            current = Some(run);
        }
        let run = current.ok_or("its stsc box leaves a chunk out")?;
        let entry = run.sample_description_index.saturating_sub(1);
        Ok(Chunk { offset, count: run.samples_per_chunk, entry })
    };
    (1..).zip(offsets).map(chunk).collect()
}

/// Reads the samples that an `stbl` box lists. `sound` is the sample entry of a sound track.
pub(super) fn unroll(table: &[u8], sound: Option<&[u8]>, into: &mut Collector) -> Parsed<()> {
    let sizes = required::<Stsz>(table)?.samples;
    let durations = required::<Stts>(table)?.entries;
    let count = match &sizes {
        StszSamples::Identical { count, .. } => *count as usize,
        StszSamples::Different { sizes } => sizes.len(),
    };
    if count == 0 {
        return Ok(());
    }
    let timed: u64 = durations.iter().map(|run| u64::from(run.sample_count)).sum();
    // Some writers leave the last sample without a duration.
    if timed + 1 < count as u64 {
        return Err(format!("it lists {count} packets, but times for {timed}"));
    }
    if let (Some(entry), StszSamples::Identical { size, .. }) = (sound, &sizes)
        && durations.iter().all(|run| run.sample_delta == 1)
    {
        return unroll_pcm(table, entry::sound_block(entry, *size), into);
    }

    let mut durations =
        durations.iter().flat_map(|run| repeat_n(run.sample_delta, run.sample_count as usize));
    let delays = optional::<Ctts>(table)?.map(|delays| delays.entries).unwrap_or_default();
    // Version 0 calls them unsigned, but writers put negative numbers there too.
    let mut delays =
        delays.iter().flat_map(|run| repeat_n(run.sample_offset as i32, run.sample_count as usize));
    let sync = optional::<Stss>(table)?;
    for mut chunk in chunks(table)? {
        for _ in 0..(chunk.count as usize).min(count - into.samples.len()) {
            let size = match &sizes {
                StszSamples::Identical { size, .. } => *size,
                StszSamples::Different { sizes } => sizes[into.samples.len()],
            };
            into.push(Sample {
                offset: chunk.offset,
                time: delays.next().unwrap_or(0).into(),
                size,
                duration: durations.next().unwrap_or(0),
                entry: chunk.entry,
                is_sync: sync.is_none(),
            })?;
            chunk.offset += u64::from(size);
        }
    }
    if into.samples.len() < count {
        return Err(format!("it lists {count} packets, but places for {}", into.samples.len()));
    }
    if let Some(sync) = sync {
        // With an empty list the first sample is still where decoding starts.
        for &number in if sync.entries.is_empty() { &[1][..] } else { &sync.entries } {
            if let Some(sample) = into.samples.get_mut((number as usize).wrapping_sub(1)) {
                sample.is_sync = true;
            }
        }
    }
    Ok(())
}

/// Uncompressed sound lists every instant as a sample. A chunk of them makes one packet.
fn unroll_pcm(table: &[u8], (instants, bytes): (u32, u32), into: &mut Collector) -> Parsed<()> {
    const MOST_BLOCKS: u32 = 1 << 14;
    for mut chunk in chunks(table)? {
        while chunk.count > 0 {
            let duration = chunk.count.min(instants.saturating_mul(MOST_BLOCKS));
            let size = duration.div_ceil(instants).saturating_mul(bytes);
            let Chunk { offset, entry, .. } = chunk;
            into.push(Sample { offset, time: 0, size, duration, entry, is_sync: true })?;
            chunk.offset += u64::from(size);
            chunk.count -= duration;
        }
    }
    Ok(())
}
