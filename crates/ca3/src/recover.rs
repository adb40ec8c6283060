//! `ca3 recover`.

use std::fs::File;
use std::path::Path;

use ca3_format::{AtPath, Notes};

use crate::new_file::{NewFile, check_distinct};
use crate::store::{self, is_url};
use crate::{ImportReport, Options, Result};

/// Saves every whole chunk of a cut or damaged CA3 file to a new one. What is missing is in the
/// recording's losses. The damaged file is never touched.
pub fn recover(damaged: &Path, out: &Path, options: &Options) -> Result<ImportReport> {
    check_distinct(damaged, out)?;
    let fetched = is_url(damaged).then(|| store::fetch_object(damaged)).transpose()?;
    let source = File::open(fetched.as_ref().map_or(damaged, |(_, path)| path)).at(damaged)?;
    let (file, losses) =
        NewFile::write(out, options, |sink| Ok(ca3_core::recover(source, damaged, sink)?))?;
    let mut notes = Notes::default();
    losses.iter().for_each(|loss| notes.lose(format!("{}: {loss}", damaged.display())));
    ImportReport::of_file(file, notes)
}
