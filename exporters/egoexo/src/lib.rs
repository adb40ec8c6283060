//! The Ego-Exo4D layout: a recording is a capture with a timesync table, and each of its episodes is a
//! take with frame-aligned videos. `spec/egoexo.md` defines it.

mod layout;
mod read;
mod write;

use std::path::Path;

use ca3_format::{
    Clips, Dataset, ExportOptions, Exporter, Job, Manifest, Result, Rules, Stored, View,
};
use ca3_media::Demands;

use crate::layout::capture::Capture;

/// The Ego-Exo4D format.
#[derive(Debug, Clone, Copy)]
pub struct EgoExo;

impl Exporter for EgoExo {
    fn name(&self) -> &'static str {
        "egoexo"
    }

    fn folder(&self, recording: &str) -> String {
        format!("captures/{recording}")
    }

    fn has_episodes(&self) -> bool {
        true
    }

    fn clips(&self, view: &View<'_>, _options: &ExportOptions) -> Result<Clips> {
        Ok((Demands::PLAYER, Capture::of(view)?.takes.into_iter().map(|take| take.rows).collect()))
    }

    fn write(&self, job: &Job<'_>) -> Result<Manifest> {
        write::recording(job)
    }

    fn commit(&self, dataset: &Dataset<'_>) -> Result<()> {
        write::lists(dataset)
    }

    fn check_dataset(
        &self,
        root: &Path,
        _rules: &Rules,
        manifests: &mut dyn Iterator<Item = Result<Manifest>>,
    ) -> Result<()> {
        read::check_lists(root, manifests)
    }

    fn open(&self, root: &Path, manifest: &Manifest) -> Result<Box<dyn Stored>> {
        read::open(root, manifest)
    }
}
