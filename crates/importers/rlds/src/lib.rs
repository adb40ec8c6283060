//! Reads RLDS datasets into CA3, without TensorFlow. `docs/formats/rlds.md` says what becomes of what.

mod camera;
mod cells;
mod dataset;
mod episode;
mod example;
mod facts;
mod features;
mod shard;
mod signal;

use std::path::Path;
use std::sync::Arc;

use ca3_format::{Detection, Entry, Error, ImportOptions, Importer, Notes, Result, Setting};
use ca3_ingest::Distinct;
use ca3_ingest::pixels::Pixels;
use ca3_ingest::settings::{FPS, PIXELS};
use ca3_ingest::time::TimeOptions;

use self::dataset::{Dataset, Listed};
use self::episode::Import;

/// The importer of RLDS datasets, as TensorFlow Datasets stores them.
#[derive(Debug, Clone, Copy, Default)]
pub struct RldsImporter;

impl Importer for RldsImporter {
    fn name(&self) -> &'static str {
        "rlds"
    }

    fn settings(&self) -> &'static [Setting] {
        &[FPS, PIXELS]
    }

    fn detect(&self, path: &Path) -> Detection {
        if dataset::is_dataset(path) { Detection::Certain } else { Detection::No }
    }

    fn open(&self, path: &Path, options: &ImportOptions) -> Result<Vec<Entry>> {
        let (dataset, pixels) = (Arc::new(Dataset::open(path)?), Pixels::parse(options)?);
        let rate = TimeOptions::parse(options)?.fps.ok_or_else(|| {
            Error::Usage(format!(
                "{}: RLDS has no times; give the rate of its steps with --fps",
                path.display()
            ))
        })?;
        let (episodes, mut losses) = dataset.episodes()?;
        if episodes.is_empty() && !losses.is_empty() {
            return Err(Error::file(
                path,
                format!("it holds no whole episode: {}", losses.join("; ")),
            ));
        }
        let entry = |listed: Listed| {
            let (dataset, pixels, mut notes) = (dataset.clone(), pixels.clone(), Notes::default());
            // The first episode tells what is lost of the others.
            notes.losses = std::mem::take(&mut losses);
            notes.pass_over("the dataset's description, which counts its episodes");
            let name = format!("{}_{:06}", listed.split, listed.number);
            let basis = notes.losses.is_empty().then(|| dataset::basis_of(&listed.shard));
            let read = move |sink: &mut dyn ca3_core::Sink, _: &Path| {
                let (listed, pixels, names) = (&listed, &pixels, Distinct::default());
                Import { listed, rate, pixels, sink, names, notes: notes.clone() }.read(&dataset)
            };
            Entry::new(read).named(name).based_on(basis)
        };
        Ok(episodes.into_iter().map(entry).collect())
    }
}
