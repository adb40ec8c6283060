use ca3_container::Error as ContainerError;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Container(#[from] ContainerError),
    /// A chunk's checksums hold, but its content breaks a rule.
    #[error("damaged: {0}")]
    Content(String),
    #[error("{0}")]
    Unsupported(String),
    #[error("{0}")]
    Request(String),
}

impl Error {
    /// One of the `ErrorCode`s of `js/error.ts`.
    pub fn code(&self) -> &'static str {
        use ContainerError::{Limit, NewerVersion, NotCa3, UnknownCodec, Unsealed};
        match self {
            Self::Container(NotCa3 { .. }) => "not-ca3",
            Self::Container(Unsealed) => "unsealed",
            Self::Container(NewerVersion { .. } | UnknownCodec(_) | Limit { .. })
            | Self::Unsupported(_) => "unsupported",
            Self::Container(_) | Self::Content(_) => "damaged",
            Self::Request(_) => "argument",
        }
    }
}
