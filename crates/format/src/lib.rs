//! The traits that a format implements, and what all formats share.

mod error;
mod importer;

pub use error::{AtPath, Error, Result};
pub use importer::{Detection, Entry, ImportOptions, Importer, Notes, first_bytes};
