//! Attributes and constant datasets as metadata.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use ca3_core::arrays::{numbers, scalar_of};
use ca3_core::{Field, Scalar, units};
use ca3_format::{Notes, Result};
use ca3_hdf5_io::{Object, Value};
use serde_json::Value as Json;

use super::inventory::Item;

/// The attributes that only tie dimension scales to their datasets.
const BOOKKEEPING: [&str; 2] = ["DIMENSION_LIST", "REFERENCE_LIST"];
const NAMES: [&str; 6] =
    ["names", "element_names", "columns", "labels", "channel_names", "joint_names"];

/// An object's attributes, with `prefix` before each name. One that cannot be read is noted as lost.
pub(super) fn attributes(
    object: &Object,
    prefix: &str,
    notes: &mut Notes,
) -> Result<Vec<(String, String)>> {
    let mut pairs = Vec::new();
    for name in
        object.attribute_names()?.iter().filter(|name| !BOOKKEEPING.contains(&name.as_str()))
    {
        match object.attribute(name) {
            Ok(value) => {
                pairs.extend(value.map(|value| (format!("{prefix}{name}"), to_text(&value))))
            }
            Err(error) => ca3_ingest::lose(error, notes)?,
        }
    }
    Ok(pairs)
}

/// Gives a field the unit, the scale and the element names that its dataset states. All the dataset's
/// attributes stay as the field's metadata.
pub(super) fn annotate(field: &mut Field, item: &Item, notes: &mut Notes) -> Result<()> {
    if item.column.is_some() {
        return Ok(());
    }
    let dataset = &item.dataset;
    field.metadata = attributes(dataset, "", notes)?;
    if !dataset.labels().is_empty() {
        let labels =
            dataset.labels().iter().map(|(value, name)| (value.to_string(), Json::from(&name[..])));
        field.metadata.push(("enum".into(), labels.collect::<Json>().to_string()));
    }
    let value = |name: &str| dataset.attribute(name).ok().flatten();
    let unit =
        ["unit", "units"].into_iter().find_map(|name| value(name)?.text().map(str::to_owned));
    field.unit = unit.and_then(|text| units::parse(&text, &item.path()));
    let count = field.ty.element_count();
    let names =
        |name| Some(value(name)?.texts()?.into_iter().map(str::to_owned).collect::<Vec<_>>());
    field.element_names =
        NAMES.into_iter().filter_map(names).find(|names| names.len() == count).unwrap_or_default();
    let factors = |name| {
        let fits = |numbers: &Vec<f64>| {
            [1, count].contains(&numbers.len()) && numbers.iter().all(|n| n.is_finite())
        };
        value(name)?.numbers().filter(fits).filter(|_| field.ty.scalar().is_some())
    };
    // An `offset` by itself could be of anything, such as time.
    (field.conversion, field.offset) = match factors("conversion") {
        Some(conversion) => (conversion, factors("offset").unwrap_or_default()),
        None => {
            (factors("scale_factor").unwrap_or_default(), factors("add_offset").unwrap_or_default())
        }
    };
    Ok(())
}

/// One text as it is, and anything else as JSON, with `NaN` and `Infinity` as Python writes them.
pub(super) fn to_text(value: &Value) -> String {
    match value.text() {
        Some(text) => text.to_owned(),
        None => nested(&cells(value.elements()), value.shape()),
    }
}

fn nested(cells: &[String], shape: &[u64]) -> String {
    match shape {
        [] => cells.concat(),
        [length, inner @ ..] => {
            let parts = cells.chunks((cells.len() / (*length).max(1) as usize).max(1));
            list(parts.map(|part| nested(part, inner)).collect())
        }
    }
}

fn list(items: Vec<String>) -> String {
    format!("[{}]", items.join(", "))
}

/// The JSON of each value of an array.
fn cells(array: &ArrayRef) -> Vec<String> {
    let each = |cell: &dyn Fn(usize) -> String| (0..array.len()).map(cell).collect();
    let quoted = |text: &str| Json::from(text).to_string();
    if let Some(texts) = array.as_string_opt::<i32>() {
        each(&|at| quoted(texts.value(at)))
    } else if let Some(bytes) = array.as_binary_opt::<i32>() {
        each(&|at| quoted(&bytes.value(at).escape_ascii().to_string()))
    } else if let Some(lists) = array.as_list_opt::<i32>() {
        each(&|at| list(cells(&lists.value(at))))
    } else if let Some(lists) = array.as_fixed_size_list_opt() {
        each(&|at| list(cells(&lists.value(at))))
    } else if let Some(records) = array.as_struct_opt() {
        let columns: Vec<_> = records
            .column_names()
            .into_iter()
            .map(quoted)
            .zip(records.columns().iter().map(cells))
            .collect();
        let members = |at: usize| {
            columns.iter().map(|(name, cells)| format!("{name}: {}", cells[at])).collect::<Vec<_>>()
        };
        each(&|at| format!("{{{}}}", members(at).join(", ")))
    } else if let Some(integers) = Value::new(array.clone(), &[]).integers() {
        each(&|at| integers[at].to_string())
    } else {
        let is_bool = scalar_of(array.data_type()) == Some(Scalar::Bool);
        let number = |number: f64| match is_bool {
            true => (number != 0.0).to_string(),
            false => format!("{number:?}").replace("inf", "Infinity"),
        };
        numbers(array).unwrap_or_default().into_iter().map(number).collect()
    }
}
