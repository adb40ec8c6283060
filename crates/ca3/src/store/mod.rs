//! A folder on a disk or in an object store, behind one set of operations. A *key* is a path under it.

#[cfg(feature = "object-store")]
mod bucket;
mod disk;

use std::path::{Path, PathBuf};

use ca3_archive::document;
use ca3_core::Ca3File;
use ca3_format::{Error, FileRecord, Result};
use serde::de::DeserializeOwned;
use tempfile::TempDir;

#[cfg(feature = "object-store")]
use self::bucket::{open as open_bucket, open_ca3 as open_remote_ca3};

pub(crate) trait Store: Sync {
    /// The folder's path or URL.
    fn root(&self) -> &Path;

    /// The bytes of a control document, if it is there.
    fn read(&self, key: &str) -> Result<Option<Vec<u8>>>;

    /// The size of each file that is there.
    fn sizes(&self, keys: &[String]) -> Result<Vec<Option<u64>>>;

    /// The names directly in a folder; none if it does not exist.
    fn children(&self, folder: &str) -> Result<Vec<String>>;

    /// The keys of all files under a folder.
    fn list(&self, folder: &str) -> Result<Vec<String>>;

    /// Writes a small file whole, unless there is one. Of several writers, one gets `true`.
    fn create(&self, key: &str, bytes: &[u8], durability: Durability) -> Result<bool>;

    /// Writes a small file whole and durably, in the place of any other.
    fn replace(&self, key: &str, bytes: &[u8]) -> Result<()>;

    /// Removes those of the files that exist, and the folders that this empties.
    fn remove(&self, keys: &[String]) -> Result<()>;

    fn remove_folder(&self, folder: &str) -> Result<()>;

    /// Where to write the files that [`Self::send`] then puts in a folder.
    fn build_in(&self, folder: &str) -> Result<Local>;

    fn send(&self, built: &Local, paths: &[&str], folder: &str) -> Result<()>;

    /// Where some files of a folder can be read.
    fn fetch(&self, folder: &str, paths: &[&str]) -> Result<Local>;

    /// Makes files durable, with the folders that lead to them.
    fn sync(&self, keys: &[String]) -> Result<()>;

    /// Makes it durable that files have been put in place or removed.
    fn sync_names(&self, keys: &[String]) -> Result<()>;

    /// Gives files their final names, and no earlier than those the files of `then`. It can be repeated after an
    /// interruption. The old names may remain.
    fn place(&self, moves: &[Move], then: &[Move]) -> Result<()>;

    /// Copies files from another store, each whole or not at all, and durably. An interruption may leave
    /// names that start as a temporary file's do.
    fn copy_from(&self, source: &dyn Store, moves: &[Move]) -> Result<()>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Durability {
    /// It outlasts a power cut.
    Synced,
    /// It outlasts the process.
    Cached,
}

pub(crate) struct Move {
    pub from: String,
    pub to: String,
    pub size: u64,
}

/// A folder on this machine. One that stands in for a remote folder is removed when this is dropped.
pub(crate) struct Local {
    pub root: PathBuf,
    _temporary: Option<TempDir>,
}

impl From<TempDir> for Local {
    fn from(folder: TempDir) -> Self {
        Self { root: folder.path().to_owned(), _temporary: Some(folder) }
    }
}

impl dyn Store + '_ {
    pub fn is_remote(&self) -> bool {
        is_url(self.root())
    }

    pub fn exists(&self, key: &str) -> Result<bool> {
        Ok(self.sizes(&[key.to_owned()])?.first().is_some_and(Option::is_some))
    }

    pub fn document<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        self.read(key)?.map(|bytes| document::parse(&bytes, &self.root().join(key))).transpose()
    }

    /// The path and the bytes of a control document in a folder, which must be as it was written.
    pub fn pinned(&self, folder: &str, file: &FileRecord) -> Result<(PathBuf, Vec<u8>)> {
        let key = key(folder, &file.path);
        let path = self.root().join(&key);
        let bytes = self.read(&key)?.ok_or_else(|| Error::missing(&path))?;
        file.check_bytes(&bytes, &path).map(|()| (path, bytes))
    }
}

pub(crate) fn key(folder: &str, path: &str) -> String {
    match (folder, path) {
        ("", only) | (only, "") => only.to_owned(),
        _ => format!("{folder}/{path}"),
    }
}

/// Whether a path starts with a scheme, such as `s3://`.
pub(crate) fn is_url(path: &Path) -> bool {
    let scheme = path.to_str().and_then(|text| text.split_once("://")).map(|(scheme, _)| scheme);
    scheme.is_some_and(|it| it.len() > 1 && it.bytes().all(|byte| byte.is_ascii_alphanumeric()))
}

/// A URL's text. Windows has put its own separator where a key was joined to it.
fn url_text(url: &Path) -> String {
    url.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

pub(crate) fn open(root: &Path) -> Result<Box<dyn Store>> {
    if is_url(root) { open_bucket(root) } else { Ok(Box::new(disk::Disk(root.to_owned()))) }
}

/// The folder that holds a remote object, and the object's key there.
pub(crate) fn around(url: &Path) -> Result<(Box<dyn Store>, String)> {
    let text = url_text(url);
    let parts = text.rsplit_once('/').filter(|(folder, _)| !folder.ends_with(":/"));
    let (folder, name) = parts.unwrap_or((&text, ""));
    Ok((open(folder.as_ref())?, name.to_owned()))
}

/// A copy of a remote object, and its path.
pub(crate) fn fetch_object(url: &Path) -> Result<(Local, PathBuf)> {
    let (folder, name) = around(url)?;
    let local = folder.fetch("", &[&name])?;
    let path = local.root.join(name);
    Ok((local, path))
}

/// Of a remote file, only the parts that are read are fetched.
pub(crate) fn open_ca3(path: &Path) -> Result<Ca3File> {
    if is_url(path) { open_remote_ca3(path) } else { Ok(Ca3File::open(path)?) }
}

#[cfg(not(feature = "object-store"))]
fn open_bucket<T>(url: &Path) -> Result<T> {
    let url = url.display();
    Err(Error::Usage(format!(
        "{url}: this build lacks the feature object-store, so it takes no URLs"
    )))
}

#[cfg(not(feature = "object-store"))]
use open_bucket as open_remote_ca3;
