//! The files of a bag and the records in them.

mod chunk;
mod extras;
mod folder;
mod parse;
mod records;
mod rosbag;

use std::path::PathBuf;

pub(crate) use extras::Extras;
pub(crate) use folder::{find_bag, is_bag};
pub(crate) use parse::parse_record;
pub(crate) use records::Part;

/// The files of one recording.
#[derive(Debug, Default)]
pub(crate) struct Bag {
    /// In the order in which they were written.
    pub files: Vec<PathBuf>,
    /// Whether only their names and times say that the files belong together.
    pub is_inferred: bool,
    /// The user's own entries in `metadata.yaml`.
    pub custom_data: Vec<(String, String)>,
    /// `metadata.yaml`, if it says more than those and than what ROS writes there.
    pub annotated: Option<PathBuf>,
    /// Files that `metadata.yaml` lists and that are not there.
    pub missing: Vec<String>,
    /// Files that came with it, and are left behind unless its messages point at them.
    pub others: Vec<PathBuf>,
}

/// Takes `N` bytes from the front.
fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    let (front, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(*front)
}
