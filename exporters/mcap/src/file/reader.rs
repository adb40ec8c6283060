//! Reads a file by its summary.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ca3_core::{ByteSource, limits};
use ca3_format::{AtPath, Error, Result};
use ca3_messages::Schema;

use super::{MAGIC, RECORD_HEAD, Rest, chunk, op};
use crate::layout::{Message, STREAM_KEY};

const FOOTER_BYTES: u64 = 37;
const SUMMARY_BYTES: u64 = 256 << 20;

pub(crate) struct McapFile {
    pub path: PathBuf,
    whole: Part,
    schemas: HashMap<u16, Schema>,
    pub channels: BTreeMap<u16, Listed>,
    /// The offset and the size of each attachment's data.
    pub attachments: Vec<(String, u64, u64)>,
}

/// What the summary says of a channel.
#[derive(Default)]
pub(crate) struct Listed {
    pub topic: String,
    pub stream: Option<String>,
    schema: u16,
    /// The offset and the size of each of its chunks, with the offset of its message index.
    chunks: Vec<[u64; 3]>,
}

/// A stretch of the file.
#[derive(Clone)]
pub(crate) struct Part {
    file: Arc<File>,
    bytes: Range<u64>,
}

impl ByteSource for Part {
    fn size(&self) -> io::Result<u64> {
        Ok(self.bytes.end - self.bytes.start)
    }

    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        if offset.saturating_add(buffer.len() as u64) > self.size()? {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        ByteSource::read_exact_at(&*self.file, self.bytes.start + offset, buffer)
    }
}

impl McapFile {
    pub fn open(path: &Path) -> Result<Self> {
        let file = Arc::new(File::open(path).at(path)?);
        let size = file.size().at(path)?;
        let (schemas, channels, attachments) = Default::default();
        let whole = Part { file, bytes: 0..size };
        let mut file = Self { path: path.to_owned(), whole, schemas, channels, attachments };
        let end = size.saturating_sub(FOOTER_BYTES);
        let footer = file.bytes(end, FOOTER_BYTES, FOOTER_BYTES)?;
        let start = Rest(&footer[RECORD_HEAD..]).u64().filter(|start| (1..=end).contains(start));
        let start = start.filter(|_| footer.ends_with(MAGIC));
        let start = start.ok_or_else(|| file.damaged("it is cut off, or has no summary"))?;
        let summary = file.bytes(start, end - start, SUMMARY_BYTES)?;
        file.take_summary(Rest(&summary)).ok_or_else(|| file.damaged("its summary is damaged"))?;
        file.channels.values_mut().for_each(|channel| channel.chunks.sort_unstable());
        Ok(file)
    }

    fn take_summary(&mut self, mut summary: Rest<'_>) -> Option<()> {
        while !summary.0.is_empty() {
            match summary.record()? {
                (op::SCHEMA, mut body) => {
                    let (id, name, language) =
                        (body.u16()?, body.text()?.into(), body.text()?.into());
                    self.schemas.insert(id, Schema { name, language, text: body.sized()?.into() });
                }
                (op::CHANNEL, mut body) => {
                    let channel = self.channels.entry(body.u16()?).or_default();
                    (channel.schema, channel.topic) = (body.u16()?, body.text()?.into());
                    let mut pairs = Rest(body.text().and_then(|_| body.sized())?);
                    let mut pairs = std::iter::from_fn(|| pairs.text().zip(pairs.text()));
                    channel.stream = pairs.find(|pair| pair.0 == STREAM_KEY).map(|it| it.1.into());
                }
                (op::CHUNK_INDEX, mut body) => {
                    let (_, start, size) = (body.raw(16)?, body.u64()?, body.u64()?);
                    let mut indexes = Rest(body.sized()?);
                    while let Some((id, index)) = indexes.u16().zip(indexes.u64()) {
                        self.channels.entry(id).or_default().chunks.push([start, size, index]);
                    }
                }
                (op::ATTACHMENT_INDEX, mut body) => {
                    let (start, _, size) = (body.u64()?, body.raw(24)?, body.u64()?);
                    let (name, media_type) = (body.text()?, body.text()?);
                    let head = RECORD_HEAD + 32 + name.len() + media_type.len();
                    let start = start.checked_add(head as u64)?;
                    start.checked_add(size).filter(|&end| end <= self.whole.bytes.end)?;
                    self.attachments.push((name.into(), start, size));
                }
                _ => {}
            }
        }
        Some(())
    }

