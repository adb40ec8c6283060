//! Sorts the files of one capture into streams, their companions and the rest.

use ca3_format::{Error, Notes, Result};
use ca3_ingest::only;

use crate::files::{File, FileKind};
use crate::names;
use crate::options::Options;
use crate::settings::Settings;
use crate::source::listing::Listing;
use crate::source::sequence::Sequence;
use crate::table::Table;
use crate::tracking::{self, Part};

const TIMESTAMP_WORDS: [&str; 5] = ["timestamps", "timestamp", "frame_times", "times", "pts"];

/// A table, and the file it is in.
pub struct TableFile {
    pub file: File,
    pub table: Table,
    /// Whether the file might as well be any other text.
    pub is_doubtful: bool,
}

/// What may become a stream.
pub enum Found {
    Video(File),
    Listed(Listing),
    Sequence(Sequence),
    Sound(File),
    Table(TableFile),
    Tracking(File, Vec<Part>),
}

pub struct Item {
    pub name: String,
    /// The path that it is named after.
    pub place: Vec<String>,
    pub found: Found,
    /// The capture times of a video or of a sequence of images.
    pub timestamps: Option<TableFile>,
}

/// Everything in a capture.
#[derive(Default)]
pub struct Inventory {
    /// In order of name.
    pub items: Vec<Item>,
    /// Sync files, each with the place of its stream or its clock.
    pub sync_files: Vec<(Vec<String>, Table)>,
    pub others: Vec<File>,
}

impl Item {
    fn new(place: Vec<String>, found: Found) -> Self {
        Self { name: String::new(), place: names::telling(place), found, timestamps: None }
    }

    fn lacks_timestamps(&self) -> bool {
        matches!(self.found, Found::Video(_) | Found::Sequence(_)) && self.timestamps.is_none()
    }

    /// A place that no other item has.
    fn exact_place(&self) -> Vec<String> {
        match &self.found {
            Found::Video(file)
            | Found::Sound(file)
            | Found::Tracking(file, _)
            | Found::Table(TableFile { file, .. }) => file.parts.clone(),
            Found::Listed(listing) => listing.exact_place(),
            Found::Sequence(sequence) => sequence.exact_place(),
        }
    }
}

impl Inventory {
    pub fn take(
        files: Vec<(File, FileKind)>,
        settings: &Settings,
        options: &Options,
        notes: &mut Notes,
    ) -> Result<Self> {
        let mut inventory = Self::default();
        let (mut tables, mut images) = (Vec::new(), Vec::new());
        let is_alone = files.len() == 1;
        for (file, kind) in files {
            let place = file.place_of(file.stem());
            let may_track = matches!(kind, FileKind::Table | FileKind::Text | FileKind::Tracking)
                && options.pixels.revision() >= tracking::SINCE
                && !settings.attaches(&file)
                && !settings.stream(file.stem()).lays_out_columns();
            if may_track && let Some(parts) = tracking::open(&file.path, options.decimal, notes)? {
                inventory.items.push(Item::new(place, Found::Tracking(file, parts)));
                continue;
            }
            match kind {
                _ if settings.attaches(&file) => inventory.others.push(file),
                FileKind::Video => inventory.items.push(Item::new(place, Found::Video(file))),
                FileKind::Sound => inventory.items.push(Item::new(place, Found::Sound(file))),
                FileKind::Image => images.push(file),
                FileKind::Table | FileKind::Text => {
                    tables.extend(inventory.open_table(file, kind, is_alone, notes)?);
                }
                FileKind::Settings | FileKind::Tracking | FileKind::Other => {
                    inventory.others.push(file)
                }
            }
        }
        let (listings, tables) = Listing::find(tables, &mut images, &mut inventory.others)?;
        inventory
            .items
            .extend(listings.into_iter().map(|it| Item::new(it.place(), Found::Listed(it))));
        let sequences = Sequence::find(images, &options.times, &mut inventory.others);
        inventory.items.extend(
            sequences.into_iter().map(|it| Item::new(it.place.clone(), Found::Sequence(it))),
        );
        // `wrist.timestamps.csv` has the first claim on its camera, before `wrist.csv` or `times.txt`.
        let (explicit, rest): (Vec<_>, _) =
            tables.into_iter().partition(|it| is_companion(&it.file));
        let others = inventory.items.len();
        explicit.into_iter().chain(rest).try_for_each(|it| inventory.place_table(it, others))?;
        inventory.name_items();
        Ok(inventory)
    }

