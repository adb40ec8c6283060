//! Reads ROS 1 bags into CA3. `docs/formats/bag.md` says how.

mod connection;
mod import;
mod input;
mod part;
mod realsense;
mod record;
mod series;
mod walk;

use std::path::Path;

use ca3_format::{Detection, Entry, Error, ImportOptions, Importer, Result, Setting};
use ca3_ingest::pixels::Pixels;
use ca3_ingest::settings::PIXELS;
use ca3_ingest::{Distinct, first_bytes};
use ca3_messages::bag::Bag;

/// The importer of `.bag` files, and of folders that hold one in parts.
#[derive(Debug, Clone, Copy, Default)]
pub struct BagImporter;

impl Importer for BagImporter {
    fn name(&self) -> &'static str {
        "bag"
    }

    fn settings(&self) -> &'static [Setting] {
        &[PIXELS]
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["bag"]
    }

    fn detect(&self, path: &Path) -> Detection {
        let is_bag = match path.is_dir() {
            true => series::split_bags(path).is_ok_and(|bags| !bags.is_empty()),
            false => first_bytes(path, 8) == part::ANY_MAGIC,
        };
        if is_bag { Detection::Certain } else { Detection::No }
    }

    fn open(&self, path: &Path, options: &ImportOptions) -> Result<Vec<Entry>> {
        let pixels = Pixels::parse(options)?;
        if !path.is_dir() {
            part::Part::open(path)?;
            let mut bag = Bag::of_file(path);
            if let Some(next) = series::sequel(path) {
                bag.notes.warn(format!(
                    "the recording goes on in {}; give their folder to read the parts as one",
                    next.display()
                ));
            }
            return Ok(vec![entry(bag, pixels)]);
        }
        let bags = series::split_bags(path)?;
        if bags.is_empty() {
            return Err(Error::file(path, "it holds no ROS 1 bag"));
        }
        let (is_alone, mut names) = (bags.len() == 1, Distinct::default());
        let named = |bag: Bag| {
            let stem = series::ROS1.stem(&bag.files[0]);
            let name = stem.strip_suffix("_0").filter(|_| bag.files.len() > 1).unwrap_or(&stem);
            let name = names.claim(name);
            let entry = entry(bag, pixels.clone());
            if is_alone { entry } else { entry.named(name) }
        };
        Ok(bags.into_iter().map(named).collect())
    }
}

fn entry(bag: Bag, pixels: Pixels) -> Entry {
    bag.into_entry(move |bag, sink, scratch| import::import(bag, &pixels, sink, scratch))
}
