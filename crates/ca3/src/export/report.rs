use std::path::PathBuf;

use ca3_core::Hash;
use ca3_format::{Notes, Video};
use ca3_timesync::Summary;
use serde::Serialize;

/// What an export wrote.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ExportReport {
    /// The target.
    pub target: String,
    /// The export's folder.
    pub out: PathBuf,
    /// In the export's order.
    pub recordings: Vec<ExportedRecording>,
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
    /// How well its streams aligned.
    pub timesync: Summary,
    /// How each camera's video was made.
    pub videos: Vec<VideoSummary>,
    /// What the user should hear about it.
    #[serde(flatten)]
    pub notes: Notes,
}

/// How one camera's aligned video was made. Each row is counted once.
#[derive(Debug, Clone, Serialize)]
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
