//! The traits that a format implements, and what their methods take and give.
//!
//! An [`Importer`] writes other programs' files to a sink. An [`Exporter`] keeps a recording's [`Source`] and
//! shows its [`View`], one [`Job`] at a time, and opens its files again as a [`Stored`]. Both declare their
//! [`Setting`]s, and a [`Registry`] holds them. No file format is read or written here.

mod dataset;
mod error;
mod exporter;
mod files;
mod importer;
mod job;
mod manifest;
mod names;
mod notes;
mod paths;
mod registry;
mod rules;
mod settings;
mod source;
mod staging;
mod stored;
mod view;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use dataset::{Dataset, DatasetPlan, EpisodePlace, Members};
pub use error::{AtPath, Error, Result, in_order};
pub use exporter::{Clips, Exporter};
pub use files::{FileRecord, Files, link_or_copy, start_write_back};
pub use importer::{Detection, Entry, Importer};
pub use job::Job;
pub use manifest::{Clip, Content, Manifest, StreamContent, Video};
pub use names::{Names, Namespace, VALIDITY_SUFFIX, original_name};
pub use notes::Notes;
pub use paths::{existing, inside};
pub use registry::Registry;
pub use rules::{Revision, Rule, Rules};
pub use settings::{ExportOptions, ImportOptions, Setting, SettingKind};
pub use source::{EMPTY, Source, derived_columns, filled};
pub use staging::Staging;
pub use stored::{Stored, stored_fields};
pub use view::View;

/// Takes a lock on something that is whole after any panic.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
