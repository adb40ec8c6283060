//! `ca3.json`, which finishes an export and pins its manifests through pages.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use ca3_archive::{Exported, document};
use ca3_core::Hash;
use ca3_format::{
    Error, Exporter, FileRecord, Files, Manifest, Members, Result, Revision, Rules, existing,
    locked,
};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::archive::{self, Archived, Label};
use crate::options::OptionValues;
use crate::store::{self, Local, Store};

pub(crate) const FILE_NAME: &str = "ca3.json";
pub(crate) const PAGES_FOLDER: &str = "ca3.pages";
pub(crate) const PAGE_RECORDINGS: usize = 1000;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Index {
    #[serde(skip_serializing)]
    pub layout: document::Layout,
    pub target: String,
    pub lossy: bool,
    /// Whether the recordings' own folders are in an archive.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub archived: bool,
    /// Those that decide the bytes, that all recordings share, and that are not at their default.
    pub options: OptionValues,
    /// The corrected rules that its `files` follow.
    #[serde(default, skip_serializing_if = "Rules::is_empty")]
    pub rules: Rules,
    pub recordings: usize,
    pub pages: Vec<FileRecord>,
    /// The files that belong to no one recording, in the order of their publication.
    pub files: Vec<FileRecord>,
}

#[derive(Serialize, Deserialize)]
struct Page<T> {
    recordings: T,
}

/// One recording of an export.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Listed {
    pub name: String,
    pub hash: Hash,
    /// The hash of the whole source, which differs from that of a subset.
    pub source: Hash,
    /// That of the importer which gave this hash.
    #[serde(default, skip_serializing_if = "Revision::is_first")]
    pub revision: Revision,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input: Option<KnownInput>,
    /// The options that may differ among the recordings.
    pub options: OptionValues,
    /// What the target must know of it to plan for more recordings.
    pub survey: Json,
    pub manifest: FileRecord,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub archived: Option<Archived>,
}

/// The hash of the `ca3.json` in a folder.
pub(crate) fn hash_in(store: &dyn Store) -> Result<Option<Hash>> {
    Ok(store.read(FILE_NAME)?.map(|bytes| Hash::of(&bytes)))
}

/// What tells, without an import, that an input is the source of a recording.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct KnownInput {
    /// A hash of its bytes, its importer's revision and the options for reading it.
    pub fingerprint: Hash,
    /// Whether its import left something behind.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_losses: bool,
}

/// Writes the pages under `root`. Each is named by its content, so an append replaces none.
pub(crate) fn write_pages(root: &Path, listed: &[Listed]) -> Result<Vec<FileRecord>> {
    let files = Files::new(root);
    for (number, recordings) in listed.chunks(PAGE_RECORDINGS).enumerate() {
        let bytes = document::to_bytes(&Page { recordings }, PAGES_FOLDER.as_ref())?;
        files.write(&format!("{PAGES_FOLDER}/{number:06}-{:.16}.json", Hash::of(&bytes)), bytes)?;
    }
    files.measure()
}

impl Index {
    /// The index of the export at `root`; `None` if there is no finished export.
    pub fn read(root: &Path) -> Result<Option<Self>> {
        store::open(root)?.read(FILE_NAME)?.map(|bytes| Self::parse(&bytes, root)).transpose()
    }

    pub fn parse(bytes: &[u8], root: &Path) -> Result<Self> {
        document::parse(bytes, &root.join(FILE_NAME)).map_err(|error| match Label::parse(bytes) {
            Some(_) => {
                Error::file(root, "it is an archive; name its dataset, and give this as --archive")
            }
            None => error,
        })
    }

    /// Its recordings, to be read from its archive if it has one and any are `given`.
    pub fn listed_with(&self, root: &Path, given: &[PathBuf]) -> Result<Vec<Listed>> {
        let mut listed = self.listed(root)?;
        if self.archived && !given.is_empty() {
            let archive = archive::find(root, &listed, given)?;
            archive::attach(&mut listed, archive);
        }
        Ok(listed)
    }

