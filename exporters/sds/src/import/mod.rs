//! Another writer's dataset. A scene is a recording, and so is each record that has none.

mod fields;
mod groups;
mod listing;
mod recording;
#[cfg(test)]
mod tests;
mod timeline;

use std::path::Path;
use std::sync::Arc;

use ca3_format::{Detection, Entry, ImportOptions, Result};
use ca3_ingest::settings::TIME_COLUMN;
use ca3_ingest::time::TimeOptions;

use self::listing::Listing;
use crate::layout::documents::{Document, ROOT, Root};

/// What the recordings of a dataset share.
struct Context {
    root: Root,
    times: TimeOptions,
    /// The axis, or the field of times, that the user named.
    time_column: Option<String>,
}

pub(crate) fn detect(path: &Path) -> Detection {
    let Ok(root) = ca3_ingest::limits::read_start(&path.join(ROOT), 1 << 20) else {
        // Opening the dataset tells why it cannot be read.
        return Detection::Possible;
    };
    let word = Root::FORMAT.as_bytes();
    match root.windows(word.len()).any(|bytes| bytes == word) {
        false => Detection::No,
        // An export of ours is read better by its exporter, even when it is edited or lossy.
        true if path.join("ca3.json").exists() => Detection::Possible,
        true => Detection::Certain,
    }
}

pub(crate) fn open(path: &Path, options: &ImportOptions) -> Result<Vec<Entry>> {
    let times = TimeOptions::parse(options)?;
    let Listing { root, scenes, mut unread } = Listing::read(path)?;
    let context = Arc::new(Context {
        root,
        times,
        time_column: options.text(TIME_COLUMN).map(str::to_owned),
    });
    let entries = scenes.into_iter().map(|scene| {
        // What belongs to no recording is named once, with the first.
        let (name, context, unread) =
            (scene.name.clone(), context.clone(), std::mem::take(&mut unread));
        let entry = Entry::new(move |sink, _| {
            let mut notes = recording::import(&scene, &context, sink)?;
            unread.iter().for_each(|path| notes.lose(format!("{} was not read", path.display())));
            Ok(notes)
        });
        entry.named(name).based_on(vec![path.to_owned()])
    });
    Ok(entries.collect())
}
