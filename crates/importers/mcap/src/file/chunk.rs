//! Decompresses chunks and checks them.

use std::io::Read;

use ca3_core::limits;
use ca3_ingest::bytes::take;
use mcap::records::{Record, op};

/// Holds the records of one chunk at a time.
#[derive(Default)]
pub(super) struct Unpacker {
    records: Vec<u8>,
    zstd: Option<zstd::bulk::Decompressor<'static>>,
}

impl Unpacker {
    /// The records of a chunk, or what is wrong with it.
    pub fn whole<'a>(&'a mut self, body: &'a [u8]) -> Result<&'a [u8], String> {
        let Some(Record::Chunk { header, data: std::borrow::Cow::Borrowed(data) }) =
            super::parse_record(op::CHUNK, body)
        else {
            return Err("has a damaged header".into());
        };
        let size = header.uncompressed_size;
        if size > limits::CHUNK_BYTES as u64 {
            return Err(format!(
                "is over the limit of {} MiB when decompressed",
                limits::CHUNK_BYTES >> 20
            ));
        }
        self.records.clear();
        let records = match header.compression.as_str() {
            "" => Ok(data),
            "zstd" => {
                self.records.reserve(size as usize);
                let decompressor = self.zstd.get_or_insert_default();
                decompressor
                    .decompress_to_buffer(data, &mut self.records)
                    .map(|_| &self.records[..])
            }
            "lz4" => {
                let mut decoder = lz4_flex::frame::FrameDecoder::new(data).take(size);
                decoder.read_to_end(&mut self.records).map(|_| &self.records[..])
            }
            other => return Err(format!("is compressed with {other:?}, which is not read")),
        };
        let records = records.map_err(|error| format!("cannot be decompressed ({error})"))?;
        let is_sound = records.len() as u64 == header.uncompressed_size
            && (header.uncompressed_crc == 0
                || header.uncompressed_crc == crc32fast::hash(records));
        if is_sound { Ok(records) } else { Err("fails its checksum".into()) }
    }

    /// As much of the records as the start of a chunk gives.
    pub fn start<'a>(&'a mut self, body: &'a [u8]) -> &'a [u8] {
        let Some((compression, data)) = compression_and_data(body) else { return &[] };
        let limit = limits::CHUNK_BYTES as u64;
        self.records.clear();
        // Decompression fails at the cut, and keeps what it had.
        let _cut = match compression {
            b"" => return data,
            b"zstd" => zstd::Decoder::with_buffer(data)
                .and_then(|decoder| decoder.take(limit).read_to_end(&mut self.records)),
            b"lz4" => {
                lz4_flex::frame::FrameDecoder::new(data).take(limit).read_to_end(&mut self.records)
            }
            _ => return &[],
        };
        &self.records
    }
}

/// Reads a chunk without trusting the sizes in its header, which a writer may fill in last.
fn compression_and_data(body: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut rest = body.get(28..)?;
    let length = u32::from_le_bytes(take(&mut rest)?);
    let compression = rest.split_off(..length as usize)?;
    let size = usize::try_from(u64::from_le_bytes(take(&mut rest)?)).unwrap_or(0);
    Some((compression, rest.get(..size).filter(|_| size > 0).unwrap_or(rest)))
}

/// The log times that a chunk says it covers.
pub(super) fn describe_times(mut body: &[u8]) -> String {
    let [start, end] = [(); 2].map(|()| take(&mut body).map_or(0, u64::from_le_bytes));
    format!("logged from {start} to {end} ns")
}
