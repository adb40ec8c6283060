use std::io::Read;
use std::path::{Path, PathBuf};

use ca3_core::Sink;
use serde::{Deserialize, Serialize};

use crate::Result;

/// Reads a format that other programs write. Exports of ours come back through their exporter instead.
pub trait Importer: Sync {
    /// The word for `--from`.
    fn name(&self) -> &'static str;

    /// Whether a file or a folder is in this format, judged quickly and by its content.
    fn detect(&self, path: &Path) -> Detection;

    /// The recordings in a file or a folder, in their natural order. Their samples are read later, so this
    /// is cheap and leaves no file open.
    fn open(&self, path: &Path, options: &ImportOptions) -> Result<Vec<Entry>>;
}

/// How sure an importer is that an input is its own. The surest wins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Detection {
    /// It is not.
    No,
    /// It can be read so, unless a more specific format claims it: any HDF5 file, any folder with a CSV.
    Possible,
    /// It is.
    Certain,
}

type ReadEntry = dyn Fn(&mut dyn Sink, &Path) -> Result<Notes> + Send + Sync;
type ListFiles = dyn Fn() -> Result<Vec<PathBuf>> + Send + Sync;

/// One recording of an input, not read yet.
pub struct Entry {
    name: Option<String>,
    companions: Vec<PathBuf>,
    files: Option<Box<ListFiles>>,
    read: Box<ReadEntry>,
}

impl Entry {
    /// The only recording of an input, which is named after the input. `read` writes it to an empty sink,
    /// and is given a scratch folder that is removed afterwards.
    pub fn new(
        read: impl Fn(&mut dyn Sink, &Path) -> Result<Notes> + Send + Sync + 'static,
    ) -> Self {
        Self { name: None, companions: Vec::new(), files: None, read: Box::new(read) }
    }

    /// The same as one of several recordings, such as `episode_000003`.
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// The same with files beside the input that `read` takes in, or else reports as left behind.
    pub fn with_companions(self, companions: Vec<PathBuf>) -> Self {
        Self { companions, ..self }
    }

    /// The same with a way to list the files in a folder that `read` takes in, and that no other recording
    /// needs. Only those can be deleted after an export.
    pub fn with_files(
        self,
        list: impl Fn() -> Result<Vec<PathBuf>> + Send + Sync + 'static,
    ) -> Self {
        Self { files: Some(Box::new(list)), ..self }
    }

    /// The files of [`Self::with_files`], if the format can tell them.
    pub fn files(&self) -> Option<Result<Vec<PathBuf>>> {
        self.files.as_ref().map(|list| list())
    }

    /// The files beside the input that belong to it.
    pub fn companions(&self) -> &[PathBuf] {
        &self.companions
    }

    /// Its name within the input.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// Writes the recording to an empty sink.
    pub fn read(&self, sink: &mut dyn Sink, scratch: &Path) -> Result<Notes> {
        (self.read)(sink, scratch)
    }
}

/// What the user should hear about work that succeeded.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Notes {
    /// Worth knowing; nothing is lost.
    pub warnings: Vec<String>,
    /// What was left behind, by name. Any of these makes a command exit with 3.
    pub losses: Vec<String>,
}

impl Notes {
    /// Adds a warning.
    pub fn warn(&mut self, warning: impl Into<String>) {
        self.warnings.push(warning.into());
    }

    /// Names something that was left behind.
    pub fn lose(&mut self, loss: impl Into<String>) {
        self.losses.push(loss.into());
    }

    /// Adds other notes to these.
    pub fn extend(&mut self, other: Self) {
        self.warnings.extend(other.warnings);
        self.losses.extend(other.losses);
    }
}

/// What an input cannot say for itself. Each member is the flag of the same name; the importer that needs
/// one parses it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct ImportOptions {
    /// The unit of times that state none: `s`, `ms`, `us` or `ns`.
    pub time_unit: Option<String>,
    /// The name of the time column, where it cannot be told.
    pub time_column: Option<String>,
    /// The zone of dates that state none: `UTC` or an offset such as `+02:00`.
    pub time_zone: Option<String>,
    /// The order in dates such as 01/02/2024: `dmy` or `mdy`.
    pub date_order: Option<String>,
    /// The decimal mark, where numbers such as 1,234 allow two readings: `point` or `comma`.
    pub decimal: Option<String>,
    /// The rate of data that has no timestamps: `30`, `12.5` or `30000/1001`.
    pub fps: Option<String>,
}

/// Up to `count` bytes from the start of a file; none if it cannot be read.
pub fn first_bytes(path: &Path, count: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    // Opening a pipe would wait for a writer.
    if !path.is_file() {
        return bytes;
    }
    std::fs::File::open(path)
        .and_then(|file| file.take(count).read_to_end(&mut bytes))
        .map_or(Vec::new(), |_| bytes)
}
