//! What a capture and its takes are, and how the two lists state them.

pub(crate) mod capture;
pub(crate) mod entries;
pub(crate) mod list;

pub(crate) const CAPTURES: &str = "captures.json";
pub(crate) const TAKES: &str = "takes.json";
