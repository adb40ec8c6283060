//! A folder in an object store as a [`Store`].

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ca3_archive::document;
use ca3_core::{Ca3File, Cancellation};
use ca3_format::{AtPath, Error, Files, Result, in_order, inside};
use ca3_remote::{Bucket, Ranges};
use rayon::prelude::*;

use super::{Durability, Local, Move, Store, key, url_text};
use crate::new_file::scratch_in;

/// With more keys than this, one listing is cheaper than a request for each.
const MOST_LOOKUPS: usize = 64;
/// The threads only wait while the store copies.
const COPY_THREADS: usize = 16;

struct Prefix {
    url: PathBuf,
    bucket: Arc<Bucket>,
    prefix: String,
}

pub(super) fn open(url: &Path) -> Result<Box<dyn Store>> {
    Ok(Box::new(Prefix::open(url)?))
}

pub(super) fn open_ca3(url: &Path) -> Result<Ca3File> {
    let Prefix { bucket, prefix, .. } = Prefix::open(url)?;
    let object = bucket.head(&prefix).map_err(failed(url))?;
    let object = object.ok_or_else(|| Error::file(url, "there is no such object"))?;
    Ok(Ca3File::from_source(Ranges::new(bucket, object).map_err(failed(url))?, url)?)
}

fn failed(url: &Path) -> impl FnOnce(ca3_remote::Error) -> Error {
    move |error| match error {
        ca3_remote::Error::Cancelled => ca3_core::Error::Cancelled.into(),
        _ => Error::Store { url: url.to_owned(), problem: error.to_string() },
    }
}

impl Prefix {
    fn open(url: &Path) -> Result<Self> {
        let (bucket, prefix) = Bucket::open(&url_text(url)).map_err(failed(url))?;
        Ok(Self { url: url.to_owned(), bucket, prefix })
    }

    /// Makes a request about a key, which the request is given as the bucket knows it.
    fn ask<T>(
        &self,
        own: &str,
        request: impl FnOnce(&Bucket, &str) -> ca3_remote::Result<T>,
    ) -> Result<T> {
        let url = inside(&self.url, own)?;
        request(&self.bucket, &key(&self.prefix, own)).map_err(failed(&url))
    }

    fn listing(&self, folder: &str) -> Result<impl Iterator<Item = (String, u64)>> {
        let skipped = if self.prefix.is_empty() { 0 } else { self.prefix.len() + 1 };
        let objects = self.ask(folder, Bucket::list)?.into_iter();
        Ok(objects.filter_map(move |it| Some((it.key.get(skipped..)?.to_owned(), it.size))))
    }
}

impl Store for Prefix {
    fn root(&self) -> &Path {
        &self.url
    }

    fn read(&self, key: &str) -> Result<Option<Vec<u8>>> {
        self.ask(key, |bucket, key| bucket.read(key, document::MAX_BYTES as usize + 1))
    }

    fn sizes(&self, keys: &[String]) -> Result<Vec<Option<u64>>> {
        if keys.len() <= MOST_LOOKUPS {
            let size = |key: &String| Ok(self.ask(key, Bucket::head)?.map(|object| object.size));
            return in_order(keys.par_iter().map(size));
        }
        let folders = keys[0].rmatch_indices('/').map(|(end, _)| &keys[0][..=end]);
        let mut shared = folders.filter(|folder| keys.iter().all(|key| key.starts_with(folder)));
        let folder = shared.next().unwrap_or_default().trim_end_matches('/');
        let sizes: HashMap<_, _> = self.listing(folder)?.collect();
        Ok(keys.iter().map(|key| sizes.get(key).copied()).collect())
    }

    fn children(&self, folder: &str) -> Result<Vec<String>> {
        self.ask(folder, Bucket::children)
    }

    fn list(&self, folder: &str) -> Result<Vec<String>> {
        Ok(self.listing(folder)?.map(|(key, _)| key).collect())
    }

