//! What an export tells its caller.

use std::path::{Path, PathBuf};

use ca3_core::Hash;
use ca3_format::Notes;
use ca3_timesync::Summary;
use serde::Serialize;

use crate::Outline;
use crate::work::{Failure, VideoSummary, Work};

/// What an export wrote.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ExportReport {
    /// The target.
    pub target: String,
    /// The export's folder.
    pub out: PathBuf,
    /// In the export's order. Of an append, only the new ones.
    pub recordings: Vec<ExportedRecording>,
    /// The recordings that `keep-going` left out. Each is among the losses too.
    pub failures: Vec<Failure>,
    /// The files that `delete-source` removed.
    pub deleted: Vec<PathBuf>,
    /// With `dry-run`, what would be written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preview: Option<Preview>,
    /// What concerns no one recording.
    #[serde(flatten)]
    pub notes: Notes,
}

/// One recording of an export.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ExportedRecording {
    /// Its name in the export.
    pub name: String,
    /// The input that held it.
    pub source: PathBuf,
    /// Its content hash; with a choice of streams, that of the subset.
    pub hash: Hash,
    /// Whether the export was read back and gave that hash.
    pub verified: bool,
    /// Whether an earlier command had written it.
    pub resumed: bool,
    /// How well its streams aligned.
    pub timesync: Summary,
    /// How each camera's video was made.
    pub videos: Vec<VideoSummary>,
    /// What the recipe made of it, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recipe: Option<Outline>,
    /// What the user should hear about it.
    #[serde(flatten)]
    pub notes: Notes,
}

/// What an export would write.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Preview {
    /// The recordings to be written, in the export's order.
    pub recordings: Vec<RecordingPreview>,
    /// How many inputs the export holds already.
    pub already_exported: usize,
    /// The features that the target fixes for the dataset, in words.
    pub features: Vec<String>,
}

/// One recording of a [`Preview`].
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct RecordingPreview {
    /// Its name in the export.
    pub name: String,
    /// The input that holds it.
    pub source: PathBuf,
    /// The episodes or takes that it becomes.
    pub episodes: usize,
    /// How well its streams align.
    pub timesync: Summary,
    /// What becomes of each camera.
    pub videos: Vec<VideoPreview>,
    /// What the recipe makes of it, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recipe: Option<Outline>,
    /// An estimate of its size, which takes no compression of signals into account.
    pub bytes: u64,
    /// What the user should hear about it.
    #[serde(flatten)]
    pub notes: Notes,
}

/// What becomes of one camera.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct VideoPreview {
    /// The camera's stream.
    pub stream: String,
    /// The rows of its videos.
    pub rows: u64,
    /// Those that go through an encoder.
    pub reencoded: u64,
    /// Why the first of those has to.
    pub reason: Option<String>,
    /// If JPEGs are to be encoded that `--video copy` takes as they are, an estimate of the bytes that it saves.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub copy_saves: Option<u64>,
}

impl ExportReport {
    pub(super) fn new(target: &str, out: &Path) -> Self {
        Self {
            target: target.to_owned(),
            out: out.to_owned(),
            recordings: Vec::new(),
            failures: Vec::new(),
            deleted: Vec::new(),
            preview: None,
            notes: Notes::default(),
        }
    }

    pub(super) fn add(&mut self, notes: &Notes, failures: Vec<Failure>) {
        self.notes.extend(notes.clone());
        self.notes.losses.extend(failures.iter().map(Failure::as_loss));
        self.failures = failures;
    }
}

impl ExportedRecording {
    pub(super) fn new(work: &Work, hash: Hash) -> Self {
        Self {
            name: work.name.clone(),
            source: work.shown_path(),
            hash,
            verified: false,
            resumed: false,
            timesync: work.summary.clone(),
            videos: Vec::new(),
            recipe: work.outline(),
            notes: work.all_notes(),
        }
    }
}
