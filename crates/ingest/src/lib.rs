//! What importers share: finding and reading times, headings and their units, how images are to be seen, what
//! a user says of a stream, personal details in headers, and bounds on what a file may ask for.

pub mod describe;
pub mod heading;
pub mod limits;
mod listing;
pub mod metadata;
pub mod pixels;
pub mod settings;
pub mod spikes;
pub mod time;

pub use limits::first_bytes;
pub use listing::{Distinct, first_few, natural_order};

/// Notes a part of an input as lost. A failure of the machine is no fault of the input, and is passed on.
pub fn lose(error: ca3_format::Error, notes: &mut ca3_format::Notes) -> ca3_format::Result<()> {
    if error.is_environmental() && error.system_error().is_some() {
        return Err(error);
    }
    notes.lose(error.to_string());
    Ok(())
}
