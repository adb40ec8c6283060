//! Converts timed sensor recordings to training and archive formats and back, verified by hash.
//!
//! Each function is one of the commands, and [`Options`] are their flags. [`plugin`] adds formats.
//!
//! ```no_run
//! let options = ca3::Options::builder().to("lerobot").setting("task", "pour the tea").build()?;
//! let report = ca3::export(&["capture".into()], "out".as_ref(), &options, &ca3::Quiet)?;
//! println!("{}", report.recordings[0].hash);
//! # Ok::<(), ca3::Error>(())
//! ```

mod archive;
mod dataset;
mod demo;
mod diff;
mod durable;
mod error;
mod export;
mod formats;
mod helper;
mod import;
mod index;
mod info;
mod init;
mod input;
mod new_file;
mod options;
pub mod plugin;
mod progress;
mod recover;
mod report;
mod shaping;
mod side_by_side;
mod store;
mod subset;
mod sync;
mod verify;
mod work;

pub use ca3_core as core;
pub use ca3_core::{arrow_array, arrow_schema, serde_json};
pub use ca3_format::{Notes, Setting, SettingKind};
pub use ca3_media::{VideoCodec, VideoMode, VideoPreset};
pub use ca3_report::{
    Assessment, ClockTiming, Finding, Severity, StreamTiming, Timing, Verification,
    VerificationStatus,
};
pub use ca3_timesync::{Fps, LinkSummary, Policy, Span, StreamSummary, Summary, TimeDelta, Trim};
pub use demo::demo;
pub use diff::{DiffReport, diff};
pub use error::{Error, ErrorKind, Result};
pub use export::{
    ExportReport, ExportedRecording, Preview, RecordingPreview, VideoPreview, export, job,
};
pub use formats::{registry, source_formats, target_settings, targets};
pub use helper::be_own_helper;
pub use import::{ImportReport, ImportedRecording, hash, import};
pub use info::{Info, StreamInfo, info};
pub use init::{InitReport, init};
pub use options::{Options, OptionsBuilder};
pub use progress::{Progress, Quiet};
pub use recover::recover;
pub use report::{CheckReport, check, report};
pub use shaping::{EpisodeOutline, FeatureOutline, Outline};
pub use sync::{FoundLink, SyncReport, sync};
pub use verify::verify;
pub use work::{Failure, VideoSummary};
