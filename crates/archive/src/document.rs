//! Control documents: deterministic JSON with a layout version, bounded before it is parsed.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use ca3_format::{AtPath, Error, Result, Rule, Rules};
use ca3_ingest::limits;

/// The most bytes in one document. The JSON parser itself stops at 128 levels of nesting.
pub const MAX_BYTES: u64 = 256 << 20;
const MAX_VALUES: usize = 1 << 24;
const MAX_OBJECTS: usize = 1 << 21;
const WHAT: &str = "a control document";

/// The version of the export layout. A document has the lowest one by which no release would misread it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Layout(u32);

impl Layout {
    const FIRST: Self = Self(1);
    /// It may have [`Rules`], a timesync plan after the first, and developed clips.
    pub(crate) const WITH_RULES: Self = Self(2);
    /// Its view may be a recipe's, and its timesync plan of version 3.
    pub const WITH_RECIPES: Self = Self(3);
    /// Its recordings' folders may be in an archive.
    pub const WITH_ARCHIVE: Self = Self(3);
    const NEWEST: Self = Self::WITH_RECIPES;

    /// The layout of files that follow this version of the timesync plan, and these rules.
    pub fn needed(plan_version: u32, rules: &Rules) -> Self {
        match plan_version {
            3.. => Self::WITH_RECIPES,
            ..=1 if rules.is_empty() => Self::FIRST,
            _ => Self::WITH_RULES,
        }
    }

    /// Whether every release reads it.
    pub fn is_first(&self) -> bool {
        *self == Self::FIRST
    }
}

impl Default for Layout {
    fn default() -> Self {
        Self::FIRST
    }
}

/// Refuses files that follow a rule which their target does not know here.
pub fn check_rules(rules: &Rules, known: &[Rule], path: &Path) -> Result<()> {
    let Some((name, version)) = rules.unknown(known) else { return Ok(()) };
    let problem = format!(
        "it follows version {version} of the rule {name:?}, which is newer than this program; upgrade it"
    );
    Err(Error::file(path, problem))
}

#[derive(Serialize)]
struct Versioned<'a, T> {
    layout: Layout,
    #[serde(flatten)]
    document: &'a T,
}

#[derive(Deserialize)]
struct Version {
    layout: Layout,
}

/// The bytes of a document that every release reads. `path` is what errors call it.
pub fn to_bytes(document: &impl Serialize, path: &Path) -> Result<Vec<u8>> {
    to_bytes_in(Layout::FIRST, document, path)
}

/// The same in any layout.
pub fn to_bytes_in(layout: Layout, document: &impl Serialize, path: &Path) -> Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec(&Versioned { layout, document }).at(path)?;
    bytes.push(b'\n');
    check_size(&bytes, path).map(|()| bytes)
}

/// Parses a document's bytes. `path` is what errors call it.
pub fn parse<T: DeserializeOwned>(bytes: &[u8], path: &Path) -> Result<T> {
    check_size(bytes, path)?;
    let damaged =
        |error| Error::file(path, format!("it is damaged ({error}); restore it, or export again"));
    let Version { layout } = serde_json::from_slice(bytes).map_err(damaged)?;
    if !(Layout::FIRST..=Layout::NEWEST).contains(&layout) {
        let (Layout(layout), Layout(newest)) = (layout, Layout::NEWEST);
        let problem = format!(
            "it has export layout {layout}, and this program reads layouts 1 to {newest}; upgrade it"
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
