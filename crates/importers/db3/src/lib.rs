//! Reads ROS 2 bags that are stored in SQLite into CA3. `docs/formats/db3.md` says how.

mod files;
mod import;
mod layouts;
mod part;
mod sqlite;
mod tables;

use std::path::Path;

use ca3_format::{Detection, Entry, ImportOptions, Importer, Result, Setting};
use ca3_ingest::pixels::Pixels;
use ca3_ingest::settings::PIXELS;
use ca3_messages::known::{MESSAGES, MessageFolder};

/// The importer of `.db3` files and their bag folders.
#[derive(Debug, Clone, Copy, Default)]
pub struct Db3Importer;

impl Importer for Db3Importer {
    fn name(&self) -> &'static str {
        "db3"
    }

    fn settings(&self) -> &'static [Setting] {
        &[PIXELS, MESSAGES]
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["db3"]
    }

    fn detect(&self, path: &Path) -> Detection {
        files::detect(path)
    }

    fn open(&self, path: &Path, options: &ImportOptions) -> Result<Vec<Entry>> {
        let pixels = Pixels::parse(options)?;
        let messages = options.text(MESSAGES).map(str::to_owned);
        let definitions = move || match &messages {
            Some(folder) => MessageFolder::read(folder.as_ref()),
            None => Ok(MessageFolder::default()),
        };
        let bag = files::find_bag(path)?;
        let (own, listed) = (bag.basis(), definitions.clone());
        let entry = bag.into_entry(move |bag, sink, scratch| {
            import::import(bag, &pixels, &definitions()?, sink, scratch)
        });
        Ok(vec![entry.with_basis(move || Ok([own.clone(), listed()?.files].concat()))])
    }
}
