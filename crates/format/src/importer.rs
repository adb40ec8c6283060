//! The trait of a source format.

use std::path::{Path, PathBuf};

use ca3_core::Sink;

use crate::{ImportOptions, Notes, Result, Revision, Setting};

/// Reads a format that other programs write. Exports of ours come back through their exporter instead.
pub trait Importer: Send + Sync {
    /// The word for `--from`.
    fn name(&self) -> &'static str;

    /// Its own flags. Several importers may declare the same one.
    fn settings(&self) -> &'static [Setting] {
        &[]
    }

    /// The extensions, in lower case, of files that are each meant as one of its recordings. In a folder of
    /// recordings, such a file that no importer detects is an error, and is not passed over.
    fn extensions(&self) -> &'static [&'static str] {
        &[]
    }

    /// Its latest correction. It must still read as each earlier one did, on [`ImportOptions::revision`].
    fn revision(&self) -> Revision {
        Revision::FIRST
    }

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
    basis: Option<Box<ListFiles>>,
    read: Box<ReadEntry>,
}

impl Entry {
    /// The only recording of an input, which is named after the input. `read` writes it to an empty sink,
    /// and is given a scratch folder that is removed afterwards.
    pub fn new(
        read: impl Fn(&mut dyn Sink, &Path) -> Result<Notes> + Send + Sync + 'static,
    ) -> Self {
        Self { name: None, companions: Vec::new(), files: None, basis: None, read: Box::new(read) }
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

    /// The same with a way to list the files and folders on which the outcome of `read` depends, beside the
    /// importer's settings. While their bytes stay the same, an export does not read the recording again.
    pub fn with_basis(
        self,
        list: impl Fn() -> Result<Vec<PathBuf>> + Send + Sync + 'static,
    ) -> Self {
        Self { basis: Some(Box::new(list)), ..self }
    }

    /// The same with a basis that is known now, if it has one.
    #[doc(hidden)]
    pub fn based_on(self, paths: impl Into<Option<Vec<PathBuf>>>) -> Self {
        paths.into().into_iter().fold(self, |it, paths| it.with_basis(move || Ok(paths.clone())))
    }

    /// The paths of [`Self::with_basis`], if the format can tell them.
    pub fn basis(&self) -> Option<Result<Vec<PathBuf>>> {
        self.basis.as_ref().map(|list| list())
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
