//! A TimeIntervals with only the times and the columns that were recorded.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Float64Array};
use ca3_core::arrays::{elements, numbers, reshape};
use ca3_core::{Batch, Field, Scalar, Select, Stream, Type};
use ca3_format::Result;
use ca3_hdf5_io::Value;

use super::table::{self, DynamicTable, Heading};
use super::{Contents, words};
use crate::layout::copies::floats;
use crate::layout::objects::node::{END_SECONDS, SECONDS, lookup};
use crate::layout::{Moved, Places, Shown, stored_type};

/// The stretches of series that each row points at.
#[derive(Default)]
struct Stretches {
    all: Vec<(i32, i32, String)>,
    ends: Vec<u64>,
}

pub(super) fn moved_heading(name: &str, moved: &Moved) -> Heading {
    let description = format!("The times of {:?}, from the session's start.", moved.field);
    Heading::derived(name, Scalar::F64, description)
}

impl Contents<'_> {
    /// Gives the path of its column `timeseries` if that is left out.
    pub(super) fn intervals(&self, index: usize, places: &Places) -> Result<Option<String>> {
        let Some(path) = &places.intervals else { return Ok(None) };
        let (pass, stream) = (self.pass, self.descriptor(index));
        let shown = places.fields.iter().filter_map(|it| Some((it.position, it.shown.as_ref()?)));
        let times = [("start_time", "The start in seconds."), ("stop_time", "The end in seconds.")];
        let times = times.map(|(name, ours)| {
            let stated = lookup(&stream.metadata, &format!("{name}/description"));
            Heading::derived(name, Scalar::F64, stated.unwrap_or(ours))
        });
        let fields = shown.clone().filter_map(|(at, it)| heading(stream, &stream.fields[at], it));
        let group = pass.group(path, "TimeIntervals", Some(&words::table(stream, true)))?;
        let has_ids = shown.clone().any(|(_, (_, how))| *how == Shown::Ids);
        let begin = if has_ids { DynamicTable::with_own_ids } else { DynamicTable::new };
        let owner = format!("stream {:?}", stream.name);
        let mut table = begin(pass, group, &owner, times.into_iter().chain(fields).collect())?;

        let (mut ids, mut stretches) = (Vec::new(), Stretches::default());
        for batch in self.source.read_with_derived(index, Select::All)? {
            let (batch, derived) = batch?;
            let times = [(0, SECONDS), (1, END_SECONDS)].map(|(at, column)| {
                self.stamps(index, &batch, column, derived[at].as_primitive::<Int64Type>().values())
            });
            let starts = numbers(&times[0])?;
            let mut cells = Vec::from(times.map(|times| (times, &[][..])));
            for (at, (_, how)) in shown.clone() {
                let (values, shape) =
                    (&batch.values[at], stored_type(&stream.fields[at].ty).shape());
                match how {
                    Shown::AsStored => {
                        cells.push((reshape(elements(values).clone(), &shape)?, batch.codes(at)));
                    }
                    Shown::Moved(moved) => {
                        cells.push((moved.values(stream, at, &batch, &starts)?, &[]))
                    }
                    Shown::Floats => {
                        let flat: ArrayRef =
                            Arc::new(Float64Array::from(floats(stream, at, &batch)?));
                        cells.push((reshape(flat, &shape)?, &[]));
                    }
                    Shown::Ids => ids.extend(integers(values).into_iter().map(|id| id as i64)),
                    Shown::Stretches => stretches.extend(&batch, at),
                }
            }
            table.append(cells)?;
        }
        if has_ids {
            table.give_ids(ids)?;
        }
        let (column, mut left) = (format!("{path}/timeseries"), None);
        if !stretches.ends.is_empty() {
            match self.stretches(&column, stream, &stretches)? {
                true => table.also_list("timeseries"),
                false => left = Some(column),
            }
        }
        table.finish().map(|_| left)
    }

    /// Whether all their series are there with the samples that they had, as a camera is not.
    fn stretches(&self, path: &str, stream: &Stream, stretches: &Stretches) -> Result<bool> {
        let (pass, objects) = (self.pass, &self.layout.objects);
        let is_camera = |path| self.layout.present().any(|(_, it)| it.video.as_ref() == Some(path));
        if !stretches.all.iter().all(|(.., series)| objects.has(series) && !is_camera(series)) {
            return Ok(false);
        }
        if pass.is_writing() {
            let series = stretches.all.iter().map(|(.., series)| pass.root().group(series));
            let series = series.collect::<Result<Vec<_>>>()?;
            let all = stretches.all.iter().zip(&series).map(|(it, series)| (it.0, it.1, &**series));
            let column = pass.root().write_stretches(path, &all.collect::<Vec<_>>())?;
            pass.mark(&column, "TimeSeriesReferenceVectorData")?;
            let field = stream.fields.iter().find(|field| field.name == "timeseries");
            column
                .set("description", field.map_or(String::new(), |it| words::column(stream, it)))?;
        }
        table::index(pass, path, &stretches.ends).map(|()| true)
    }
}

impl Stretches {
    fn extend(&mut self, batch: &Batch, field: usize) {
        for row in batch.values[field].as_list::<i32>().iter().flatten() {
            let members = row.as_struct().columns();
            let series = members[2].as_string_opt::<i32>().into_iter().flatten();
            let counted = integers(&members[0]).into_iter().zip(integers(&members[1]));
            self.all.extend(counted.zip(series).map(|((first, count), series)| {
                (first as i32, count as i32, series.unwrap_or_default().to_owned())
            }));
            self.ends.push(self.all.len() as u64);
        }
    }
}

fn integers(values: &ArrayRef) -> Vec<i128> {
    Value::new(values.clone(), &[]).integers().unwrap_or_default()
}

fn heading(stream: &Stream, field: &Field, (name, how): &(String, Shown)) -> Option<Heading> {
    let ty = stored_type(&field.ty);
    Some(match how {
        Shown::AsStored => Heading::own(name, ty, words::column(stream, field)),
        Shown::Moved(moved) => match lookup(&field.metadata, "description") {
            Some(stated) => Heading::derived(name, Scalar::F64, stated),
            None => moved_heading(name, moved),
        },
        Shown::Floats => {
            let description = words::column(stream, &words::unscaled(field));
            Heading::derived(name, Type::array(&ty.shape(), Scalar::F64), description)
        }
        Shown::Ids | Shown::Stretches => return None,
    })
}
