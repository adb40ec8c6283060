//! Reads capture folders: tables, video, images and sound, with an optional `recording.toml`.
//!
//! `docs/formats/folder.md` describes the layout.
//!
//! ```
//! use ca3_core::{MemoryRecording, Recording};
//! use ca3_format::{ImportOptions, Importer};
//! use ca3_import_folder::FolderImporter;
//!
//! let folder = tempfile::tempdir()?;
//! std::fs::write(folder.path().join("grip.csv"), "time_ms,force [N]\n0,1.5\n10,\n")?;
//!
//! let mut recording = MemoryRecording::default();
//! let entries = FolderImporter.open(folder.path(), &ImportOptions::default())?;
//! entries[0].read(&mut recording, &std::env::temp_dir())?;
//! assert_eq!(recording.catalog().streams[0].fields[0].name, "force");
//! assert_eq!(recording.sample_count(0), 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod attachments;
mod captures;
mod clocks;
mod files;
mod inventory;
mod join;
mod names;
mod options;
mod recording;
mod resets;
mod retiming;
mod settings;
mod source;
mod sync;
mod table;
mod text;
mod time;
mod tracking;

use std::path::Path;

use ca3_format::{Detection, Entry, ImportOptions, Importer, Result, Revision, Setting};

use crate::captures::Capture;
use crate::files::{File, FileKind};
pub use crate::join::Beside;
use crate::options::Options;
pub use crate::table::sheet::{SheetRow, read_sheet};

/// Imports a capture folder, a folder of them, or a single table, video or WAV file.
#[derive(Debug, Clone, Copy, Default)]
pub struct FolderImporter;

impl Importer for FolderImporter {
    fn name(&self) -> &'static str {
        "folder"
    }

    fn settings(&self) -> &'static [Setting] {
        use ca3_ingest::settings::{
            DATE_ORDER, DECIMAL, FPS, PIXELS, TIME_COLUMN, TIME_UNIT, TIME_WRAP, TIME_ZONE,
        };
        &[TIME_UNIT, TIME_COLUMN, TIME_ZONE, TIME_WRAP, DATE_ORDER, DECIMAL, FPS, PIXELS]
    }

    fn revision(&self) -> Revision {
        Revision(3)
    }

    fn detect(&self, path: &Path) -> Detection {
        if !path.is_dir() {
            return match File::single(path).kind_by_content() {
                Some(FileKind::Video | FileKind::Sound) => Detection::Certain,
                Some(_) => Detection::Possible,
                None => Detection::No,
            };
        }
        match files::settings_in(path).is_some() {
            true => Detection::Certain,
            false if files::holds_data(path) => Detection::Possible,
            false => Detection::No,
        }
    }

    fn open(&self, path: &Path, options: &ImportOptions) -> Result<Vec<Entry>> {
        let options = Options::parse(options)?;
        let entry = |capture: Capture| {
            let (name, options) = (capture.name.clone(), options.clone());
            let folder = capture.path.clone();
            let basis = capture.strays.is_empty().then(|| capture.clone());
            let entry = Entry::new(move |sink, _| recording::import(&capture, &options, sink))
                .with_files(move || {
                    Ok(files::list(&folder)?.into_iter().map(|it| it.path).collect())
                });
            let entry =
                basis.into_iter().fold(entry, |entry, it| entry.with_basis(move || it.basis()));
            name.into_iter().fold(entry, Entry::named)
        };
        Ok(captures::find(path)?.into_iter().map(entry).collect())
    }
}
