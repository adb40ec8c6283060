//! What a program needs to add formats of its own.
//!
//! Implement [`Exporter`] or [`Importer`], add it to the [registry](crate::registry()), and hand that to the
//! [options](crate::OptionsBuilder::registry). Every function of this crate then knows the format, with batches,
//! jobs, object stores and verification. `docs/adding-a-format.md` has the rules and an example.

pub use ca3_archive::write_common;
pub use ca3_format::{
    AtPath, Dataset, DatasetPlan, Detection, Entry, Error, ExportOptions, Exporter, Files,
    ImportOptions, Importer, Job, Manifest, Members, Names, Registry, Result, Revision, Rule,
    Rules, Source, Stored, View, existing, inside, stored_fields,
};
pub use ca3_tables::{StreamTables, write_stream_tables};
pub use ca3_timesync::Alignment;
