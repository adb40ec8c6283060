use std::fmt::Display;
use std::path::{Path, PathBuf};

use rayon::iter::ParallelIterator;

/// The result of an import, an export or a verification.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an import, an export or a verification failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An option is wrong, or one that is needed is missing. The text names it.
    #[error("{0}")]
    Usage(String),
    /// A file could not be read, understood or written.
    #[error("{}: {problem}", path.display())]
    File {
        /// The file or folder.
        path: PathBuf,
        /// The place in it, what was found there, and what to do.
        problem: String,
    },
    /// An export is not what its manifest says.
    #[error("{}: {problem}", path.display())]
    Mismatch {
        /// The file that differs.
        path: PathBuf,
        /// The stream and the row, and how they differ.
        problem: String,
    },
    /// An object store failed, which says nothing against a recording.
    #[error("{}: {problem}", url.display())]
    Store {
        /// The object or the folder.
        url: PathBuf,
        /// The store's answer, and what to do.
        problem: String,
    },
    /// A recording cannot be put into the target as asked. The text says why and what to do.
    #[error("{0}")]
    Unfit(String),
    /// A recording differs from the others of its dataset.
    #[error("recording {recording:?} does not fit the dataset: {difference}")]
    Misfit {
        /// Its name, as the surveys give it.
        recording: String,
        /// How it differs, and what to do.
        difference: String,
    },
    /// A recording could not be read or written.
    #[error(transparent)]
    Recording(ca3_core::Error),
    /// A recording could not be aligned.
    #[error(transparent)]
    Timesync(ca3_timesync::Error),
    /// Video could not be read, written or matched to its rows.
    #[error(transparent)]
    Media(ca3_media::Error),
}

impl Error {
    /// Whether the options are at fault, rather than a file.
    pub fn is_usage(&self) -> bool {
        matches!(self, Self::Usage(_)) || matches!(self, Self::Timesync(error) if error.is_usage())
    }

    /// Whether an export differs from its manifest.
    pub fn is_mismatch(&self) -> bool {
        matches!(self, Self::Mismatch { .. })
    }

    /// A problem with a file.
    pub fn file(path: impl AsRef<Path>, problem: impl Display) -> Self {
        Self::File { path: path.as_ref().to_owned(), problem: problem.to_string() }
    }

    /// A file of an export that is not there.
    pub fn missing(path: impl AsRef<Path>) -> Self {
        Self::mismatch(path, "the file is missing; restore it, or export again")
    }

    /// A difference between an export and its manifest.
    pub fn mismatch(path: impl AsRef<Path>, problem: impl Display) -> Self {
        Self::Mismatch { path: path.as_ref().to_owned(), problem: problem.to_string() }
    }
}

// The two conversions undo each other, so an error keeps its kind through a `Recording` or a `Sink`.
impl From<ca3_core::Error> for Error {
    fn from(error: ca3_core::Error) -> Self {
        match error {
            ca3_core::Error::Other(inner) => inner
                .downcast()
                .map_or_else(|inner| Self::Recording(ca3_core::Error::Other(inner)), |own| *own),
            other => Self::Recording(other),
        }
    }
}

impl From<Error> for ca3_core::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Recording(inner) => inner,
            other => Self::other(other),
        }
    }
}

impl From<ca3_timesync::Error> for Error {
    fn from(error: ca3_timesync::Error) -> Self {
        match error {
            ca3_timesync::Error::Recording(inner) => inner.into(),
            other => Self::Timesync(other),
        }
    }
}

impl From<ca3_media::Error> for Error {
    fn from(error: ca3_media::Error) -> Self {
        match error {
            ca3_media::Error::Core(inner) => inner.into(),
            other => Self::Media(other),
        }
    }
}

impl From<arrow_schema::ArrowError> for Error {
    fn from(error: arrow_schema::ArrowError) -> Self {
        Self::Recording(error.into())
    }
}

/// Collects parallel results so that the error reported is the first, whatever the thread count.
pub fn in_order<T: Send>(results: impl ParallelIterator<Item = Result<T>>) -> Result<Vec<T>> {
    results.collect::<Vec<_>>().into_iter().collect()
}

/// Turns any error into one that names a file.
pub trait AtPath<T> {
    /// Blames `path` for the error.
    fn at(self, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Display> AtPath<T> for Result<T, E> {
    fn at(self, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|error| Error::file(path, error))
    }
}
