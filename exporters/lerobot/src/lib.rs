//! The LeRobot target: datasets of version 3.0 or 2.1, which `spec/lerobot.md` defines, and an
//! importer for the datasets that other programs write.

mod import;
mod layout;
mod read;
mod write;

use std::path::Path;

use ca3_core::Catalog;
use ca3_format::{
    Clips, Dataset, DatasetPlan, Detection, Entry, EpisodePlace, ExportOptions, Exporter,
    ImportOptions, Importer, Job, Manifest, Result, Revision, Rule, Rules, Setting, Stored, View,
};
use ca3_timesync::Span;
use serde_json::Value as Json;

use crate::layout::details::Details;
use crate::layout::settings::{self, Settings};
use crate::write::{commit, plan};

const NAME: &str = "lerobot";

/// The LeRobot format.
#[derive(Debug, Clone, Copy)]
pub struct LeRobot;

impl Exporter for LeRobot {
    fn name(&self) -> &'static str {
        NAME
    }

    fn settings(&self) -> &'static [Setting] {
        &settings::ALL
    }

    fn check_options(&self, options: &ExportOptions) -> Result<()> {
        Settings::of(options).map(drop)
    }

    fn default_span(&self) -> Span {
        Span::Overlap
    }

    fn rules(&self) -> &'static [Rule] {
        &[layout::rows::FILLING, layout::depth::EXACT_DEPTH]
    }

    fn has_one_rate(&self) -> bool {
        true
    }

    fn has_episodes(&self) -> bool {
        true
    }

    fn commands(&self, catalog: &Catalog, options: &ExportOptions) -> Result<Vec<String>> {
        let Settings { mut action, state, .. } = Settings::of(options)?;
        if action.is_empty() {
            let remembered =
                catalog.metadata.iter().filter(|(key, _)| key == layout::marks::ACTION);
            action.extend(remembered.map(|(_, choice)| choice.clone()));
        }
        action.retain(|choice| !state.contains(choice));
        Ok(action)
    }

    fn folder(&self, recording: &str) -> String {
        format!("ca3/{recording}")
    }

    fn takes_archive(&self) -> bool {
        true
    }

    fn episode_places(&self, manifest: &Manifest) -> Result<Vec<EpisodePlace>> {
        let details = Details::of(manifest)?;
        let places = details.numbered().into_iter().map(|(episode, number, first_index)| {
            EpisodePlace { number, first_index, rows: episode.rows.clone() }
        });
        Ok(places.collect())
    }

    fn survey(&self, view: &View<'_>, options: &ExportOptions) -> Result<Json> {
        plan::survey(view, &Settings::of(options)?, &options.video)
    }

    fn plan(&self, surveys: &[(String, Json)], options: &ExportOptions) -> Result<DatasetPlan> {
        plan::plan(surveys, &Settings::of(options)?)
    }

    fn check_append(&self, before: &DatasetPlan, after: &DatasetPlan) -> Result<()> {
        plan::check_append(before, after)
    }

    fn clips(&self, view: &View<'_>, options: &ExportOptions) -> Result<Clips> {
        plan::clips(view, &Settings::of(options)?)
    }

    fn write(&self, job: &Job<'_>) -> Result<Manifest> {
        write::recording(job)
    }

    fn commit(&self, dataset: &Dataset<'_>) -> Result<()> {
        commit::commit(dataset)
    }

    fn check_dataset(
        &self,
        root: &Path,
        _rules: &Rules,
        manifests: &mut dyn Iterator<Item = Result<Manifest>>,
    ) -> Result<()> {
        read::meta::check(root, manifests)
    }

    fn open(&self, root: &Path, manifest: &Manifest) -> Result<Box<dyn Stored>> {
        read::open(root, manifest)
    }
}

impl Importer for LeRobot {
    fn name(&self) -> &'static str {
        NAME
    }

    fn revision(&self) -> Revision {
        Revision(2)
    }

    fn detect(&self, path: &Path) -> Detection {
        import::detect(path)
    }

    fn open(&self, path: &Path, options: &ImportOptions) -> Result<Vec<Entry>> {
        import::open(path, options.revision)
    }
}
