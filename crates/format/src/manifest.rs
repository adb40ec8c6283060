//! What a target is told of a recording that it wrote. `ca3-archive` stores and checks it.

use std::ops::Range;
use std::path::{Path, PathBuf};

use ca3_core::{Catalog, Hash};
use ca3_media::VideoRecord;
use ca3_timesync::Plan;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::paths::joined;
use crate::{Error, FileRecord, Result, Rules, existing};

/// Everything about one exported recording that its data files do not hold.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Manifest {
    /// The target, as `--to` names it.
    pub target: String,
    /// The recording's safe name.
    pub name: String,
    /// The folder of its manifest, timesync files and side data, under the export's root.
    pub folder: String,
    /// Its content hash, and the hashes of its parts.
    pub content: Content,
    /// What `--lossy` left out. The recording can be rebuilt only if this is empty.
    pub omitted: Vec<String>,
    /// Its descriptors.
    #[serde(with = "ca3_core::json")]
    pub catalog: Catalog,
    /// Every decision behind its rows.
    pub plan: Plan,
    /// The recipe of its view, and every decision that it made.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recipe: Option<ca3_recipe::Applied>,
    /// The corrected rules that its files follow.
    #[serde(default, skip_serializing_if = "Rules::is_empty")]
    pub rules: Rules,
    /// Its cameras' aligned videos.
    pub videos: Vec<Video>,
    /// What the target needs to read and check its own files.
    pub details: Json,
    /// Its files. Empty in a manifest that is kept inside one of them.
    pub files: Vec<FileRecord>,
    /// Where its `folder` is read, if that is in an archive and not under the export's root.
    #[doc(hidden)]
    #[serde(skip)]
    pub archived_at: Option<PathBuf>,
}

/// A recording's content hash, with the finer hashes that say where a copy of it differs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Content {
    /// The content hash.
    pub hash: Hash,
    /// Each stream, in catalog order.
    pub streams: Vec<StreamContent>,
    /// The hash of each attachment's bytes, in catalog order.
    pub attachments: Vec<Hash>,
}

/// What one stream holds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StreamContent {
    /// How many samples.
    pub samples: u64,
    /// The stream's hash.
    pub hash: Hash,
    /// The first eight hex digits of each column's hash.
    pub columns: Vec<String>,
    /// Sums by which a changed sample is found, in hex.
    pub locator: String,
}

/// The aligned videos of one camera.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Video {
    /// The camera's stream.
    pub stream: String,
    /// The feature that they are, where a recipe names one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub feature: Option<String>,
    /// Its MP4 files, in the order of the record's clips.
    pub clips: Vec<Clip>,
    /// What each is made of, and where every source packet is.
    pub record: VideoRecord,
}

impl Video {
    /// The name of its stream in the view.
    pub fn shown_as(&self) -> &str {
        self.feature.as_deref().unwrap_or(&self.stream)
    }
}

/// One MP4 file, whose frame `i` shows row `rows.start + i`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Clip {
    /// Its path under the export's root.
    pub path: String,
    /// The rows it shows.
    pub rows: Range<usize>,
}

impl Manifest {
    /// The name of its file in the recording's folder.
    pub const FILE_NAME: &str = "manifest.json";

    /// The manifest's own path under the export's root.
    pub fn path(&self) -> String {
        self.in_folder(Self::FILE_NAME)
    }

    /// The path under the export's root of a file in the recording's own folder.
    pub fn in_folder(&self, name: &str) -> String {
        joined(&self.folder, name)
    }

    /// The folder in which a path of the export at `root` is read, and the path from there.
    #[doc(hidden)]
    pub fn locate<'a>(&'a self, root: &'a Path, path: &'a str) -> (&'a Path, &'a str) {
        let within = || path.strip_prefix(&self.folder)?.strip_prefix('/');
        self.archived_at.as_deref().and_then(|at| Some((at, within()?))).unwrap_or((root, path))
    }

    /// A file in the recording's own folder, which must be there.
    #[doc(hidden)]
    pub fn existing(&self, root: &Path, name: &str) -> Result<PathBuf> {
        let path = self.in_folder(name);
        let (folder, path) = self.locate(root, &path);
        existing(folder, path)
    }

    /// The target's details, as the type it wrote.
    pub fn details<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.details)
            .map_err(|error| Error::file(self.path(), format!("it is damaged ({error})")))
    }

    /// The same manifest with its own folder as the root, for a file that was found without its export.
    pub fn rooted_at_folder(mut self) -> Self {
        let prefix = joined(&std::mem::take(&mut self.folder), "");
        let clips =
            self.videos.iter_mut().flat_map(|video| &mut video.clips).map(|clip| &mut clip.path);
        for path in clips.chain(self.files.iter_mut().map(|file| &mut file.path)) {
            *path = path.strip_prefix(&prefix).unwrap_or(path).to_owned();
        }
        self
    }
}
