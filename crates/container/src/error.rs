use std::io;

/// The result of a container operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a file could not be read or written.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The byte source or the output failed.
    Io(io::Error),
    /// The file starts with other bytes than the CA3 magic.
    #[non_exhaustive]
    NotCa3 {
        /// Its first bytes, at most eight.
        found: Vec<u8>,
    },
    /// The file was written in a later major version of the format.
    #[non_exhaustive]
    NewerVersion {
        /// The file's major version.
        major: u16,
    },
    /// The file has no seal: it was cut short, or its writer has not finished.
    Unsealed,
    /// Bytes fail their checksum or contradict the format.
    #[non_exhaustive]
    Damaged {
        /// Where the bad record starts.
        offset: u64,
        /// What is wrong with it.
        problem: String,
    },
    /// A chunk is compressed with a codec that the reader was not given.
    UnknownCodec(u32),
    /// A descriptor or a sample breaks a rule of the format.
    Invalid(String),
    /// Something is larger than a bound in [`crate::limits`].
    #[non_exhaustive]
    Limit {
        /// What was counted.
        what: &'static str,
        /// How many were found.
        found: u64,
        /// How many are allowed.
        limit: u64,
    },
}

impl Error {
    pub(crate) fn damaged(offset: u64, problem: impl Into<String>) -> Self {
        Self::Damaged { offset, problem: problem.into() }
    }

    /// Says where a broken rule was found.
    pub(crate) fn within(self, place: impl std::fmt::Display) -> Self {
        match self {
            Self::Invalid(problem) => Self::Invalid(format!("{place}: {problem}")),
            other => other,
        }
    }

    /// A rule broken by stored bytes is damage at their offset.
    pub(crate) fn at(self, offset: u64) -> Self {
        match self {
            Self::Invalid(problem) => Self::Damaged { offset, problem },
            other => other,
        }
    }
}

pub(crate) fn check_limit(what: &'static str, found: usize, limit: usize) -> Result<()> {
    if found > limit {
        Err(Error::Limit { what, found: found as u64, limit: limit as u64 })
    } else {
        Ok(())
    }
}

/// Returns [`Error::Invalid`] unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use require;

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        const RECOVER: &str = "`ca3 recover FILE -o OUT.ca3` saves every whole chunk";
        match self {
            Self::Io(error) => error.fmt(f),
            Self::NotCa3 { found } if found.is_empty() => {
                f.write_str("not a CA3 file: it is empty")
            }
            Self::NotCa3 { found } => write!(
                f,
                "not a CA3 file: it starts with \"{}\", not the magic \"{}\"",
                found.escape_ascii(),
                crate::MAGIC.escape_ascii()
            ),
            Self::NewerVersion { major } => write!(
                f,
                "the file has CA3 format version {major}, and this program reads version {}; upgrade it",
                crate::record::MAJOR_VERSION
            ),
            Self::Unsealed => {
                write!(
                    f,
                    "the file has no seal: it is truncated, damaged at its end, or still being written; {RECOVER}"
                )
            }
            Self::Damaged { offset, problem } => {
                write!(f, "damaged at byte {offset}: {problem}; {RECOVER}")
            }
            Self::UnknownCodec(id) => {
                write!(f, "a chunk is compressed with codec {id}, which this reader lacks")
            }
            Self::Invalid(problem) => f.write_str(problem),
            Self::Limit { what, found, limit } => {
                write!(f, "{found} {what} is over the limit of {limit}")
            }
        }
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}
