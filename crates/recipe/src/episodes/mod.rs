//! Episodes: where they are [`marked`], what is known of them, and which rows of them are kept.

mod attributes;
mod cutter;
mod gaps;
mod idle;
mod labels;
mod marked;
mod markers;
mod pauses;
mod watching;

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

pub(crate) use self::cutter::Cutter;

/// The attribute that says what is done in an episode.
pub const TASK: &str = "task";
/// The attribute that says which part of the dataset an episode is in.
pub const SPLIT: &str = "split";

/// What is known of an episode: texts, numbers and flags by name.
pub type Attributes = BTreeMap<String, Json>;

/// An episode that is kept.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Episode {
    /// Never empty.
    pub rows: Range<usize>,
    /// Its rows before `shift` and `trim-idle` took some.
    pub marked: Range<usize>,
    /// The times of the first and the last of those, in seconds from the recording's first sample.
    pub seconds: [f64; 2],
    /// How many of the rows that it lost were idle.
    pub idle_rows: usize,
    /// The sample of the episodes stream that marks it.
    pub interval: Option<u64>,
    /// What is known of it.
    pub attributes: Attributes,
    /// The tasks that the recipe names, each with the row of the episode at which it begins.
    pub tasks: Vec<(usize, String)>,
}

/// An episode that is left out of the rows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Dropped {
    /// Empty if no row falls in it.
    pub rows: Range<usize>,
    /// As [`Episode::seconds`].
    pub seconds: [f64; 2],
    /// What is known of it.
    pub attributes: Attributes,
    /// The key of `[episode]` or `[stream]` that left it out.
    pub by: String,
    /// Why, in words.
    pub reason: String,
}

/// A line of the table of episodes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Line {
    /// Its number in the file, for messages.
    #[serde(skip)]
    pub number: u64,
    /// In nanoseconds from the recording's first sample.
    pub start_ns: Option<i64>,
    /// The same.
    pub end_ns: Option<i64>,
    /// Its other cells that are not empty, by heading.
    pub cells: BTreeMap<String, String>,
}

/// A value as text: a text without its quotes, and anything else as JSON has it.
pub fn text_of(value: &Json) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// The order of splits: `train`, and then the others by name.
pub fn split_rank(name: &str) -> (bool, &str) {
    (name != "train", name)
}

impl Episode {
    /// The split that it is in, if the dataset has any.
    pub fn split(&self) -> Option<&str> {
        self.attributes.get(SPLIT)?.as_str()
    }

    /// The same where its first row has another number.
    pub(crate) fn moved_to(&self, start: usize) -> Self {
        let rows = start..start + self.rows.len();
        Self { marked: rows.clone(), rows, ..self.clone() }
    }
}
