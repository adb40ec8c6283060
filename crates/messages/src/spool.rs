//! Keeps what the first pass has decoded, so that the bag is not read, decompressed and decoded again.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use ca3_format::{AtPath, Result};
use ca3_ingest::bytes::take;

use crate::bag::Bag;
use crate::decode::Row;
use crate::streams::Moment;

/// Up to here a spool lives in the system's cache. More would go to the disk and back, and need room there.
const MOST_BYTES: u64 = 1 << 30;
const BLOCK_BYTES: usize = 1 << 20;

/// A message as the first pass leaves it.
#[derive(Clone, Copy)]
pub(crate) enum Body<'a> {
    Decoded(&'a Row),
    /// For one that did not decode, or whose bytes may yet be needed.
    Bytes(&'a [u8]),
}

/// The messages of one bag, in blocks, of which the last stays in memory.
pub(crate) struct Spool {
    folder: PathBuf,
    file: Option<File>,
    /// The sizes of the blocks in the file.
    blocks: Vec<usize>,
    last: Vec<u8>,
}

impl Spool {
    /// One in the folder `scratch`, unless the bag is too large for that.
    pub fn for_bag(bag: &Bag, scratch: &Path) -> Option<Self> {
        let size: u64 = bag.files.iter().flat_map(|file| file.metadata()).map(|it| it.len()).sum();
        let folder = scratch.to_owned();
        (size < MOST_BYTES).then(|| Self {
            folder,
            file: None,
            blocks: Vec::new(),
            last: Vec::new(),
        })
    }

    /// Fails if there is no more room, and is then of no use.
    #[inline]
    pub fn push(&mut self, topic: usize, moment: Moment, body: Body<'_>) -> io::Result<()> {
        if self.last.len() >= BLOCK_BYTES {
            self.store_block()?;
        }
        let Moment { log_time, publish_time, sequence, stamp, header_sequence } = moment;
        let (ends, bytes) = match body {
            Body::Decoded(row) => (Some(row.ends()), row.bytes()),
            Body::Bytes(bytes) => (None, bytes),
        };
        let size = u32::try_from(bytes.len()).map_err(io::Error::other)?;
        let cells = ends.map_or(u32::MAX, |ends| ends.len() as u32);
        let out = &mut self.last;
        [log_time, publish_time, stamp].iter().for_each(|time| out.extend(time.to_le_bytes()));
        let numbers = [sequence, header_sequence, topic as u32, cells, size];
        numbers.iter().for_each(|number| out.extend(number.to_le_bytes()));
        ends.into_iter().flatten().for_each(|&end| out.extend((end as u32).to_le_bytes()));
        out.extend_from_slice(bytes);
        Ok(())
    }

    fn store_block(&mut self) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(tempfile::tempfile_in(&self.folder)?),
        };
        if file.stream_position()? + self.last.len() as u64 > MOST_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        file.write_all(&self.last)?;
        self.blocks.push(self.last.len());
        self.last.clear();
        Ok(())
    }

    /// Gives each message again, with the position of its topic.
    pub fn replay(
        &self,
        mut visit: impl FnMut(usize, Moment, Body<'_>) -> Result<()>,
    ) -> Result<()> {
        let (mut block, mut row) = (Vec::new(), Row::default());
        let mut replay = |mut rest: &[u8]| {
            while !rest.is_empty() {
                let next =
                    next(&mut rest, &mut row).ok_or(io::Error::from(io::ErrorKind::InvalidData));
                let (topic, moment, body) = next.at(&self.folder)?;
                visit(topic, moment, body)?;
            }
            Ok(())
        };
        if let Some(mut file) = self.file.as_ref() {
            file.rewind().at(&self.folder)?;
            for &size in &self.blocks {
                block.resize(size, 0);
                file.read_exact(&mut block).at(&self.folder)?;
                replay(&block)?;
            }
        }
        replay(&self.last)
    }
}

#[inline]
fn next<'a, 'b: 'a>(rest: &mut &'b [u8], row: &'a mut Row) -> Option<(usize, Moment, Body<'a>)> {
    let mut time = || take(rest).map(i64::from_le_bytes);
    let (log_time, publish_time, stamp) = (time()?, time()?, time()?);
    let mut number = || take(rest).map(u32::from_le_bytes);
    let (sequence, header_sequence) = (number()?, number()?);
    let (topic, cells, size) = (number()? as usize, number()?, number()? as usize);
    let body = match cells {
        u32::MAX => Body::Bytes(rest.split_off(..size)?),
        _ => {
            let ends = rest.split_off(..4 * cells as usize)?.as_chunks().0;
            let ends = ends.iter().map(|&end| u32::from_le_bytes(end) as usize);
            row.restore(ends, rest.split_off(..size)?);
            Body::Decoded(row)
        }
    };
    Some((topic, Moment { log_time, publish_time, sequence, stamp, header_sequence }, body))
}
