//! The series that repeat values for the tools that look for them there.

use ca3_core::{Batch, Field, Stream};
use ca3_format::Result;

use super::electrodes::Electrodes;
use super::pass::Column;
use super::times::{SeriesTimes, Spacing};
use super::{Contents, words};
use crate::layout::Series;
use crate::layout::copies::Replica;
use crate::layout::objects::node::SECONDS;

const ANNOTATIONS: &str = "AnnotationSeries";

/// Whether PyNWB refuses a rate for a series of its type.
pub(super) fn needs_timestamps(series: &Series) -> bool {
    [ANNOTATIONS, "IntervalSeries", "SpikeEventSeries"].contains(&series.ty.as_str())
}

pub(super) struct Copies<'a> {
    contents: &'a Contents<'a>,
    stream: &'a Stream,
    columns: Vec<(&'a Replica, Column)>,
}

impl<'a> Copies<'a> {
    pub fn new(
        contents: &'a Contents<'a>,
        stream: &'a Stream,
        copies: &'a [Replica],
        has_rate: bool,
    ) -> Result<Self> {
        let begin = |copy: &'a Replica| {
            let (series, description) = (&copy.series, words::copy(stream, copy));
            let ty = if has_rate && series.ty == ANNOTATIONS { "TimeSeries" } else { &series.ty };
            contents.series_group(series, ty, &description, first_field(stream, copy))?;
            let (path, owner) =
                (format!("{}/data", series.path), format!("stream {:?}", stream.name));
            Ok((copy, contents.pass.derived_column(&path, &series.row, &owner)?))
        };
        Ok(Self { contents, stream, columns: copies.iter().map(begin).collect::<Result<_>>()? })
    }

    pub fn is_empty(&self) -> bool {
        self.columns.is_empty()
    }

    pub fn append(&mut self, batch: &Batch) -> Result<()> {
        let mut columns = self.columns.iter_mut();
        columns.try_for_each(|(copy, column)| column.append(&copy.values(self.stream, batch)?, &[]))
    }

    pub fn finish(self, electrodes: &Electrodes) -> Result<()> {
        for (copy, column) in self.columns {
            column.finish()?;
            let field = first_field(self.stream, copy);
            self.contents.finish_series(self.stream, field, &copy.series, electrodes)?;
        }
        Ok(())
    }
}

fn first_field<'a>(stream: &'a Stream, copy: &Replica) -> Option<&'a Field> {
    copy.elements(stream).first().map(|&(field, _)| &stream.fields[field])
}

impl Contents<'_> {
    /// The series of events, in the order of their times.
    pub(super) fn markers(
        &self,
        index: usize,
        copies: &[Replica],
        electrodes: &Electrodes,
    ) -> Result<()> {
        if copies.is_empty() {
            return Ok(());
        }
        let (stream, mut times) = (self.descriptor(index), self.sample_times(index)?);
        let mut order: Vec<_> = (0..times.len() as u64).collect();
        order.sort_by_key(|&sample| times[sample as usize]);
        times.sort_unstable();
        let mut spacing = Spacing::default();
        spacing.extend(&times);
        let is_fixed =
            |it: &Replica| self.layout.objects.has(&it.series.path) && needs_timestamps(&it.series);
        let regular = spacing.regular(None).filter(|_| !copies.iter().any(is_fixed));

        let mut columns = Copies::new(self, stream, copies, regular.is_some())?;
        let paths = copies.iter().map(|copy| copy.series.path.as_str()).collect();
        let mut stamps =
            SeriesTimes::new(self, paths, regular, &format!("stream {:?}", stream.name))?;
        let mut later = &times[..];
        for batch in self.gathered(index, &order) {
            let batch = batch?;
            let own = later.split_off(..batch.len()).unwrap_or_default();
            stamps.append_seconds(|| self.stamps(index, &batch, SECONDS, own))?;
            columns.append(&batch)?;
        }
        columns.finish(electrodes)?;
        stamps.finish()
    }
}
