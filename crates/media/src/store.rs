//! Reading a stream's source packets back from its clips and side data.

use std::fs::File;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::OnceLock;

use arrow_array::BinaryArray;
use ca3_core::ByteSource;

use crate::import::{BATCH_BYTES, binary_array};
use crate::mp4::{self, Movie, Sample};
use crate::record::{Insertion, Run};
use crate::{Error, Result, VideoRecord};

/// Where a source packet is kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum PacketPlace {
    /// In the side data.
    Side,
    /// In a clip.
    Clip {
        /// The clip's position in the record.
        clip: usize,
        /// The first row that shows it; `None` in the lead-in or lead-out.
        row: Option<u64>,
    },
}

/// Consecutive source packets that are kept together.
struct Extent {
    packets: Range<u64>,
    /// `None` for the side data.
    clip: Option<usize>,
    /// The number of the first among the clip's samples, or among the side data's packets.
    first: usize,
    headers: Insertion,
}

struct StoredClip {
    path: PathBuf,
    sample_count: usize,
    /// The frames that are rows, counted with the lead-in.
    rows: Range<u64>,
    samples: OnceLock<Vec<Sample>>,
}

/// The source packets of one stream, bit for bit. A clip is open only while it is being read.
pub struct PacketStore {
    /// In order and without holes.
    extents: Vec<Extent>,
    clips: Vec<StoredClip>,
    /// With the start of each packet, and the end of the last.
    side: Option<(Box<dyn ByteSource>, Vec<u64>)>,
}

impl PacketStore {
    /// `clip_paths` has one path for each clip of `record`. Without `side`, the packets that are in
    /// no clip cannot be read.
    pub fn open(
        record: &VideoRecord,
        clip_paths: impl IntoIterator<Item = impl Into<PathBuf>>,
        side: Option<Box<dyn ByteSource>>,
    ) -> Result<Self> {
        Self::of_paths(record, clip_paths.into_iter().map(Into::into).collect(), side)
    }

    fn of_paths(
        record: &VideoRecord,
        paths: Vec<PathBuf>,
        side: Option<Box<dyn ByteSource>>,
    ) -> Result<Self> {
        if paths.len() != record.clips.len() {
            return Err(Error::Record(format!(
                "it has {} clips, but there are {} files",
                record.clips.len(),
                paths.len()
            )));
        }
        let (mut copies, mut clips) = (Vec::new(), Vec::new());
        for (clip, (path, listed)) in paths.into_iter().zip(&record.clips).enumerate() {
            let mut sample_count = 0_usize;
            for run in listed.runs()? {
                if let Run::Copied { first, count, headers } = run {
                    copies.push(Extent {
                        packets: first..first + u64::from(count),
                        clip: Some(clip),
                        first: sample_count,
                        headers,
                    });
                }
                sample_count = sample_count.saturating_add(run.count());
            }
            let rows = listed.lead_in..listed.lead_in.saturating_add(listed.rows());
            clips.push(StoredClip { path, sample_count, rows, samples: OnceLock::new() });
        }
        copies.sort_by_key(|extent| extent.packets.start);
        let end = Extent {
            packets: record.packets..record.packets,
            clip: None,
            first: 0,
            headers: Insertion::default(),
        };

        let (mut extents, mut covered, mut side_packets) = (Vec::new(), 0, 0);
        for mut copy in copies.into_iter().chain([end]) {
            if copy.packets.end > record.packets {
                return Err(Error::Record(format!(
                    "a clip holds packets beyond the stream's {}",
                    record.packets
                )));
            }
            if covered < copy.packets.start {
                let first = side_packets as usize;
                extents.push(Extent {
                    packets: covered..copy.packets.start,
                    clip: None,
                    first,
                    headers: Insertion::default(),
                });
                side_packets += copy.packets.start - covered;
                covered = copy.packets.start;
            }
            if covered < copy.packets.end {
                copy.first = copy.first.saturating_add((covered - copy.packets.start) as usize);
                copy.packets.start = std::mem::replace(&mut covered, copy.packets.end);
                extents.push(copy);
            }
        }
        if side_packets != record.side_packets {
            return Err(Error::Record(format!(
                "its clips leave {side_packets} packets out, not {}",
                record.side_packets
            )));
        }
        let side = side
            .map(|side| side_offsets(side.as_ref(), side_packets).map(|offsets| (side, offsets)))
            .transpose()?;
        Ok(Self { extents, clips, side })
    }

