//! Control documents: deterministic JSON with a layout version, bounded before it is parsed.

use std::io::Read;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{AtPath, Error, Result};

/// The version of the export layout that this build writes and reads.
pub const LAYOUT_VERSION: u32 = 1;
/// The most bytes in one document. The JSON parser itself stops at 128 levels of nesting.
pub const MAX_BYTES: u64 = 256 << 20;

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
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .at(path)?;
    check_size(&bytes, path).map(|()| bytes)
}

/// Reads and parses a document on disk.
pub fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    parse(&read_bytes(path)?, path)
}

fn check_size(bytes: &[u8], path: &Path) -> Result<()> {
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Error::file(
            path,
            format!("it is over the limit of {} MiB for a control document", MAX_BYTES >> 20),
        ));
    }
    Ok(())
}
