//! One stream: its table, and the values of its series.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, UInt8Array};
use ca3_core::arrays::{elements, reshape};
use ca3_core::{Batch, Kind, Scalar, Select, Stream};
use ca3_format::{EMPTY, Result, derived_columns, filled};

use super::electrodes::Electrodes;
use super::table::{DynamicTable, Heading};
use super::times::SeriesTimes;
use super::{Contents, words};
use crate::layout::{Home, MISC, Places, TICK, is_duration, stored_type};

const NO_CODES: &[u8] = &[];

impl Contents<'_> {
    pub(super) fn stream(
        &self,
        index: usize,
        places: &Places,
        electrodes: &Electrodes,
    ) -> Result<()> {
        let (pass, stream) = (self.pass, self.descriptor(index));
        let owner = format!("stream {:?}", stream.name);
        let mut table = self.begin_table(stream, places, &owner)?;
        let mut data = Vec::new();
        for (field, series) in places.series() {
            self.begin_series(stream, places, field, series)?;
            data.push(pass.own_column(&format!("{}/data", series.path), &series.row)?);
        }
        let paths = places.series().map(|(_, series)| series.path.as_str()).collect();
        let regular = self.surveys[index].spacing.regular(stream.rate);
        let mut times = SeriesTimes::new(self, paths, regular, &owner)?;

        let moved =
            || places.fields.iter().filter_map(|it| Some((it.position, &it.moved.as_ref()?.1)));
        let select = if pass.is_writing() || moved().next().is_some() {
            Select::All
        } else {
            Select::Timing
        };
        for batch in self.source.read_with_derived(index, select)? {
            let (batch, derived) = batch?;
            let starts = derived[0].as_primitive::<Int64Type>().values().clone();
            times.append(&starts)?;
            let mut derived = self.derived_cells(stream, places, derived);
            for (field, moved) in moved() {
                let starts: Vec<_> = starts.iter().map(|&time| self.second(time)).collect();
                derived.push(moved.values(stream, field, &batch, &starts)?);
            }
            if !pass.is_writing() {
                let ticks: ArrayRef = Arc::new(batch.ticks);
                table.append_derived(derived.into_iter().chain([ticks]))?;
                continue;
            }
            let derived = derived.into_iter().map(|values| (filled(values), NO_CODES));
            table.append(derived.chain(own_cells(stream, places, &batch)?))?;
            for (column, (field, series)) in data.iter_mut().zip(places.series()) {
                let (values, codes) = (&batch.values[field.position], batch.codes(field.position));
                let (values, codes) = series.share(values, codes)?;
                column.append(&values, &codes)?;
            }
        }

        table.finish()?;
        for (column, (_, series)) in data.into_iter().zip(places.series()) {
            column.finish()?;
            self.finish_series(stream, series, electrodes)?;
        }
        times.finish()
    }

    pub(super) fn misc_module(&self) -> Result<()> {
        let description = "The common timeline, and what the series cannot hold of each sample.";
        self.pass.group(MISC, "ProcessingModule", Some(description)).map(drop)
    }

    fn begin_table(
        &self,
        stream: &Stream,
        places: &Places,
        owner: &str,
    ) -> Result<DynamicTable<'_>> {
        let ty = match stream.kind {
            Kind::Events => "EventsTable",
            Kind::Intervals => "TimeIntervals",
            _ => self.misc_module().map(|()| "DynamicTable")?,
        };
        let group = self.pass.group(&places.table, ty, Some(&words::table(stream)))?;
        let derived = derived_columns(stream.kind).iter().filter(|_| states_times(places));
        let derived = derived.map(|name| derived_heading(stream.kind, name));
        let moved =
            places.fields.iter().filter_map(|field| field.moved.as_ref()).map(|(name, moved)| {
                Heading::derived(
                    name,
                    Scalar::F64,
                    format!("The times of {:?}, from the session's start.", moved.field),
                )
            });
        DynamicTable::new(
            self.pass,
            group,
            owner,
            derived.chain(moved).chain(own_headings(stream, places)).collect(),
        )
    }

    /// The [`derived_columns`], with their times in seconds.
    fn derived_cells(
        &self,
        stream: &Stream,
        places: &Places,
        derived: Vec<ArrayRef>,
    ) -> Vec<ArrayRef> {
        let columns = derived_columns(stream.kind).iter().zip(derived);
        let cells = |(name, values): (&&str, ArrayRef)| match name.ends_with("_ns") {
            true => self.seconds(values.as_primitive::<Int64Type>().values()),
            false => values,
        };
        columns.filter(|_| states_times(places)).map(cells).collect()
    }
}

