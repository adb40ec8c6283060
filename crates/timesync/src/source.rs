//! All that is kept of a whole stream: its times, and one bit per sample.

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use ca3_core::{Batch, FrameIndex, Kind, Ratio, Reason, Recording, Select, Stream};

use crate::arith::SECOND;
use crate::packed::Packed;
use crate::timebase::TimeBase;
use crate::{Error, Result};

/// The time column in which a bag says when each message arrived.
const LOG_TIME: &str = "log_time";
/// The column that a bag adds where only some of the ticks are stamps.
const PARTIAL_STAMPS: &str = "stamp";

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
    /// The log time minus the tick, where both are nanoseconds of one clock.
    delays: Option<Packed>,
    /// Whether any of those is not zero.
    has_delays: bool,
    /// A bit for each sample with an absent value. It stops after the last such sample.
    absent: Vec<u64>,
    /// For a camera, the sample of each frame.
    frames: Option<Packed>,
    /// And the frame of each sample, or -1 for a hidden one.
    items: Option<Packed>,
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
        let logged = stream.time_index(LOG_TIME).filter(|&column| {
            let times = &stream.times[column];
            base.column.is_none()
                && times.kind == ca3_core::TimeKind::I64
                && [times.tick, stream.tick] == [Ratio::NANOSECOND; 2]
                && times.clock == base.clock
        });
        let mut source = Self {
            delays: logged.map(|_| Packed::default()),
            has_delays: false,
            ticks: Packed::default(),
            column: base.column.map(|_| Packed::default()),
            companion: companion.map(|_| Packed::default()),
            absent: Vec::new(),
            frames: None,
            items: None,
            stream,
            base,
        };
        let count = recording.sample_count(index);
        for batch in recording.read(index, 0..count, Select::Timing)? {
            source.append(&batch?, companion, logged)?;
        }
        let read = source.companion.as_ref().unwrap_or(&source.ticks).len() as u64;
        if read != count {
            return Err(Error::MissingSample { stream: source.stream.name, sample: read });
        }
        if source.stream.kind == Kind::Frames {
            let frames = FrameIndex::read(recording, index)?;
            source.frames = Some(frames.samples().iter().map(|&sample| sample as i64).collect());
            let items = frames.frames().iter().map(|frame| frame.map_or(-1, |frame| frame as i64));
            source.items = Some(items.collect());
        }
        Ok(source)
    }

    fn append(
        &mut self,
        batch: &Batch,
        companion: Option<usize>,
        logged: Option<usize>,
    ) -> Result<()> {
        let first = self.ticks.len();
        self.ticks.extend_from_slice(batch.ticks.values());
        if let Some(column) = &mut self.column {
            for time in self.base.own_times(batch) {
                let sample = column.len() as u64;
                column.push(time.ok_or_else(|| Error::TimeOutOfRange {
                    stream: self.stream.name.clone(),
                    sample,
                })?);
            }
        }
        let integers =
            |column: Option<usize>| batch.times.get(column?)?.as_primitive_opt::<Int64Type>();
        if let (Some(packed), Some(values)) = (&mut self.companion, integers(companion)) {
            packed.extend_from_slice(values.values());
        }
        if let (Some(delays), Some(logged)) = (&mut self.delays, integers(logged)) {
            self.has_delays |= logged.values() != batch.ticks.values();
            let both = logged.values().iter().zip(batch.ticks.values());
            delays.extend(both.map(|(logged, &tick)| logged.saturating_sub(tick)));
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

    #[inline]
    pub(crate) fn sample_of(&self, item: usize) -> u64 {
        self.frames.as_ref().map_or(item as u64, |frames| frames.get(item) as u64)
    }

    /// The sample of each item.
    pub(crate) fn samples(&self) -> impl Iterator<Item = u64> + '_ {
        (0..self.item_count()).map(|item| self.sample_of(item))
    }

    /// `None` for a hidden frame, and beyond the last sample.
    pub(crate) fn item_of(&self, sample: u64) -> Option<u64> {
        let sample = Some(sample).filter(|&sample| sample < self.ticks.len() as u64)?;
        self.items.as_ref().map_or(Some(sample), |it| it.get(sample as usize).try_into().ok())
    }

    /// A sample's time on its own clock; `None` if that does not fit in 64 bits.
    #[inline]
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

    /// Whether a camera's ticks are the presentation times of its video.
    pub(crate) fn ticks_are_pts(&self) -> bool {
        let column = self.stream.time_index(Stream::PTS).map(|index| &self.stream.times[index]);
        column.is_some_and(|column| column.tick == self.stream.tick)
            && self.companion.as_ref().is_some_and(|pts| pts.iter().eq(self.ticks.iter()))
    }

    /// How long after its stamp a sample was logged.
    pub(crate) fn delay(&self, sample: u64) -> Option<i64> {
        let delays = self.delays.as_ref().filter(|delays| sample < delays.len() as u64)?;
        Some(delays.get(sample as usize))
    }

    /// Whether every sample has both a stamp and a log time.
    pub(crate) fn has_delays(&self) -> bool {
        self.has_delays && self.stream.time_index(PARTIAL_STAMPS).is_none()
    }

    /// Whether its ticks are log times.
    pub(crate) fn is_log_timed(&self) -> bool {
        self.delays.is_some() && !self.has_delays
    }

    /// Whether its log times vouch for its clock: a message came promptly, or all came at once, as
    /// those do that a publisher kept for late listeners.
    pub(crate) fn is_logged_in_time(&self) -> bool {
        let Some(delays) = &self.delays else { return false };
        let logged = || delays.iter().zip(self.ticks.iter()).map(|(a, b)| a.saturating_add(b));
        let span = logged().max().zip(logged().min()).map(|(last, first)| last.abs_diff(first));
        span < Some(SECOND as u64) || delays.iter().any(|delay| delay.abs_diff(0) < SECOND as u64)
    }

    pub(crate) fn has_absent_value(&self, sample: u64) -> bool {
        self.absent.get(sample as usize / 64).is_some_and(|word| word >> (sample % 64) & 1 == 1)
    }

    /// Whether the stream's resets are those of the clock that its times are on.
    pub(crate) fn knows_segments(&self) -> bool {
        self.base.clock.as_ref() == Some(&self.stream.clock)
    }
}
