//! The second pass: one stream's samples, on their way to the sink.

use ca3_core::{Batch, Column, Samples, Select, Sink, Stream, Type};
use ca3_format::Result;
use ca3_ingest::time::nanoseconds;

use crate::chunks::Chunk;
use crate::resets::Segmenter;
use crate::samples::{SampleReader, strings};
use crate::survey::Source;

/// A batch is handed over at about this size.
const BATCH_BYTES: usize = 256 << 10;

pub(crate) struct StreamWriter<'a> {
    pub source: &'a Source,
    pub reader: SampleReader,
    segmenter: Segmenter,
    columns: Columns,
    count: u64,
    tick: i64,
    lag_ns: i64,
}

/// Samples that have not been handed over yet.
struct Columns {
    index: usize,
    stream: Stream,
    samples: Samples<'static>,
    bytes: usize,
}

impl<'a> StreamWriter<'a> {
    /// Declares the stream, whose one further time column is the time in seconds. Its ticks are
    /// `lag_ns` earlier than that.
    pub fn new(
        source: &'a Source,
        stream: Stream,
        segmenter: Segmenter,
        lag_ns: i64,
        sink: &mut dyn Sink,
    ) -> Result<Self> {
        let columns = Columns {
            index: sink.add_stream(stream.clone())?,
            samples: no_samples(&stream),
            stream,
            bytes: 0,
        };
        let tick = source.span_ns.map_or(0, |span| span.0);
        Ok(Self {
            source,
            reader: SampleReader::default(),
            segmenter,
            columns,
            count: 0,
            tick,
            lag_ns,
        })
    }

    pub fn write(&mut self, chunk: &Chunk<'_>, content: &[u8], sink: &mut dyn Sink) -> Result<()> {
        let Self { source, reader, segmenter, columns, count, tick, lag_ns } = self;
        let mut write = |seconds: f64, values: &[u8]| {
            *tick = nanoseconds(seconds).unwrap_or(*tick);
            if let Some(segment) = segmenter.advance(*count, *tick) {
                columns.flush(sink)?;
                sink.start_segment(columns.index, segment)?;
            }
            *count += 1;
            columns.push(tick.saturating_sub(*lag_ns), seconds, values);
            if columns.bytes < BATCH_BYTES { Ok(()) } else { columns.flush(sink) }
        };
        let mut result = Ok(());
        reader.read(&source.header, chunk, content, |seconds, values| {
            if result.is_ok() {
                result = write(seconds, values);
            }
        });
        result
    }

    pub fn finish(mut self, sink: &mut dyn Sink) -> Result<()> {
        self.columns.flush(sink)
    }
}

fn no_samples(stream: &Stream) -> Samples<'static> {
    Samples {
        times: vec![Default::default(); 2],
        columns: vec![Column::default(); stream.fields.len()],
    }
}

impl Columns {
    fn push(&mut self, tick: i64, seconds: f64, mut values: &[u8]) {
        self.bytes += 16 + values.len();
        self.samples.times[0].to_mut().extend(tick.to_le_bytes());
        self.samples.times[1].to_mut().extend(seconds.to_le_bytes());
        let mut strings = strings(values);
        for (field, column) in self.stream.fields.iter().zip(&mut self.samples.columns) {
            let packed = column.values.to_mut();
            if let Some(size) = field.ty.fixed_size() {
                packed.extend_from_slice(values.split_off(..size).unwrap_or_default());
                continue;
            }
            let start = packed.len();
            for string in strings.by_ref().take(field.ty.element_count()) {
                if let Type::Array(..) = field.ty {
                    packed.extend((string.len() as u32).to_le_bytes());
                }
                packed.extend_from_slice(string);
            }
            column.lengths.push((packed.len() - start) as u32);
        }
    }

    fn flush(&mut self, sink: &mut dyn Sink) -> Result<()> {
        if std::mem::take(&mut self.bytes) > 0 {
            let samples = std::mem::replace(&mut self.samples, no_samples(&self.stream));
            sink.append(self.index, &Batch::from_samples(&self.stream, &samples, Select::All)?)?;
        }
        Ok(())
    }
}
