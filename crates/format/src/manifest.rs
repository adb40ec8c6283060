use std::path::Path;

use ca3_core::Catalog;
use ca3_timesync::Plan;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::paths::joined;
use crate::{AtPath, Content, Error, FileRecord, Result, Video, document};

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
    /// Its cameras' aligned videos.
    pub videos: Vec<Video>,
    /// What the target needs to read and check its own files.
    pub details: Json,
    /// Its files. Empty in a manifest that is kept inside one of them.
    pub files: Vec<FileRecord>,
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

    /// Its bytes, which are UTF-8.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        document::to_bytes(self, self.path().as_ref())
    }

    /// Parses and checks a manifest. `path` is what errors call it.
    pub fn parse(bytes: &[u8], path: &Path) -> Result<Self> {
        let mut manifest: Self = document::parse(bytes, path)?;
        manifest.catalog = manifest.catalog.checked().at(path)?;
        let Self { catalog, content, .. } = &manifest;
        if (catalog.streams.len(), catalog.attachments.len())
            != (content.streams.len(), content.attachments.len())
        {
            return Err(Error::file(
                path,
                "it is damaged: its hashes are not those of its streams and attachments",
            ));
        }
        Ok(manifest)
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
