//! What a target plans for, and writes about, all the recordings of an export together.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Mutex;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::{ExportOptions, Files, Manifest, Result, Rule, Rules, locked};

/// What is fixed before anything is written.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DatasetPlan {
    /// What all recordings share.
    pub shared: Json,
    /// What each one gets for itself, in the order of the surveys.
    pub parts: Vec<Json>,
    /// What the user should hear about the dataset.
    pub warnings: Vec<String>,
    /// The features that all recordings have, in words, for a dry run.
    pub features: Vec<String>,
}

impl DatasetPlan {
    /// A plan with no warning.
    pub fn new(shared: Json, parts: Vec<Json>) -> Self {
        Self { shared, parts, warnings: Vec::new(), features: Vec::new() }
    }
}

/// An episode's place in its dataset and in its recording.
#[doc(hidden)]
pub struct EpisodePlace {
    /// Its number in the dataset.
    pub number: u64,
    /// The dataset's number of its first row.
    pub first_index: u64,
    /// Its rows in the recording's timesync table.
    pub rows: Range<usize>,
}

/// The recordings of an export, written and perhaps not yet in their final places.
pub trait Members: Sync {
    /// How many there are.
    fn count(&self) -> usize;

    /// The manifest of one.
    fn manifest(&self, recording: usize) -> Result<Manifest>;

    /// Where a file of one can be read. From an object store it is fetched.
    fn file(&self, recording: usize, path: &str) -> Result<PathBuf>;
}

impl dyn Members + '_ {
    /// The manifests in order, of which a few at a time are read side by side.
    pub fn manifests(&self) -> impl Iterator<Item = Result<Manifest>> + Send + '_ {
        let (count, wave) = (self.count(), 16 * rayon::current_num_threads());
        (0..count).step_by(wave).flat_map(move |first| {
            let recordings = (first..count.min(first + wave)).into_par_iter();
            recordings.map(|recording| self.manifest(recording)).collect::<Vec<_>>()
        })
    }
}

/// An export whose recordings are all written.
#[non_exhaustive]
pub struct Dataset<'a> {
    /// Where its own files are created.
    pub files: &'a Files,
    /// The options.
    pub options: &'a ExportOptions,
    /// The plan.
    pub plan: &'a DatasetPlan,
    /// Its recordings.
    pub members: &'a dyn Members,
    /// Whether the recordings' own folders go to an archive.
    #[doc(hidden)]
    pub is_archived: bool,
    rules: Mutex<Rules>,
}

impl<'a> Dataset<'a> {
    #[doc(hidden)]
    pub fn new(
        files: &'a Files,
        options: &'a ExportOptions,
        plan: &'a DatasetPlan,
        members: &'a dyn Members,
    ) -> Self {
        Self { files, options, plan, members, is_archived: false, rules: Mutex::default() }
    }

    /// Records that the dataset's own files follow a corrected rule. Call it only where that changed them.
    pub fn apply(&self, rule: Rule) {
        locked(&self.rules).add(rule);
    }

    /// The rules applied so far.
    pub fn rules(&self) -> Rules {
        locked(&self.rules).clone()
    }

    /// The recordings' manifests in order.
    pub fn manifests(&self) -> impl Iterator<Item = Result<Manifest>> + Send + '_ {
        self.members.manifests()
    }
}
