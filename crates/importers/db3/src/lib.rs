//! Reads ROS 2 bags that are stored in SQLite into CA3. `docs/formats/db3.md` says how.

mod files;
mod import;
mod layouts;
mod part;
mod sqlite;
mod tables;

use std::path::Path;

use ca3_format::{Detection, Entry, ImportOptions, Importer, Result, Setting};
use ca3_ingest::pixels::Pixels;
use ca3_ingest::settings::PIXELS;
use ca3_messages::known::{MESSAGES, MessageFolder};

/// The importer of `.db3` files and their bag folders.
#[derive(Debug, Clone, Copy, Default)]
pub struct Db3Importer;

impl Importer for Db3Importer {
    fn name(&self) -> &'static str {
        "db3"
    }

    fn settings(&self) -> &'static [Setting] {
        &[PIXELS, MESSAGES]
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["db3"]
    }

    fn detect(&self, path: &Path) -> Detection {
        files::detect(path)
    }

    fn open(&self, path: &Path, options: &ImportOptions) -> Result<Vec<Entry>> {
        let pixels = Pixels::parse(options)?;
        let messages = options.text(MESSAGES).map(str::to_owned);
        let (mut bag, sides) = files::find_bag(path)?;
        let companions = bag.others.clone();
        let files: Vec<_> =
            bag.files.iter().chain(&sides).chain(&bag.description).cloned().collect();
        // Deleting a lone database would leave its log, which is of no use without it.
        for side in sides.iter().filter(|_| !path.is_dir()) {
            bag.notes.pass_over(format!("{} lies beside it", side.display()));
        }
        let (own, definitions) = (files.clone(), messages.clone());
        let basis = move || {
            let folder = definitions.as_ref().map(|it| MessageFolder::read(it.as_ref()));
            Ok([own.clone(), folder.transpose()?.unwrap_or_default().files].concat())
        };
        let entry = Entry::new(move |sink, scratch| {
            let folder =
                messages.as_ref().map(|it| MessageFolder::read(it.as_ref())).transpose()?;
            import::import(&bag, &pixels, &folder.unwrap_or_default(), sink, scratch)
        });
        let entry = entry.with_basis(basis);
        Ok(vec![entry.with_companions(companions).with_files(move || Ok(files.clone()))])
    }
}
