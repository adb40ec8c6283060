//! Writes a file with all its indexes.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use ca3_messages::Schema;
use rayon::prelude::*;

use super::{Body, Chunk, MAGIC, RECORD_HEAD, op};

/// So many bytes of chunks are compressed side by side.
const WAITING_BYTES: usize = 8 << 20;

pub(crate) struct Writer {
    file: BufWriter<File>,
    offset: u64,
    waiting: Vec<Chunk>,
    schemas: HashMap<(String, Vec<u8>), u16>,
    /// The records of the summary by opcode, with their number.
    summary: BTreeMap<u8, (u32, Vec<u8>)>,
    /// The messages of each channel. Channels and schemas count from 1.
    counts: Vec<u64>,
    times: Option<(u64, u64)>,
}

/// The messages of each channel, and the first and the last log time.
pub(crate) type Statistics = (Vec<u64>, (u64, u64));

impl Writer {
    pub fn create(path: &Path) -> io::Result<Self> {
        let mut writer = Self {
            file: BufWriter::new(File::create(path)?),
            offset: 0,
            waiting: Vec::new(),
            schemas: HashMap::new(),
            summary: BTreeMap::new(),
            counts: Vec::new(),
            times: None,
        };
        writer.write(MAGIC)?;
        writer.write(&Body::default().sized("ros2").sized("ca3").record(op::HEADER))?;
        Ok(writer)
    }

    /// There may be at most `u16::MAX`.
    pub fn add_channel(
        &mut self,
        topic: &str,
        Schema { name, language, text }: &Schema,
        metadata: &[(String, String)],
    ) -> io::Result<()> {
        let new = self.schemas.len() as u16 + 1;
        let schema = *self.schemas.entry((name.clone(), text.clone())).or_insert(new);
        if schema == new {
            self.declare(
                op::SCHEMA,
                Body::default().u16(new).sized(name).sized(language).sized(text),
            )?;
        }
        self.counts.push(0);
        let channel = Body::default().u16(self.counts.len() as u16).u16(schema);
        self.declare(op::CHANNEL, channel.sized(topic).sized("cdr").pairs(metadata))
    }

    pub fn add_chunk(&mut self, chunk: Chunk) -> io::Result<()> {
        self.waiting.extend(chunk.times.is_some().then_some(chunk));
        let is_full = self.waiting.iter().map(Chunk::size).sum::<usize>() >= WAITING_BYTES;
        if is_full || self.waiting.len() >= 256 { self.write_chunks() } else { Ok(()) }
    }

    pub fn add_metadata(&mut self, name: &str, pairs: &[(String, String)]) -> io::Result<()> {
        let record = Body::default().sized(name).pairs(pairs).record(op::METADATA);
        let index = Body::default().u64(self.offset).u64(record.len() as u64).sized(name);
        self.summarise(op::METADATA_INDEX, index);
        self.write(&record)
    }

    pub fn add_attachment(
        &mut self,
        (name, media_type): (&str, &str),
        size: u64,
        data: impl Read,
    ) -> io::Result<()> {
        self.write_chunks()?;
        let head = Body::default().u64(0).u64(0).sized(name).sized(media_type).u64(size).0;
        let length = head.len() as u64 + size + 4;
        let index = Body::default().u64(self.offset).u64(RECORD_HEAD as u64 + length);
        self.summarise(
            op::ATTACHMENT_INDEX,
            index.u64(0).u64(0).u64(size).sized(name).sized(media_type),
        );
        self.write(&Body(vec![op::ATTACHMENT]).u64(length).0)?;
        let mut data = Read::chain(&head[..], data.take(size));
        let (mut checksum, mut buffer) = (crc32fast::Hasher::new(), vec![0; 1 << 16]);
        while let count @ 1.. = data.read(&mut buffer)? {
            checksum.update(&buffer[..count]);
            self.write(&buffer[..count])?;
        }
        self.write(&checksum.finalize().to_le_bytes())
    }

    pub fn finish(mut self) -> io::Result<Statistics> {
        self.write_chunks()?;
        self.write(&Body::default().u32(0).record(op::DATA_END))?;
        let (first, last) = self.times.unwrap_or_default();
        let totals = Body::default().u64(self.counts.iter().sum()).u16(self.schemas.len() as u16);
        let totals = [op::CHANNEL, op::ATTACHMENT_INDEX, op::METADATA_INDEX, op::CHUNK_INDEX]
            .iter()
            .fold(totals, |all, opcode| all.u32(self.summary.get(opcode).map_or(0, |it| it.0)));
        let counts = self.counts.iter().zip(1..=u16::MAX);
        let counts = counts.fold(Body::default(), |all, (&count, id)| all.u16(id).u64(count));
        self.summarise(op::STATISTICS, totals.u64(first).u64(last).sized(counts.0));

        let (start, mut end, mut offsets) = (self.offset, Vec::new(), Vec::new());
        for (opcode, (_, records)) in std::mem::take(&mut self.summary) {
            let group = Body(vec![opcode]).u64(start + end.len() as u64).u64(records.len() as u64);
            offsets.extend(group.record(op::SUMMARY_OFFSET));
            end.extend(records);
        }
        let offsets_start = start + end.len() as u64;
        let end = Body(end).raw(offsets).raw([op::FOOTER]).u64(20).u64(start).u64(offsets_start);
        let checksum = crc32fast::hash(&end.0);
        self.write(&end.u32(checksum).raw(MAGIC).0)?;
        self.file.flush().map(|()| (self.counts, (first, last)))
    }

    fn write_chunks(&mut self) -> io::Result<()> {
        let chunks = std::mem::take(&mut self.waiting);
        let packed = chunks.par_iter().map(Chunk::pack).collect::<io::Result<Vec<_>>>()?;
        for (chunk, (record, compressed)) in chunks.iter().zip(packed) {
            let (first, last) = chunk.times.unwrap_or_default();
            let all = self.times.unwrap_or((first, last));
            self.times = Some((all.0.min(first), all.1.max(last)));
            let index =
                Body::default().u64(first).u64(last).u64(self.offset).u64(record.len() as u64);
            self.write(&record)?;
            let (indexes_start, mut offsets) = (self.offset, Body::default());
            for (&channel, entries) in &chunk.indexes {
                offsets = offsets.u16(channel).u64(self.offset);
                self.counts[usize::from(channel) - 1] += entries.len() as u64 / 16;
                self.write(&Body::default().u16(channel).sized(entries).record(op::MESSAGE_INDEX))?;
            }
            let index = index.sized(offsets.0).u64(self.offset - indexes_start).sized("zstd");
            self.summarise(op::CHUNK_INDEX, index.u64(compressed).u64(chunk.size() as u64));
        }
        Ok(())
    }

    /// Writes a record that the summary repeats.
    fn declare(&mut self, opcode: u8, body: Body) -> io::Result<()> {
        self.write(&Body(body.0.clone()).record(opcode))?;
        self.summarise(opcode, body);
        Ok(())
    }

    fn summarise(&mut self, opcode: u8, body: Body) {
        let (count, records) = self.summary.entry(opcode).or_default();
        *count += 1;
        records.extend(body.record(opcode));
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.offset += bytes.len() as u64;
        self.file.write_all(bytes)
    }
}
