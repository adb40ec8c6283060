//! A trial reading of a file in a helper process.
//!
//! The library trusts much of a file's structure. Damage there can crash it or keep it in a loop, and
//! neither can be caught in the process where it happens.

use std::collections::{BTreeMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use ca3_format::{Error, Result};

use crate::ffi::{self, Place};
use crate::file::open_untried;
use crate::helper::{self, Failure};
use crate::queue::lock;
use crate::{Dataset, Member, Object};

/// The processor time for one object: this much, and a second for every few megabytes of the file.
const STEP_SECONDS: std::ops::RangeInclusive<u64> = 5..=300;
const BYTES_PER_SECOND: u64 = 4 << 20;
const BATCH_BYTES: u64 = 8 << 20;

/// A file as it is now: its device, inode and size, and when it last changed.
type Version = ([u64; 3], [i64; 2]);

/// One import opens a file many times.
static VERDICTS: Mutex<BTreeMap<Version, Option<Failure>>> = Mutex::new(BTreeMap::new());

fn version(path: &Path) -> Option<Version> {
    let file = path.metadata().ok()?;
    Some(([file.dev(), file.ino(), file.size()], [file.ctime(), file.ctime_nsec()]))
}

/// Spares a file that was just written the trial.
pub(crate) fn trust(path: &Path) {
    lock(&VERDICTS).extend(version(path).map(|version| (version, None)));
}

/// Fails if the library does not survive a [`walk`] through the file.
pub(crate) fn check(path: &Path) -> Result<()> {
    let Some(version @ ([.., size], _)) = version(path) else { return Ok(()) };
    let seconds = (STEP_SECONDS.start() + size / BYTES_PER_SECOND).min(*STEP_SECONDS.end());
    let known = lock(&VERDICTS).get(&version).copied();
    let failure = known.map_or_else(|| helper::failure_on(path, seconds as u32), Ok)?;
    lock(&VERDICTS).insert(version, failure);
    let what = match failure {
        None => return Ok(()),
        Some(Failure::Crashed) => "crashes on it".to_owned(),
        Some(Failure::Stuck) => {
            format!("spends over the limit of {seconds} s on one of its objects")
        }
    };
    Err(Error::file(path, format!("it is damaged, so that the HDF5 library {what}; copy it again")))
}

/// Goes through all of a file, and calls `step` before each object.
///
/// Errors are passed over: the real reading meets them again, and reports them in their place.
pub(crate) fn walk(path: &Path, step: &dyn Fn()) {
    step();
    let Ok(root) = open_untried(path, PathBuf::new()) else { return };
    let (mut pending, mut seen) = (vec![root], HashSet::new());
    while let Some(group) = pending.pop() {
        step();
        // The library's identities can be compared and printed, but not hashed.
        if !group.id().is_ok_and(|id| seen.insert(format!("{id:?}"))) {
            continue;
        }
        touch_attributes(&group);
        for name in group.names().unwrap_or_default() {
            step();
            // What a link leads to is met under its own name, or when its own file is opened.
            match (!name.contains('/') && !group.is_link(&name)).then(|| group.get(&name)) {
                Some(Ok(Some(Member::Group(inner)))) => pending.push(inner),
                Some(Ok(Some(Member::Dataset(dataset)))) => {
                    touch_attributes(&dataset);
                    touch_values(&dataset, step);
                }
                _ => {}
            }
        }
    }
}

fn touch_attributes(object: &Object) {
    for name in object.attribute_names().unwrap_or_default() {
        let _ = object
            .location
            .attr(&name)
            .and_then(|attribute| ffi::touch(Place::Attribute(&attribute)));
    }
}

/// Looks up every chunk, and reads only as much as could show a fault.
fn touch_values(dataset: &Dataset, step: &dyn Fn()) {
    if dataset.handle.is_chunked() {
        let _ = dataset.handle.chunks_visit(|chunk| {
            ffi::read_chunk(&dataset.handle, chunk.offset, 0);
            0
        });
    }
    let rows = match dataset.is_delicate() {
        _ if dataset.row_weight() == 0 => 0,
        true => dataset.rows(),
        false if dataset.is_read_directly() => 0,
        false => dataset.rows().min(1),
    };
    let batch = (BATCH_BYTES / dataset.row_weight().max(1)).max(1);
    for start in (0..rows).step_by(batch as usize) {
        step();
        let _ =
            ffi::touch(Place::Rows(&dataset.handle, start..rows.min(start.saturating_add(batch))));
    }
}
