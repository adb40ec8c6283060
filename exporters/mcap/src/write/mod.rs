//! Writing one recording.

mod description;
mod encoded;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::fs::File;
use std::io::Seek;
use std::path::Path;

use ca3_core::{Ca3Writer, Clock, Samples, Sink, WriterOptions, zstd_codec};
use ca3_format::{AtPath, Job, Manifest, Result};

use self::encoded::Encoded;
use crate::file::{Chunk, Writer};
use crate::layout::{self, Lane, Layout, Remainder, Restored};
use crate::plan;

const CHUNK_BYTES: usize = 1 << 20;
/// Bounds the remainder that waits, where samples have no message.
const CHUNK_SAMPLES: usize = 1 << 16;

/// A lane with the number of its first channel. One of a stream's own samples also has a remainder.
struct Feed<'a> {
    lane: Lane<'a>,
    first_channel: usize,
    remainder: Option<(usize, Remainder<'a>)>,
}

pub(crate) fn recording(job: &Job<'_>) -> Result<Manifest> {
    let layout = plan::layout(job)?;
    let name = layout::file_name(job.source.name);
    let path = job.files.create(&job.in_folder(&name))?;
    let (videos, timesync) =
        rayon::join(|| Encoded::all(job, &layout), || ca3_archive::write_timesync(job));
    let videos = timesync.and(videos)?;
    let mut file = Writer::create(&path).at(&path)?;
    for (_, channel) in layout.channels() {
        file.add_channel(&channel.topic, &channel.schema, &channel.metadata).at(&path)?;
    }
    write_metadata(job, &layout, &mut file).at(&path)?;
    let remainder = write_messages(job, feeds(job, &layout, &videos)?, &mut file, &path)?;

    let catalog = job.source.recording.catalog();
    for (index, (name, attachment)) in
        layout.attachments.iter().zip(&catalog.attachments).enumerate()
    {
        let bytes = job.source.recording.attachment(index)?;
        file.add_attachment((name, &attachment.media_type), bytes.len() as u64, &bytes[..])
            .at(&path)?;
    }
    let timesync = job.files.root().join(job.in_folder(layout::TIMESYNC));
    let timesync = File::open(&timesync).at(&timesync)?;
    attach(&mut file, (layout::TIMESYNC, "application/vnd.apache.parquet"), timesync).at(&path)?;
    attach(&mut file, (layout::REMAINDER, "application/octet-stream"), remainder).at(&path)?;
    let manifest = job.manifest(Vec::new(), &layout)?;
    let bytes = ca3_archive::manifest::to_bytes(&manifest)?;
    file.add_attachment((layout::MANIFEST, "application/json"), bytes.len() as u64, &bytes[..])
        .at(&path)?;
    let (counts, times) = file.finish().at(&path)?;
    job.files
        .write(&job.in_folder("metadata.yaml"), description::of(&name, &layout, &counts, times))?;
    Ok(manifest)
}

fn attach(file: &mut Writer, name: (&str, &str), mut data: File) -> std::io::Result<()> {
    data.rewind()?;
    file.add_attachment(name, data.metadata()?.len(), data)
}

fn write_metadata(job: &Job<'_>, layout: &Layout, file: &mut Writer) -> std::io::Result<()> {
    let catalog = job.source.recording.catalog();
    let clock = catalog.clocks.first();
    let own = [
        ("content_hash", Some(job.content.hash.to_string())),
        ("reference_clock", clock.map(|clock| clock.name.clone())),
        ("shift_ns", Some(layout.shift_ns.to_string())),
        ("utc_epoch_ns", clock.and_then(|clock| clock.utc_epoch_ns).map(|it| it.to_string())),
    ];
    let own = own.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?)));
    file.add_metadata("ca3", &own.collect::<Vec<_>>())?;
    // A map has a key once. The manifest has every pair.
    let pairs: BTreeMap<_, _> = catalog.metadata.iter().rev().cloned().collect();
    if pairs.is_empty() { Ok(()) } else { file.add_metadata("recording", &Vec::from_iter(pairs)) }
}

fn feeds<'a>(
    job: &'a Job<'_>,
    layout: &'a Layout,
    videos: &'a [Option<Encoded>],
) -> Result<Vec<Feed<'a>>> {
    let (mut feeds, mut channels) = (Vec::new(), 0);
    let mut add = |lane: Lane<'a>, remainder| {
        let first_channel = channels + 1;
        channels += lane.codecs.len();
        feeds.push(Feed { lane, first_channel, remainder });
    };
    let streams = job.source.recording.catalog().streams.iter().zip(&layout.streams);
    for (index, ((stream, own), video)) in streams.zip(videos).enumerate() {
        add(
            Lane::of_stream(job.source, layout, index)?,
            Some((index, Remainder::new(stream, own))),
        );
        if let Some(video) = video {
            add(Lane::new(video.cursor()?, video.channels())?, None);
        }
    }
    if let Some(fixed) = &layout.fixed {
        add(Lane::once(fixed)?, None);
    }
    Ok(feeds)
}

/// Writes chunks in the order of their first messages, and gives the file of the remainder.
fn write_messages(
    job: &Job<'_>,
    mut feeds: Vec<Feed<'_>>,
    file: &mut Writer,
    path: &Path,
) -> Result<File> {
    let mut options = WriterOptions::default();
    options.codec = Some(zstd_codec());
    let scratch = tempfile::tempfile_in(job.files.root()).at(job.files.root())?;
    let mut remainders = Ca3Writer::new(scratch, path, options)?;
    remainders.add_clock(Clock::reference(Remainder::CLOCK))?;
    for (_, remainder) in feeds.iter().filter_map(|feed| feed.remainder.as_ref()) {
        remainders.add_stream(remainder.stream.clone())?;
    }
    let turn =
        |feed: &Feed<'_>, at| Some(Reverse((feed.lane.cursor.sample()?.moment().log_time, at)));
    let mut turns: BinaryHeap<_> =
        feeds.iter().zip(0..).filter_map(|(it, at)| turn(it, at)).collect();
    let mut restored = Restored::default();
    while let Some(Reverse((_, at))) = turns.pop() {
        let Feed { lane, first_channel, remainder } = &mut feeds[at];
        let (mut chunk, mut samples) = (Chunk::default(), Samples::default());
        while chunk.size() < CHUNK_BYTES
            && samples.len() < CHUNK_SAMPLES
            && let Some(moment) = lane.compose()?
        {
            lane.messages(moment).for_each(|(at, it)| chunk.push((*first_channel + at) as u16, it));
            remainder.iter().for_each(|(_, it)| it.push(lane, &mut restored, &mut samples));
            lane.cursor.advance()?;
        }
        if let Some((stream, _)) = remainder {
            remainders.append_samples(*stream, &samples)?;
        }
        file.add_chunk(chunk).at(path)?;
        turns.extend(turn(&feeds[at], at));
    }
    Ok(remainders.seal()?.0)
}