/// A table repeats the times of a stream's series only if it holds values too.
fn states_times(places: &Places) -> bool {
    places.fields.is_empty() || places.fields.iter().any(|it| matches!(it.values, Home::Column(_)))
}

fn derived_heading(kind: Kind, name: &str) -> Heading {
    let seconds = |name, description| Heading::derived(name, Scalar::F64, description);
    let number = |meaning| {
        Heading::derived(name, Scalar::I64, format!("{meaning}, or {EMPTY} if there is none."))
    };
    match (name, kind) {
        ("time_ns", Kind::Intervals) => seconds("start_time", "The start in seconds."),
        ("time_ns", Kind::Events) => {
            seconds("timestamp", "The time in seconds.").in_seconds("TimestampVectorData")
        }
        ("time_ns", _) => seconds("timestamp", "The time in seconds."),
        ("end_ns", _) => seconds("stop_time", "The end in seconds."),
        ("row", _) => number("The row of the timesync table in which it starts"),
        ("end_row", _) => number("The row of the timesync table in which it ends"),
        _ => number("The frame's place in the source video"),
    }
}

/// In the order of [`own_cells`].
fn own_headings(stream: &Stream, places: &Places) -> Vec<Heading> {
    let tick = words::ticks("The raw time", stream.tick, Some(&stream.clock));
    let mut headings = vec![Heading::own(TICK, Scalar::I64, tick)];
    for (time, name) in stream.times.iter().zip(&places.times) {
        let what = format!("The time {:?}", time.name);
        let description = words::ticks(&what, time.tick, time.clock.as_ref());
        headings.push(Heading::own(name, time.kind.scalar(), description));
    }
    for places in &places.fields {
        let field = &stream.fields[places.position];
        if let Home::Column(name) = &places.values {
            let heading = Heading::own(name, stored_type(&field.ty), words::field(field));
            headings.push(
                match stream.kind == Kind::Events && *name == field.name && is_duration(field) {
                    true => heading.in_seconds("DurationVectorData"),
                    false => heading,
                },
            );
        }
        if let Some((name, ty)) = &places.validity {
            headings.push(Heading::own(name, ty.clone(), words::validity(stream, field)));
        }
    }
    headings
}

fn own_cells<'a>(
    stream: &Stream,
    places: &Places,
    batch: &'a Batch,
) -> Result<Vec<(ArrayRef, &'a [u8])>> {
    let times = [Arc::new(batch.ticks.clone()) as ArrayRef].into_iter().chain(batch.times.clone());
    let mut cells: Vec<_> = times.map(|times| (times, NO_CODES)).collect();
    for places in &places.fields {
        let (field, codes) = (&stream.fields[places.position], batch.codes(places.position));
        if let Home::Column(_) = places.values {
            let flat = elements(&batch.values[places.position]).clone();
            cells.push((reshape(flat, &stored_type(&field.ty).shape())?, codes));
        }
        if let Some((_, ty)) = &places.validity {
            let mut codes = codes.to_vec();
            codes.resize(batch.len() * field.validity_width(), 0);
            cells.push((reshape(Arc::new(UInt8Array::from(codes)), &ty.shape())?, NO_CODES));
        }
    }
    Ok(cells)
}
