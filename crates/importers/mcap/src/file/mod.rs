//! The files of a bag and the records in them.

mod chunk;
mod extras;
mod folder;
mod parse;
mod records;

pub(crate) use extras::Extras;
pub(crate) use folder::{detect, find_bag};
pub(crate) use parse::parse_record;
pub(crate) use records::Part;
