//! Reading an exported recording back.

use std::path::Path;

use ca3_format::{Manifest, Result, Stored, existing};
use ca3_tables::{ParquetFile, StreamTables};

use crate::layout::{ALIGNED, aligned_table};

pub(crate) fn open(root: &Path, manifest: &Manifest) -> Result<Box<dyn Stored>> {
    let (root_copy, path) = (root.to_owned(), manifest.in_folder(ALIGNED));
    Ok(StreamTables::open(root, manifest)?.also_checking(move |view| {
        let (schema, batches) = aligned_table(view)?;
        ParquetFile::open(&existing(&root_copy, &path)?)?.check(schema, batches)
    }))
}
