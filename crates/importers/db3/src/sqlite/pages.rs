//! The pages of a database, each from its file or from its write-ahead log.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use ca3_format::{AtPath, Error, Result};
use ca3_ingest::limits::read_start;

use super::log::Log;
use super::number;

pub(crate) const MAGIC: &[u8] = b"SQLite format 3\0";
/// The header at the start of the first page.
pub(super) const HEADER_BYTES: usize = 100;
/// Pages mostly follow each other, so several are read at a time.
const READ_AHEAD: usize = 32 << 10;

/// How many pages a log may add to its database.
const MOST_LOGGED: u32 = 1 << 26;

pub(crate) struct Pages {
    /// What errors call the database.
    pub path: PathBuf,
    file: Source,
    log: Option<(Source, Log)>,
    size: usize,
    /// The bytes of a page that the database uses.
    pub(super) usable: usize,
    /// How long the file is, and how long it was when a transaction last ended.
    pub length: u64,
    pub stated_length: Option<u64>,
    /// How much of the log's end belongs to no finished transaction.
    pub unfinished_bytes: u64,
    pub(super) first_free: u32,
}

impl Pages {
    pub(super) fn open(path: &Path, file: &Path, log: &Path) -> Result<Self> {
        let header = read_start(file, HEADER_BYTES as u64)?;
        if !header.starts_with(MAGIC) {
            let problem =
                "it does not begin as an SQLite file does: it is empty, encrypted or damaged";
            return Err(Error::file(path, problem));
        }
        let damaged = || Error::file(path, "its SQLite header is damaged or cut off");
        let size =
            page_size(&header).filter(|_| header.len() == HEADER_BYTES).ok_or_else(damaged)?;
        let mut pages = Self {
            path: path.to_owned(),
            length: std::fs::metadata(file).at(path)?.len(),
            file: Source::open(file)?,
            log: None,
            usable: size - usize::from(header[20]),
            size,
            stated_length: stated_length(&header),
            unfinished_bytes: 0,
            first_free: 0,
        };
        if log.is_file() {
            let found = Log::read(log, size)?;
            pages.unfinished_bytes = found.unfinished_bytes;
            if !found.frames.is_empty() {
                (pages.log, pages.stated_length) = (Some((Source::open(log)?, found)), None);
            }
        }
        let mut first = Vec::new();
        pages.read(1, &mut first)?;
        pages.first_free = number(&first, 32, 4).unwrap_or(0);
        match number(&first, 56, 4) {
            Some(2 | 3) => Err(Error::file(path, "its text is UTF-16, which no bag's is")),
            _ => Ok(pages),
        }
    }

    fn in_file(&self) -> u32 {
        u32::try_from(self.length.div_ceil(self.size as u64)).unwrap_or(u32::MAX)
    }

    /// The numbers of the pages that are there, in order.
    pub(super) fn present(&self) -> impl Iterator<Item = u32> + use<> {
        let logged = self.log.iter().flat_map(|(_, log)| log.frames.keys().copied());
        let mut beyond: Vec<_> = logged.filter(|&page| page > self.in_file()).collect();
        beyond.sort_unstable();
        (1..=self.in_file()).chain(beyond)
    }

    /// A number that no page is above.
    pub(super) fn most(&self) -> u32 {
        // A file that is cut off may have any pages in its log.
        let logged = self.log.as_ref().map_or(0, |(_, log)| log.page_count);
        logged.min(self.in_file().saturating_add(MOST_LOGGED)).max(self.in_file())
    }

    /// Fills `page` with as much of it as there is.
    pub(super) fn read(&mut self, number: u32, page: &mut Vec<u8>) -> Result<()> {
        let logged =
            self.log.as_mut().and_then(|(file, log)| Some((file, *log.frames.get(&number)?)));
        let (source, at, size) = match logged {
            Some((file, at)) => (file, at, self.usable),
            None => {
                let at =
                    u64::from(number).checked_sub(1).map_or(u64::MAX, |it| it * self.size as u64);
                (
                    &mut self.file,
                    at,
                    self.length.saturating_sub(at).min(self.usable as u64) as usize,
                )
            }
        };
        page.resize(size, 0);
        if size == 0 { Ok(()) } else { source.read(at, page).at(&self.path) }
    }
}

fn page_size(header: &[u8]) -> Option<usize> {
    let size = number(header, 16, 2).map(|size| if size == 1 { 1 << 16 } else { size as usize })?;
    (size >= 512 && size.is_power_of_two()).then_some(size)
}

/// The length of the file as its header gives it, unless an old writer has left that stale.
pub(crate) fn stated_length(header: &[u8]) -> Option<u64> {
    let is_current = number(header, 24, 4)? == number(header, 92, 4)?;
    let count = number(header, 28, 4).filter(|&count| count > 0 && is_current)?;
    Some(u64::from(count) * page_size(header)? as u64)
}

struct Source {
    input: BufReader<File>,
    position: u64,
}

impl Source {
    fn open(path: &Path) -> Result<Self> {
        Ok(Self {
            input: BufReader::with_capacity(READ_AHEAD, File::open(path).at(path)?),
            position: 0,
        })
    }

    fn read(&mut self, at: u64, bytes: &mut [u8]) -> std::io::Result<()> {
        self.input.seek_relative(at as i64 - self.position as i64)?;
        self.position = at + bytes.len() as u64;
        self.input.read_exact(bytes)
    }
}
