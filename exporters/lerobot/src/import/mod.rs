//! Imports datasets that other programs wrote, one recording for each episode. An export of ours
//! that lost its side files comes this way too.

mod columns;
mod dataset;
mod episode;
mod images;
mod listing;
mod names;
mod restore;
mod signal;
mod table;
mod timeline;
mod video;

use std::path::Path;
use std::sync::Arc;

use ca3_format::{Detection, Entry, Notes, Result, Revision};

use self::dataset::Dataset;
use crate::layout;

/// The clock of every stream.
const CLOCK: &str = "episode";

pub(crate) fn detect(path: &Path) -> Detection {
    let head = ca3_ingest::first_bytes(&path.join(layout::INFO), 1 << 20);
    let says = |key: &[u8]| head.windows(key.len()).any(|window| window == key);
    match says(b"\"codebase_version\"") || says(b"\"data_path\"") {
        true => Detection::Certain,
        false if [layout::INFO, "meta_data/info.json"].iter().any(|it| path.join(it).is_file()) => {
            Detection::Possible
        }
        false => Detection::No,
    }
}

pub(crate) fn open(path: &Path, revision: Revision) -> Result<Vec<Entry>> {
    let mut notes = Notes::default();
    let (dataset, episodes) = Dataset::open(path, &mut notes)?;
    let (dataset, mut notes) = (Arc::new(dataset), Some(notes));
    let entries = episodes.into_iter().map(|listed| {
        // What concerns the whole dataset is told once, with its first episode.
        let (dataset, notes) = (dataset.clone(), notes.take().unwrap_or_default());
        let name = format!("episode_{:06}", listed.data.episode);
        Entry::new(move |sink, _| episode::read(&dataset, &listed, revision, sink, notes.clone()))
            .named(name)
            .based_on(vec![path.to_owned()])
    });
    Ok(entries.collect())
}
