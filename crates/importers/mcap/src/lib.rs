//! Reads MCAP files and ROS 2 bags into CA3. `docs/formats/mcap.md` says what becomes of what.

mod channels;
mod file;
mod import;

use std::path::Path;

use ca3_format::{Detection, Entry, ImportOptions, Importer, Result, Revision, Setting};
use ca3_ingest::pixels::Pixels;
use ca3_ingest::settings::PIXELS;

/// The importer of MCAP files and ROS 2 bag folders.
#[derive(Debug, Clone, Copy, Default)]
pub struct McapImporter;

impl Importer for McapImporter {
    fn name(&self) -> &'static str {
        "mcap"
    }

    fn settings(&self) -> &'static [Setting] {
        &[PIXELS]
    }

    fn revision(&self) -> Revision {
        Revision(2)
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["mcap"]
    }

    fn detect(&self, path: &Path) -> Detection {
        file::detect(path)
    }

    fn open(&self, path: &Path, options: &ImportOptions) -> Result<Vec<Entry>> {
        let pixels = Pixels::parse(options)?;
        let bag = file::find_bag(path)?;
        Ok(vec![
            bag.into_entry(move |bag, sink, scratch| import::import(bag, &pixels, sink, scratch)),
        ])
    }
}
