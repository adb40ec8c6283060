//! `ca3.json`, which finishes an export and pins its manifests through pages.

use std::path::Path;

use ca3_core::Hash;
use ca3_format::{Exported, Exporter, FileRecord, Files, Manifest, Result, document};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::registry;

pub(crate) const FILE_NAME: &str = "ca3.json";
pub(crate) const PAGES_FOLDER: &str = "ca3.pages";
const PAGE_RECORDINGS: usize = 1000;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Index {
    pub target: String,
    pub lossy: bool,
    pub recordings: usize,
    pub pages: Vec<FileRecord>,
    /// The files that belong to no one recording, in the order of their publication.
    pub files: Vec<FileRecord>,
}

#[derive(Serialize, Deserialize)]
struct Page {
    recordings: Vec<Listed>,
}

/// One recording of an export.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Listed {
    pub name: String,
    pub hash: Hash,
    pub manifest: FileRecord,
}

impl Index {
    /// Writes the pages and `ca3.json` under `root`.
    pub fn write(
        root: &Path,
        target: &str,
        lossy: bool,
        listed: &[Listed],
        files: Vec<FileRecord>,
    ) -> Result<Self> {
        let pages = Files::new(root);
        for (number, recordings) in listed.chunks(PAGE_RECORDINGS).enumerate() {
            save(
                &pages,
                &format!("{PAGES_FOLDER}/{number:06}.json"),
                &Page { recordings: recordings.to_vec() },
            )?;
        }
        let index = Self {
            target: target.to_owned(),
            lossy,
            recordings: listed.len(),
            pages: pages.measure()?,
            files,
        };
        save(&pages, FILE_NAME, &index).map(|()| index)
    }

    /// The index of the export at `root`; `None` if there is no finished export.
    pub fn read(root: &Path) -> Result<Option<Self>> {
        let path = root.join(FILE_NAME);
        path.is_file().then(|| document::read(&path)).transpose()
    }

    pub fn exporter(&self) -> Result<&'static dyn Exporter> {
        registry::exporter(&self.target)
    }

    /// Checks the target's files that describe the whole dataset.
    pub fn check_dataset(&self, root: &Path, listed: &[Listed]) -> Result<()> {
        let mut manifests = listed.iter().map(|listed| listed.read_manifest(root));
        self.exporter()?.check_dataset(root, &mut manifests)
    }

    pub fn listed(&self, root: &Path) -> Result<Vec<Listed>> {
        let mut listed = Vec::new();
        for page in &self.pages {
            listed.extend(pinned::<Page>(root, page)?.recordings);
        }
        if listed.len() != self.recordings {
            let problem = format!(
                "it counts {} recordings, and its pages list {}",
                self.recordings,
                listed.len()
            );
            return Err(ca3_format::Error::mismatch(root.join(FILE_NAME), problem));
        }
        Ok(listed)
    }
}

impl Listed {
    pub fn read_manifest(&self, root: &Path) -> Result<Manifest> {
        let (path, bytes) = self.manifest.read_document(root)?;
        Manifest::parse(&bytes, &path)
    }

    pub fn open(&self, exporter: &dyn Exporter, root: &Path) -> Result<Exported> {
        Exported::open(exporter, root, self.read_manifest(root)?)
    }
}

fn save(files: &Files, path: &str, document: &impl Serialize) -> Result<()> {
    files.write(path, document::to_bytes(document, path.as_ref())?)
}

fn pinned<T: DeserializeOwned>(root: &Path, file: &FileRecord) -> Result<T> {
    let (path, bytes) = file.read_document(root)?;
    document::parse(&bytes, &path)
}