    pub fn listed(&self, root: &Path) -> Result<Vec<Listed>> {
        let (store, mut listed) = (store::open(root)?, Vec::new());
        for page in &self.pages {
            let (path, bytes) = store.pinned("", page)?;
            listed.extend(document::parse::<Page<Vec<Listed>>>(&bytes, &path)?.recordings);
        }
        if listed.len() != self.recordings {
            let problem = format!(
                "it counts {} recordings, and its pages list {}",
                self.recordings,
                listed.len()
            );
            return Err(Error::mismatch(root.join(FILE_NAME), problem));
        }
        Ok(listed)
    }
}

impl Listed {
    /// Its manifest, from the folder of the store that has its files.
    pub fn read_manifest(&self, store: &dyn Store, folder: &str) -> Result<Manifest> {
        let (path, bytes) = match self.published_in_archive(folder) {
            Some(archived) => {
                let mut record = self.manifest.clone();
                record.path = Manifest::FILE_NAME.into();
                archived.store(store.root())?.pinned(&archived.folder, &record)?
            }
            None => store.pinned(folder, &self.manifest)?,
        };
        ca3_archive::manifest::parse(&bytes, &path)
    }

    pub fn open(&self, exporter: &dyn Exporter, root: &Path) -> Result<Exported> {
        let store = store::open(root)?;
        let mut manifest = self.read_manifest(&*store, "")?;
        let paths = || manifest.files.iter().map(|file| file.path.as_str());
        let shown: Vec<_> = paths().filter(|path| self.in_archive(path).is_none()).collect();
        let own: Vec<_> = paths().filter_map(|path| self.in_archive(path)).collect();
        let local = store.fetch("", &shown)?;
        let fetch_own = |it: &Archived| it.store(root)?.fetch(&it.folder, &own);
        let archived = self.archived.as_ref().map(fetch_own).transpose()?;
        manifest.archived_at = archived.as_ref().map(|it| it.root.clone());
        Ok(Exported::open(exporter, &local.root, manifest)?.owning((local, archived)))
    }

    /// The path of one of its files from its folder in the archive, if it is kept there.
    pub fn in_archive<'a>(&self, path: &'a str) -> Option<&'a str> {
        self.archived.as_ref().and(archive::beside(&self.manifest.path, path))
    }

    /// Until it is published, all its files wait in one `folder` of the dataset's store.
    fn published_in_archive(&self, folder: &str) -> Option<&Archived> {
        self.archived.as_ref().filter(|_| folder.is_empty())
    }
}

/// The recordings of an export, of which the last may still be in folders of their own.
pub(crate) struct Recordings<'a> {
    store: &'a dyn Store,
    listed: &'a [Listed],
    unpublished: Vec<String>,
    fetched: Mutex<Vec<Local>>,
}

impl<'a> Recordings<'a> {
    pub fn new(store: &'a dyn Store, listed: &'a [Listed], unpublished: Vec<String>) -> Self {
        Self { store, listed, unpublished, fetched: Mutex::default() }
    }

    fn folder(&self, recording: usize) -> &str {
        let place = (recording + self.unpublished.len()).checked_sub(self.listed.len());
        place.map_or("", |place| &self.unpublished[place])
    }
}

impl Members for Recordings<'_> {
    fn count(&self) -> usize {
        self.listed.len()
    }

    fn manifest(&self, recording: usize) -> Result<Manifest> {
        ca3_core::Cancellation::check()?;
        self.listed[recording].read_manifest(self.store, self.folder(recording))
    }

    fn file(&self, recording: usize, path: &str) -> Result<PathBuf> {
        let (listed, folder) = (&self.listed[recording], self.folder(recording));
        let (local, path) = match listed.published_in_archive(folder).zip(listed.in_archive(path)) {
            Some((it, path)) => (it.store(self.store.root())?.fetch(&it.folder, &[path])?, path),
            None => (self.store.fetch(folder, &[path])?, path),
        };
        let path = existing(&local.root, path);
        locked(&self.fetched).push(local);
        path
    }
}
