//! What importers share: finding and reading times, headings and their units, and bounds on what a file may ask for.

pub mod heading;
pub mod limits;
mod listing;
pub mod settings;
pub mod time;

pub use limits::first_bytes;
pub use listing::{Distinct, first_few, natural_order};
