//! The requests, which `js/module.ts` declares with their answers.

use std::io::Cursor;
use std::ops::Range;
use std::sync::Arc;

use ca3_container::{
    ByteSource, Chunk, ChunkEntry, Reader, Samples, Select, Stream, TimeKind, limits,
};
use serde::Deserialize;

use crate::answer::{Js, object};
use crate::error::{Error, Result};
use crate::timeline::{Links, Route};
use crate::zstd::Zstd;
use crate::{describe, trace, values};

/// The index entries in one answer.
const PAGE_ENTRIES: usize = 512;
/// JavaScript counts exactly up to here.
const MAX_SAMPLES: u64 = (1 << 53) - 1;

/// `stream` is a position in the catalog, and `sample` names the chunk that holds it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Request {
    Catalog {},
    Configuration { stream: usize },
    Timelines { stream: usize },
    Index { stream: usize, sample: u64 },
    Timing { stream: usize, sample: u64 },
    Values { stream: usize, sample: u64, end: u64 },
    Packets { stream: usize, sample: u64 },
    Trace { stream: usize, sample: u64, field: usize, members: Vec<usize>, lines: Range<usize> },
    DeepGrey { stream: usize, sample: u64 },
}

pub struct Recording {
    reader: Reader,
    links: Links,
}

impl Recording {
    pub fn open(source: impl ByteSource + 'static) -> Result<Self> {
        let reader = Reader::open(source, &[Arc::new(Zstd)])?;
        if (0..reader.catalog().streams.len()).any(|it| reader.sample_count(it) > MAX_SAMPLES) {
            return Err(Error::Unsupported("a stream has more than 2^53 samples".into()));
        }
        Ok(Self { links: Links::new(reader.catalog()), reader })
    }

    pub fn answer(&self, request: Request) -> Result<Js> {
        match request {
            Request::Catalog {} => Ok(self.catalog()),
            Request::Configuration { stream } => {
                Ok(self.stream(stream)?.encoding().map(|it| Js::Bytes(it.config.clone())).into())
            }
            Request::Timelines { stream } => self.timelines(stream),
            Request::Index { stream, sample } => self.index(stream, sample),
            Request::Timing { stream, sample } => self.timing(stream, sample),
            Request::Values { stream, sample, end } => self.values(stream, sample..end),
            Request::Packets { stream, sample } => self.packets(stream, sample),
            Request::Trace { stream, sample, field, members, lines } => {
                self.trace(stream, sample, field, &members, lines)
            }
            Request::DeepGrey { stream, sample } => self.deep_grey(stream, sample),
        }
    }

    fn catalog(&self) -> Js {
        let catalog = self.reader.catalog();
        let streams = catalog.streams.iter().enumerate();
        let streams = streams.map(|(at, it)| describe::stream(it, self.reader.sample_count(at)));
        object!(
            clocks: Js::from_iter(catalog.clocks.iter().map(describe::clock)),
            streams: Js::from_iter(streams),
            metadata: describe::metadata(&catalog.metadata),
        )
    }

    fn timelines(&self, stream: usize) -> Result<Js> {
        let runs = self.runs(self.stream(stream)?, 0..self.reader.sample_count(stream));
        let runs = runs.map(|(samples, route)| {
            let (clock, segment) = route.timeline;
            object!(start: samples.start, end: samples.end, clock: clock, segment: segment, hasSteps: route.has_steps())
        });
        Ok(runs.collect())
    }

    /// Some chunks from `sample` on. `times` is null where only a chunk's own ticks can tell.
    fn index(&self, stream: usize, sample: u64) -> Result<Js> {
        let descriptor = self.stream(stream)?;
        let entries = self.reader.chunks(stream, sample..u64::MAX).take(PAGE_ENTRIES);
        let chunks = entries.map(|entry| {
            let entry = entry?;
            let (samples, ticks, bytes) = (entry.samples(), entry.ticks(), entry.bytes());
            let whole = self.runs(descriptor, samples.clone()).next().filter(|it| it.0 == samples);
            let times = whole.and_then(|(_, route)| route.bounds(*ticks.start(), *ticks.end()));
            Ok(object!(start: samples.start, end: samples.end, bytes: bytes.end - bytes.start, times: times.map(Vec::from)))
        });
        chunks.collect()
    }

    /// Each sample's time on its timeline.
    fn timing(&self, stream: usize, sample: u64) -> Result<Js> {
        let (entry, chunk) = self.chunk(stream, sample, Select::Timing)?;
        self.times(self.stream(stream)?, &entry, &chunk.samples(0..usize::MAX))
    }

    /// The part of `wanted` that lies in one chunk.
    fn values(&self, stream: usize, wanted: Range<u64>) -> Result<Js> {
        let (entry, chunk) = self.chunk(stream, wanted.start, Select::All)?;
        let descriptor = self.stream(stream)?;
        let samples = chunk.samples(within(&entry, wanted.clone()));
        check(descriptor, &samples, wanted.start)?;
        let times = descriptor.times.iter().zip(&samples.times[1..]).map(|(column, bytes)| {
            let words = bytes.as_chunks().0.iter().copied();
            match column.kind {
                TimeKind::F64 => Js::Floats(words.map(f64::from_le_bytes).collect()),
                _ => Js::Integers(words.map(i64::from_le_bytes).collect()),
            }
        });
        let fields = descriptor.fields.iter().zip(&samples.columns).map(|(field, column)| {
            object!(values: values::values(field, column), codes: Js::Bytes(column.validity.to_vec()))
        });
        Ok(object!(
            ticks: Js::Integers(samples.ticks().collect()),
            times: Js::from_iter(times),
            fields: Js::from_iter(fields),
        ))
    }

