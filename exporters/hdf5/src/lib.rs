//! The HDF5 format: one file per recording, with its streams at their full rate, the aligned rows and the
//! timesync table. `spec/hdf5.md` defines it. Files of other programs are imported too.

mod import;
mod layout;
mod read;
mod write;

use std::path::Path;

use ca3_core::Catalog;
use ca3_format::{
    DatasetPlan, Detection, Entry, ExportOptions, Exporter, ImportOptions, Importer, Job, Manifest,
    Result, Revision, Rule, Setting, Stored, View, existing,
};
use ca3_hdf5_io::{File, is_hdf5};
use ca3_ingest::settings;
use serde_json::Value as Json;

pub use crate::import::Droid;
use crate::layout::aloha;
use crate::read::Export;

const NAME: &str = "hdf5";

/// The HDF5 format.
#[derive(Debug, Clone, Copy)]
pub struct Hdf5;

impl Exporter for Hdf5 {
    fn name(&self) -> &'static str {
        NAME
    }

    fn settings(&self) -> &'static [Setting] {
        aloha::SETTINGS
    }

    fn check_options(&self, options: &ExportOptions) -> Result<()> {
        aloha::is_wanted(options).map(drop)
    }

    fn rules(&self) -> &'static [Rule] {
        &[aloha::FILLING]
    }

    fn commands(&self, _: &Catalog, options: &ExportOptions) -> Result<Vec<String>> {
        aloha::commands(options)
    }

    fn survey(&self, view: &View<'_>, options: &ExportOptions) -> Result<Json> {
        if aloha::is_wanted(options)? { aloha::survey(view, options) } else { Ok(Json::Null) }
    }

    fn plan(&self, surveys: &[(String, Json)], _: &ExportOptions) -> Result<DatasetPlan> {
        aloha::plan(surveys)
    }

    fn write(&self, job: &Job<'_>) -> Result<Manifest> {
        write::recording(job)
    }

    fn open(&self, root: &Path, manifest: &Manifest) -> Result<Box<dyn Stored>> {
        let path = existing(root, &manifest.in_folder(&layout::file_name(&manifest.name)))?;
        let file = File::open(&path)?;
        Ok(Box::new(Export::open(&file, manifest, Some(root))?))
    }

    fn open_file(&self, path: &Path) -> Result<Option<(Manifest, Box<dyn Stored>)>> {
        if !is_hdf5(path) {
            return Ok(None);
        }
        let file = File::open(path)?;
        let Some(manifest) = read::manifest(&file)? else { return Ok(None) };
        let export = Export::open(&file, &manifest, None)?;
        Ok(Some((manifest.rooted_at_folder(), Box::new(export))))
    }
}

impl Importer for Hdf5 {
    fn name(&self) -> &'static str {
        NAME
    }

    fn settings(&self) -> &'static [Setting] {
        use settings::{DATE_ORDER, FPS, PIXELS, TIME_COLUMN, TIME_UNIT, TIME_WRAP, TIME_ZONE};
        &[TIME_UNIT, TIME_COLUMN, TIME_ZONE, TIME_WRAP, DATE_ORDER, FPS, PIXELS]
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["h5", "hdf5"]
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
