//! What importers share: finding and reading times, headings and their units, how images are to be seen, what
//! a user says of a stream, personal details in headers, and bounds on what a file may ask for.

pub mod bytes;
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
pub use listing::{Distinct, file_name, first_few, natural_order, only, visible_in};

use ca3_format::{Error, Notes, Result};

/// Notes a part of an input as lost, unless it is the machine that failed.
pub fn lose(error: Error, notes: &mut Notes) -> Result<()> {
    notes.lose(of_the_input(error)?.to_string());
    Ok(())
}

/// An error that is the fault of the input. A failure of the machine is passed on.
pub fn of_the_input(error: Error) -> Result<Error> {
    if error.is_environmental() && error.system_error().is_some() { Err(error) } else { Ok(error) }
}