    fn open_table(
        &mut self,
        file: File,
        kind: FileKind,
        is_alone: bool,
        notes: &mut Notes,
    ) -> Result<Option<TableFile>> {
        let is_needed = is_alone || is_companion(&file);
        let is_doubtful = kind == FileKind::Text && !is_needed;
        if is_doubtful && file.kind_by_content() != Some(FileKind::Table) {
            self.others.push(file);
            return Ok(None);
        }
        let table =
            Table::open(&file.path)?.filter(|table| !is_doubtful || table.layout.is_regular);
        let is_empty = file.path.metadata().is_ok_and(|metadata| metadata.len() == 0);
        match table {
            Some(table) => return Ok(Some(TableFile { file, table, is_doubtful })),
            None if is_needed && is_empty => {
                return Err(Error::file(&file.path, "it is empty. Save or copy it again"));
            }
            None if is_needed => {
                let problem = "no table with times was found in it. It needs a header, and rows that \
                               each hold a number or a date, starting within its first 4 MiB";
                return Err(Error::file(&file.path, problem));
            }
            None if is_empty && !is_doubtful => {
                notes.lose(format!("{} is empty, and was skipped", file.path.display()))
            }
            None => self.others.push(file),
        }
        Ok(None)
    }

    /// Only the first `others` of the items are no tables.
    fn place_table(&mut self, table: TableFile, others: usize) -> Result<()> {
        let (file, stem) = (&table.file, table.file.stem());
        if let Some(owner) = strip_word(stem, &["sync"], &['.']) {
            self.sync_files.push((names::telling(file.place_of(owner)), table.table));
            return Ok(());
        }
        let own_place = names::telling(file.place_of(stem));
        let cameras = || (0..others).filter(|&at| self.items[at].lacks_timestamps());
        let camera_at = |place: &[String]| cameras().find(|&at| self.items[at].place == place);
        let camera = match strip_word(stem, &TIMESTAMP_WORDS, &['.', '_', '-', ' ']) {
            Some(owner) => camera_at(&names::telling(file.place_of(owner))),
            None if is_timestamps_name(stem) => {
                let folder = names::telling(file.folders().to_vec());
                let within = cameras().filter(|&at| self.items[at].place.starts_with(&folder));
                camera_at(&folder).or(only(within))
            }
            None => camera_at(&own_place)
                .filter(|_| crate::source::timestamps::holds_only_times(&table.table)),
        };
        match camera {
            Some(at) => self.items[at].timestamps = Some(table),
            None if is_companion(file) => {
                return Err(table.table.error(
                    "no video or folder of images goes with these timestamps. Put it beside them, or \
                     rename this file",
                ));
            }
            None => self.items.push(Item::new(own_place, Found::Table(table))),
        }
        Ok(())
    }

    fn name_items(&mut self) {
        // Of `wrist.csv`, `wrist.mp4` and `wrist.wav`, the camera keeps the short name.
        self.items.sort_by_key(|item| match item.found {
            Found::Sound(_) => 1,
            Found::Table(_) | Found::Tracking(..) => 2,
            _ => 0,
        });
        let mut taken = std::collections::HashSet::new();
        for item in &mut self.items {
            if !taken.insert(item.place.clone()) {
                item.place = item.exact_place();
            }
        }
        let places: Vec<_> = self.items.iter().map(|item| &item.place[..]).collect();
        let names = names::shortest_distinct(&places);
        self.items.iter_mut().zip(names).for_each(|(item, name)| item.name = name);
        self.items.sort_by(|left, right| left.name.cmp(&right.name));
    }
}

pub fn is_timestamps_name(stem: &str) -> bool {
    TIMESTAMP_WORDS.iter().any(|word| stem.eq_ignore_ascii_case(word))
}

/// Whether a file is named as the timestamps or the sync pairs of another.
pub fn is_companion(file: &File) -> bool {
    strip_word(file.stem(), &["timestamps", "sync"], &['.']).is_some()
}

/// What stands before a joint and one of `words` at the end of a name.
fn strip_word<'a>(stem: &'a str, words: &[&str], joints: &[char]) -> Option<&'a str> {
    words.iter().find_map(|word| {
        let (before, end) = stem.split_at_checked(stem.len().checked_sub(word.len())?)?;
        before
            .strip_suffix(joints)
            .filter(|owner| !owner.is_empty() && end.eq_ignore_ascii_case(word))
    })
}