    /// A range of packets as one array, so the range should be small.
    pub fn read(&self, packets: Range<u64>) -> Result<BinaryArray> {
        let (mut bytes, mut sizes) = (Vec::new(), Vec::new());
        let mut open: Option<(usize, File)> = None;
        let mut next = packets.start;
        while next < packets.end {
            let (extent, first) = self.find(next)?;
            let count = (extent.packets.end.min(packets.end) - next) as usize;
            next += count as u64;
            let Some(clip) = extent.clip else {
                let (side, offsets) = self.side()?;
                let offsets = &offsets[first..=first + count];
                let start = bytes.len();
                bytes.resize(start + (offsets[count] - offsets[0]) as usize, 0);
                side.read_exact_at(offsets[0], &mut bytes[start..]).map_err(Error::Side)?;
                sizes.extend(offsets.windows(2).map(|pair| (pair[1] - pair[0]) as usize));
                continue;
            };
            let path = &self.clips[clip].path;
            let file = match open.take() {
                Some((number, file)) if number == clip => file,
                _ => File::open(path).map_err(Error::io(path))?,
            };
            let file = &open.insert((clip, file)).1;
            let Insertion { at, length } = extent.headers;
            let has_gained = |sample: &Sample| sample.is_sync && length > 0;
            for run in self.samples(clip)?[first..first + count].chunk_by(|one, _| !has_gained(one))
            {
                mp4::read_samples(file, run, &mut bytes).map_err(Error::io(path))?;
                sizes.extend(run.iter().map(|sample| sample.size as usize));
                if let (Some(sample), Some(size)) =
                    (run.last().filter(|it| has_gained(it)), sizes.last_mut())
                {
                    if u64::from(at) + u64::from(length) > sample.size.into() {
                        return Err(Error::Record(
                            "a keyframe is shorter than the headers put into it".into(),
                        ));
                    }
                    let start = bytes.len() - *size + at as usize;
                    bytes.drain(start..start + length as usize);
                    *size -= length as usize;
                }
            }
        }
        binary_array(bytes, sizes)
    }

    /// A range of packets, in arrays of about 1 MiB.
    pub fn batches(
        &self,
        mut packets: Range<u64>,
    ) -> impl Iterator<Item = Result<BinaryArray>> + Send + '_ {
        std::iter::from_fn(move || {
            let start = packets.start;
            let mut size = 0;
            while size < BATCH_BYTES as u64 && !packets.is_empty() {
                match self.stored_size(packets.start) {
                    Ok(next) => size += next + 32,
                    Err(error) => {
                        packets = 0..0;
                        return Some(Err(error));
                    }
                }
                packets.start += 1;
            }
            (start < packets.start).then(|| self.read(start..packets.start))
        })
    }

    /// Where [`read`](Self::read) takes a packet from.
    pub fn locate(&self, packet: u64) -> Result<PacketPlace> {
        let (extent, position) = self.find(packet)?;
        let Some(clip) = extent.clip else { return Ok(PacketPlace::Side) };
        let (samples, rows) = (self.samples(clip)?, &self.clips[clip].rows);
        let frame =
            samples.iter().filter(|other| other.time < samples[position].time).count() as u64;
        Ok(PacketPlace::Clip { clip, row: rows.contains(&frame).then(|| frame - rows.start) })
    }

    /// A packet's extent, and its number in that extent's clip or in the side data.
    fn find(&self, packet: u64) -> Result<(&Extent, usize)> {
        let extent =
            self.extents.get(self.extents.partition_point(|extent| extent.packets.end <= packet));
        let extent =
            extent.ok_or_else(|| Error::Record(format!("it does not reach packet {packet}")))?;
        Ok((extent, extent.first.saturating_add((packet - extent.packets.start) as usize)))
    }

    fn stored_size(&self, packet: u64) -> Result<u64> {
        let (extent, position) = self.find(packet)?;
        match extent.clip {
            Some(clip) => Ok(self.samples(clip)?[position].size.into()),
            None => self.side().map(|(_, offsets)| offsets[position + 1] - offsets[position]),
        }
    }

    fn side(&self) -> Result<&(Box<dyn ByteSource>, Vec<u64>)> {
        self.side
            .as_ref()
            .ok_or_else(|| Error::Invalid("the packets that are in no video were not kept".into()))
    }

    /// A clip's samples, as many as the record lists.
    fn samples(&self, clip: usize) -> Result<&[Sample]> {
        let StoredClip { path, sample_count, samples, .. } = &self.clips[clip];
        if let Some(samples) = samples.get() {
            return Ok(samples);
        }
        let found = Movie::open_single(path)?.1.samples;
        if found.len() != *sample_count {
            let problem =
                format!("it has {} packets, but was written with {sample_count}", found.len());
            return Err(Error::Mismatch { path: path.clone(), row: None, problem });
        }
        Ok(samples.get_or_init(|| found))
    }
}

fn side_offsets(side: &dyn ByteSource, packets: u64) -> Result<Vec<u64>> {
    let size = side.size().map_err(Error::Side)?;
    let misfit = || {
        Error::Record(format!(
            "the side data's {size} bytes are not the {packets} packets that it lists"
        ))
    };
    let table_start =
        packets.checked_mul(4).and_then(|table| size.checked_sub(table)).ok_or_else(misfit)?;
    let mut table = vec![0; (size - table_start) as usize];
    side.read_exact_at(table_start, &mut table).map_err(Error::Side)?;
    let mut offsets = vec![0];
    let mut end = 0_u64;
    for size in table.as_chunks().0 {
        end = end.saturating_add(u32::from_le_bytes(*size).into());
        offsets.push(end);
    }
    if end == table_start { Ok(offsets) } else { Err(misfit()) }
}
