//! Reads MCAP files and ROS 2 bags into CA3. `docs/formats/mcap.md` says what becomes of what.

mod channels;
mod file;
mod import;

use std::path::Path;

use ca3_format::{Detection, Entry, ImportOptions, Importer, Result};

/// The importer of MCAP files and ROS 2 bag folders.
#[derive(Debug, Clone, Copy, Default)]
pub struct McapImporter;

impl Importer for McapImporter {
    fn name(&self) -> &'static str {
        "mcap"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["mcap", "bag"]
    }

    fn detect(&self, path: &Path) -> Detection {
        if file::is_bag(path) { Detection::Certain } else { Detection::No }
    }

    fn open(&self, path: &Path, _: &ImportOptions) -> Result<Vec<Entry>> {
        let bag = file::find_bag(path)?;
        let companions = bag.others.clone();
        let listing = Some(path.join("metadata.yaml")).filter(|file| file.is_file());
        let files: Vec<_> = bag.files.iter().cloned().chain(listing).collect();
        let entry = Entry::new(move |sink, _| import::import(&bag, sink));
        Ok(vec![entry.with_companions(companions).with_files(move || Ok(files.clone()))])
    }
}
