//! The signal-dataset layout: records of tensors, one for each window of the aligned rows and of every
//! stream. `spec/sds.md` defines it. Datasets of other writers are imported too.

mod import;
mod layout;
mod read;
mod write;

use std::path::Path;

use ca3_format::{
    Dataset, Detection, Entry, ExportOptions, Exporter, ImportOptions, Importer, Job, Manifest,
    Result, Rules, Setting, Stored,
};
use ca3_ingest::settings;

use crate::layout::{commit, windows};
use crate::read::check;

const NAME: &str = "sds";

/// The signal-dataset format.
#[derive(Debug, Clone, Copy)]
pub struct SignalDataset;

impl Exporter for SignalDataset {
    fn name(&self) -> &'static str {
        NAME
    }

    fn settings(&self) -> &'static [Setting] {
        windows::SETTINGS
    }

    fn check_options(&self, options: &ExportOptions) -> Result<()> {
        windows::rows_per_window(options).map(drop)
    }

    fn folder(&self, recording: &str) -> String {
        format!("ca3/{recording}")
    }

    fn write(&self, job: &Job<'_>) -> Result<Manifest> {
        write::recording(job)
    }

    fn commit(&self, dataset: &Dataset<'_>) -> Result<()> {
        commit::visit_documents(dataset.manifests(), |path, text| dataset.files.write(path, text))
    }

    fn check_dataset(
        &self,
        root: &Path,
        _rules: &Rules,
        manifests: &mut dyn Iterator<Item = Result<Manifest>>,
    ) -> Result<()> {
        commit::visit_documents(manifests, |path, text| check::document(root, path, text))
    }

    fn open(&self, root: &Path, manifest: &Manifest) -> Result<Box<dyn Stored>> {
        Ok(Box::new(read::Export::open(root, manifest)?))
    }
}

impl Importer for SignalDataset {
    fn name(&self) -> &'static str {
        NAME
    }

    fn settings(&self) -> &'static [Setting] {
        settings::TIMES
    }

    fn detect(&self, path: &Path) -> Detection {
        import::detect(path)
    }

    fn open(&self, path: &Path, options: &ImportOptions) -> Result<Vec<Entry>> {
        import::open(path, options)
    }
}
