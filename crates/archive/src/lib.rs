//! What lets an export give its source back, and proves that it does. `spec/exports.md` defines the files.
//!
//! [`write_common`] adds the videos, the timesync table and the side data to a target's own files, and the
//! [`manifest`] pins them all. [`Exported`] rebuilds the recording from them, and verifies it.

mod calibration;
mod content;
pub mod dataset_timesync;
pub mod document;
mod episodes;
mod exported;
mod locator;
pub mod manifest;
mod verify;
mod video;
mod write;

pub use content::content_of;
pub use episodes::AttributeColumns;
pub use exported::Exported;
pub use write::{
    aligned_video_path, attachment_name, embed_side_data, warn_of_gaps, write_common,
    write_common_with, write_timesync,
};
