//! Block sampling: nearly the mixing of a full shuffle, at nearly the cost of reading in order.
//!
//! An [`Epoch`] shuffles blocks of consecutive samples and groups them into [`Fetch`]es. [`Files`] reads
//! a fetch with one read per run, and the fetch's own order then shuffles the samples within it.

mod epoch;
mod files;
mod random;
mod runs;
mod target;

pub use epoch::{Epoch, Fetch, Run, Sampling, Share};
pub use files::{Files, Listed};
pub use runs::{Checksums, RunReader};
pub use target::{FieldTarget, Target};
