//! The trait of a target format.

use std::ops::Range;
use std::path::Path;

use ca3_core::Catalog;
use ca3_media::Demands;
use ca3_timesync::Span;
use serde_json::Value as Json;

use crate::{
    Dataset, DatasetPlan, EpisodePlace, Error, ExportOptions, Job, Manifest, Result, Rule, Rules,
    Setting, Stored, View,
};

/// A target format: it writes recordings, and reads its own exports back.
///
/// An export has three phases. [`survey`](Self::survey) and [`plan`](Self::plan) fix whatever the
/// recordings must agree on. [`write`](Self::write) does one recording knowing only the plan, so it can
/// run in parallel or on another machine. [`commit`](Self::commit) writes the dataset's own metadata.
pub trait Exporter: Send + Sync {
    /// The word for `--to`.
    fn name(&self) -> &'static str;

    /// Its own flags and configuration tables.
    fn settings(&self) -> &'static [Setting] {
        &[]
    }

    /// The newest version of each rule that it has ever corrected. An export with any other is refused.
    fn rules(&self) -> &'static [Rule] {
        &[]
    }

    /// Refuses wrong settings before any input is read.
    fn check_options(&self, _options: &ExportOptions) -> Result<()> {
        Ok(())
    }

    /// The stretch of time that gets rows unless `--span` says otherwise.
    fn default_span(&self) -> Span {
        Span::Reference
    }

    /// Whether all the recordings of an export must have the same rate.
    fn has_one_rate(&self) -> bool {
        false
    }

    /// Whether it shows the [`View`], so that a recipe has something to shape.
    fn takes_recipes(&self) -> bool {
        true
    }

    /// Whether [`open`](Self::open) gives the source back. If not, `--delete-source` is refused.
    fn reads_back(&self) -> bool {
        true
    }

    /// Whether it cuts the view's episodes out of the rows itself. Any other target is given only the rows of
    /// a recipe's episodes.
    fn has_episodes(&self) -> bool {
        false
    }

    /// Selectors of what it takes for commands, which no row may show before they were given.
    fn commands(&self, _catalog: &Catalog, _options: &ExportOptions) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Where a recording's manifest, timesync files and side data go, under the export's root.
    fn folder(&self, recording: &str) -> String {
        recording.to_owned()
    }

    /// Whether its readers need nothing in those folders, so that `--archive` can put them elsewhere.
    #[doc(hidden)]
    fn takes_archive(&self) -> bool {
        false
    }

    /// A recording's episodes, for the timesync table of a dataset that has an archive.
    #[doc(hidden)]
    fn episode_places(&self, _manifest: &Manifest) -> Result<Vec<EpisodePlace>> {
        Ok(Vec::new())
    }

    /// What the plan needs to know about one recording. All surveys are held at once, so it is small.
    fn survey(&self, _view: &View<'_>, _options: &ExportOptions) -> Result<Json> {
        Ok(Json::Null)
    }

    /// Plans the dataset from each recording's name and survey, in their final order. A recording that
    /// does not fit the others is an [`Error::Misfit`]. More recordings at the end leave the parts of
    /// those before them as they were.
    fn plan(&self, surveys: &[(String, Json)], _options: &ExportOptions) -> Result<DatasetPlan> {
        Ok(DatasetPlan::new(Json::Null, vec![Json::Null; surveys.len()]))
    }

    /// Refuses to add recordings to an export if those in it would then have been written differently.
    fn check_append(&self, before: &DatasetPlan, after: &DatasetPlan) -> Result<()> {
        match before.shared == after.shared {
            true => Ok(()),
            false => Err(Error::Unfit("the new recordings change the dataset's schema".into())),
        }
    }

    /// The rows of each video that [`write`](Self::write) will make of a camera, for a dry run.
    fn clips(&self, view: &View<'_>, _options: &ExportOptions) -> Result<Clips> {
        Ok((Demands::PLAYER, std::iter::once(0..view.alignment.row_count()).collect()))
    }

    /// For a dry run of a target without [`clips`](Self::clips): why it will encode all of a camera's frames, if it will.
    fn encodes(
        &self,
        _view: &View<'_>,
        _options: &ExportOptions,
        _camera: usize,
    ) -> Result<Option<String>> {
        Ok(None)
    }

    /// Writes one recording's files, and returns [`Job::manifest`].
    fn write(&self, job: &Job<'_>) -> Result<Manifest>;

    /// Writes the files that describe the whole dataset. They are published in the order of their creation,
    /// so the one that tells the target's readers of a dataset comes last.
    fn commit(&self, _dataset: &Dataset<'_>) -> Result<()> {
        Ok(())
    }

    /// Checks the files of [`commit`](Self::commit) against the recordings' manifests, which come in
    /// order, and names the first value that differs. `rules` are those that the commit applied.
    fn check_dataset(
        &self,
        _root: &Path,
        _rules: &Rules,
        _manifests: &mut dyn Iterator<Item = Result<Manifest>>,
    ) -> Result<()> {
        Ok(())
    }

    /// Opens one recording of an export, as its files are now.
    fn open(&self, root: &Path, manifest: &Manifest) -> Result<Box<dyn Stored>>;

    /// Opens a file of this format that carries its manifest inside, whose paths then count from the
    /// file's folder. `None` for any other file.
    fn open_file(&self, _path: &Path) -> Result<Option<(Manifest, Box<dyn Stored>)>> {
        Ok(None)
    }
}

/// How a target cuts a recording's videos: what their readers need, and the rows of each.
pub type Clips = (Demands, Vec<Range<usize>>);
