use std::collections::BTreeMap;
use std::path::Path;

use ca3_core::Recording;
use ca3_media::VideoOptions;
use ca3_timesync::{Alignment, Span};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::{Error, FileRecord, Files, Job, Manifest, Names, Result, Stored};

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

    /// Writes one recording's files, and returns [`Job::manifest`].
    fn write(&self, job: &Job<'_>) -> Result<Manifest>;

    /// Writes the files that describe the whole dataset. They are published in the order of their creation.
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
        Self { name, kind, value_name, help }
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
}

impl DatasetPlan {
    /// A plan with no warning.
    pub fn new(shared: Json, parts: Vec<Json>) -> Self {
        Self { shared, parts, warnings: Vec::new() }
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
    manifests: &'a [FileRecord],
}

impl<'a> Dataset<'a> {
    /// A dataset, with its recordings' manifest files in order.
    pub fn new(
        files: &'a Files,
        options: &'a ExportOptions,
        plan: &'a DatasetPlan,
        manifests: &'a [FileRecord],
    ) -> Self {
        Self { files, options, plan, manifests }
    }

    /// The recordings' manifests in order, read one at a time.
    pub fn manifests(&self) -> impl ExactSizeIterator<Item = Result<Manifest>> + Send + '_ {
        self.manifests.iter().map(|file| {
            let (path, bytes) = file.read_document(self.files.root())?;
            Manifest::parse(&bytes, &path)
        })
    }
}
