//! One stream: its table, and the values of its series.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, UInt8Array};
use ca3_core::arrays::{elements, reshape};
use ca3_core::{Batch, Kind, Scalar, Select, Stream};
use ca3_format::{EMPTY, Result, derived_columns, filled};

use super::copies::{Copies, needs_timestamps};
use super::electrodes::Electrodes;
use super::table::{DynamicTable, Heading};
use super::times::SeriesTimes;
use super::{Contents, words};
use crate::layout::objects::node::SECONDS;
use crate::layout::{Home, MISC, Moved, Places, Shown, TICK, is_duration, stored_type};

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
        let mut controls = Vec::new();
        for field in places.fields.iter().filter(|_| stream.kind == Kind::Signal) {
            if let Home::Elsewhere(path) = &field.values {
                controls.push((field.position, pass.own_column(path, &Scalar::U8.into())?));
            }
        }
        // Those of events are in the order of their times.
        let copies = if stream.kind == Kind::Signal { &places.copies[..] } else { &[] };
        let series = places.series().map(|it| it.1).chain(copies.iter().map(|it| &it.series));
        let regular = self.surveys[index].regular(stream, self.is_revised);
        let regular = regular.filter(|_| !series.clone().any(needs_timestamps));
        let mut copies = Copies::new(self, stream, copies, regular.is_some())?;
        let paths = series.map(|series| series.path.as_str()).collect();
        let mut times = SeriesTimes::new(self, paths, regular, &owner)?;

        let moved = || moved(places).map(|(field, _, moved)| (field, moved));
        let select = if pass.is_writing() || moved().next().is_some() || !copies.is_empty() {
            Select::All
        } else {
            Select::Timing
        };
        for batch in self.source.read_with_derived(index, select)? {
            let (batch, derived) = batch?;
            let starts = derived[0].as_primitive::<Int64Type>().values().clone();
            times.append_seconds(|| self.stamps(index, &batch, SECONDS, &starts))?;
            copies.append(&batch)?;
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
            controls
                .iter_mut()
                .try_for_each(|(field, it)| it.append(&batch.values[*field], &[]))?;
        }

        table.finish()?;
        for (column, (field, series)) in data.into_iter().zip(places.series()) {
            column.finish()?;
            self.finish_series(stream, Some(&stream.fields[field.position]), series, electrodes)?;
        }
        controls.into_iter().try_for_each(|(_, column)| column.finish().map(drop))?;
        copies.finish(electrodes)?;
        times.finish()?;
        if stream.kind == Kind::Events {
            self.markers(index, &places.copies, electrodes)
        } else {
            Ok(())
        }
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
        let is_shown = !places.table.starts_with(MISC);
        let ty = match stream.kind {
            Kind::Events if is_shown => "EventsTable",
            Kind::Intervals if is_shown => "TimeIntervals",
            _ => self.misc_module().map(|()| "DynamicTable")?,
        };
        let group = self.pass.group(&places.table, ty, Some(&words::table(stream, is_shown)))?;
        let derived = derived_columns(stream.kind).iter().filter(|_| states_times(places));
        // Before NWB 2.10, a reader does not know the type of an EventsTable's times.
        let kind =
            if stream.kind == Kind::Events && !is_shown { Kind::Signal } else { stream.kind };
        let derived = derived.map(|name| derived_heading(kind, name));
        let moved =
            moved(places).map(|(_, name, moved)| super::intervals::moved_heading(name, moved));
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

/// The fields whose instants are in the stream's table too, with the names of those columns.
fn moved(places: &Places) -> impl Iterator<Item = (usize, &str, &Moved)> {
    places.fields.iter().filter(|_| places.intervals.is_none()).filter_map(|field| {
        match &field.shown {
            Some((name, Shown::Moved(moved))) => Some((field.position, name.as_str(), moved)),
            _ => None,
        }
    })
}

/// A table repeats the times of a stream's series only if it holds values too.
fn states_times(places: &Places) -> bool {
    let has_column = places.fields.iter().any(|it| matches!(it.values, Home::Column(_)));
    places.fields.is_empty() || places.intervals.is_some() || has_column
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
    let is_events = places.table.starts_with("/events/");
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
            let heading = Heading::own(name, stored_type(&field.ty), words::column(stream, field));
            headings.push(match is_events && *name == field.name && is_duration(field) {
                true => heading.in_seconds("DurationVectorData"),
                false => heading,
            });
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
