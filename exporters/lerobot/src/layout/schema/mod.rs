//! The features of a dataset, and where their values come from.

mod columns;
mod compare;
mod mapping;
mod named;
pub(crate) mod names;
mod parts;

use arrow_schema::DataType;
use ca3_core::{Scalar, arrays};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

pub(crate) use columns::{Column, Origin};
pub(crate) use named::Slice;

/// What all recordings of a dataset have in common.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Schema {
    pub(crate) cameras: Vec<Camera>,
    pub(crate) signals: Vec<Signal>,
    pub(crate) features: Vec<Feature>,
}

/// A frames stream, which is a feature of its own.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Camera {
    pub(crate) stream: String,
    /// What ends the names of its `ca3.*` columns.
    pub(crate) label: String,
    pub(crate) feature: String,
    /// Height and width, upright.
    pub(crate) size: [u32; 2],
    /// Whether it goes into the data files as images, and not into a video.
    pub(crate) is_depth: bool,
    /// Whether those are TIFF of floats, and not 16-bit PNG.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) floats: bool,
    /// Entries of the feature's `info` that the frames do not show.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub(crate) info: Map<String, Json>,
}

/// A signal stream with values in the rows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Signal {
    pub(crate) stream: String,
    /// What ends the names of its `ca3.*` columns.
    pub(crate) label: String,
    pub(crate) parts: Vec<Part>,
    /// Whether a row's values are made from several samples.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) blended: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) on_change: bool,
    /// Whether it was a LeRobot feature before.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) kept: bool,
    /// If it is a recipe's feature, what that is made of.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) slices: Vec<Slice>,
}

/// A field, or a member of a struct field, with a fixed number of elements.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Part {
    /// The field's name, then those of the members.
    pub(crate) path: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) dtype: Dtype,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) shape: Vec<u32>,
    /// None, or one for each element of one sample.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) names: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) unit: Option<String>,
    /// Whether the unit is the source's own text and no UCUM code.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) unit_unknown: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) frame: Option<String>,
    /// The samples side by side in a row, where it is aligned by `window`.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) slots: Option<u32>,
    /// Whether its values are task numbers, as GR00T's annotations are.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) task_numbers: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Part {
    pub(crate) fn name(&self) -> String {
        self.path.join(".")
    }

    /// The elements of one sample.
    pub(crate) fn elements(&self) -> usize {
        self.shape.iter().fold(1, |count, &length| count.saturating_mul(length as usize))
    }

    /// The elements of one row.
    pub(crate) fn width(&self) -> usize {
        self.elements().saturating_mul(self.slots.unwrap_or(1) as usize)
    }
}

/// A column made of parts side by side.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Feature {
    pub(crate) name: String,
    /// Positions among the signals, and among that signal's parts.
    pub(crate) parts: Vec<(usize, usize)>,
    /// Its entry in the `modality.json` of the dataset that it came from.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) modality: Option<Json>,
}

/// The type of a feature's elements, under LeRobot's name.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Dtype {
    #[default]
    Float32,
    Float64,
    Bool,
    Int8,
    Int16,
    Int32,
    Int64,
    Uint8,
    Uint16,
    Uint32,
    Uint64,
    String,
    Image,
}

impl Dtype {
    const SCALARS: [(Self, Scalar); 11] = [
        (Self::Float32, Scalar::F32),
        (Self::Float64, Scalar::F64),
        (Self::Bool, Scalar::Bool),
        (Self::Int8, Scalar::I8),
        (Self::Int16, Scalar::I16),
        (Self::Int32, Scalar::I32),
        (Self::Int64, Scalar::I64),
        (Self::Uint8, Scalar::U8),
        (Self::Uint16, Scalar::U16),
        (Self::Uint32, Scalar::U32),
        (Self::Uint64, Scalar::U64),
    ];

    /// The type that holds a scalar exactly.
    fn of(scalar: Scalar) -> Self {
        Self::SCALARS.iter().find(|pair| pair.1 == scalar).map_or(Self::Float32, |pair| pair.0)
    }

    pub(crate) fn scalar(self) -> Option<Scalar> {
        Self::SCALARS.iter().find(|pair| pair.0 == self).map(|pair| pair.1)
    }

    pub(crate) fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub(crate) fn arrow(self) -> DataType {
        let member = |name, ty| arrow_schema::Field::new(name, ty, true);
        match (self, self.scalar()) {
            (_, Some(scalar)) => arrays::data_type(&scalar.into()),
            (Self::Image, _) => DataType::Struct(
                vec![member("bytes", DataType::Binary), member("path", DataType::Utf8)].into(),
            ),
            _ => DataType::Utf8,
        }
    }
}

impl Schema {
    /// Whether a schema that was read from a file is one that the rest of this crate can act on.
    pub(crate) fn is_sound(&self) -> bool {
        let is_sound = |part: &Part| !part.path.is_empty() && (1..=1 << 26).contains(&part.width());
        let is_whole = |it: &Feature| self.parts_of(it).count() == it.parts.len().max(1);
        self.signals
            .iter()
            .all(|signal| !signal.parts.is_empty() && signal.parts.iter().all(is_sound))
            && self.features.iter().all(is_whole)
    }

    /// The parts of a feature, with their signals.
    pub(crate) fn parts_of<'a>(
        &'a self,
        feature: &'a Feature,
    ) -> impl Iterator<Item = (&'a Signal, &'a Part)> + Clone {
        feature.parts.iter().filter_map(|&(signal, part)| {
            let signal = self.signals.get(signal)?;
            Some((signal, signal.parts.get(part)?))
        })
    }

    pub(crate) fn feature(&self, name: &str) -> Option<&Feature> {
        self.features.iter().find(|feature| feature.name == name)
    }
}
