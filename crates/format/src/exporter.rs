use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use ca3_core::Recording;
use ca3_media::{LeadIn, VideoOptions};
use ca3_timesync::{Alignment, Span};
use rayon::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::{Error, Files, Job, Manifest, Names, Result, Stored};

/// A target format: it writes recordings, and reads its own exports back.
///
/// An export has three phases. [`survey`](Self::survey) and [`plan`](Self::plan) fix whatever the
/// recordings must agree on. [`write`](Self::write) does one recording knowing only the plan, so it can
/// run in parallel or on another machine. [`commit`](Self::commit) writes the dataset's own metadata.
pub trait Exporter: Sync {
    /// The word for `--to`.
    fn name(&self) -> &'static str;

    /// Its own flags and configuration tables.
    fn settings(&self) -> &'static [Setting] {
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

    /// Where a recording's manifest, timesync files and side data go, under the export's root.
    fn folder(&self, recording: &str) -> String {
        recording.to_owned()
    }

    /// What the plan needs to know about one recording. All surveys are held at once, so it is small.
    fn survey(&self, _subject: &Subject<'_>, _options: &ExportOptions) -> Result<Json> {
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
    fn clips(&self, subject: &Subject<'_>, _options: &ExportOptions) -> Result<Clips> {
        Ok((LeadIn::Hidden, std::iter::once(0..subject.alignment.row_count()).collect()))
    }

    /// Writes one recording's files, and returns [`Job::manifest`].
    fn write(&self, job: &Job<'_>) -> Result<Manifest>;

    /// Writes the files that describe the whole dataset. They are published in the order of their creation,
    /// so the one that tells the target's readers of a dataset comes last.
    fn commit(&self, _dataset: &Dataset<'_>) -> Result<()> {
        Ok(())
    }

    /// Checks the files of [`commit`](Self::commit) against the recordings' manifests, which come in
    /// order, and names the first value that differs.
    fn check_dataset(
        &self,
        _root: &Path,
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

/// How a target cuts a recording's videos: what becomes of a lead-in, and the rows of each.
pub type Clips = (LeadIn, Vec<Range<usize>>);

/// A flag or a configuration table that belongs to one target.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Setting {
    /// The flag without its dashes, and the key in a configuration file.
    pub name: &'static str,
    /// What it takes.
    pub kind: SettingKind,
    /// The value's name in help, such as `TEXT` or `hold|split|error`.
    pub value_name: &'static str,
    /// One line of help.
    pub help: &'static str,
    /// Whether recordings that are appended may have another value than those before them.
    pub may_vary: bool,
}

/// What a [`Setting`] takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum SettingKind {
    /// One text.
    Text,
    /// A list of texts; on the command line, separated by commas.
    List,
    /// A table in a configuration file, with no flag.
    Table,
}

impl Setting {
    /// A setting.
    pub const fn new(
        name: &'static str,
        kind: SettingKind,
        value_name: &'static str,
        help: &'static str,
    ) -> Self {
        Self { name, kind, value_name, help, may_vary: false }
    }

    /// The same for a setting that describes a recording, and not the dataset.
    pub const fn varying(self) -> Self {
        Self { may_vary: true, ..self }
    }
}

/// The options that an exporter acts on.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ExportOptions {
    /// How aligned video is made.
    pub video: VideoOptions,
    /// Whether to leave out the side data that only the round trip needs.
    pub lossy: bool,
    /// The values of the target's own [`Setting`]s.
    pub settings: BTreeMap<String, Json>,
}

impl ExportOptions {
    /// One setting, as the type the target wants. `None` if it was not given.
    pub fn setting<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let parsed = self.settings.get(name).map(T::deserialize).transpose();
        parsed.map_err(|error| Error::Usage(format!("the value of {name} is wrong: {error}")))
    }
}

/// A recording with its rows.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Subject<'a> {
    /// Its safe name, distinct within the export.
    pub name: &'a str,
    /// The recording.
    pub recording: &'a dyn Recording,
    /// Its rows.
    pub alignment: &'a Alignment,
    /// The safe names of its streams and columns.
    pub names: &'a Names,
}

impl<'a> Subject<'a> {
    /// A subject.
    pub fn new(
        name: &'a str,
        recording: &'a dyn Recording,
        alignment: &'a Alignment,
        names: &'a Names,
    ) -> Self {
        Self { name, recording, alignment, names }
    }
}

/// What is fixed before anything is written.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DatasetPlan {
    /// What all recordings share.
    pub shared: Json,
    /// What each one gets for itself, in the order of the surveys.
    pub parts: Vec<Json>,
    /// What the user should hear about the dataset.
    pub warnings: Vec<String>,
    /// The features that all recordings have, in words, for a dry run.
    pub features: Vec<String>,
}

impl DatasetPlan {
    /// A plan with no warning.
    pub fn new(shared: Json, parts: Vec<Json>) -> Self {
        Self { shared, parts, warnings: Vec::new(), features: Vec::new() }
    }
}

/// The recordings of an export, written and perhaps not yet in their final places.
pub trait Written: Sync {
    /// How many there are.
    fn count(&self) -> usize;

    /// The manifest of one.
    fn manifest(&self, recording: usize) -> Result<Manifest>;

    /// Where a file of one can be read. From an object store it is fetched.
    fn file(&self, recording: usize, path: &str) -> Result<PathBuf>;
}

impl dyn Written + '_ {
    /// The manifests in order, of which a few at a time are read side by side.
    pub fn manifests(&self) -> impl Iterator<Item = Result<Manifest>> + Send + '_ {
        let (count, wave) = (self.count(), 16 * rayon::current_num_threads());
        (0..count).step_by(wave).flat_map(move |first| {
            let recordings = (first..count.min(first + wave)).into_par_iter();
            recordings.map(|recording| self.manifest(recording)).collect::<Vec<_>>()
        })
    }
}

/// An export whose recordings are all written.
#[non_exhaustive]
pub struct Dataset<'a> {
    /// Where its own files are created.
    pub files: &'a Files,
    /// The options.
    pub options: &'a ExportOptions,
    /// The plan.
    pub plan: &'a DatasetPlan,
    /// Its recordings.
    pub written: &'a dyn Written,
}

impl<'a> Dataset<'a> {
    /// A dataset.
    pub fn new(
        files: &'a Files,
        options: &'a ExportOptions,
        plan: &'a DatasetPlan,
        written: &'a dyn Written,
    ) -> Self {
        Self { files, options, plan, written }
    }

    /// The recordings' manifests in order.
    pub fn manifests(&self) -> impl Iterator<Item = Result<Manifest>> + Send + '_ {
        self.written.manifests()
    }
}
