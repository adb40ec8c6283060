//! The error of a request, with its remedy.

/// The result of a request.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a request failed, after its retries.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The URL or the environment is wrong.
    #[error("{0}")]
    Setup(String),
    /// The store refused, or could not be reached.
    #[error("{0}{remedy}", remedy = remedy(.0))]
    Store(#[from] object_store::Error),
    /// The key cannot name an object.
    #[error(transparent)]
    Key(#[from] object_store::path::Error),
    /// An object is missing, or has another size than was written.
    #[error("the store did not keep all of {0}; run the command again")]
    Incomplete(String),
    /// The local side of a transfer failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The work was cancelled.
    #[error("it was interrupted")]
    Cancelled,
}

fn remedy(error: &object_store::Error) -> &'static str {
    use object_store::Error::{
        InvalidPath, NotFound, PermissionDenied, Precondition, Unauthenticated,
    };
    match error {
        InvalidPath { .. } => {
            "; a key with `//`, `/./` or `/../` in it cannot be read, so rename that object, or name \
             inputs that do not hold it"
        }
        PermissionDenied { .. } | Unauthenticated { .. } => {
            "; check the credentials, and their rights in this bucket"
        }
        NotFound { .. } => "; check the names of the bucket and the object",
        Precondition { .. } => "; the object changed while it was read",
        _ => "; check the bucket, its region and the endpoint, and run the command again",
    }
}

impl Error {
    pub(crate) fn is_not_found(&self) -> bool {
        matches!(self, Self::Store(object_store::Error::NotFound { .. }))
    }
}
