//! Rust errors as the exceptions of `ca3._errors`.

use ca3_core::ContainerError;
use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;

pyo3::import_exception!(ca3._errors, Error);
pyo3::import_exception!(ca3._errors, FormatError);
pyo3::import_exception!(ca3._errors, MismatchError);
pyo3::import_exception!(ca3._errors, UnfinishedError);
pyo3::import_exception!(ca3._errors, UsageError);

pub(crate) type Result<T, E = Failure> = std::result::Result<T, E>;

/// An exception that `?` can make from the errors of the other crates.
pub(crate) struct Failure(PyErr);

pub(crate) fn usage(problem: impl ToString) -> Failure {
    Failure(UsageError::new_err(problem.to_string()))
}

pub(crate) fn failed(problem: impl ToString) -> Failure {
    Failure(Error::new_err(problem.to_string()))
}

/// Python picks the subclass, such as `FileNotFoundError`, from the number.
pub(crate) fn os_error(error: &std::io::Error, path: &std::path::Path) -> Failure {
    match error.raw_os_error().filter(|_| cfg!(unix)) {
        Some(number) => {
            let words = error.to_string().replace(&format!(" (os error {number})"), "");
            Failure(PyOSError::new_err((number, words, path.as_os_str().to_owned())))
        }
        None => Failure(
            std::io::Error::new(error.kind(), format!("{}: {error}", path.display())).into(),
        ),
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<ca3_core::Error> for Failure {
    fn from(error: ca3_core::Error) -> Self {
        match &error {
            ca3_core::Error::File { path, problem: ContainerError::Io(cause) }
                if cause.kind() != std::io::ErrorKind::UnexpectedEof =>
            {
                os_error(cause, path)
            }
            ca3_core::Error::File { .. } => Self(FormatError::new_err(error.to_string())),
            ca3_core::Error::Rule(_) => usage(error),
            _ => failed(error),
        }
    }
}

impl From<ContainerError> for Failure {
    fn from(error: ContainerError) -> Self {
        usage(error)
    }
}

impl From<ca3::Error> for Failure {
    fn from(error: ca3::Error) -> Self {
        let text = error.advice().map_or(error.to_string(), |advice| format!("{error}\n{advice}"));
        match error.kind() {
            ca3::ErrorKind::Usage => usage(text),
            ca3::ErrorKind::Mismatch => Self(MismatchError::new_err(text)),
            ca3::ErrorKind::Unfinished => Self(UnfinishedError::new_err(text)),
            _ => failed(text),
        }
    }
}

impl From<ca3_format::Error> for Failure {
    fn from(error: ca3_format::Error) -> Self {
        match error {
            ca3_format::Error::Recording(inner) => inner.into(),
            other => ca3::Error::from(other).into(),
        }
    }
}

impl From<ca3_timesync::Error> for Failure {
    fn from(error: ca3_timesync::Error) -> Self {
        ca3_format::Error::from(error).into()
    }
}

impl From<ca3_media::Error> for Failure {
    fn from(error: ca3_media::Error) -> Self {
        match error {
            ca3_media::Error::Invalid(problem) => usage(problem),
            other => ca3_format::Error::from(other).into(),
        }
    }
}

impl From<arrow_schema::ArrowError> for Failure {
    fn from(error: arrow_schema::ArrowError) -> Self {
        failed(error)
    }
}

impl From<serde_json::Error> for Failure {
    fn from(error: serde_json::Error) -> Self {
        usage(error)
    }
}

impl From<numpy::AsSliceError> for Failure {
    fn from(error: numpy::AsSliceError) -> Self {
        usage(error)
    }
}
