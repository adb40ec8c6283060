//! A folder that keeps the recordings' own folders apart from their dataset. Neither names the other's place:
//! the dataset pins the archive's files by their hashes, and the archive's label has the hash of the dataset.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ca3_archive::document::{self, Layout};
use ca3_core::Hash;
use ca3_format::{Error, FileRecord, Manifest, Result};
use serde::{Deserialize, Serialize};

use crate::index::{self, Listed};
use crate::new_file::TEMPORARY_PREFIX;
use crate::store::{self, Store, key};
use crate::work::{LITTER, WORK_FOLDER};

/// The recordings in one folder of an archive.
const GROUP: usize = 1000;

/// What a page says of a recording whose own folder is in an archive.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Archived {
    /// That folder, under the archive's root.
    pub folder: String,
    /// Its files that are in the dataset.
    pub files: Vec<FileRecord>,
    /// The archive, if it was given.
    #[serde(skip)]
    root: Option<Arc<Path>>,
}

/// An archive's `ca3.json`. By that name, importers pass the folder over as they do an export.
#[derive(Serialize, Deserialize)]
pub(crate) struct Label {
    /// The hash of its dataset's `ca3.json`. While that is replaced, those of the old and the new.
    pub archive_of: Vec<Hash>,
}

/// What a folder holds that is given as an archive.
pub(crate) enum Holding {
    Nothing,
    Archive(Label),
    Other,
}

impl Archived {
    /// The place of recording `number`. It is named by its manifest, so it never takes that of another.
    pub fn new(number: usize, name: &str, manifest: &FileRecord, files: &[FileRecord]) -> Self {
        let folder = format!("{:03}/{name}-{:.16}", number / GROUP, manifest.hash);
        let shown = files.iter().filter(|file| beside(&manifest.path, &file.path).is_none());
        Self { folder, files: shown.cloned().collect(), root: None }
    }

    /// The archive, which must have been given for the export at `dataset`.
    pub fn store(&self, dataset: &Path) -> Result<Box<dyn Store>> {
        store::open(self.root().ok_or_else(|| not_given(dataset))?)
    }

    pub fn root(&self) -> Option<&Path> {
        self.root.as_deref()
    }
}

/// The path of a file from the folder of a manifest, if it is in that.
pub(crate) fn beside<'a>(manifest: &str, path: &'a str) -> Option<&'a str> {
    path.strip_prefix(manifest.strip_suffix(Manifest::FILE_NAME)?)
}

impl Label {
    /// `None` for any other `ca3.json`.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        document::parse(bytes, index::FILE_NAME.as_ref()).ok()
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        document::to_bytes_in(Layout::WITH_ARCHIVE, self, index::FILE_NAME.as_ref())
    }

    pub fn names(&self, dataset: Option<Hash>) -> bool {
        dataset.is_some_and(|it| self.archive_of.contains(&it))
    }
}

impl Holding {
    pub fn of(folder: &dyn Store) -> Result<Self> {
        if let Some(label) = folder.read(index::FILE_NAME)?.as_deref().and_then(Label::parse) {
            return Ok(Self::Archive(label));
        }
        let is_litter = |name: &String| is_temporary(name) || LITTER.contains(&&name[..]);
        let is_empty = !folder.root().is_file() && folder.children("")?.iter().all(is_litter);
        Ok(if is_empty { Self::Nothing } else { Self::Other })
    }
}

/// Whether an interrupted publication may have left this name in an archive.
pub(crate) fn is_temporary(name: &str) -> bool {
    name.starts_with(TEMPORARY_PREFIX) && name != WORK_FOLDER
}

/// Whether a folder on this machine is an archive.
pub(crate) fn is_archive(path: &Path) -> bool {
    let label = path.join(index::FILE_NAME);
    label.is_file() && document::read_bytes(&label).is_ok_and(|it| Label::parse(&it).is_some())
}

/// Whether these recordings of an export are in an archive that was not given.
pub(crate) fn is_lacking(listed: &[Listed]) -> bool {
    listed.iter().flat_map(|it| &it.archived).any(|it| it.root.is_none())
}

pub(crate) fn not_given(dataset: &Path) -> Error {
    Error::file(
        dataset,
        "its round-trip data is in an archive; give that folder or URL as --archive",
    )
}

/// Has the recordings read from the archive at `root`.
pub(crate) fn attach(listed: &mut [Listed], root: &Path) {
    let root = Arc::<Path>::from(root);
    listed.iter_mut().flat_map(|it| &mut it.archived).for_each(|it| it.root = Some(root.clone()));
}

/// The one of the `given` folders that is the archive of the export at `dataset`, or what is wrong with each.
/// The label is only the quick way: an archive that has grown with a later state of the dataset serves too.
pub(crate) fn find<'a>(
    dataset: &Path,
    listed: &[Listed],
    given: &'a [PathBuf],
) -> Result<&'a Path> {
    let hash = index::hash_in(&*store::open(dataset)?)?;
    let mut others = Vec::new();
    for root in given {
        let folder = store::open(root)?;
        match Holding::of(&*folder)? {
            Holding::Archive(label) if label.names(hash) => return Ok(root),
            holding => others.push((root, folder, holding)),
        }
    }
    let archived: Vec<_> =
        listed.iter().filter_map(|it| Some((&it.name, it.archived.as_ref()?))).collect();
    let manifests: Vec<_> =
        archived.iter().map(|(_, it)| key(&it.folder, Manifest::FILE_NAME)).collect();
    let mut faults = Vec::new();
    for (root, folder, holding) in others {
        let found = archived.iter().zip(folder.sizes(&manifests)?);
        let lacking: Vec<_> = found.filter(|it| it.1.is_none()).map(|it| it.0.0).collect();
        let fault = match (&lacking[..], holding) {
            ([], _) => return Ok(root),
            ([first, ..], _) if lacking.len() < archived.len() => format!(
                "is out of date or incomplete: it lacks {} of the {} recordings, the first being {first}",
                lacking.len(),
                archived.len()
            ),
            (_, Holding::Archive(_)) => {
                "is the archive of another dataset, or of one that this has replaced".into()
            }
            (_, Holding::Nothing) => "is empty or does not exist".into(),
            (_, Holding::Other) => "is no archive".into(),
        };
        faults.push(format!("{} {fault}", root.display()));
    }
    Err(match &faults[..] {
        [] => not_given(dataset),
        _ => Error::mismatch(
            dataset,
            format!(
                "{}. Give the archive that was written with it as --archive",
                faults.join("; ")
            ),
        ),
    })
}
