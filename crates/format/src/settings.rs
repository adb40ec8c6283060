//! The flags that formats declare for themselves, and the options in which their values arrive.

use std::collections::BTreeMap;
use std::path::PathBuf;

use ca3_media::VideoOptions;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::{Error, Result, Revision, Video};

/// A flag or a configuration table that belongs to a format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Setting {
    /// The flag without its dashes, and the key in a configuration file.
    pub name: &'static str,
    /// What it takes.
    pub kind: SettingKind,
    /// The value's name in help, such as `TEXT` or `hold|split|error`. Words between bars may be given in any
    /// letter case, and arrive as they are spelt here.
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
    /// If there is a recipe, all the options that decide the bytes, as the text of a configuration file.
    pub recipe: Option<String>,
    /// Videos of the recording at hand that are encoded already, with the folder from which their paths count.
    #[serde(skip)]
    #[doc(hidden)]
    pub encoded: Option<(PathBuf, Vec<Video>)>,
}

impl ExportOptions {
    /// One setting, as the type the target wants. `None` if it was not given.
    pub fn setting<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let parsed = self.settings.get(name).map(T::deserialize).transpose();
        parsed.map_err(|error| Error::Usage(format!("the value of {name} is wrong: {error}")))
    }
}

/// The options that an importer acts on.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ImportOptions {
    /// The values of the importers' [`Setting`]s.
    pub settings: BTreeMap<String, Json>,
    /// The newest corrections to apply. It is an old one only to recognise what an earlier release exported.
    pub revision: Revision,
}

impl Default for ImportOptions {
    fn default() -> Self {
        Self { settings: BTreeMap::new(), revision: Revision::NEWEST }
    }
}

impl ImportOptions {
    /// The value of a [`SettingKind::Text`], if it was given.
    pub fn text(&self, setting: Setting) -> Option<&str> {
        self.settings.get(setting.name)?.as_str()
    }
}
