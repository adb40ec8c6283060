//! A TFRecord file: records, each with a checksum of its length and one of its data.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use ca3_format::{AtPath, Result};

/// A length and its checksum.
const HEAD_BYTES: u64 = 12;
const CHECKSUM_BYTES: u64 = 4;
const READ_BYTES: usize = 256 << 10;

/// What a shard has in the place of one record.
pub(crate) enum Found {
    /// Where its data is.
    Record(Range<u64>),
    /// The problem, which says where.
    Flaw(String),
}

/// Lists the records. Their data is read only if it is to be checked.
pub(crate) fn scan(path: &Path, checks_data: bool) -> Result<Vec<Found>> {
    let mut file = File::open(path).at(path)?;
    let length = file.metadata().at(path)?.len();
    let (mut found, mut at) = (Vec::new(), 0);
    while at < length {
        let mut head = Vec::new();
        file.seek(SeekFrom::Start(at)).at(path)?;
        (&file).take(HEAD_BYTES).read_to_end(&mut head).at(path)?;
        let Some(size) = stated_size(&head) else {
            let next = find_head(&file, at + 1).at(path)?;
            found.push(Found::Flaw(match next {
                Some(next) => format!("it is damaged from byte {at} to {next}"),
                None => format!("it is cut off or damaged at byte {at}"),
            }));
            at = next.unwrap_or(length);
            continue;
        };
        let data = at + HEAD_BYTES..at + HEAD_BYTES + size;
        found.push(if data.end + CHECKSUM_BYTES > length {
            Found::Flaw(format!("it is cut off in the record at byte {at}"))
        } else if checks_data && !is_sound(&file, &data).at(path)? {
            Found::Flaw(format!("the record at byte {at} fails its checksum"))
        } else {
            Found::Record(data.clone())
        });
        at = data.end + CHECKSUM_BYTES;
    }
    Ok(found)
}

/// The size of the record that begins so. Protobuf allows none of more than 2 GiB.
pub(crate) fn stated_size(head: &[u8]) -> Option<u64> {
    let (size, rest) = head.split_first_chunk()?;
    let length = Some(u64::from_le_bytes(*size)).filter(|&length| length < 1 << 31)?;
    (masked(crc32c::crc32c(size)) == *rest.first_chunk()?).then_some(length)
}

/// Whether a record's data has the checksum that follows it.
pub(crate) fn is_sound(mut file: &File, data: &Range<u64>) -> io::Result<bool> {
    file.seek(SeekFrom::Start(data.start))?;
    let mut input = BufReader::with_capacity(READ_BYTES, file.take(data.end - data.start));
    let (mut sum, mut stored) = (0, Vec::new());
    while let bytes @ [_, ..] = input.fill_buf()? {
        let count = bytes.len();
        sum = crc32c::crc32c_append(sum, bytes);
        input.consume(count);
    }
    file.take(CHECKSUM_BYTES).read_to_end(&mut stored)?;
    Ok(stored == masked(sum))
}

fn find_head(mut file: &File, mut at: u64) -> io::Result<Option<u64>> {
    let mut bytes = Vec::new();
    loop {
        bytes.clear();
        file.seek(SeekFrom::Start(at))?;
        file.take(READ_BYTES as u64 + HEAD_BYTES).read_to_end(&mut bytes)?;
        match bytes.windows(HEAD_BYTES as usize).position(|head| stated_size(head).is_some()) {
            Some(position) => return Ok(Some(at + position as u64)),
            None if bytes.len() <= READ_BYTES => return Ok(None),
            None => at += READ_BYTES as u64,
        }
    }
}

fn masked(sum: u32) -> [u8; 4] {
    sum.rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes()
}
