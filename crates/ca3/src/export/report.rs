use std::path::{Path, PathBuf};

use ca3_core::Hash;
use ca3_format::{Notes, Video};
use ca3_timesync::Summary;
use serde::{Deserialize, Serialize};

use super::Preview;
use super::survey::{Failed, Work};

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
    /// What the user should hear about it.
    #[serde(flatten)]
    pub notes: Notes,
}

/// A recording that could not be exported.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Failure {
    /// The name that it would have had.
    pub name: String,
    /// The input that holds it.
    pub source: PathBuf,
    /// What is wrong, and what to do.
    pub error: String,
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
            notes: work.all_notes(),
        }
    }
}

impl Failure {
    pub(super) fn of(failed: &Failed) -> Self {
        let source = failed.path.to_string_lossy().into_owned().into();
        Self { name: failed.name.clone(), source, error: failed.error.to_string() }
    }

    pub(super) fn as_loss(&self) -> String {
        format!("recording {} failed: {}", self.name, self.error)
    }
}

/// How one camera's aligned video was made. Each row is counted once.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct VideoSummary {
    /// The camera's stream.
    pub stream: String,
    /// Rows that show a source packet.
    pub copied: u64,
    /// Rows that show the row before again, exactly.
    pub repeated: u64,
    /// Rows that went through an encoder.
    pub reencoded: u64,
    /// Why the first of those had to.
    pub reason: Option<String>,
    /// The most frames from one keyframe to the next.
    pub longest_gop: u64,
}

impl VideoSummary {
    pub(super) fn of(video: &Video) -> Self {
        let clips = || video.record.clips.iter();
        Self {
            stream: video.stream.clone(),
            copied: clips().map(|clip| clip.copied).sum(),
            repeated: clips().map(|clip| clip.repeated).sum(),
            reencoded: clips().map(|clip| clip.reencoded).sum(),
            reason: clips().find_map(|clip| clip.reason.clone()),
            longest_gop: clips().map(|clip| clip.longest_gop).max().unwrap_or(0),
        }
    }
}