    fn create(&self, key: &str, bytes: &[u8], _: Durability) -> Result<bool> {
        self.ask(key, |bucket, key| bucket.create(key, bytes))
    }

    fn replace(&self, key: &str, bytes: &[u8]) -> Result<()> {
        self.ask(key, |bucket, key| bucket.put(key, bytes))
    }

    fn remove(&self, keys: &[String]) -> Result<()> {
        keys.iter().try_for_each(|key| inside(&self.url, key).map(drop))?;
        let keys: Vec<_> = keys.iter().map(|own| key(&self.prefix, own)).collect();
        self.bucket.remove(&keys).map_err(failed(&self.url))
    }

    fn remove_folder(&self, folder: &str) -> Result<()> {
        self.remove(&self.list(folder)?)
    }

    fn build_in(&self, _folder: &str) -> Result<Local> {
        let temporary = scratch_in(&std::env::temp_dir())?;
        // Under the folder's own name, which names a recording and makes sense in messages.
        let root = temporary.path().join(self.url.file_name().unwrap_or_default());
        Ok(Local { root, _temporary: Some(temporary) })
    }

    fn send(&self, built: &Local, paths: &[&str], folder: &str) -> Result<()> {
        let send = |own: &&str| {
            let path = inside(&built.root, own)?;
            let source = File::open(&path).at(&path)?;
            self.ask(&key(folder, own), |bucket, key| bucket.upload(source, key))
        };
        in_order(paths.par_iter().map(send)).map(drop)
    }

    fn fetch(&self, folder: &str, paths: &[&str]) -> Result<Local> {
        let local = self.build_in(folder)?;
        let files = Files::new(&local.root);
        in_order(paths.par_iter().map(|path| {
            let key = key(folder, path);
            let object = self.ask(&key, Bucket::head)?;
            let object = object.ok_or_else(|| Error::missing(self.url.join(&key)))?;
            let path = files.create(path)?;
            let mut file = File::create(&path).at(&path)?;
            self.ask(&key, |bucket, _| bucket.download(&object, &mut file))
        }))?;
        Ok(local)
    }

    fn sync(&self, _keys: &[String]) -> Result<()> {
        Ok(())
    }

    fn sync_names(&self, _keys: &[String]) -> Result<()> {
        Ok(())
    }

    fn place(&self, moves: &[Move], then: &[Move]) -> Result<()> {
        let copy = |Move { from, to, size }: &Move| {
            self.ask(to, |bucket, to| bucket.copy(&key(&self.prefix, from), *size, to))
        };
        let pool = Cancellation::thread_pool(COPY_THREADS.min(moves.len() + then.len()).max(1))
            .at(&self.url)?;
        pool.install(|| {
            [moves, then].iter().try_for_each(|moves| moves.par_iter().try_for_each(copy))
        })
    }

    fn copy_from(&self, source: &dyn Store, moves: &[Move]) -> Result<()> {
        let remote = source.is_remote().then(|| Self::open(source.root())).transpose()?;
        let neighbour = remote.filter(|it| Arc::ptr_eq(&it.bucket, &self.bucket));
        let copy = |Move { from, to, size }: &Move| {
            if let Some(Self { prefix, .. }) = &neighbour {
                return self.ask(to, |bucket, to| bucket.copy(&key(prefix, from), *size, to));
            }
            let local = source.fetch("", &[from])?;
            let path = inside(&local.root, from)?;
            let file = File::open(&path).at(&path)?;
            self.ask(to, |bucket, to| bucket.upload(file, to))
        };
        // An upload holds its parts in memory, and a copy within the bucket holds nothing.
        let threads = if neighbour.is_some() { COPY_THREADS } else { rayon::current_num_threads() };
        let pool = Cancellation::thread_pool(threads).at(&self.url)?;
        pool.install(|| moves.par_iter().try_for_each(copy))
    }
}
