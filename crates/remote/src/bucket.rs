//! A bucket, and the requests about its small objects and its listings.

use std::pin::pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use ca3_core::Cancellation;
use futures_util::{StreamExt, TryStreamExt};
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt, PutMode};
use tokio::runtime::{Builder, Runtime};

use crate::connect::connect;
use crate::{Error, Result};

/// How long a request may run on after a cancellation.
const PATIENCE: Duration = Duration::from_millis(50);
const CONFLICT_TRIES: u32 = 6;
/// Hadoop and EMR end the key of a folder with this.
const HADOOP_FOLDER: &str = "_$folder$";

/// One bucket. Keys are taken as they are written, with no decoding.
pub struct Bucket {
    pub(crate) store: Box<dyn ObjectStore>,
    runtime: Runtime,
}

/// An object as it was when it was looked at.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Object {
    /// Its key.
    pub key: String,
    /// Its size in bytes.
    pub size: u64,
    pub(crate) version: Option<String>,
    written: SystemTime,
}

impl From<ObjectMeta> for Object {
    fn from(meta: ObjectMeta) -> Self {
        let (key, written) = (meta.location.to_string(), meta.last_modified.into());
        Self { key, size: meta.size, version: meta.e_tag, written }
    }
}

impl Bucket {
    /// The bucket and the key of an `s3://` or `gs://` URL, in which slashes in a row count as one. No
    /// request is made.
    pub fn open(url: &str) -> Result<(Arc<Self>, String)> {
        // By process, since a client's thread does not survive a fork.
        static OPEN: Mutex<Vec<(u32, String, Arc<Bucket>)>> = Mutex::new(Vec::new());
        let (scheme, rest) = url.split_once("://").unwrap_or(("", url));
        let (name, key) = rest.split_once('/').unwrap_or((rest, ""));
        if name.is_empty() {
            return Err(Error::Setup("it names no bucket".into()));
        }
        let (process, identity) = (std::process::id(), identity(scheme, name));
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        let bucket = match open.iter().find(|it| it.0 == process && it.1 == identity) {
            Some((.., bucket)) => bucket.clone(),
            None => {
                let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
                let bucket = Arc::new(Self { store: connect(scheme, name)?, runtime });
                open.push((process, identity, bucket.clone()));
                bucket
            }
        };
        let parts: Vec<_> = key.split('/').filter(|part| !part.is_empty()).collect();
        Ok((bucket, parts.join("/")))
    }

    pub(crate) fn wait<T, E: Into<Error>>(
        &self,
        request: impl Future<Output = Result<T, E>>,
    ) -> Result<T> {
        self.runtime.block_on(async {
            let mut request = pin!(request);
            loop {
                Cancellation::check().map_err(|_| Error::Cancelled)?;
                if let Ok(result) = tokio::time::timeout(PATIENCE, &mut request).await {
                    return result.map_err(Into::into);
                }
            }
        })
    }

    /// `None` if there is no such object.
    pub fn head(&self, key: &str) -> Result<Option<Object>> {
        if key.is_empty() {
            return Ok(None);
        }
        found(self.wait(self.store.head(&Path::parse(key)?)).map(Object::from))
    }

    /// Up to `limit` bytes of an object; `None` if there is no such object.
    pub fn read(&self, key: &str, limit: usize) -> Result<Option<Vec<u8>>> {
        let path = Path::parse(key)?;
        found(self.wait(async {
            let (mut parts, mut bytes) = (self.store.get(&path).await?.into_stream(), Vec::new());
            while bytes.len() < limit
                && let Some(part) = parts.try_next().await?
            {
                bytes.extend_from_slice(&part);
            }
            bytes.truncate(limit);
            Ok::<_, Error>(bytes)
        }))
    }

    /// Every object under a folder, without the empty ones that some tools make to stand for folders.
    pub fn list(&self, folder: &str) -> Result<Vec<Object>> {
        let listing = self.store.list(Some(&Path::parse(folder)?)).map_ok(Object::from);
        let mut objects: Vec<_> = self.wait(listing.try_collect())?;
        objects.sort_by(|a, b| a.key.split('/').cmp(b.key.split('/')));
        let mut files = Vec::new();
        for (at, object) in objects.iter().enumerate() {
            let Object { key, size, .. } = object;
            let rest = objects.get(at + 1).and_then(|next| next.key.strip_prefix(key));
            // The client lists `a/` as `a`, so only a request tells an empty folder from an empty file.
            let is_folder = *size == 0
                && (rest.is_some_and(|rest| rest.starts_with('/'))
                    || key.ends_with(HADOOP_FOLDER)
                    || self.head(key)?.is_none_or(|found| found.size > 0));
            if !is_folder && key != folder {
                files.push(object.clone());
            }
        }
        Ok(files)
    }

    /// The names of the objects and the folders directly in a folder.
    pub fn children(&self, folder: &str) -> Result<Vec<String>> {
        let folder = Path::parse(folder)?;
        let listing = self.wait(self.store.list_with_delimiter(Some(&folder)))?;
        let paths = listing.objects.iter().map(|it| &it.location).chain(&listing.common_prefixes);
        let names = paths.filter(|&path| *path != folder).filter_map(Path::filename);
        Ok(names.map(str::to_owned).collect())
    }

    /// Writes a small object, in the place of any other.
    pub fn put(&self, key: &str, bytes: &[u8]) -> Result<()> {
        let payload = Bytes::copy_from_slice(bytes).into();
        self.wait(self.store.put(&Path::parse(key)?, payload)).map(drop)
    }

    /// Writes a small object unless there is one. Of several writers with different bytes, one gets `true`.
    pub fn create(&self, key: &str, bytes: &[u8]) -> Result<bool> {
        let (path, payload) = (Path::parse(key)?, Bytes::copy_from_slice(bytes));
        let mut tries = 0;
        loop {
            let put = self.store.put_opts(&path, payload.clone().into(), PutMode::Create.into());
            let error = match self.wait(put) {
                Err(error @ Error::Store(object_store::Error::AlreadyExists { .. })) => error,
                other => return other.map(|_| true),
            };
            // The same error comes when our own first try landed and its answer was lost, and when S3 is
            // busy with another writer's request, which may yet fail.
            tries += 1;
            match self.read(key, bytes.len() + 1)? {
                Some(there) => return Ok(there == bytes),
                None if tries == CONFLICT_TRIES => return Err(error),
                None => std::thread::sleep(PATIENCE * (1 << tries)),
            }
        }
    }

    /// Removes those of the objects that exist, in no particular order.
    pub fn remove(&self, keys: &[String]) -> Result<()> {
        let paths = keys.iter().map(Path::parse).collect::<Result<Vec<_>, _>>()?;
        let removed = self.store.delete_stream(futures_util::stream::iter(paths).map(Ok).boxed());
        let results = removed.map(|result| found(result.map_err(Error::from)));
        self.wait(results.try_for_each(async |_| Ok(())))
    }
}

/// A program may change its environment between two calls, and must then get another client.
fn identity(scheme: &str, name: &str) -> String {
    let is_setting = |name: &str| name.starts_with("AWS_") || name.starts_with("GOOGLE_");
    let settings = std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_setting));
    format!("{scheme} {name} {:?}", settings.collect::<Vec<_>>())
}

fn found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.is_not_found() => Ok(None),
        other => other.map(Some),
    }
}
