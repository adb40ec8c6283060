//! Which records a dataset has, and where they are.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use ca3_archive::document;
use ca3_format::{AtPath, Error, Result, inside};
use ca3_ingest::Distinct;
use serde::Deserialize;

use crate::layout::array_record::{Reader, Shard};
use crate::layout::documents::{
    Document, Object, Page, RECORD_CODEC, ROOT, Root, SHARD_FORMAT, ShardEntry, Snapshot,
};
use crate::layout::record;

pub(super) struct Listing {
    pub root: Root,
    pub scenes: Vec<Scene>,
    /// The files and folders beside the records, such as annotations.
    pub unread: Vec<PathBuf>,
}

pub(super) struct Scene {
    pub name: String,
    /// Each record's data shard and its number there, in the dataset's order.
    pub records: Vec<(Arc<Shard>, u64)>,
}

#[derive(Deserialize)]
struct Identity {
    id: String,
    scene_id: Option<String>,
}

/// Keeps one shard open.
#[derive(Default)]
pub(super) struct Readers(Option<Reader>);

impl Readers {
    pub fn read<T>(
        &mut self,
        (shard, index): (&Arc<Shard>, u64),
        parse: impl FnOnce(&Bytes) -> Result<T, String>,
    ) -> Result<T> {
        let open = self.0.take().filter(|reader| reader.path() == shard.path());
        self.0.insert(open.map_or_else(|| shard.reader(), Ok)?).read(index, parse)
    }
}

struct Lister<'a> {
    folder: &'a Path,
    shards: HashMap<PathBuf, Arc<Shard>>,
    readers: Readers,
    scenes: Vec<Scene>,
    by_scene_id: HashMap<String, usize>,
    names: Distinct,
    /// The pages, and the shards that are taken whole.
    taken: HashSet<PathBuf>,
    /// The ordinal of the next record.
    next: u64,
}

impl Listing {
    pub fn read(folder: &Path) -> Result<Self> {
        let root: Root = read_document(&folder.join(ROOT))?;
        let (codec, format) = (&root.record_codec.name, &root.shard_format.name);
        if codec != RECORD_CODEC || format != SHARD_FORMAT {
            let problem =
                format!("it has {codec:?} records in {format:?} shards, which are not read");
            return Err(Error::file(folder.join(ROOT), problem));
        }
        let mut lister = Lister {
            folder,
            shards: HashMap::new(),
            readers: Readers::default(),
            scenes: Vec::new(),
            by_scene_id: HashMap::new(),
            names: Distinct::default(),
            taken: HashSet::new(),
            next: 0,
        };
        let path = lister.locate(&root.snapshot)?;
        let snapshot: Snapshot = read_document(&path)?;
        for entry in &snapshot.manifests {
            let page_path = lister.locate(&entry.object)?;
            lister.take_once(&page_path, &path)?;
            for shard in read_document::<Page>(&page_path)?.shards {
                lister.add(&shard, &page_path)?;
            }
            lister.expect(entry.first_ordinal.saturating_add(entry.record_count), &path)?;
        }
        lister.expect(snapshot.record_count, &path)?;
        Ok(Self { root, unread: lister.unread()?, scenes: lister.scenes })
    }
}

fn read_document<D: Document>(path: &Path) -> Result<D> {
    D::parse(&document::read_bytes(path)?).at(path)
}

impl Lister<'_> {
    fn add(&mut self, entry: &ShardEntry, page: &Path) -> Result<()> {
        self.expect(entry.first_ordinal, page)?;
        let (data, summaries) = (self.shard(&entry.data)?, self.shard(&entry.metadata)?);
        let indices: Box<dyn Iterator<Item = u64>> = match &entry.record_indices {
            Some(indices) => Box::new(indices.iter().copied()),
            None => {
                self.take_once(summaries.path(), page)?;
                Box::new(0..entry.record_count)
            }
        };
        for index in indices {
            let Identity { id, scene_id } =
                self.readers.read((&summaries, index), |json| record::parse(json))?;
            let (new, scene_id) = (self.scenes.len(), scene_id.filter(|id| !id.is_empty()));
            let at = scene_id.clone().map_or(new, |id| *self.by_scene_id.entry(id).or_insert(new));
            if at == new {
                let name = self.names.claim_with(&scene_id.unwrap_or(id), "_");
                self.scenes.push(Scene { name, records: Vec::new() });
            }
            self.scenes[at].records.push((data.clone(), index));
            self.next += 1;
        }
        self.expect(entry.first_ordinal.saturating_add(entry.record_count), page)
    }

    /// Repeats would let a few small files stand for any number of records.
    fn take_once(&mut self, file: &Path, document: &Path) -> Result<()> {
        if self.taken.insert(file.to_owned()) {
            return Ok(());
        }
        Err(Error::file(document, format!("it lists {} twice; restore it", file.display())))
    }

    fn expect(&self, ordinal: u64, document: &Path) -> Result<()> {
        if ordinal == self.next {
            return Ok(());
        }
        let problem =
            format!("it counts {ordinal} records where there are {}; restore it", self.next);
        Err(Error::file(document, problem))
    }

    fn shard(&mut self, object: &Object) -> Result<Arc<Shard>> {
        let path = self.locate(object)?;
        Ok(match self.shards.entry(path) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(new) => {
                let shard = Shard::open(new.key())?;
                new.insert(shard).clone()
            }
        })
    }

    /// A view names another dataset's shards by their whole address. That is never followed: they are
    /// looked for in the view's own folder.
    fn locate(&self, Object { path, stored_bytes }: &Object) -> Result<PathBuf> {
        let is_address = path.starts_with('/') || path.contains("://");
        let own =
            path.rfind("/objects/").filter(|_| is_address).map_or(&path[..], |at| &path[at + 1..]);
        let file = inside(self.folder, own)?;
        match file.metadata().ok().filter(|found| found.is_file()).map(|found| found.len()) {
            Some(size) if size == *stored_bytes => Ok(file),
            Some(size) => Err(Error::file(
                file,
                format!("it has {size} bytes, and was published with {stored_bytes}; restore it"),
            )),
            None if is_address => Err(Error::file(
                self.folder,
                format!(
                    "it is a view of {path:?}, which lies outside it. Copy that dataset's \
                     objects folder into it, or write the view out with materialize()"
                ),
            )),
            None => Err(Error::file(file, "the file is missing; restore it")),
        }
    }

    fn unread(&self) -> Result<Vec<PathBuf>> {
        let of_shards = self.shards.keys().filter_map(|path| path.strip_prefix(self.folder).ok());
        let mut read: HashSet<_> = of_shards.filter_map(|path| path.iter().next()).collect();
        read.extend([ROOT, "snapshots", "manifests", "objects"].map(std::ffi::OsStr::new));
        let mut unread = Vec::new();
        for entry in self.folder.read_dir().at(self.folder)? {
            let name = entry.at(self.folder)?.file_name();
            if !read.contains(&*name) && !name.as_encoded_bytes().starts_with(b".") {
                unread.push(self.folder.join(name));
            }
        }
        unread.sort();
        Ok(unread)
    }
}
