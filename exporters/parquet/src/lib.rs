//! The Parquet target: a table per stream at its full rate, and one table of aligned rows.
//! `spec/parquet.md` defines it. Other programs' time series are imported too.

mod import;
mod layout;
mod read;
mod write;

use std::path::Path;

use ca3_format::{
    Detection, Entry, Exporter, ImportOptions, Importer, Job, Manifest, Result, Revision, Setting,
    Stored,
};
use ca3_ingest::settings;

const NAME: &str = "parquet";

/// The Parquet format.
#[derive(Debug, Clone, Copy)]
pub struct Parquet;

impl Exporter for Parquet {
    fn name(&self) -> &'static str {
        NAME
    }

    fn write(&self, job: &Job<'_>) -> Result<Manifest> {
        write::recording(job)
    }

    fn open(&self, root: &Path, manifest: &Manifest) -> Result<Box<dyn Stored>> {
        read::open(root, manifest)
    }
}

impl Importer for Parquet {
    fn name(&self) -> &'static str {
        NAME
    }

    fn settings(&self) -> &'static [Setting] {
        settings::TIMES
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["parquet"]
    }

    fn revision(&self) -> Revision {
        Revision(2)
    }

    fn detect(&self, path: &Path) -> Detection {
        import::detect(path)
    }

    fn open(&self, path: &Path, options: &ImportOptions) -> Result<Vec<Entry>> {
        import::open(path, options)
    }
}
