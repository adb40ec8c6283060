//! One stream's times in nanoseconds, and finding samples by them.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use ca3_core::{Batch, Ca3File, Ratio, Recording, Select, Subset};
use ca3_timesync::{Alignment, Options, Span};
use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::buffers::Array;
use crate::error::Result;
use crate::file::File;
use crate::threads::interruptibly;

#[pyclass(frozen, module = "ca3._native")]
pub(crate) struct Timeline {
    file: Arc<Ca3File>,
    stream: usize,
    tick: Ratio,
    /// With the stream's position in it. `None` where the ticks need only be scaled.
    fit: Option<(Alignment, usize)>,
    /// Each chunk's samples, and the times that they span.
    chunks: Vec<(Range<u64>, RangeInclusive<i64>)>,
}

#[pymethods]
impl Timeline {
    /// The times on the stream's own clock, or else on the reference clock, to which it must be linked.
    #[new]
    fn new(py: Python<'_>, file: &File, stream: usize, own_clock: bool) -> Result<Self> {
        let file = Arc::clone(&file.file);
        let (catalog, descriptor) = (file.catalog(), file.catalog().stream(stream)?);
        let neighbours = || catalog.streams.iter().filter(|other| other.clock == descriptor.clock);
        let is_plain = own_clock
            || catalog.clock(&descriptor.clock).is_some_and(|clock| clock.is_reference)
                && neighbours().all(|other| other.segments.is_empty());
        let (tick, chunks) = (descriptor.tick, Vec::new());
        let mut timeline = Self { file: Arc::clone(&file), stream, tick, fit: None, chunks };
        if is_plain {
            return py.detach(|| timeline.span_by_index()).map(|()| timeline);
        }
        interruptibly(py, || {
            // Where a clock's segments lie depends on all the streams that count on it.
            let subset = Subset::new(&*file, |name| neighbours().any(|other| other.name == name));
            let position = subset.catalog().stream_index(&descriptor.name).unwrap_or_default();
            let alignment = Alignment::resolve(&subset, &Options::default(), Span::Reference)?;
            timeline.fit = Some((alignment, position));
            timeline.span_by_reading().map(|()| timeline)
        })
    }

    /// The times of runs of samples, from their ticks.
    fn times<'py>(
        &self,
        py: Python<'py>,
        runs: Vec<(u64, u64)>,
        ticks: PyReadonlyArray1<'_, i64>,
    ) -> Result<Array<'py, i64>> {
        let mut ticks = ticks.as_slice()?;
        let of_run = |(start, end): (u64, u64)| {
            let ticks = ticks.split_off(..end.saturating_sub(start) as usize).unwrap_or_default();
            self.map(start, &Batch::new(ticks.to_vec(), Vec::new()))
        };
        Ok(runs.into_iter().flat_map(of_run).collect::<Vec<_>>().into_pyarray(py))
    }

    /// The samples from `first_ns` to `last_ns`, both included, in the order recorded.
    fn find<'py>(&self, py: Python<'py>, first_ns: i64, last_ns: i64) -> Result<Array<'py, i64>> {
        let found = py.detach(|| -> Result<_> {
            let mut found = Vec::new();
            for (samples, span) in &self.chunks {
                if *span.start() <= last_ns && first_ns <= *span.end() {
                    let batch =
                        self.file.read_batch(self.stream, samples.clone(), Select::Timing)?;
                    let times = samples.clone().zip(self.map(samples.start, &batch));
                    let inside = times.filter(|(_, time)| (first_ns..=last_ns).contains(time));
                    found.extend(inside.map(|(sample, _)| sample as i64));
                }
            }
            Ok(found)
        })?;
        Ok(found.into_pyarray(py))
    }
}

impl Timeline {
    fn scale(&self, ticks: i64) -> i64 {
        self.tick.ticks_to_ns(ticks).unwrap_or(if ticks < 0 { i64::MIN } else { i64::MAX })
    }

    fn map(&self, first_sample: u64, batch: &Batch) -> Vec<i64> {
        match &self.fit {
            Some((alignment, stream)) => alignment.reference_times(*stream, first_sample, batch),
            None => batch.ticks.values().iter().map(|&ticks| self.scale(ticks)).collect(),
        }
    }

    fn span_by_index(&mut self) -> Result<()> {
        for entry in self.file.container().chunks(self.stream, 0..u64::MAX) {
            let path = || self.file.path().to_owned();
            let entry = entry.map_err(|problem| ca3_core::Error::File { path: path(), problem })?;
            let (first, last) = entry.ticks().into_inner();
            self.chunks.push((entry.samples(), self.scale(first)..=self.scale(last)));
        }
        Ok(())
    }

    fn span_by_reading(&mut self) -> Result<()> {
        let mut first = 0;
        for batch in self.file.read_all(self.stream, Select::Timing)? {
            let times = self.map(first, &batch?);
            let samples = first..first + times.len() as u64;
            first = samples.end;
            let span = times.iter().min().zip(times.iter().max());
            self.chunks.extend(span.map(|(&earliest, &latest)| (samples, earliest..=latest)));
        }
        Ok(())
    }
}