    /// All that a chunk of frames holds but the packets themselves.
    fn packets(&self, stream: usize, sample: u64) -> Result<Js> {
        let (entry, chunk) = self.chunk(stream, sample, Select::Fixed)?;
        let samples = chunk.samples(0..usize::MAX);
        let (Some(_), [data, order, keyframe, hidden]) =
            (&self.stream(stream)?.picture, &samples.columns[..])
        else {
            return Err(Error::Request("the stream holds no frames".into()));
        };
        let order = order.values.as_chunks().0.iter().copied().map(i64::from_le_bytes);
        Ok(object!(
            start: entry.samples().start,
            lengths: data.lengths.clone(),
            order: Js::Integers(order.collect()),
            keyframe: Js::Bytes(keyframe.values.to_vec()),
            hidden: Js::Bytes(hidden.values.to_vec()),
        ))
    }

    fn trace(
        &self,
        stream: usize,
        sample: u64,
        field: usize,
        members: &[usize],
        lines: Range<usize>,
    ) -> Result<Js> {
        let (entry, chunk) = self.chunk(stream, sample, Select::All)?;
        let (descriptor, samples) = (self.stream(stream)?, chunk.samples(0..usize::MAX));
        check(descriptor, &samples, entry.samples().start)?;
        let found = descriptor.fields.iter().zip(&samples.columns).nth(field);
        let (field, column) =
            found.ok_or_else(|| Error::Request("there is no such field".into()))?;
        Ok(object!(
            times: self.times(descriptor, &entry, &samples)?,
            numbers: trace::trace(field, column, members, lines),
        ))
    }

    /// The big-endian pixels of a packet that is a 16-bit grey PNG, of which a browser would keep 8 bits.
    fn deep_grey(&self, stream: usize, sample: u64) -> Result<Js> {
        let (entry, chunk) = self.chunk(stream, sample, Select::All)?;
        let samples = chunk.samples(within(&entry, sample..sample + 1));
        let packet = samples.columns.first().map_or(&[][..], |data| &data.values);
        let decode = || {
            let mut image = png::Decoder::new(Cursor::new(packet)).read_info()?;
            if image.output_color_type() != (png::ColorType::Grayscale, png::BitDepth::Sixteen) {
                return Ok(Js::Null);
            }
            let size = image.output_buffer_size().filter(|&size| size <= limits::SAMPLE_BYTES);
            let mut bytes = vec![0; size.ok_or(png::DecodingError::LimitsExceeded)?];
            let frame = image.next_frame(&mut bytes)?;
            Ok(object!(width: frame.width, height: frame.height, bytes: Js::Bytes(bytes)))
        };
        decode().map_err(|error: png::DecodingError| {
            Error::Content(format!("packet {sample} is no sound PNG: {error}"))
        })
    }

    fn stream(&self, stream: usize) -> Result<&Stream> {
        self.reader.catalog().stream(stream).map_err(|error| Error::Request(error.to_string()))
    }

    fn chunk(&self, stream: usize, sample: u64, select: Select) -> Result<(ChunkEntry, Chunk)> {
        let name = &self.stream(stream)?.name;
        let entry = self.reader.chunks(stream, sample..sample.saturating_add(1)).next();
        let entry = entry
            .ok_or_else(|| Error::Request(format!("stream {name:?} has no sample {sample}")))??;
        Ok((entry, self.reader.read_chunk(stream, &entry, select)?))
    }

    /// `samples`, cut at each reset of the stream's clock.
    fn runs<'a>(
        &'a self,
        stream: &'a Stream,
        samples: Range<u64>,
    ) -> impl Iterator<Item = (Range<u64>, Route<'a>)> {
        let mut next = samples.start;
        std::iter::from_fn(move || {
            let start = Some(next).filter(|&start| start < samples.end)?;
            let later = stream.segments.partition_point(|it| it.first_sample <= start);
            next =
                stream.segments.get(later).map_or(u64::MAX, |it| it.first_sample).min(samples.end);
            let route = self.links.route(self.reader.catalog(), stream, stream.segment_of(start));
            Some((start..next, route))
        })
    }

    fn times(&self, stream: &Stream, entry: &ChunkEntry, samples: &Samples<'_>) -> Result<Js> {
        let (mut ticks, mut times) = (samples.ticks(), Vec::with_capacity(samples.len()));
        for (run, route) in self.runs(stream, entry.samples()) {
            for (sample, tick) in run.zip(&mut ticks) {
                times.push(route.time(tick).ok_or_else(|| {
                    Error::Unsupported(format!(
                        "the time of sample {sample} of stream {:?} is beyond 64 bits of nanoseconds",
                        stream.name
                    ))
                })?);
            }
        }
        Ok(Js::Integers(times))
    }
}

/// Samples counted from a chunk's first.
fn within(entry: &ChunkEntry, samples: Range<u64>) -> Range<usize> {
    let Range { start, end } = entry.samples();
    let at = |sample: u64| (sample.clamp(start, end) - start) as usize;
    at(samples.start)..at(samples.end)
}

fn check(stream: &Stream, samples: &Samples<'_>, first_sample: u64) -> Result<()> {
    samples.check(stream, first_sample).map_err(|error| Error::Content(error.to_string()))
}
