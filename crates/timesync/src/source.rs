//! All that is kept of a whole stream: its times, and one bit per sample.

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use ca3_core::{Batch, FrameIndex, Kind, Reason, Recording, Select, Stream};

use crate::packed::Packed;
use crate::timebase::TimeBase;
use crate::{Error, Result};

/// The timing of one stream.
///
/// An *item* is what a row can show: for a camera a frame, counted in presentation order without
/// the hidden ones; for any other stream a sample.
#[derive(Debug)]
pub(crate) struct Source {
    pub(crate) stream: Stream,
    pub(crate) base: TimeBase,
    ticks: Packed,
    /// The nanoseconds of the time column, where one is used.
    column: Option<Packed>,
    /// A camera's `pts`, or the intervals' `end`.
    companion: Option<Packed>,
    /// A bit for each sample with an absent value. It stops after the last such sample.
    absent: Vec<u64>,
    /// For a camera, the sample of each frame.
    frames: Option<Packed>,
}

impl Source {
    pub(crate) fn read(
        recording: &dyn Recording,
        index: usize,
        time: Option<&String>,
    ) -> Result<Self> {
        let stream = recording.catalog().streams[index].clone();
        let base = TimeBase::new(&stream, time);
        let companion = match stream.kind {
            Kind::Frames => stream.time_index(Stream::PTS),
            Kind::Intervals => stream.time_index(Stream::END),
            _ => None,
        };
        let companion =
            companion.filter(|&column| stream.times[column].kind == ca3_core::TimeKind::I64);
        let mut source = Self {
            ticks: Packed::default(),
            column: base.column.map(|_| Packed::default()),
            companion: companion.map(|_| Packed::default()),
            absent: Vec::new(),
            frames: None,
            stream,
            base,
        };
        let count = recording.sample_count(index);
        for batch in recording.read(index, 0..count, Select::Timing)? {
            source.append(&batch?, companion)?;
        }
        let read = source.companion.as_ref().unwrap_or(&source.ticks).len() as u64;
        if read != count {
            return Err(Error::MissingSample { stream: source.stream.name, sample: read });
        }
        if source.stream.kind == Kind::Frames {
            let frames = FrameIndex::read(recording, index)?;
            source.frames = Some(frames.samples().iter().map(|&sample| sample as i64).collect());
        }
        Ok(source)
    }

    fn append(&mut self, batch: &Batch, companion: Option<usize>) -> Result<()> {
        let first = self.ticks.len();
        self.ticks.extend(batch.ticks.values().iter().copied());
        if let Some(column) = &mut self.column {
            for time in self.base.own_times(batch) {
                let sample = column.len() as u64;
                column.push(time.ok_or_else(|| Error::TimeOutOfRange {
                    stream: self.stream.name.clone(),
                    sample,
                })?);
            }
        }
        let values =
            companion.and_then(|column| batch.times.get(column)?.as_primitive_opt::<Int64Type>());
        if let (Some(packed), Some(values)) = (&mut self.companion, values) {
            packed.extend(values.values().iter().copied());
        }
        for (field, codes) in self.stream.fields.iter().zip(&batch.validity) {
            let Some(codes) = codes else { continue };
            for (sample, codes) in
                (first..).zip(codes.values().chunks(field.validity_width().max(1)))
            {
                if codes.iter().any(|&code| Reason::is_absent(code)) {
                    self.absent.resize(self.absent.len().max(sample / 64 + 1), 0);
                    self.absent[sample / 64] |= 1 << (sample % 64);
                }
            }
        }
        Ok(())
    }

    pub(crate) fn item_count(&self) -> usize {
        self.frames.as_ref().unwrap_or(&self.ticks).len()
    }

    pub(crate) fn sample_of(&self, item: usize) -> u64 {
        self.frames.as_ref().map_or(item as u64, |frames| frames.get(item) as u64)
    }

    /// A sample's time on its own clock; `None` if that does not fit in 64 bits.
    pub(crate) fn own_time(&self, sample: u64) -> Option<i64> {
        match &self.column {
            Some(column) => Some(column.get(sample as usize)),
            None => self.base.tick.ticks_to_ns(self.ticks.get(sample as usize)),
        }
    }

    /// An interval's end, in ticks.
    pub(crate) fn end_ticks(&self, sample: u64) -> i64 {
        self.companion.as_ref().unwrap_or(&self.ticks).get(sample as usize)
    }

    /// A frame's PTS in its source video; without one, the ticks since the first item.
    pub(crate) fn pts(&self, sample: u64) -> i64 {
        match &self.companion {
            Some(pts) => pts.get(sample as usize),
            None => self
                .ticks
                .get(sample as usize)
                .saturating_sub(self.ticks.get(self.sample_of(0) as usize)),
        }
    }

    pub(crate) fn has_absent_value(&self, sample: u64) -> bool {
        self.absent.get(sample as usize / 64).is_some_and(|word| word >> (sample % 64) & 1 == 1)
    }

    /// Whether the stream's resets are those of the clock that its times are on.
    pub(crate) fn knows_segments(&self) -> bool {
        self.base.clock.as_ref() == Some(&self.stream.clock)
    }
}
