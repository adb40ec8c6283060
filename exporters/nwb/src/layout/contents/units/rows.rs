//! What a Units table says of each unit, for spikes that came with no such table.

use std::collections::HashSet;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, Float64Array, Int64Array, StringArray};
use ca3_core::{Field, Scalar, Type};
use ca3_format::Result;

use super::super::Contents;
use super::super::electrodes::Electrodes;
use super::super::table::{self, DynamicTable, Heading};
use super::sorting::{Label, Sorting};
use crate::layout::objects::node::lookup;
use crate::layout::spikes::Units;

/// The columns that name a unit's channel, the likeliest first.
const CHANNELS: [&str; 9] = [
    "electrode",
    "electrodes",
    "channel_name",
    "channel",
    "channel_id",
    "peak_channel",
    "max_channel",
    "best_channel",
    "ch",
];

impl Contents<'_> {
    /// Begins the table with a column for each fact, and for each field that is constant within every unit.
    pub(super) fn unit_rows(
        &self,
        units: &Units,
        all: &[Sorting],
        constant: &[&(String, Field)],
        electrodes: &Electrodes,
    ) -> Result<DynamicTable<'_>> {
        let every = || all.iter().flat_map(|it| it.units.iter().map(move |unit| (it.stream, unit)));
        let mut names: Vec<_> = every().map(|(_, unit)| unit.label.clone()).collect();
        if names.iter().collect::<HashSet<_>>().len() < names.len() {
            let full =
                every().map(|(stream, unit)| match units.streams.contains(&(stream, None)) {
                    true => self.descriptor(stream).name.clone(),
                    false => format!("{}/{}", self.descriptor(stream).name, unit.label.text()),
                });
            names = full.map(Label::Text).collect();
        }
        let number = |label: &Label| if let Label::Number(id) = label { Some(*id) } else { None };
        let ids: Option<Vec<_>> = names.iter().map(number).collect();

        let (mut headings, mut columns, mut labels) = (Vec::new(), Vec::new(), Vec::new());
        if ids.is_none() {
            headings.push(Heading::derived("unit_name", Type::Text, "The unit's name."));
            columns
                .push(Arc::new(StringArray::from_iter_values(names.iter().map(Label::text)))
                    as ArrayRef);
        }
        for (name, key) in &units.facts {
            let texts = every().map(|(stream, _)| lookup(&self.descriptor(stream).metadata, key));
            let texts: Vec<_> = texts.map(|text| text.unwrap_or("").to_owned()).collect();
            let (ty, values) = typed(&texts);
            headings.push(Heading::derived(name, ty, format!("The unit's {key}.")));
            columns.push(values);
            labels.push((key, texts));
        }
        for (name, field) in constant.iter().copied() {
            let mut parts = Vec::new();
            for sorting in all.iter().filter(|sorting| !sorting.units.is_empty()) {
                let firsts: Vec<_> = sorting.units.iter().map(|unit| unit.samples[0]).collect();
                parts.push(self.cells(
                    sorting.stream,
                    field,
                    &self.window(sorting.stream, &firsts)?,
                )?);
            }
            let parts: Vec<&dyn Array> = parts.iter().map(AsRef::as_ref).collect();
            headings.push(self.field_heading(all[0].stream, name, field));
            columns.push(arrow_select::concat::concat(&parts)?);
            let texts = every()
                .filter_map(|(stream, unit)| unit.constants[self.position(stream, field)].as_ref());
            labels.push((&field.name, texts.map(Label::text).collect()));
        }

        let description = "The spikes of each unit.";
        let group = self.pass.group(&units.path, "Units", Some(description))?;
        let mut table = DynamicTable::with_own_ids(self.pass, group, "the units", headings)?;
        table.append_derived(columns)?;
        table.give_ids(ids.unwrap_or_else(|| (0..names.len() as i64).collect()))?;
        let named =
            |channel: &&str| labels.iter().find(|(name, _)| name.eq_ignore_ascii_case(channel));
        let located = CHANNELS.iter().filter_map(named).find_map(|(_, channels)| {
            channels.iter().map(|name| electrodes.named(name)).collect::<Option<Vec<_>>>()
        });
        if let Some(located) = located {
            let (pass, path) = (self.pass, &units.path);
            let rows: Vec<_> = located.iter().map(|(row, _)| *row).collect();
            electrodes.point(pass, path, &rows, "The unit's electrode.")?;
            table::index(
                pass,
                &format!("{path}/electrodes"),
                &Vec::from_iter(1..=rows.len() as u64),
            )?;
            if pass.is_writing() {
                let groups: Vec<_> = located.iter().map(|(_, group)| &***group).collect();
                let column =
                    pass.root().write_references(&format!("{path}/electrode_group"), &groups)?;
                pass.mark(&column, "VectorData")?;
                column.set("description", "The group of the unit's electrode.")?;
            }
            ["electrodes", "electrode_group"].into_iter().for_each(|name| table.also_list(name));
        }
        Ok(table)
    }
}

/// Numbers if all that are given are numbers, with NaN for the others.
fn typed(texts: &[String]) -> (Type, ArrayRef) {
    let integer =
        |text: &String| if let Label::Number(it) = Label::of(text) { Some(it) } else { None };
    let float = |text: &String| if text.is_empty() { Some(f64::NAN) } else { text.parse().ok() };
    let floats = texts.iter().map(float).collect::<Option<Vec<_>>>();
    match (texts.iter().map(integer).collect::<Option<Vec<_>>>(), floats) {
        (Some(integers), _) => (Scalar::I64.into(), Arc::new(Int64Array::from(integers))),
        (_, Some(floats)) => (Scalar::F64.into(), Arc::new(Float64Array::from(floats))),
        _ => (Type::Text, Arc::new(StringArray::from_iter_values(texts))),
    }
}
