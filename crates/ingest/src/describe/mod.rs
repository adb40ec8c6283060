//! What a user says about a stream, where its file leaves that out. It becomes part of the recording.
//!
//! `recording.toml` says it while a folder is read. [`Described`] says it of a recording in any format.

mod groups;
mod missing;
mod recording;
mod stream;
pub mod values;

use std::collections::BTreeMap;

use ca3_core::Role;
use serde::Deserialize;

use self::missing::Sentinels;
pub use self::recording::Described;
use self::values::{PerField, Quaternion, Word};

/// What is said about one stream.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Description {
    units: PerField<String>,
    vectors: BTreeMap<String, Vec<String>>,
    quaternions: BTreeMap<String, Quaternion>,
    role: PerField<Word<Role>>,
    frame: PerField<String>,
    on_change: Option<bool>,
    clock: Option<String>,
    missing: PerField<Sentinels>,
}

impl Description {
    /// Its keys.
    pub const KEYS: &[&str] =
        &["units", "vectors", "quaternions", "role", "frame", "on_change", "clock", "missing"];
}

/// A description does not fit its stream.
#[derive(Debug)]
pub struct Misdescribed {
    /// The stream's name.
    pub stream: String,
    /// One of [`Description::KEYS`].
    pub key: &'static str,
    /// What is wrong, and what to do.
    pub problem: String,
}

/// A key of a description, and what is wrong with it.
type Fault = (&'static str, String);

/// The words that say what a column measures, which settle units such as `g`.
pub fn quantity(stream: &str, field: &str, column: &str) -> String {
    let letters: String = column.to_lowercase().chars().filter(|c| c.is_alphabetic()).collect();
    let implied = if ["ax", "ay", "az"].contains(&letters.as_str()) { "acceleration" } else { "" };
    format!("{stream} {field} {column} {implied}")
}
