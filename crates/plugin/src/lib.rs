//! Formats that are programs: `ca3-from-NAME` and `ca3-to-NAME`, as `spec/plugins.md` defines them.
//!
//! A [`Source`] is an importer and a [`Target`] an exporter. [`Unnamed`] opens a plug-in's export without running
//! anything, and [`devices`] tells which plug-in reads a file.

mod call;
mod dated;
pub mod devices;
mod find;
mod program;
mod read_back;
mod replies;
mod source;
mod target;
mod times;

pub use find::{Direction, also_look_in, installed, missing};
pub use program::{Program, Settings};
pub use read_back::Unnamed;
pub use source::Source;
pub use target::Target;

/// The version of `spec/plugins.md`.
const PROTOCOL: u64 = 1;
