//! What an attempt at some work leaves to say how it ended.

use std::collections::HashSet;

use ca3_archive::document::{self, Layout};
use ca3_core::Hash;
use ca3_format::{Error, FileRecord, Manifest, Notes, Result, Video};
use ca3_media::EncodingReason;
use serde::{Deserialize, Serialize};

use super::folder::{Output, attempt_folder};
use super::plan::Failure;
use super::{FAILURES, RECEIPTS};
use crate::store::{Durability, key};

/// A recording that is written. Of all attempts at one work, the first to store its receipt wins.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Receipt {
    pub work: String,
    pub attempt: String,
    /// Whether its files were synced before it was stored.
    pub durable: bool,
    /// Whether they were read back.
    pub checked: bool,
    /// Whether they hold the whole recording.
    pub complete: bool,
    pub hash: Hash,
    /// The layout of its manifest.
    #[serde(default, skip_serializing_if = "Layout::is_first")]
    pub needs: Layout,
    pub manifest: FileRecord,
    pub files: Vec<FileRecord>,
    pub videos: Vec<VideoSummary>,
    /// The [key](super::Work::footage_key) of its videos, if any was encoded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub footage: Option<Hash>,
    pub notes: Notes,
    /// Whether another command wrote it.
    #[serde(skip)]
    pub is_resumed: bool,
}

fn receipt_key(work: &str) -> String {
    key(RECEIPTS, &format!("{work}.json"))
}

fn failure_key(work: &str) -> String {
    key(FAILURES, &format!("{work}.json"))
}

impl Receipt {
    /// Where its files wait to be published.
    pub fn folder(&self) -> String {
        attempt_folder(&self.attempt)
    }

    /// Its files, and then its manifest.
    pub fn all_files(&self) -> impl Iterator<Item = &FileRecord> {
        self.files.iter().chain([&self.manifest])
    }

    pub fn keys(&self) -> Vec<String> {
        let folder = self.folder();
        self.all_files().map(|file| key(&folder, &file.path)).collect()
    }

    /// Stores it, and gives the winner.
    pub fn hand_in(self, output: &Output) -> Result<Self> {
        let key = receipt_key(&self.work);
        let durability = if self.durable { Durability::Synced } else { Durability::Cached };
        if output.create(&key, &document::to_bytes(&self, key.as_ref())?, durability)? {
            return Ok(self);
        }
        output.receipt(&self.work)?.ok_or_else(|| Error::missing(output.root().join(key)))
    }
}

impl Output {
    /// `None` also for one that a power cut has torn.
    pub fn receipt(&self, work: &str) -> Result<Option<Receipt>> {
        let key = receipt_key(work);
        let receipt = self
            .read(&key)?
            .and_then(|bytes| document::parse::<Receipt>(&bytes, key.as_ref()).ok());
        Ok(receipt.filter(|it| it.work == work).map(|it| Receipt { is_resumed: true, ..it }))
    }

    /// The ids of the works that have a receipt.
    pub fn reported(&self) -> Result<HashSet<String>> {
        let names = self.children(RECEIPTS)?;
        Ok(names.iter().filter_map(|name| name.strip_suffix(".json")).map(str::to_owned).collect())
    }

    pub fn remove_receipts<'a>(&self, works: impl Iterator<Item = &'a str>) -> Result<()> {
        self.remove(&works.map(receipt_key).collect::<Vec<_>>())
    }

    /// Tells the commit that a work was tried, and why it failed.
    pub fn record_failure(&self, work: &str, failure: &Failure) -> Result<()> {
        let key = failure_key(work);
        self.replace(&key, &document::to_bytes(failure, key.as_ref())?)
    }

    pub fn failure(&self, work: &str) -> Result<Option<Failure>> {
        self.document(&failure_key(work))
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
    /// If JPEGs were encoded that `--video copy` takes as they are, about how many bytes that would save.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copy_saves: Option<u64>,
}

impl VideoSummary {
    /// One for each of a recording's videos.
    pub(crate) fn all(manifest: &Manifest) -> Vec<Self> {
        manifest.videos.iter().map(|video| Self::of(video, manifest)).collect()
    }

    fn of(video: &Video, manifest: &Manifest) -> Self {
        let clips = || video.record.clips.iter();
        let reason = clips().find_map(|clip| clip.reason.as_ref());
        let copy_saves = (reason == Some(&EncodingReason::JpegImages)).then(|| {
            // The JPEGs are kept beside the videos, unless the export is lossy.
            let kept = video.clips.iter().filter(|_| manifest.omitted.is_empty());
            let paths: HashSet<_> = kept.map(|clip| &clip.path).collect();
            manifest.files.iter().filter(|it| paths.contains(&it.path)).map(|it| it.size).sum()
        });
        Self {
            stream: video.stream.clone(),
            copied: clips().map(|clip| clip.copied).sum(),
            repeated: clips().map(|clip| clip.repeated).sum(),
            reencoded: clips().map(|clip| clip.reencoded).sum(),
            reason: reason.map(ToString::to_string),
            copy_saves,
            longest_gop: clips().map(|clip| clip.longest_gop).max().unwrap_or(0),
        }
    }
}
