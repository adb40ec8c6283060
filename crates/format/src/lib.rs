//! The traits that a format implements, and what all formats share: names, manifests, aligned video,
//! the timesync files and verification. `spec/exports.md` defines what they write.

mod content;
mod derived;
pub mod document;
mod error;
mod exported;
mod exporter;
mod files;
pub mod heading;
mod importer;
mod job;
pub mod limits;
mod listing;
mod locator;
mod manifest;
mod names;
mod paths;
mod stored;
pub mod table;
pub mod time;
mod verify;
mod video;

pub use content::{Content, StreamContent};
pub use derived::{EMPTY, derived_columns, filled};
pub use error::{AtPath, Error, Result, in_order};
pub use exported::Exported;
pub use exporter::{
    Clips, Dataset, DatasetPlan, ExportOptions, Exporter, Setting, SettingKind, Subject, Written,
};
pub use files::{FileRecord, Files};
pub use importer::{Detection, Entry, ImportOptions, Importer, Notes, first_bytes};
pub use job::{Job, aligned_video_path};
pub use listing::{first_few, natural_order};
pub use manifest::Manifest;
pub use names::{Distinct, Names, Namespace, VALIDITY_SUFFIX, original_name};
pub use paths::{existing, inside};
pub use stored::{Stored, stored_fields};
pub use video::{Clip, Video};
