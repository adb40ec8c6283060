//! Units tables. They repeat the spikes of the stream tables, unit after unit.

mod rows;
mod sorting;

use std::sync::Arc;

use arrow_array::{ArrayRef, Float32Array, Float64Array};
use ca3_core::arrays::reshape;
use ca3_core::{Batch, Field, Scalar, Type};
use ca3_format::{Error, Result};
use ca3_hdf5_io::Naming;

use self::sorting::{Label, Sorting, Unit};
use super::electrodes::Electrodes;
use super::table::{self, Heading};
use super::{Contents, words};
use crate::layout::copies::floats;
use crate::layout::objects::node::lookup;
use crate::layout::spikes::{UNIT_ROW, Units, is_converted};

const SPIKE_TIMES: &str = "spike_times";
const OWNER: &str = "the spikes";

impl Contents<'_> {
    pub(super) fn units(&self, units: &Units, electrodes: &Electrodes) -> Result<()> {
        let all = units.streams.iter().map(|&stream| self.sorting(stream));
        let mut all = all.collect::<Result<Vec<_>>>()?;
        let is_constant = |(_, field): &&(String, Field)| {
            !units.is_restored
                && all.iter().all(|sorting| {
                    let position = self.position(sorting.stream, field);
                    sorting.units.iter().all(|unit| unit.constants[position].is_some())
                })
        };
        let (constant, per_spike): (Vec<_>, Vec<_>) = units.fields.iter().partition(is_constant);
        let ragged = [SPIKE_TIMES].into_iter().chain(per_spike.iter().map(|it| it.0.as_str()));
        if units.is_restored {
            self.restore_rows(units, &mut all[0], ragged.collect())?;
        } else {
            if units.path != "/units" {
                self.misc_module()?;
            }
            let mut table = self.unit_rows(units, &all, &constant, electrodes)?;
            ragged.for_each(|name| table.also_list(name));
            table.finish()?;
        }
        let counts = all.iter().flat_map(|it| &it.units).map(|unit| unit.samples.len() as u64);
        let ends = counts.scan(0, |end, count| {
            *end += count;
            Some(*end)
        });
        let ends: Vec<_> = ends.collect();
        self.spike_times(units, &all, &ends)?;
        per_spike
            .into_iter()
            .try_for_each(|(name, field)| self.per_spike(units, &all, &ends, name, field))
    }

    /// Puts the units in the rows that they had, among those with no spike.
    fn restore_rows(&self, units: &Units, sorting: &mut Sorting, ragged: Vec<&str>) -> Result<()> {
        let (objects, path) = (&self.layout.objects.0, format!("{}/id", units.path));
        let ids = objects.get(&path).map(|kept| self.value_of(&path, kept)).transpose()?;
        let mut ids = ids.and_then(|ids| ids.integers()).unwrap_or_default();
        let stream = self.descriptor(sorting.stream);
        if units.streams[0].1.is_some_and(|field| stream.fields[field].name == UNIT_ROW) {
            ids = (0..ids.len() as i128).collect();
        }
        let mut found = std::mem::take(&mut sorting.units);
        for id in ids {
            let label = Label::Number(id as i64);
            sorting.units.push(match found.iter().position(|unit| unit.label == label) {
                Some(at) => found.swap_remove(at),
                None => Unit { label, samples: Vec::new(), constants: Vec::new() },
            });
        }
        if let Some(unit) = found.first() {
            let (name, unit) = (&stream.name, unit.label.text());
            return Err(Error::Unfit(format!(
                "the stream {name:?} has spikes of the unit {unit}, which its table of units does not list"
            )));
        }
        let listed = objects.get(&units.path).and_then(|kept| kept.node.columns.clone());
        let mut columns = listed.unwrap_or_default();
        columns.retain(|name| {
            ragged.contains(&name.as_str())
                || objects.contains_key(&format!("{}/{name}", units.path))
        });
        self.pass.remark(&*self.pass.root().group(&units.path)?, "colnames", columns)
    }

    fn spike_times(&self, units: &Units, all: &[Sorting], ends: &[u64]) -> Result<()> {
        let (pass, path) = (self.pass, format!("{}/{SPIKE_TIMES}", units.path));
        let mut column = pass.derived_column(&path, &Scalar::F64.into(), OWNER)?;
        for Sorting { seconds, units, .. } in all {
            for samples in units.iter().flat_map(|unit| unit.samples.chunks(1 << 17)) {
                let times = samples.iter().map(|&sample| seconds[sample as usize]);
                column
                    .append(&(Arc::new(Float64Array::from_iter_values(times)) as ArrayRef), &[])?;
            }
        }
        let metadata = &self.descriptor(all[0].stream).metadata;
        let stated = |name| lookup(metadata, &format!("{SPIKE_TIMES}/{name}"));
        let resolution = stated("resolution").and_then(|text| text.parse::<f64>().ok());
        for leaf in column.finish()? {
            let description =
                stated("description").unwrap_or("Each unit's spike times in seconds.");
            Heading::derived(SPIKE_TIMES, Scalar::F64, description).mark(pass, &leaf)?;
            let resolution = resolution.filter(|resolution| *resolution > 0.0);
            leaf.data.set("resolution", resolution.unwrap_or_else(|| self.resolution(all)))?;
        }
        table::index(pass, &path, ends)
    }

    fn per_spike(
        &self,
        units: &Units,
        all: &[Sorting],
        ends: &[u64],
        name: &str,
        field: &Field,
    ) -> Result<()> {
        let (pass, path, ty) = (self.pass, format!("{}/{name}", units.path), cell_type(field));
        let mut column = pass.derived_column(&path, &ty, OWNER)?;
        for sorting in all {
            let samples: Vec<_> =
                sorting.units.iter().flat_map(|it| &it.samples).copied().collect();
            for batch in self.gathered(sorting.stream, &samples) {
                column.append(&self.cells(sorting.stream, field, &batch?)?, &[])?;
            }
        }
        for leaf in column.finish()? {
            self.field_heading(all[0].stream, name, field).mark(pass, &leaf)?;
            let attributes =
                field.metadata.iter().filter(|it| units.is_restored && it.0 != "description");
            for (name, text) in attributes {
                match text.parse::<f64>() {
                    Ok(number) => leaf.data.set(name, number)?,
                    Err(_) => leaf.data.set(name, text)?,
                }
            }
        }
        table::index(pass, &Naming::Table.paths(&path, &ty).pop().unwrap_or(path), ends)
    }

    /// Where a stream has one of the fields that all the streams of its table share.
    fn position(&self, stream: usize, field: &Field) -> usize {
        self.descriptor(stream).fields.iter().position(|it| it.name == field.name).unwrap_or(0)
    }

    fn field_heading(&self, stream: usize, name: &str, field: &Field) -> Heading {
        let described = if is_converted(field) { &words::unscaled(field) } else { field };
        Heading::derived(name, cell_type(field), words::column(self.descriptor(stream), described))
    }

    fn cells(&self, stream: usize, field: &Field, batch: &Batch) -> Result<ArrayRef> {
        let position = self.position(stream, field);
        if !is_converted(field) {
            return Ok(batch.values[position].clone());
        }
        let values = floats(self.descriptor(stream), position, batch)?;
        let values: ArrayRef = match cell_type(field).scalar() {
            Some(Scalar::F32) => {
                Arc::new(Float32Array::from_iter_values(values.into_iter().map(|it| it as f32)))
            }
            _ => Arc::new(Float64Array::from(values)),
        };
        Ok(reshape(values, &field.ty.shape())?)
    }
}

/// Waveforms of short integers lose nothing that was measured as f32.
fn cell_type(field: &Field) -> Type {
    let shape = field.ty.shape();
    match field.ty.scalar().filter(|_| is_converted(field)) {
        Some(scalar) if scalar.size() <= 2 && !shape.is_empty() => Type::array(&shape, Scalar::F32),
        Some(_) => Type::array(&shape, Scalar::F64),
        None => field.ty.clone(),
    }
}
