//! The library's errors, with that of the system kept as their cause.

use std::io;
use std::path::Path;

use ca3_format::Error;

#[derive(Debug, thiserror::Error)]
#[error("{problem}")]
struct SystemFailure {
    problem: String,
    source: io::Error,
}

/// A problem that the system has caused, with its `errno`.
pub(crate) fn of_system(path: &Path, problem: String, errno: i32) -> Error {
    let cause = SystemFailure { problem, source: io::Error::from_raw_os_error(errno) };
    Error::Caused { path: path.to_owned(), cause: cause.into() }
}

/// A library error in a file. `tell` makes a sentence of its root cause.
pub(crate) fn of_library(
    path: &Path,
    error: &hdf5_metno::Error,
    tell: impl FnOnce(String) -> String,
) -> Error {
    let Some(stack) = error.stack() else { return Error::file(path, tell(error.to_string())) };
    // The library has no field for a failed system call, but always words it so.
    let system = stack.iter().find_map(|frame| {
        let (before, after) = frame.desc().split_once(", error message = '")?;
        Some((before.rsplit_once("errno = ")?.1.parse().ok()?, after.split_once('\'')?.0))
    });
    match system {
        Some((errno, message)) => of_system(path, tell(message.to_owned()), errno),
        None => {
            let root = stack.last().map_or("the HDF5 library failed", |frame| frame.desc());
            Error::file(path, tell(root.to_owned()))
        }
    }
}
