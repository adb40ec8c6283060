//! How an imported file's objects are built. The importer states that in the metadata, beside their values.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// What comes before an object's path in the key of its [`Node`].
pub(crate) const NODE: &str = "nwb.object:";
/// The metadata of a stream that was one object.
pub(crate) const PATH: &str = "nwb.path";
pub(crate) const TYPE: &str = "nwb.type";
/// A unit as the file spelled it.
pub(crate) const UNIT: &str = "nwb.unit";
/// The time columns with the floats that the ticks, and the ends of intervals, were made from.
pub(crate) const SECONDS: &str = "seconds";
pub(crate) const END_SECONDS: &str = "end_seconds";
pub(crate) const TEXT: &str = "text";
pub(crate) const REFERENCE: &str = "reference";
/// A stream of one of these types needs no node, unless it has attributes besides [`PROSE`].
pub(crate) const PLAIN_TYPES: [&str; 7] = [
    "TimeSeries",
    "ElectricalSeries",
    "SpatialSeries",
    "AnnotationSeries",
    "IntervalSeries",
    "ImageSeries",
    "TimeIntervals",
];
pub(crate) const PROSE: [&str; 2] = ["description", "comments"];

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Node {
    pub is: Nature,
    /// The nearest of NWB's own types.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub ty: Option<String>,
    /// Its type, if that is an extension's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extension: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub attributes: BTreeMap<String, Form>,
    /// The columns of a table.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub columns: Option<Vec<String>>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Nature {
    #[default]
    Group,
    Link,
    /// Its value is in the metadata.
    Dataset(Form),
    /// Its packed values are the attachment with the name of its path.
    Attached(Form),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Form {
    /// [`TEXT`], [`REFERENCE`] or the name of a scalar. Empty for records.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub of: String,
    /// The names and scalars of a record.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<(String, String)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shape: Vec<u64>,
}

impl Node {
    pub fn is_a(&self, ty: &str) -> bool {
        self.ty.as_deref() == Some(ty)
    }
}

impl Form {
    pub fn new(of: &str, shape: &[u64]) -> Self {
        Self { of: of.to_owned(), members: Vec::new(), shape: shape.to_vec() }
    }
}

/// The key of an attribute's value, given that of its object.
pub(crate) fn key_of(object: &str, attribute: &str) -> String {
    if object.is_empty() { attribute.to_owned() } else { format!("{object}/{attribute}") }
}

pub(crate) fn lookup<'a>(pairs: &'a [(String, String)], key: &str) -> Option<&'a str> {
    pairs.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
}
