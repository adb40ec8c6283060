//! Converts timed sensor recordings to training and archive formats and back, verified by hash.
//!
//! Each function is one of the commands, and [`Options`] are their flags.
//!
//! ```no_run
//! let options = ca3::Options::from_json(serde_json::json!({ "to": "lerobot", "task": "pour the tea" }))?;
//! let report = ca3::export(&["capture".into()], "out".as_ref(), &options, &ca3::Quiet)?;
//! println!("{}", report.recordings[0].hash);
//! # Ok::<(), ca3::Error>(())
//! ```

mod demo;
mod diff;
mod durable;
mod error;
mod export;
mod import;
mod index;
mod info;
mod input;
mod new_file;
mod options;
mod progress;
mod recover;
mod registry;
mod report;
mod store;
mod subset;
mod verify;

pub use ca3_core as core;
pub use ca3_format::{Notes, Setting, SettingKind};
pub use ca3_report::{
    Assessment, ClockTiming, Finding, Severity, StreamTiming, Timing, Verification,
    VerificationStatus,
};
pub use ca3_timesync::{Fps, Policy, Span, StreamSummary, Summary, Trim};
pub use demo::demo;
pub use diff::{DiffReport, diff};
pub use error::{Error, ErrorKind, Result};
pub use export::{
    ExportReport, ExportedRecording, Failure, Preview, RecordingPreview, VideoPreview,
    VideoSummary, export, job,
};
pub use import::{ImportReport, ImportedRecording, hash, import};
pub use info::{Info, StreamInfo, info};
pub use options::Options;
pub use progress::{Progress, Quiet};
pub use recover::recover;
pub use registry::{source_formats, target_settings, targets};
pub use report::{CheckReport, check, report};
pub use verify::verify;
