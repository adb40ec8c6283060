//! The records of an MCAP file. Each chunk that is written holds one stream, so that reading a stream back
//! decompresses no other.

mod chunk;
mod reader;
mod writer;

use ca3_ingest::bytes::take;

pub(crate) use self::chunk::Chunk;
pub(crate) use self::reader::{Listed, McapFile, Messages};
pub(crate) use self::writer::Writer;

const MAGIC: &[u8; 8] = b"\x89MCAP0\r\n";
/// The opcode and the length before every record.
const RECORD_HEAD: usize = 9;

mod op {
    pub const HEADER: u8 = 1;
    pub const FOOTER: u8 = 2;
    pub const SCHEMA: u8 = 3;
    pub const CHANNEL: u8 = 4;
    pub const MESSAGE: u8 = 5;
    pub const CHUNK: u8 = 6;
    pub const MESSAGE_INDEX: u8 = 7;
    pub const CHUNK_INDEX: u8 = 8;
    pub const ATTACHMENT: u8 = 9;
    pub const ATTACHMENT_INDEX: u8 = 10;
    pub const STATISTICS: u8 = 11;
    pub const METADATA: u8 = 12;
    pub const METADATA_INDEX: u8 = 13;
    pub const SUMMARY_OFFSET: u8 = 14;
    pub const DATA_END: u8 = 15;
}

/// The body of a record that is being written.
#[derive(Default)]
struct Body(Vec<u8>);

impl Body {
    fn raw(mut self, bytes: impl AsRef<[u8]>) -> Self {
        self.0.extend_from_slice(bytes.as_ref());
        self
    }

    fn u16(self, number: u16) -> Self {
        self.raw(number.to_le_bytes())
    }

    fn u32(self, number: u32) -> Self {
        self.raw(number.to_le_bytes())
    }

    fn u64(self, number: u64) -> Self {
        self.raw(number.to_le_bytes())
    }

    /// Text, bytes, an array or a map, behind its length.
    fn sized(self, bytes: impl AsRef<[u8]>) -> Self {
        self.u32(bytes.as_ref().len() as u32).raw(bytes)
    }

    fn pairs(self, pairs: &[(String, String)]) -> Self {
        self.sized(pairs.iter().fold(Self::default(), |map, it| map.sized(&it.0).sized(&it.1)).0)
    }

    fn record(self, opcode: u8) -> Vec<u8> {
        Self(vec![opcode]).u64(self.0.len() as u64).raw(self.0).0
    }
}

/// What is left of a record that is being read.
struct Rest<'a>(&'a [u8]);

impl<'a> Rest<'a> {
    fn raw(&mut self, length: u64) -> Option<&'a [u8]> {
        self.0.split_off(..usize::try_from(length).ok()?)
    }

    fn u16(&mut self) -> Option<u16> {
        take(&mut self.0).map(u16::from_le_bytes)
    }

    fn u32(&mut self) -> Option<u32> {
        take(&mut self.0).map(u32::from_le_bytes)
    }

    fn u64(&mut self) -> Option<u64> {
        take(&mut self.0).map(u64::from_le_bytes)
    }

    fn sized(&mut self) -> Option<&'a [u8]> {
        self.u32().and_then(|length| self.raw(length.into()))
    }

    fn text(&mut self) -> Option<&'a str> {
        std::str::from_utf8(self.sized()?).ok()
    }

    /// The next record, with its opcode.
    fn record(&mut self) -> Option<(u8, Self)> {
        let (opcode, length) = (self.raw(1)?[0], self.u64()?);
        Some((opcode, Self(self.raw(length)?)))
    }
}