    pub fn damaged(&self, problem: impl std::fmt::Display) -> Error {
        Error::mismatch(&self.path, problem)
    }

    pub fn schema(&self, channel: &Listed) -> Schema {
        self.schemas.get(&channel.schema).cloned().unwrap_or_default()
    }

    pub fn attachment(&self, name: &str) -> Option<Part> {
        let (_, start, size) = self.attachments.iter().find(|it| it.0 == name)?;
        Some(Part { file: self.whole.file.clone(), bytes: *start..start + size })
    }

    /// The bytes of an attachment of at most `limit`.
    pub fn read_attachment(&self, name: &str, limit: u64) -> Result<Option<Vec<u8>>> {
        let part = self.attachment(name).map(|part| part.bytes);
        part.map(|bytes| self.bytes(bytes.start, bytes.end - bytes.start, limit)).transpose()
    }

    /// How many of a channel's messages each of its chunks holds.
    pub fn counts(&self, channel: &Listed) -> Result<Vec<u64>> {
        let count = |&[.., index]: &[u64; 3]| {
            let length = self.bytes(index.saturating_add(RECORD_HEAD as u64 + 2), 4, 4)?;
            Ok(u64::from(Rest(&length).u32().unwrap_or(0) / 16))
        };
        channel.chunks.iter().map(count).collect()
    }

    /// A channel's messages from number `first` on, given its [`counts`](Self::counts).
    pub fn messages<'a>(&'a self, id: u16, counts: &[u64], mut first: u64) -> Messages<'a> {
        let mut chunks = self.channels.get(&id).map_or(&[][..], |channel| &channel.chunks);
        for &count in counts {
            let Some((left, after)) = first.checked_sub(count).zip(chunks.get(1..)) else { break };
            (first, chunks) = (left, after);
        }
        Messages { file: self, id, chunks, records: Vec::new(), at: 0, skip: first }
    }

    fn bytes(&self, start: u64, size: u64, limit: u64) -> Result<Vec<u8>> {
        if size > limit || start.saturating_add(size) > self.whole.bytes.end {
            return Err(self.damaged(format!("the record at byte {start} is cut off or too large")));
        }
        let mut bytes = vec![0; size as usize];
        self.whole.read_exact_at(start, &mut bytes).at(&self.path).map(|()| bytes)
    }
}

/// The messages of one channel, in the order of the file.
pub(crate) struct Messages<'a> {
    file: &'a McapFile,
    id: u16,
    chunks: &'a [[u64; 3]],
    records: Vec<u8>,
    at: usize,
    skip: u64,
}

impl Messages<'_> {
    pub fn next(&mut self) -> Result<Option<Message<'_>>> {
        let damaged = |start| self.file.damaged(format!("the chunk at byte {start} is damaged"));
        let found = loop {
            let mut rest = Rest(&self.records[self.at..]);
            let Some((opcode, mut body)) = rest.record() else {
                let Some(&[start, size, _]) = self.chunks.split_off_first() else {
                    return Ok(None);
                };
                let record = self.file.bytes(start, size, 2 * limits::CHUNK_BYTES as u64)?;
                (self.records, self.at) =
                    (chunk::unpack(&record).ok_or_else(|| damaged(start))?, 0);
                continue;
            };
            self.at = self.records.len() - rest.0.len();
            if opcode == op::MESSAGE && body.u16() == Some(self.id) {
                let Some(left) = self.skip.checked_sub(1) else { break self.at - body.0.len() };
                self.skip = left;
            }
        };
        let mut body = Rest(&self.records[found..self.at]);
        let head = body.u32().zip(body.u64()).zip(body.u64());
        let message = |((sequence, log_time), publish_time)| Message {
            log_time,
            publish_time,
            sequence,
            data: body.0,
        };
        Ok(head.map(message))
    }
}
