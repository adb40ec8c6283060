//! Chunks of messages, packed and unpacked.

use std::collections::BTreeMap;
use std::io::{self, Read};

use ca3_core::limits;

use super::{Body, Rest, op};
use crate::layout::Message;

/// Its window holds a whole picture, so that the same one on a second topic takes next to no room.
const ZSTD_LEVEL: i32 = 3;

#[derive(Default)]
pub(crate) struct Chunk {
    records: Vec<u8>,
    /// The first and the last log time.
    pub(super) times: Option<(u64, u64)>,
    /// The log time and the offset of each message, by channel.
    pub(super) indexes: BTreeMap<u16, Vec<u8>>,
}

impl Chunk {
    pub fn push(&mut self, channel: u16, message: Message<'_>) {
        let Message { log_time, publish_time, sequence, data } = message;
        let index = self.indexes.entry(channel).or_default();
        index.extend([log_time, self.records.len() as u64].map(u64::to_le_bytes).as_flattened());
        let (first, last) = self.times.unwrap_or((log_time, log_time));
        self.times = Some((first.min(log_time), last.max(log_time)));
        let records = Body(std::mem::take(&mut self.records)).raw([op::MESSAGE]);
        let records = records.u64(22 + data.len() as u64).u16(channel).u32(sequence);
        self.records = records.u64(log_time).u64(publish_time).raw(data).0;
    }

    /// The bytes of its records.
    pub fn size(&self) -> usize {
        self.records.len()
    }

    /// Its record, and the size of the compressed part of that.
    pub(super) fn pack(&self) -> io::Result<(Vec<u8>, u64)> {
        let data = zstd::bulk::compress(&self.records, ZSTD_LEVEL)?;
        let (first, last) = self.times.unwrap_or_default();
        let head = Body::default().u64(first).u64(last).u64(self.size() as u64);
        let head = head.u32(crc32fast::hash(&self.records)).sized("zstd").u64(data.len() as u64);
        let size = data.len() as u64;
        Ok((head.raw(data).record(op::CHUNK), size))
    }
}

/// The records in a chunk's record. `None` if it is damaged.
pub(super) fn unpack(record: &[u8]) -> Option<Vec<u8>> {
    let (_, mut body) = Rest(record).record().filter(|(opcode, _)| *opcode == op::CHUNK)?;
    body.raw(16)?;
    let size = body.u64().filter(|&size| size <= limits::CHUNK_BYTES as u64)?;
    let (checksum, compression) = (body.u32()?, body.text()?);
    let data = body.u64().and_then(|length| body.raw(length))?;
    let decoder: Box<dyn Read + '_> = match compression {
        "" => Box::new(data),
        "zstd" => Box::new(zstd::Decoder::with_buffer(data).ok()?),
        "lz4" => Box::new(lz4_flex::frame::FrameDecoder::new(data)),
        _ => return None,
    };
    let mut records = Vec::with_capacity(size.min(8 << 20) as usize);
    decoder.take(size).read_to_end(&mut records).ok()?;
    let is_sound = checksum == 0 || checksum == crc32fast::hash(&records);
    (is_sound && records.len() as u64 == size).then_some(records)
}
