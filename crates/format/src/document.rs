//! Control documents: deterministic JSON with a layout version, bounded before it is parsed.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{AtPath, Error, Result, limits};

/// The version of the export layout that this build writes and reads.
pub const LAYOUT_VERSION: u32 = 1;
/// The most bytes in one document. The JSON parser itself stops at 128 levels of nesting.
pub const MAX_BYTES: u64 = 256 << 20;
const MAX_VALUES: usize = 1 << 24;
const MAX_OBJECTS: usize = 1 << 21;
const WHAT: &str = "a control document";

#[derive(Serialize)]
struct Versioned<'a, T> {
    layout: u32,
    #[serde(flatten)]
    document: &'a T,
}

#[derive(Deserialize)]
struct Version {
    layout: u32,
}

/// A document's bytes. `path` is what errors call it.
pub fn to_bytes(document: &impl Serialize, path: &Path) -> Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec(&Versioned { layout: LAYOUT_VERSION, document }).at(path)?;
    bytes.push(b'\n');
    check_size(&bytes, path).map(|()| bytes)
}

/// Parses a document's bytes. `path` is what errors call it.
pub fn parse<T: DeserializeOwned>(bytes: &[u8], path: &Path) -> Result<T> {
    check_size(bytes, path)?;
    let damaged =
        |error| Error::file(path, format!("it is damaged ({error}); restore it, or export again"));
    let Version { layout } = serde_json::from_slice(bytes).map_err(damaged)?;
    if layout != LAYOUT_VERSION {
        let problem = format!(
            "it has export layout {layout}, and this program reads layout {LAYOUT_VERSION}; upgrade it"
        );
        return Err(Error::file(path, problem));
    }
    serde_json::from_slice(bytes).map_err(damaged)
}

/// The bytes of a document on disk.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let bytes = limits::read_whole(path, MAX_BYTES as usize, WHAT)?;
    check_size(&bytes, path).map(|()| bytes)
}

/// Reads and parses a document on disk.
pub fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    parse(&read_bytes(path)?, path)
}

/// Parsed, a value takes many times its text, so the signs that begin one are counted first.
fn check_size(bytes: &[u8], path: &Path) -> Result<()> {
    limits::check_size(path, bytes.len() as u64, MAX_BYTES as usize, WHAT)?;
    for (signs, limit, things) in
        [(&b",["[..], MAX_VALUES, "values"), (&b"{"[..], MAX_OBJECTS, "objects")]
    {
        if bytes.len() > limit && bytes.iter().filter(|byte| signs.contains(byte)).count() > limit {
            return Err(Error::file(
                path,
                format!("it is over the limit of {limit} {things} for {WHAT}"),
            ));
        }
    }
    Ok(())
}
