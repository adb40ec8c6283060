//! The columns of the data files.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow_schema::{DataType, Field};
use serde::{Deserialize, Serialize};

use super::names::{INDEX_PREFIX, ROW, ROW_TIME, STANDARD, TIME_PREFIX, VALID_PREFIX};
use super::{Dtype, Feature, Part, Schema, Signal, is_default};

/// One column of the data files.
#[derive(Debug, Clone)]
pub(crate) struct Column {
    pub(crate) name: String,
    pub(crate) dtype: Dtype,
    /// Elements per row. A single one is stored as a scalar, which LeRobot insists on.
    pub(crate) width: usize,
    /// The mask columns, and the stretches of them, that flag its elements in turn.
    pub(crate) masks: Vec<(String, Range<usize>)>,
    /// The streams behind its elements, each with the end of its stretch.
    pub(crate) streams: Vec<(String, usize)>,
}

impl Column {
    fn new(name: impl Into<String>, dtype: Dtype, width: usize, stream: Option<&String>) -> Self {
        let streams = stream.map(|stream| (stream.clone(), width)).into_iter().collect();
        Self { name: name.into(), dtype, width, masks: Vec::new(), streams }
    }

    pub(crate) fn is_numeric(&self) -> bool {
        self.dtype.scalar().is_some()
    }

    /// The stream that an element comes from.
    pub(crate) fn stream_of(&self, element: usize) -> Option<&str> {
        self.streams.iter().find(|(_, end)| element < *end).map(|(stream, _)| stream.as_str())
    }

    pub(crate) fn arrow(&self) -> Field {
        let element = self.dtype.arrow();
        let ty = match self.width {
            1 => element,
            width => DataType::FixedSizeList(
                Arc::new(Field::new_list_field(element, true)),
                width as i32,
            ),
        };
        Field::new(&self.name, ty, true)
    }
}

/// What the entry of a `ca3.valid.*` feature says about its stream. It is enough to rebuild the
/// stream from the rows, and LeRobot's tools carry it along.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Origin {
    pub(crate) stream: String,
    /// For a camera, its feature.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) camera: Option<String>,
    /// For a signal, its parts, in the order of the mask.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) fields: Vec<Placed>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) blended: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) on_change: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) kept: bool,
}

/// A part, with each feature that holds it and the element at which it starts there.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Placed {
    #[serde(flatten)]
    pub(crate) part: Part,
    pub(crate) at: Vec<(String, usize)>,
}

impl Schema {
    /// The columns in their order: features, depth, LeRobot's own, then `ca3.*`.
    pub(crate) fn columns(&self) -> Vec<Column> {
        let starts: Vec<_> = self.signals.iter().map(Signal::starts).collect();
        let mut columns: Vec<_> =
            self.features.iter().map(|feature| self.column(feature, &starts)).collect();
        let depth = self.cameras.iter().filter(|camera| camera.is_depth);
        columns.extend(depth.map(|it| Column::new(&it.feature, Dtype::Image, 1, Some(&it.stream))));
        columns.extend(STANDARD.iter().chain(&[ROW, ROW_TIME]).map(|&name| {
            let dtype = if name == "timestamp" { Dtype::Float32 } else { Dtype::Int64 };
            Column::new(name, dtype, 1, None)
        }));
        let cameras = self.cameras.iter().map(|camera| (&camera.stream, &camera.label, 1, true));
        let signals =
            self.signals.iter().map(|it| (&it.stream, &it.label, it.width(), !it.is_named()));
        for (stream, label, width, has_samples) in cameras.chain(signals) {
            let own = |prefix, dtype, width| {
                Column::new(format!("{prefix}{label}"), dtype, width, Some(stream))
            };
            if has_samples {
                columns.push(own(TIME_PREFIX, Dtype::Int64, 1));
                columns.push(own(INDEX_PREFIX, Dtype::Int64, 1));
            }
            columns.push(own(VALID_PREFIX, Dtype::Uint8, width));
        }
        columns
    }

    /// `starts` are the [`Signal::starts`] of each signal.
    fn column(&self, feature: &Feature, starts: &[Vec<usize>]) -> Column {
        let mut column = Column::new(&feature.name, Dtype::Float32, 0, None);
        for (&(at, position), (signal, part)) in feature.parts.iter().zip(self.parts_of(feature)) {
            let start = starts[at][position];
            let mask = format!("{VALID_PREFIX}{}", signal.label);
            column.dtype = part.dtype;
            column.width += part.width();
            column.masks.push((mask, start..start + part.width()));
            column
                .streams
                .extend(signal.slices.iter().map(|it| (it.stream.clone(), it.elements.end)));
            column.streams.push((signal.stream.clone(), column.width));
        }
        column
    }

    /// The names of a feature's elements. `None` for one that came from LeRobot without any.
    pub(crate) fn element_names(&self, feature: &Feature) -> Option<Vec<String>> {
        let parts = self.parts_of(feature);
        let (first, first_part) = parts.clone().next()?;
        if first.kept && first_part.names.is_empty() && feature.parts.len() == 1 {
            return None;
        }
        let mut counts = HashMap::<_, usize>::new();
        parts.clone().for_each(|(signal, _)| *counts.entry(&signal.stream).or_default() += 1);
        let mixed = counts.len() > 1;
        let names = parts.flat_map(|(signal, part)| {
            let prefix = if mixed { format!("{}.", signal.label) } else { String::new() };
            let alone = counts[&signal.stream] == 1;
            part.element_names(alone).into_iter().map(move |name| format!("{prefix}{name}"))
        });
        Some(names.collect())
    }

    /// What is said about each signal.
    pub(crate) fn origins(&self) -> Vec<Origin> {
        let unplaced = |Signal { stream, parts, blended, on_change, kept, .. }| {
            let fields = parts.into_iter().map(|part| Placed { part, at: Vec::new() }).collect();
            Origin { stream, camera: None, fields, blended, on_change, kept }
        };
        let mut origins: Vec<_> = self.signals.iter().cloned().map(unplaced).collect();
        for feature in &self.features {
            let mut start = 0;
            for (&(signal, at), (_, part)) in feature.parts.iter().zip(self.parts_of(feature)) {
                origins[signal].fields[at].at.push((feature.name.clone(), start));
                start += part.width();
            }
        }
        origins
    }
}

impl Signal {
    /// The element of its mask at which each part starts.
    fn starts(&self) -> Vec<usize> {
        let advance =
            |end: &mut usize, part: &Part| Some(std::mem::replace(end, *end + part.width()));
        self.parts.iter().scan(0, advance).collect()
    }

    /// The elements of its mask.
    pub(crate) fn width(&self) -> usize {
        self.parts.iter().map(Part::width).sum()
    }

    pub(crate) fn element_names(&self) -> Vec<String> {
        self.parts.iter().flat_map(|part| part.element_names(self.parts.len() == 1)).collect()
    }
}

impl Part {
    /// A name for each element of a row. A part that stands `alone` adds nothing to its own names.
    pub(crate) fn element_names(&self, alone: bool) -> Vec<String> {
        let field = self.name();
        let name = |element: usize| match self.names.get(element) {
            Some(name) if alone => name.clone(),
            Some(name) => format!("{field}.{name}"),
            None if self.shape.is_empty() => field.clone(),
            None => format!("{field}.{element}"),
        };
        let in_slot = |at: usize| match self.slots {
            Some(_) => format!("{}[{}]", name(at % self.elements()), at / self.elements()),
            None => name(at),
        };
        (0..self.width()).map(in_slot).collect()
    }
}
