//! Walks the records of one file, going on where it is damaged or cut off.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use ca3_core::limits;
use ca3_format::{AtPath, Result};
use ca3_ingest::bytes::{skip_magic, take, unless_damaged};
use ca3_ingest::first_bytes;
use ca3_messages::ZSTD_MAGIC;
use mcap::records::{Record, op};

use super::chunk::{self, Unpacker};

/// The opcode and the length that begin each record.
const PREFIX_BYTES: usize = 9;
/// The footer record and the closing magic.
const TAIL_BYTES: u64 = 37;
/// How much is read of a record whose length is absurd, as that of a chunk that was never closed is.
const UNCLOSED_BYTES: u64 = 64 << 20;

/// Receives the opcode and the body of a record.
pub(crate) type Visit<'a> = dyn FnMut(u8, &[u8]) -> Result<()> + 'a;

/// One MCAP file, as long as it was when first seen: a recorder may still be adding to it.
pub(crate) struct Part {
    pub path: PathBuf,
    length: u64,
    /// Whether the whole file is compressed.
    is_wrapped: bool,
}

impl Part {
    /// Fails unless the file begins as MCAP does.
    pub fn open(path: &Path) -> Result<Self> {
        let length = std::fs::metadata(path).at(path)?.len();
        let part =
            Self { path: path.to_owned(), length, is_wrapped: first_bytes(path, 4) == ZSTD_MAGIC };
        part.after_magic().map(|_| part)
    }

    fn after_magic(&self) -> Result<Box<dyn BufRead>> {
        let file = File::open(&self.path).at(&self.path)?.take(self.length);
        let mut input: Box<dyn BufRead> = match self.is_wrapped {
            true => Box::new(BufReader::new(zstd::Decoder::new(file).at(&self.path)?)),
            false => Box::new(BufReader::with_capacity(1 << 16, file)),
        };
        skip_magic(&mut input, mcap::MAGIC, &self.path, "an MCAP file").map(|()| input)
    }

    /// Visits every record, those in chunks too, and returns what could not be read.
    pub fn records(&self, visit: &mut Visit<'_>) -> Result<Vec<String>> {
        let mut input = self.after_magic()?;
        let (mut body, mut unpacker, mut losses) = (Vec::new(), Unpacker::default(), Vec::new());
        let (mut offset, mut data_ended) = (mcap::MAGIC.len(), false);
        let mut lose = |problem: String| losses.push(format!("{}: {problem}", self.path.display()));
        loop {
            match self.next_record(&mut input, &mut body)? {
                Next::Whole(op::FOOTER) => {
                    let mut rest = input.bytes().skip(mcap::MAGIC.len()).map_while(io::Result::ok);
                    if rest.any(|byte| byte != 0) {
                        lose(format!(
                            "it goes on after its footer at byte {offset}, as when files are joined; the rest was not read"
                        ));
                    }
                    break;
                }
                Next::Whole(op::CHUNK) => {
                    let problem = match unpacker.whole(&body) {
                        Ok(records) => {
                            (!split(records, visit)?).then(|| "has a damaged record".into())
                        }
                        Err(problem) => Some(problem),
                    };
                    if let Some(problem) = problem {
                        let times = chunk::describe_times(&body);
                        lose(format!(
                            "the chunk at byte {offset} {problem}; messages {times} are lost"
                        ));
                    }
                }
                Next::Whole(opcode) => {
                    data_ended |= opcode == op::DATA_END;
                    visit(opcode, &body)?;
                }
                Next::Cut(_) if data_ended => {
                    lose("its summary is cut off or damaged, but every message was read".into());
                    break;
                }
                Next::Cut(opcode) => {
                    let note = match body.len() as u64 {
                        UNCLOSED_BYTES => format!(
                            ", or that is over the limit of {} MiB",
                            limits::CHUNK_BYTES >> 20
                        ),
                        _ => String::new(),
                    };
                    if opcode == op::CHUNK {
                        split(unpacker.start(&body), visit)?;
                    }
                    lose(format!(
                        "it is cut off or damaged in the record at byte {offset}{note}; the whole \
                         messages before the cut were read, and any after it are lost"
                    ));
                    break;
                }
            }
            offset += PREFIX_BYTES + body.len();
        }
        Ok(losses)
    }

