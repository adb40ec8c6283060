//! What can go wrong with video.

use std::io;
use std::path::{Path, PathBuf};

/// The result of anything in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An error in reading, writing or checking video.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum Error {
    /// A file could not be read or written.
    #[error("{}: {error}", path.display())]
    Io {
        path: PathBuf,
        #[source]
        error: io::Error,
    },

    /// A video file is cut short, or contradicts itself.
    #[error("{} is truncated or damaged: {problem}. Copy it again from where it came", path.display())]
    Damaged { path: PathBuf, problem: String },

    /// A video file is sound, but uses something that is not read.
    #[error("{} cannot be read: {problem}", path.display())]
    Unsupported { path: PathBuf, problem: String },

    /// The capture times do not match the frames in number.
    #[error("{} has {frames} frames, but there are {times} capture times; each frame needs exactly one", path.display())]
    TimeCount { path: PathBuf, frames: usize, times: usize },

    /// A picture or packet is not what it claims to be, or a request cannot be met.
    #[error("{0}")]
    Invalid(String),

    /// A stream cannot be turned into video.
    #[error("stream {stream}: {problem}")]
    Stream { stream: String, problem: String },

    /// `--video copy` met something that needs an encoder.
    #[error(
        "stream {stream} cannot be copied: {reason}. Use --video auto to re-encode only what needs it"
    )]
    NotCopyable { stream: String, reason: String },

    /// `--video copy` met a camera with picture steps.
    #[error(
        "stream {stream} cannot be copied: its picture steps change its pixels. Remove them, or use --video \
         auto, which still copies the other cameras"
    )]
    ShapedCopy { stream: String },

    /// The ffmpeg program is needed, and was not found.
    #[error(
        "ffmpeg is needed to {purpose}, but {problem}. Install it (apt install ffmpeg, brew install ffmpeg or \
         winget install ffmpeg), or set CA3_FFMPEG to the program"
    )]
    FfmpegMissing { purpose: String, problem: String },

    /// The encoder that the user named cannot be used.
    #[error("--encoder {name} cannot be used: {problem}. This ffmpeg has {known}")]
    Encoder { name: String, problem: String, known: String },

    /// The ffmpeg program did not do what was asked.
    #[error("ffmpeg failed to {purpose}: {problem}")]
    Ffmpeg { purpose: String, problem: String },

    /// The system failed ffmpeg, as with a full disk.
    #[error("ffmpeg failed to {purpose}: {error}")]
    FfmpegIo {
        purpose: String,
        #[source]
        error: io::Error,
    },

    /// An aligned video is not the one that its record and rows describe.
    #[error("{}{}: {problem}", path.display(), row.map(|row| format!(", row {row}")).unwrap_or_default())]
    Mismatch { path: PathBuf, row: Option<u64>, problem: String },

    /// The record of a video, or its side data, is damaged.
    #[error("the record of a video's packets is damaged: {0}")]
    Record(String),

    /// The side data could not be written or read.
    #[error("the packets kept beside the video: {0}")]
    Side(#[source] io::Error),

    /// The recording could not be read.
    #[error(transparent)]
    Core(#[from] ca3_core::Error),
}

impl Error {
    pub(crate) fn io(path: &Path) -> impl Fn(io::Error) -> Self + '_ {
        move |error| Self::Io { path: path.to_owned(), error }
    }

    pub(crate) fn damaged(path: &Path, problem: impl Into<String>) -> Self {
        Self::Damaged { path: path.to_owned(), problem: problem.into() }
    }

    pub(crate) fn unsupported(path: &Path, problem: impl Into<String>) -> Self {
        Self::Unsupported { path: path.to_owned(), problem: problem.into() }
    }
}
