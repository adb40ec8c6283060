//! A tensor as a field: its values along the time axis, or all of it as one value.

use std::ops::Range;

use ca3_core::{Column, Field, Type, limits, units};
use serde_json::{Value as Json, json};

use crate::layout::record::{Axis, Metadata, Tensor};

const UNIT_KEYS: [&str; 2] = ["unit", "units"];
const SCALE_KEYS: [&str; 2] = ["conversion", "offset"];

pub(super) struct Member<'a> {
    pub field: Field,
    tensor: &'a Tensor,
    /// Its time axis. Without one, it is a list along its first axis.
    axis: Option<usize>,
}

pub(super) fn unit_text(tensor: &Tensor) -> Option<&str> {
    UNIT_KEYS.iter().find_map(|key| tensor.metadata.get(*key)?.as_str())
}

pub(super) fn is_scaled(tensor: &Tensor) -> bool {
    SCALE_KEYS.iter().any(|key| tensor.metadata.contains_key(*key))
}

/// Text as it is, and the rest as JSON.
pub(super) fn pairs(metadata: &Metadata) -> impl Iterator<Item = (String, String)> {
    let text = |value: &Json| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    metadata.iter().map(move |(key, value)| (key.clone(), text(value)))
}

impl<'a> Member<'a> {
    /// `None` for a shape that no type has: an empty inner axis, or too many axes.
    pub fn new(name: &str, tensor: &'a Tensor, axis: Option<usize>) -> Option<Self> {
        let mut inner: Vec<_> = tensor.axes.iter().collect();
        let outer = (!inner.is_empty()).then(|| inner.remove(axis.unwrap_or(0)));
        let lengths = inner.iter().map(|axis| axis.length).chain(tensor.is_complex.then_some(2));
        let shape = lengths.map(|length| u32::try_from(length).ok().filter(|&length| length > 0));
        let shape = shape.collect::<Option<Vec<_>>>().filter(|it| it.len() < limits::NESTING)?;
        let item = Type::array(&shape, tensor.scalar);
        let list = outer.filter(|_| axis.is_none());
        let mut field = Field::new(name, if list.is_some() { Type::list(item) } else { item });

        field.metadata.extend(pairs(&tensor.metadata));
        // A unit is that of the scaled values, so it is taken only with its scale.
        let [conversion, offset] = SCALE_KEYS.map(|key| scale(tensor.metadata.get(key), &field.ty));
        if let (Some(conversion), Some(offset)) = (conversion, offset) {
            field.unit = unit_text(tensor).and_then(|text| units::parse(text, name));
            (field.conversion, field.offset) = (conversion, offset);
            field.metadata.retain(|(key, _)| !SCALE_KEYS.contains(&key.as_str()));
        }
        match (&inner[..], tensor.is_complex) {
            _ if list.is_some() => {}
            ([], true) => field.element_names = vec!["real".into(), "imaginary".into()],
            ([only], false) => field.element_names = labels(only).unwrap_or_default(),
            _ => {}
        }
        if tensor.is_complex {
            field.metadata.push(("dtype".into(), "complex64".into()));
        }
        // Lengths are left out, so that lists of different lengths are the same field.
        let axes = list.into_iter().chain(inner).map(|axis| json!(axis));
        let axes: Vec<_> = axes.map(without_blanks).collect();
        field.metadata.extend((!axes.is_empty()).then(|| ("axes".into(), json!(axes).to_string())));
        Some(Self { field, tensor, axis })
    }

    /// The packed values of some samples.
    pub fn column(&self, samples: Range<usize>) -> Column<'a> {
        let Tensor { axes, bytes, .. } = self.tensor;
        let Some(axis) = self.axis else {
            let Some(first) = axes.first() else {
                return Column { values: bytes[..].into(), ..Column::default() };
            };
            let values = [&(first.length as u32).to_le_bytes()[..], bytes].concat();
            return Column {
                lengths: vec![values.len() as u32],
                values: values.into(),
                ..Column::default()
            };
        };
        let planes: usize = axes[..axis].iter().map(|axis| axis.length).product();
        let plane = bytes.len() / planes;
        let run = plane / axes[axis].length;
        let mut values = Vec::with_capacity(samples.len() * planes * run);
        for sample in samples {
            bytes.chunks(plane).for_each(|it| values.extend_from_slice(&it[sample * run..][..run]));
        }
        Column { values: values.into(), ..Column::default() }
    }
}

/// No number, one, or one per element. `None` for anything else.
fn scale(stated: Option<&Json>, ty: &Type) -> Option<Vec<f64>> {
    match stated {
        None => Some(Vec::new()),
        Some(Json::Array(numbers)) if numbers.len() == ty.element_count() => {
            numbers.iter().map(Json::as_f64).collect()
        }
        Some(number) => Some(vec![number.as_f64()?]),
    }
}

fn labels(axis: &Axis) -> Option<Vec<String>> {
    let values = axis.coordinate.as_ref()?.values.as_ref().filter(|it| it.len() == axis.length)?;
    values.iter().map(|value| value.as_str().map(str::to_owned)).collect()
}

/// An axis as JSON, without its length and the keys that say nothing.
pub(super) fn without_blanks(mut axis: Json) -> Json {
    let says_something =
        |key: &String, value: &mut Json| key != "length" && !value.is_null() && *value != json!({});
    if let Some(Json::Object(coordinate)) = axis.get_mut("coordinate") {
        coordinate.retain(says_something);
    }
    if let Json::Object(axis) = &mut axis {
        axis.retain(says_something);
    }
    axis
}
