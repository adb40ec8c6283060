//! Reads XDF, the file format of the Lab Streaming Layer, into CA3. `docs/formats/xdf.md` says what
//! becomes of what.
//!
//! A file is read twice: first for its headers and clock offsets, then for its samples.

mod chunks;
mod clocks;
mod fields;
mod header;
mod import;
mod resets;
mod samples;
mod survey;
mod writer;

use std::path::Path;

use ca3_format::{Detection, Entry, ImportOptions, Importer, Result, Revision};

use crate::chunks::XdfFile;

/// The importer of XDF files, plain or compressed with gzip.
#[derive(Debug, Clone, Copy, Default)]
pub struct XdfImporter;

impl Importer for XdfImporter {
    fn name(&self) -> &'static str {
        "xdf"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["xdf", "xdfz"]
    }

    fn revision(&self) -> Revision {
        Revision(2)
    }

    fn detect(&self, path: &Path) -> Detection {
        if XdfFile::open(path).is_ok() { Detection::Certain } else { Detection::No }
    }

    fn open(&self, path: &Path, options: &ImportOptions) -> Result<Vec<Entry>> {
        let (file, revision) = (XdfFile::open(path)?, options.revision);
        let entry = Entry::new(move |sink, _| import::import(&file, revision, sink));
        Ok(vec![entry.based_on(vec![path.to_owned()])])
    }
}
