//! The files of a bag: its databases, compressed or not, and what SQLite keeps beside them.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use ca3_format::{AtPath, Detection, Result};
use ca3_ingest::bytes::unless_damaged;
use ca3_ingest::first_bytes;
use ca3_messages::ZSTD_MAGIC;
use ca3_messages::bag::{Bag, SPLIT_GAP_NS, Storage};

use crate::part::Part;
use crate::sqlite::{self, Database};

const SQLITE: Storage =
    Storage { name: "SQLite", endings: &[".db3", ".db3.zstd", ".db3.zst"], continues };
/// What SQLite adds to a database's name for its log, the log's index, and its journal.
const SIDE_ENDINGS: [&str; 3] = ["-wal", "-shm", "-journal"];
/// As much as the largest first page.
const START_BYTES: u64 = 1 << 16;

/// A database as the user knows it, and where its pages are.
pub(crate) struct Location {
    pub path: PathBuf,
    plain: PathBuf,
}

impl Location {
    fn of(path: &Path) -> Self {
        Self { path: path.to_owned(), plain: path.to_owned() }
    }

    /// Pages are read in any order, so a compressed database is first unpacked, as far as it goes, to `plain`.
    pub fn unpacked(path: &Path, plain: PathBuf) -> Result<Self> {
        if !is_compressed(path) {
            return Ok(Self::of(path));
        }
        let start = unpacked_start(path);
        let length = sqlite::stated_length(&start).filter(|_| start.starts_with(sqlite::MAGIC));
        let decoder = zstd::Decoder::new(File::open(path).at(path)?).at(path)?;
        let mut output = File::create(&plain).at(&plain)?;
        let copied = io::copy(&mut decoder.take(length.unwrap_or(START_BYTES)), &mut output);
        // The database's own header tells that it is cut off.
        unless_damaged(copied, &plain)?;
        Ok(Self { path: path.to_owned(), plain })
    }

    pub fn open(&self) -> Result<Database> {
        Database::open(&self.path, &self.plain, &beside(&self.plain, "-wal"))
    }
}

pub(crate) fn detect(path: &Path) -> Detection {
    if path.is_dir() {
        return SQLITE.detect(path);
    }
    let is_bag = if is_compressed(path) {
        let start = unpacked_start(path);
        let has = |word: &[u8]| start.windows(word.len()).any(|part| part == word);
        start.starts_with(sqlite::MAGIC) && has(b"serialization_format")
    } else {
        // One whose tables cannot be told goes by its name, so that it gets an error that says why.
        first_bytes(path, 16) == sqlite::MAGIC
            && match Location::of(path).open().ok().filter(|it| it.tables.len() > 1) {
                Some(database) => {
                    database.table("messages").is_some_and(|it| it.column("topic_id").is_some())
                }
                None => SQLITE.is_part(path),
            }
    };
    if is_bag { Detection::Certain } else { Detection::No }
}

/// The bag at `path`, with SQLite's files beside its databases.
pub(crate) fn find_bag(path: &Path) -> Result<Bag> {
    let mut bag = if path.is_dir() { SQLITE.find(path)? } else { Bag::of_file(path) };
    let sides = bag.files.iter().flat_map(|file| SIDE_ENDINGS.map(|ending| beside(file, ending)));
    bag.sides = sides.filter(|side| side.is_file()).collect();
    bag.others.retain(|other| !bag.sides.contains(other));
    // Deleting a lone database would leave its log, which is of no use without it.
    for side in bag.sides.iter().filter(|_| !path.is_dir()) {
        bag.notes.pass_over(format!("{} lies beside it", side.display()));
    }
    Ok(bag)
}

fn continues(first: &Path, second: &Path) -> bool {
    let span = |path| Part::open(Location::of(path)).ok()?.span();
    let gap =
        span(first).zip(span(second)).and_then(|((_, end), (start, _))| start.checked_sub(end));
    gap.is_some_and(|gap| (0..=SPLIT_GAP_NS).contains(&gap))
}

fn is_compressed(path: &Path) -> bool {
    first_bytes(path, 4) == ZSTD_MAGIC
}

fn unpacked_start(path: &Path) -> Vec<u8> {
    let mut start = Vec::new();
    let decoder = File::open(path).and_then(zstd::Decoder::new);
    // What came before a failure is still its start.
    let _cut = decoder.and_then(|decoder| decoder.take(START_BYTES).read_to_end(&mut start));
    start
}

fn beside(database: &Path, ending: &str) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push(ending);
    name.into()
}