    fn next_record(&self, input: &mut dyn BufRead, body: &mut Vec<u8>) -> Result<Next> {
        let mut read = |length: u64, body: &mut Vec<u8>| {
            body.clear();
            let outcome = unless_damaged(input.take(length).read_to_end(body), &self.path);
            outcome.map(|_| body.len() as u64 == length)
        };
        read(PREFIX_BYTES as u64, body)?;
        let Some((opcode, length)) = prefix(&mut &body[..]) else { return Ok(Next::Cut(0)) };
        let is_unclosed =
            length > limits::CHUNK_BYTES as u64 || (opcode == op::CHUNK && length == 0);
        let is_whole = read(if is_unclosed { UNCLOSED_BYTES } else { length }, body)?;
        Ok(if is_whole && !is_unclosed { Next::Whole(opcode) } else { Next::Cut(opcode) })
    }

    /// Visits the records of the summary at the end, if there is a sound one.
    pub fn summary(&self, visit: &mut Visit<'_>) -> Result<()> {
        split(&self.summary_bytes().unwrap_or_default(), visit).map(drop)
    }

    fn summary_bytes(&self) -> io::Result<Vec<u8>> {
        let (mut file, mut bytes) = (File::open(&self.path)?, Vec::new());
        let end = self.length.saturating_sub(TAIL_BYTES);
        let mut tail = [0; TAIL_BYTES as usize];
        file.seek(SeekFrom::Start(end))?;
        file.read_exact(&mut tail)?;
        let is_closed = tail[0] == op::FOOTER && tail.ends_with(mcap::MAGIC);
        if let Ok(Record::Footer(footer)) = mcap::parse_record(op::FOOTER, &tail[PREFIX_BYTES..])
            && is_closed
            && (end.saturating_sub(UNCLOSED_BYTES).max(1)..end).contains(&footer.summary_start)
        {
            file.seek(SeekFrom::Start(footer.summary_start))?;
            file.take(end - footer.summary_start).read_to_end(&mut bytes)?;
            let mut crc = crc32fast::Hasher::new();
            crc.update(&bytes);
            crc.update(&tail[..PREFIX_BYTES + 16]);
            if ![0, crc.finalize()].contains(&footer.summary_crc) {
                bytes.clear();
            }
        }
        Ok(bytes)
    }

    /// The log time of the last message, if the summary tells it.
    pub fn end_time(&self) -> Option<u64> {
        let mut time = None;
        let mut visit = |opcode, body: &[u8]| {
            if opcode == op::STATISTICS
                && let Ok(Record::Statistics(statistics)) = mcap::parse_record(opcode, body)
            {
                time = Some(statistics.message_end_time);
            }
            Ok(())
        };
        self.summary(&mut visit).ok().and(time)
    }

    /// The profile that the header names, such as `ros2`.
    pub fn profile(&self) -> Option<String> {
        let mut body = Vec::new();
        let Next::Whole(op::HEADER) =
            self.next_record(&mut self.after_magic().ok()?, &mut body).ok()?
        else {
            return None;
        };
        let Some(Record::Header(header)) = super::parse_record(op::HEADER, &body) else {
            return None;
        };
        Some(header.profile)
    }

    /// The log time of the first message.
    pub fn start_time(&self) -> Option<u64> {
        let (mut input, mut body) = (self.after_magic().ok()?, Vec::new());
        loop {
            let (Next::Whole(opcode) | Next::Cut(opcode @ op::CHUNK)) =
                self.next_record(&mut input, &mut body).ok()?
            else {
                return None;
            };
            let at = match opcode {
                op::CHUNK => 0,
                op::MESSAGE => 6,
                _ => continue,
            };
            return take(&mut body.get(at..)?).map(u64::from_le_bytes);
        }
    }
}

/// A record that was read, by its opcode.
enum Next {
    Whole(u8),
    Cut(u8),
}

/// Takes a record's opcode and length from the front. No opcode is zero, as the end of a file can be
/// after a power cut.
#[inline]
fn prefix(bytes: &mut &[u8]) -> Option<(u8, u64)> {
    let [opcode] = take(bytes).filter(|opcode| *opcode != [0])?;
    Some((opcode, u64::from_le_bytes(take(bytes)?)))
}

/// Visits a run of records, and tells whether all were whole.
fn split(mut records: &[u8], visit: &mut Visit<'_>) -> Result<bool> {
    while !records.is_empty() {
        let record = prefix(&mut records).and_then(|(opcode, length)| {
            Some((opcode, records.split_off(..usize::try_from(length).ok()?)?))
        });
        let Some((opcode, body)) = record else { return Ok(false) };
        visit(opcode, body)?;
    }
    Ok(true)
}
