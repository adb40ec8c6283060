//! What an export holds: its records, their shards and the control documents.

pub(crate) mod array_record;
pub(crate) mod blank;
pub(crate) mod columns;
pub(crate) mod commit;
pub(crate) mod cut;
pub(crate) mod describe;
pub(crate) mod documents;
pub(crate) mod record;
pub(crate) mod tables;
pub(crate) mod windows;

use ca3_core::Hash;
use serde::{Deserialize, Serialize};

use self::documents::Object;

/// The manifest's `details`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Details {
    pub window_rows: usize,
    /// The name of both its shards.
    pub shard: Hash,
    pub records: u64,
    pub data_bytes: u64,
    pub metadata_bytes: u64,
}

impl Details {
    /// The data shard and the metadata shard.
    pub fn objects(&self) -> [Object; 2] {
        let shard = self.shard;
        [("data", self.data_bytes), ("metadata", self.metadata_bytes)].map(
            |(kind, stored_bytes)| Object {
                path: format!("objects/{kind}/{shard:.2}/{shard}.arrayrecord"),
                stored_bytes,
            },
        )
    }
}
