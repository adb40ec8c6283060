//! Tells by its bytes, without importing it, whether an input is one that was read before.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::SystemTime;

use ca3_core::{Cancellation, Hash};
use ca3_format::{AtPath, Entry, Error, Importer, Result, locked};
use serde_json::json;

use super::{Origin, Source, absolute, is_output};
use crate::Options;
use crate::formats::CAPTURE_FOLDER;

/// A smaller file is hashed again for each recording that needs it, so that folders of images take no memory.
const SHARED_BYTES: u64 = 1 << 18;
/// Between two looks for a cancellation.
const PIECE_BYTES: u64 = 64 << 20;

/// A file or a folder with its size and its time of change.
type Stamp = (PathBuf, u64, SystemTime);

/// Hashes inputs. What several recordings share is read once.
#[derive(Default)]
pub(crate) struct Fingerprinter {
    known: Mutex<HashMap<Stamp, Arc<OnceLock<Option<Hash>>>>>,
    disk_failure: OnceLock<Arc<Error>>,
}

/// A hash of all that decides what an input's import gives.
pub(crate) struct Fingerprint {
    pub hash: Hash,
    /// Of the sizes and times that its files had before they were hashed.
    stamps: Hash,
}

impl Fingerprinter {
    /// `None` where that cannot be told. If a file cannot be read, the import will say so.
    pub fn of(&self, source: &Source, options: &Options) -> Option<Fingerprint> {
        let (importer, entry) = foreign(source)?;
        // Someone who has the export could guess what was dropped, and try the guess against this hash.
        if !options.descriptions.dropped.is_empty() {
            return None;
        }
        let stamps = stamps(entry)?;
        let name = |path: &Path| {
            let within = path.strip_prefix(&source.readable().path).ok();
            portable(within.or(path.file_name().map(Path::new)).unwrap_or(path))
        };
        let files = stamps.iter().map(|stamp| Some((name(&stamp.0), self.shared(stamp)?)));
        let capture = options.registry.importer(CAPTURE_FOLDER).filter(|_| options.general.join);
        let importers = capture.into_iter().map(|it| &**it).chain([importer]);
        let all = json!([
            importers.map(|importer| reading_of(importer, options)).collect::<Vec<_>>(),
            options.descriptions.options,
            absolute(&source.path).file_name().map(|it| it.to_string_lossy()),
            source.inner_name,
            files.collect::<Option<Vec<_>>>()?,
            entry.companions().iter().map(|path| name(path)).collect::<Vec<_>>(),
        ]);
        Some(Fingerprint { hash: Hash::of(all.to_string().as_bytes()), stamps: digest(&stamps) })
    }

    /// Fails if a disk has, which the import might not notice.
    pub fn check_disks(&self) -> Result<()> {
        self.disk_failure.get().map_or(Ok(()), |error| Err(Error::Shared(error.clone())))
    }

    fn shared(&self, stamp @ (path, size, _): &Stamp) -> Option<Hash> {
        let hash = || {
            let hash = hash_of(path, &[]);
            let is_disks = |it: &io::Error| cfg!(unix) && it.raw_os_error() == Some(libc::EIO);
            match (hash.as_ref().is_err_and(is_disks), hash.at(path)) {
                (true, Err(error)) => {
                    self.disk_failure.get_or_init(|| error.into());
                    None
                }
                (_, hash) => hash.ok(),
            }
        };
        if *size < SHARED_BYTES && !path.is_dir() {
            return hash();
        }
        let cell = locked(&self.known).entry(stamp.clone()).or_default().clone();
        *cell.get_or_init(hash)
    }
}

impl Fingerprint {
    /// Whether no file was touched since it was taken, as by a recorder that is still at work.
    pub fn is_current(&self, source: &Source) -> bool {
        let now = foreign(source).and_then(|(_, entry)| stamps(entry));
        now.is_some_and(|now| digest(&now) == self.stamps)
    }
}

fn foreign(source: &Source) -> Option<(&dyn Importer, &Entry)> {
    match &source.readable().origin {
        Origin::Foreign(importer, entry) => Some((&**importer, entry)),
        _ => None,
    }
}

/// An importer with its revision and its settings. Of a folder that one names, the files count instead.
fn reading_of(importer: &dyn Importer, options: &Options) -> serde_json::Value {
    let settings = importer.settings().iter().filter(|setting| setting.value_name != "DIR");
    let given = settings.filter_map(|it| options.import.settings.get_key_value(it.name));
    json!([importer.name(), importer.revision(), given.collect::<Vec<_>>()])
}

fn stamps(entry: &Entry) -> Option<Vec<Stamp>> {
    let stamp = |path: PathBuf| {
        let found = fs::metadata(&path).ok()?;
        // A folder's time changes when an export is made inside it.
        let time = if found.is_dir() { SystemTime::UNIX_EPOCH } else { found.modified().ok()? };
        Some((path, found.len(), time))
    };
    entry.basis()?.ok()?.into_iter().map(stamp).collect()
}

fn digest(stamps: &[Stamp]) -> Hash {
    Hash::of(format!("{stamps:?}").as_bytes())
}

fn portable(path: &Path) -> String {
    path.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
}

/// Of a file's bytes, or of all in a folder that is neither hidden nor an export. `above` are the real paths of
/// the folders on the way here.
fn hash_of(path: &Path, above: &[PathBuf]) -> io::Result<Hash> {
    let mut hasher = blake3::Hasher::new();
    if path.is_file() {
        let file = File::open(path)?;
        loop {
            Cancellation::check().map_err(io::Error::other)?;
            let before = hasher.count();
            if hasher.update_reader((&file).take(PIECE_BYTES))?.count() < before + PIECE_BYTES {
                break;
            }
        }
    } else if path.is_dir() {
        let real = path.canonicalize()?;
        if above.iter().any(|outer| outer.starts_with(&real)) {
            return Err(io::Error::other("its links lead in a circle"));
        }
        let above = [above, &[real]].concat();
        let names = path.read_dir()?.map(|entry| Ok(entry?.file_name()));
        let mut names = names.collect::<io::Result<Vec<_>>>()?;
        names.sort();
        for name in names {
            let child = path.join(&name);
            if !name.as_encoded_bytes().starts_with(b".") && !is_output(&child) {
                hasher.update(format!("{name:?}{}", hash_of(&child, &above)?).as_bytes());
            }
        }
    }
    Ok(<[u8; 32]>::from(hasher.finalize()).into())
}
