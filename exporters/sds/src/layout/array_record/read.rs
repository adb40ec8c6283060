//! Reading a file's index, and any of its records.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use ca3_core::{ByteSource, Cancellation, limits};
use ca3_format::{AtPath, Error, Result};

use super::chunk::Unreadable;
use super::{
    BLOCK, BLOCK_HEADER, CHUNK_HEADER, Chunk, MAGIC, VERSION, advance, hash, left_in_block, wire,
};

/// The most records in one chunk, and so the most chunks in the index.
const MOST_RECORDS: u64 = 1 << 24;

/// A file's index. It holds no file open.
#[derive(Debug)]
pub(crate) struct Shard {
    path: PathBuf,
    /// Each chunk's position, and the number of records up to its end.
    chunks: Vec<(u64, u64)>,
}

/// An open file, with the records of the chunk that was read last.
pub(crate) struct Reader {
    shard: Arc<Shard>,
    source: Source,
    first: u64,
    records: Vec<Bytes>,
}

struct Source {
    file: File,
    path: PathBuf,
    size: u64,
}

impl Shard {
    pub fn open(path: &Path) -> Result<Arc<Self>> {
        let source = Source::open(path)?;
        let damaged =
            || Error::file(path, "it is cut short or has no ArrayRecord index; restore it");
        let last_block = source.size.checked_sub(BLOCK).filter(|start| start % BLOCK == 0);
        let postscripts = source.records(last_block.ok_or_else(damaged)?)?;
        let postscript = postscripts.first().filter(|found| wire::number(found, 2) == Some(MAGIC));
        let footer = postscript.and_then(|found| wire::number(found, 1)).ok_or_else(damaged)?;
        let chunks = parse_footer(&source.records(footer)?).ok_or_else(damaged)?;
        Ok(Arc::new(Self { path: path.to_owned(), chunks }))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn count(&self) -> u64 {
        self.chunks.last().map_or(0, |&(_, end)| end)
    }

    pub fn reader(self: &Arc<Self>) -> Result<Reader> {
        let source = Source::open(&self.path)?;
        Ok(Reader { shard: self.clone(), source, first: 0, records: Vec::new() })
    }
}

fn parse_footer(footer: &[Bytes]) -> Option<Vec<(u64, u64)>> {
    let (totals, entries) = footer.split_first()?;
    let (totals, mut end) = (wire::inner(totals)?, 0_u64);
    let chunks = entries.iter().map(|entry| {
        end = end.checked_add(wire::number(entry, 3)?)?;
        Some((wire::number(entry, 1)?, end))
    });
    let chunks: Vec<_> = chunks.collect::<Option<_>>()?;
    let stated = [1, 2, 3].map(|field| wire::number(totals, field).unwrap_or(0));
    let is_rising = chunks.is_sorted_by(|a, b| a.0 < b.0);
    (is_rising && stated == [VERSION, chunks.len() as u64, end]).then_some(chunks)
}

impl Reader {
    pub fn path(&self) -> &Path {
        &self.shard.path
    }

    /// A record, as `parse` makes it. Its complaint gets the file and the record's number.
    pub fn read<T>(
        &mut self,
        index: u64,
        parse: impl FnOnce(&Bytes) -> Result<T, String>,
    ) -> Result<T> {
        Cancellation::check()?;
        if !(self.first..self.first + self.records.len() as u64).contains(&index) {
            self.load(index)?;
        }
        parse(&self.records[(index - self.first) as usize])
            .map_err(|problem| Error::file(self.path(), format!("record {index}: {problem}")))
    }

    fn load(&mut self, index: u64) -> Result<()> {
        let Shard { path, chunks } = &*self.shard;
        let at = chunks.partition_point(|&(_, end)| end <= index);
        let missing = || Error::file(path, format!("it has no record {index}; restore it"));
        let &(position, end) = chunks.get(at).ok_or_else(missing)?;
        let first = chunks[..at].last().map_or(0, |&(_, end)| end);
        let records = self.source.records(position)?;
        if records.len() as u64 != end - first {
            return Err(self.source.error(position, Unreadable::Damaged));
        }
        (self.first, self.records) = (first, records);
        Ok(())
    }
}

impl Source {
    fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).at(path)?;
        Ok(Self { size: file.size().at(path)?, file, path: path.to_owned() })
    }

    /// The records of the chunk at a position.
    fn records(&self, position: u64) -> Result<Vec<Bytes>> {
        let damaged = || self.error(position, Unreadable::Damaged);
        let head = self.bytes(position, CHUNK_HEADER)?.ok_or_else(damaged)?;
        let [head_hash, size, data_hash, kind_and_count, decoded_size] =
            std::array::from_fn(|at| u64::from_le_bytes(head.as_chunks().0[at]));
        // A chunk is padded to at least a byte for each record.
        let count = kind_and_count >> 8;
        if head_hash != hash(&head[8..]) || count > self.size - position {
            return Err(damaged());
        }
        if size > 2 * limits::CHUNK_BYTES as u64 || count > MOST_RECORDS {
            return Err(self.error(position, Unreadable::TooLarge));
        }
        let data = self.bytes(advance(position, CHUNK_HEADER), size)?;
        let data = data.filter(|data| hash(data) == data_hash).ok_or_else(damaged)?;
        let chunk = Chunk { kind: kind_and_count as u8, count, decoded_size, data };
        chunk.records().map_err(|why| self.error(position, why))
    }

    /// Bytes without the block headers among them. `None` if the file ends first.
    fn bytes(&self, position: u64, length: u64) -> Result<Option<Vec<u8>>> {
        let end = advance(position, length);
        if end > self.size {
            return Ok(None);
        }
        let mut bytes = vec![0; (end - position) as usize];
        self.file.read_exact_at(position, &mut bytes).at(&self.path)?;
        let (stored, mut kept) = (bytes.len(), left_in_block(position) as usize);
        for block in (kept..stored).step_by(BLOCK as usize) {
            let content = block + BLOCK_HEADER as usize..stored.min(block + BLOCK as usize);
            bytes.copy_within(content.clone(), kept);
            kept += content.len();
        }
        bytes.truncate(length as usize);
        Ok(Some(bytes))
    }

    fn error(&self, position: u64, why: Unreadable) -> Error {
        let problem = match why {
            Unreadable::Damaged => "is damaged; restore the file".to_owned(),
            Unreadable::TooLarge => "is over 1 GiB or 2^24 records; write smaller ones".to_owned(),
            Unreadable::Encoding(how) => {
                format!("is {how}, which is not read; write it again with the default options")
            }
        };
        Error::file(&self.path, format!("the chunk at byte {position} {problem}"))
    }
}
