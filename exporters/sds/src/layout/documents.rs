//! The control documents: the root names a snapshot, which names pages, which name shards.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::layout::record::Metadata;

pub(crate) const LAYOUT_VERSION: &str = "0.1";
pub(crate) const ROOT: &str = "root.json";
pub(crate) const ANNOTATIONS: &str = "annotations";
pub(crate) const RECORD_CODEC: &str = "safetensors";
pub(crate) const SHARD_FORMAT: &str = "array_record";

pub(crate) trait Document: Serialize + serde::de::DeserializeOwned {
    const FORMAT: &str;

    /// With sorted keys and an indent of two, as the format's own writer has it.
    fn to_text(&self) -> serde_json::Result<String> {
        let mut json = serde_json::to_value(self)?;
        json["format"] = Self::FORMAT.into();
        json["layout_version"] = LAYOUT_VERSION.into();
        Ok(format!("{json:#}\n"))
    }

    fn parse(bytes: &[u8]) -> Result<Self, String> {
        let json: Json = crate::layout::record::parse(bytes)?;
        let (format, version) = (&json["format"], &json["layout_version"]);
        if format != Self::FORMAT || version != LAYOUT_VERSION {
            let wanted = Self::FORMAT;
            return Err(format!(
                "it is {format} {version}, and only {wanted} {LAYOUT_VERSION} is read"
            ));
        }
        Self::deserialize(json).map_err(|error| format!("it is damaged ({error}); restore it"))
    }
}

/// A file, by its path from the root.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Object {
    pub path: String,
    pub stored_bytes: u64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Named {
    pub name: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Root {
    pub dataset_id: String,
    #[serde(default)]
    pub metadata: Metadata,
    pub min_reader_version: Option<String>,
    pub record_codec: Named,
    pub shard_format: Named,
    pub snapshot: Object,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Snapshot {
    pub snapshot_id: String,
    pub record_count: u64,
    pub shard_count: u64,
    pub stored_bytes: u64,
    pub manifests: Vec<PageEntry>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct PageEntry {
    pub first_ordinal: u64,
    pub record_count: u64,
    pub shard_count: u64,
    pub stored_bytes: u64,
    pub object: Object,
}

/// What the format calls a manifest.
#[derive(Serialize, Deserialize)]
pub(crate) struct Page {
    pub first_ordinal: u64,
    pub record_count: u64,
    pub shards: Vec<ShardEntry>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ShardEntry {
    pub first_ordinal: u64,
    pub record_count: u64,
    pub data: Object,
    pub metadata: Object,
    /// In a view, the records that it takes from the shard.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record_indices: Option<Vec<u64>>,
}

impl Document for Root {
    const FORMAT: &str = "signal-dataset.dataset";
}

impl Document for Snapshot {
    const FORMAT: &str = "signal-dataset.snapshot";
}

impl Document for Page {
    const FORMAT: &str = "signal-dataset.manifest";
}
