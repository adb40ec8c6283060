//! Reading an exported capture back, and checking the dataset's two lists.

use std::path::Path;

use ca3_format::{Error, Manifest, Result, Stored, existing};
use ca3_tables::StreamTables;

use crate::layout::capture::Capture;
use crate::layout::list::ListChecker;
use crate::layout::{CAPTURES, TAKES, entries};

pub(crate) fn open(root: &Path, manifest: &Manifest) -> Result<Box<dyn Stored>> {
    let (recorded, path): (Capture, _) = (manifest.details()?, root.join(manifest.path()));
    Ok(StreamTables::open(root, manifest)?.also_checking(move |view| {
        if Capture::of(view)? == recorded {
            return Ok(());
        }
        Err(Error::mismatch(&path, "its takes are not those that the recording gives"))
    }))
}

pub(crate) fn check_lists(
    root: &Path,
    manifests: &mut dyn Iterator<Item = Result<Manifest>>,
) -> Result<()> {
    let mut captures = ListChecker::open(existing(root, CAPTURES)?, "capture")?;
    let mut takes = ListChecker::open(existing(root, TAKES)?, "take")?;
    for manifest in manifests {
        entries::visit(&manifest?, |entry| captures.expect(entry), |entry| takes.expect(entry))?;
    }
    captures.finish().and(takes.finish())
}
