//! What can go wrong with a recording.

use std::path::PathBuf;

use crate::ContainerError;

/// The result of reading or writing a recording.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a recording could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A CA3 file could not be read or written.
    #[error("{}: {problem}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What went wrong.
        problem: ContainerError,
    },
    /// A descriptor or a sample breaks a rule of the format.
    #[error(transparent)]
    Rule(#[from] ContainerError),
    /// The work was stopped through its [`crate::Cancellation`].
    #[error("cancelled")]
    Cancelled,
    /// An Arrow kernel failed.
    #[error(transparent)]
    Arrow(#[from] arrow_schema::ArrowError),
    /// What stands behind a [`crate::Recording`] or a [`crate::Sink`] failed in its own way.
    #[error(transparent)]
    Other(Box<dyn std::error::Error + Send + Sync>),
}

impl Error {
    /// A broken rule, in words.
    pub fn invalid(problem: impl Into<String>) -> Self {
        Self::Rule(ContainerError::Invalid(problem.into()))
    }

    /// Wraps the error of another layer.
    pub fn other(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Other(error.into())
    }
}
