//! The error of a format, and whether the machine or the input is to blame for it.

use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::iter::ParallelIterator;

/// The result of an import, an export or a verification.
pub type Result<T, E = Error> = std::result::Result<T, E>;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Why an import, an export or a verification failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An option is wrong, or one that is needed is missing. The text names it.
    #[error("{0}")]
    Usage(String),
    /// The same at a known key of the options, so that the line of a file can be named.
    #[error(transparent)]
    Recipe(#[from] ca3_recipe::Mistake),
    /// A file is not what it should be.
    #[error("{}: {problem}", path.display())]
    File {
        /// The file or folder.
        path: PathBuf,
        /// The place in it, what was found there, and what to do.
        problem: String,
    },
    /// The system or a library failed on a file.
    #[error("{}: {cause}", path.display())]
    Caused {
        /// The file or folder.
        path: PathBuf,
        /// The error as it came, such as an [`io::Error`].
        #[source]
        cause: Cause,
    },
    /// A path is in no format that is known.
    #[error("{}: it holds nothing that can be read; {remedy}", path.display())]
    Unrecognised {
        /// The file or folder.
        path: PathBuf,
        /// What to do.
        remedy: String,
    },
    /// An error that was met once, and is told for each use of its input.
    #[error(transparent)]
    Shared(Arc<Error>),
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
        match self.unshared() {
            Self::Timesync(error) => error.is_usage(),
            other => matches!(other, Self::Usage(_) | Self::Recipe(_)),
        }
    }

    /// Whether an export differs from its manifest.
    pub fn is_mismatch(&self) -> bool {
        matches!(self.unshared(), Self::Mismatch { .. })
    }

    /// The error itself, or the one that it shares.
    pub fn unshared(&self) -> &Self {
        if let Self::Shared(inner) = self { inner.unshared() } else { self }
    }

    /// The system's own error, where one of its calls failed.
    pub fn system_error(&self) -> Option<&io::Error> {
        system_error(self)
    }

    /// Whether the machine or the store has failed, which says nothing against a recording.
    pub fn is_environmental(&self) -> bool {
        // These follow from the names and the offsets that an input gives.
        let is_the_inputs = |error: &io::Error| {
            use ErrorKind::{InvalidFilename, InvalidInput, IsADirectory, NotADirectory, NotFound};
            matches!(
                error.kind(),
                NotFound | NotADirectory | IsADirectory | InvalidFilename | InvalidInput
            )
        };
        match self.unshared() {
            Self::Store { .. } | Self::Media(ca3_media::Error::FfmpegMissing { .. }) => true,
            Self::Recording(ca3_core::Error::Cancelled) => true,
            other => other.system_error().is_some_and(|error| !is_the_inputs(error)),
        }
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

/// The first error of a system call among an error's causes. Wrappers that pass for what they hold, and so
/// are skipped by `source`, are opened by their type.
fn system_error<'a>(error: &'a (dyn std::error::Error + 'static)) -> Option<&'a io::Error> {
    use ca3_core::{ContainerError, Error as Core};
    use ca3_media::Error as Media;

    let inner: &(dyn std::error::Error + 'static) =
        if let Some(io) = error.downcast_ref::<io::Error>() {
            match io.get_ref() {
                Some(inner) => inner,
                None => return io.raw_os_error().and(Some(io)),
            }
        } else if let Some(own) = error.downcast_ref::<Error>() {
            match own.unshared() {
                Error::Recording(inner) => inner,
                Error::Media(inner) => inner,
                other => std::error::Error::source(other)?,
            }
        } else if let Some(core) = error.downcast_ref::<Core>() {
            match core {
                Core::File { problem, .. } | Core::Rule(problem) => problem,
                Core::Other(inner) => &**inner,
                _ => error.source()?,
            }
        } else if let Some(ContainerError::Io(io)) = error.downcast_ref() {
            io
        } else if let Some(Media::Core(inner)) = error.downcast_ref() {
            inner
        } else {
            error.source()?
        };
    system_error(inner)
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

impl From<ca3_recipe::Error> for Error {
    fn from(error: ca3_recipe::Error) -> Self {
        match error {
            ca3_recipe::Error::Mistake(inner) => inner.into(),
            ca3_recipe::Error::Unfit(problem) => Self::Unfit(problem),
            ca3_recipe::Error::Recording(inner) => inner.into(),
            ca3_recipe::Error::Timesync(inner) => inner.into(),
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

/// Names the file behind any error, which is kept as the cause.
pub trait AtPath<T> {
    /// Blames `path` for the error.
    fn at(self, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Into<Cause>> AtPath<T> for Result<T, E> {
    fn at(self, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|error| Error::Caused { path: path.as_ref().to_owned(), cause: error.into() })
    }
}
