//! Why frames go through an encoder.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Why frames go through an encoder. A record stores it as its words.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum EncodingReason {
    /// Only that the camera sent JPEGs, which `--video copy` takes as they are.
    #[serde(rename = "it is made of jpeg images")]
    JpegImages,
    /// Any other.
    #[serde(untagged)]
    Other(String),
}

impl fmt::Display for EncodingReason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
