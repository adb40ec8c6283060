//! Neurodata Without Borders: the NWB target, its round trip, and other writers' files.
//!
//! `spec/nwb.md` defines what is written. `layout` says where each value goes, and its `contents` goes
//! through the file once to write it and once more, with the same code, to check it.

mod import;
mod layout;
mod read;
mod write;

use std::path::Path;

use ca3_format::{
    Detection, Entry, ExportOptions, Exporter, ImportOptions, Importer, Job, Manifest, Result,
    Revision, Rule, Setting, Stored,
};
use ca3_ingest::settings;

use crate::layout::session;

const NAME: &str = "nwb";

/// The NWB format.
#[derive(Debug, Clone, Copy)]
pub struct Nwb;

impl Exporter for Nwb {
    fn name(&self) -> &'static str {
        NAME
    }

    fn settings(&self) -> &'static [Setting] {
        session::SETTINGS
    }

    fn rules(&self) -> &'static [Rule] {
        &[layout::TRIAL_TIMES, layout::OBJECTS]
    }

    fn check_options(&self, options: &ExportOptions) -> Result<()> {
        layout::spikes::Spikes::said(options)?;
        session::Given::parse(options).map(drop)
    }

    fn takes_recipes(&self) -> bool {
        false
    }

    fn write(&self, job: &Job<'_>) -> Result<Manifest> {
        write::recording(job)
    }

    fn open(&self, root: &Path, manifest: &Manifest) -> Result<Box<dyn Stored>> {
        read::in_export(root, manifest)
    }

    fn open_file(&self, path: &Path) -> Result<Option<(Manifest, Box<dyn Stored>)>> {
        read::by_itself(path)
    }
}

impl Importer for Nwb {
    fn name(&self) -> &'static str {
        NAME
    }

    fn settings(&self) -> &'static [Setting] {
        &[settings::TIME_ZONE]
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["nwb"]
    }

    fn revision(&self) -> Revision {
        import::WITH_OBJECTS
    }

    fn detect(&self, path: &Path) -> Detection {
        import::detect(path)
    }

    fn open(&self, path: &Path, options: &ImportOptions) -> Result<Vec<Entry>> {
        import::open(path, options).map(|entry| vec![entry])
    }
}
