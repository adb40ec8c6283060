//! The file header, and the frame around every record.

use crate::crc::crc32;
use crate::cursor::Cursor;
use crate::source::read_vec;
use crate::{ByteSource, Error, Result, limits};

/// The first bytes of every CA3 file.
pub const MAGIC: [u8; 8] = *b"\x89CA3\r\n\x1a\n";
pub(crate) const MAJOR_VERSION: u16 = 1;
const MINOR_VERSION: u16 = 0;
pub(crate) const FILE_HEADER_BYTES: u64 = 16;
pub(crate) const HEADER_BYTES: usize = 24;
/// A chunk's own header and padding come on top of its payload.
const MAX_BODY_BYTES: u64 = limits::CHUNK_BYTES as u64 + 64;

pub(crate) type Tag = [u8; 4];
pub(crate) const DECLARATION: Tag = *b"DECL";
pub(crate) const CHUNK: Tag = *b"CHNK";
pub(crate) const BLOB: Tag = *b"BLOB";
pub(crate) const INDEX: Tag = *b"INDX";
pub(crate) const CHECKPOINT: Tag = *b"CKPT";

pub(crate) fn file_header() -> Vec<u8> {
    let mut bytes =
        [&MAGIC[..], &MAJOR_VERSION.to_le_bytes(), &MINOR_VERSION.to_le_bytes()].concat();
    bytes.extend(crc32(&[&bytes]).to_le_bytes());
    bytes
}

pub(crate) fn check_file_header(source: &dyn ByteSource, size: u64) -> Result<()> {
    let bytes = read_vec(source, 0, size.min(FILE_HEADER_BYTES))?;
    let found = &bytes[..bytes.len().min(MAGIC.len())];
    if found.is_empty() || !MAGIC.starts_with(found) {
        return Err(Error::NotCa3 { found: found.to_vec() });
    }
    let Ok(header) = <[u8; 16]>::try_from(bytes) else { return Err(Error::Unsealed) };
    let major = u16::from_le_bytes([header[8], header[9]]);
    if major > MAJOR_VERSION {
        // A newer version may have another checksum, but not the one that says it is this version.
        let as_ours = crc32(&[&MAGIC, &MAJOR_VERSION.to_le_bytes(), &header[10..12]]);
        if as_ours.to_le_bytes() != header[12..] {
            return Err(Error::NewerVersion { major });
        }
        let problem = format!(
            "the file header says format version {major}, but has the checksum of version {MAJOR_VERSION}"
        );
        return Err(Error::damaged(0, problem));
    }
    if major != MAJOR_VERSION || crc32(&[&header[..12]]).to_le_bytes() != header[12..] {
        return Err(Error::damaged(0, "the file header fails its checksum"));
    }
    Ok(())
}

/// A record's header. Its checksum covers its offset, so that a CA3 file inside a payload is never
/// taken for records of this one.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Header {
    pub offset: u64,
    pub tag: Tag,
    pub argument: u32,
    pub length: u64,
    pub body_crc: u32,
}

impl Header {
    pub fn parse(bytes: &[u8], offset: u64) -> Result<Self> {
        let parse = || {
            let mut cursor = Cursor(bytes);
            let (tag, argument, length, body_crc) =
                (cursor.array()?, cursor.u32()?, cursor.u64()?, cursor.u32()?);
            let sound =
                cursor.u32()? == crc32(&[&offset.to_le_bytes(), &bytes[..HEADER_BYTES - 4]]);
            crate::error::require!(sound, "a record header fails its checksum");
            let fits = length <= MAX_BODY_BYTES || (tag == INDEX && length < 1 << 48);
            crate::error::require!(
                fits,
                "a record claims {length} bytes, over the limit of {MAX_BODY_BYTES}"
            );
            Ok(Self { offset, tag, argument, length, body_crc })
        };
        parse().map_err(|error: Error| error.at(offset))
    }

    pub fn read(source: &dyn ByteSource, offset: u64) -> Result<Self> {
        Self::parse(&read_vec(source, offset, HEADER_BYTES as u64)?, offset)
    }

    pub fn expect(self, tag: Tag) -> Result<Self> {
        if self.tag == tag {
            return Ok(self);
        }
        let (found, wanted) = (self.tag.escape_ascii(), tag.escape_ascii());
        Err(Error::damaged(
            self.offset,
            format!("a {found} record stands where a {wanted} record should"),
        ))
    }

    pub fn body_offset(&self) -> u64 {
        self.offset + HEADER_BYTES as u64
    }

    /// Where the next record starts.
    pub fn end(&self) -> u64 {
        self.body_offset() + self.length.next_multiple_of(8)
    }

    pub fn check_body(&self, padded_body: &[u8]) -> Result<()> {
        if crc32(&[padded_body]) == self.body_crc { Ok(()) } else { Err(self.bad_checksum()) }
    }

    pub fn bad_checksum(&self) -> Error {
        Error::damaged(
            self.offset,
            format!("a {} record fails its checksum", self.tag.escape_ascii()),
        )
    }

    /// All of a record that the file is known to hold, with its body checked.
    pub fn read_record(&self, source: &dyn ByteSource) -> Result<Vec<u8>> {
        let record = read_vec(source, self.offset, self.end() - self.offset)?;
        self.check_body(&record[HEADER_BYTES..]).map(|()| record)
    }

    /// The body, checked and without its padding.
    pub fn read_body(&self, source: &dyn ByteSource) -> Result<Vec<u8>> {
        if self.end() > source.size()? {
            return Err(Error::damaged(self.offset, "the file ends inside a record"));
        }
        let mut body = read_vec(source, self.body_offset(), self.length.next_multiple_of(8))?;
        self.check_body(&body)?;
        body.truncate(self.length as usize);
        Ok(body)
    }
}

/// Empties `buffer` and leaves room for a header; the body is appended next.
pub(crate) fn begin(buffer: &mut Vec<u8>) {
    buffer.clear();
    buffer.resize(HEADER_BYTES, 0);
}

/// Pads the record in `buffer` and fills in its header.
pub(crate) fn finish(buffer: &mut Vec<u8>, tag: Tag, argument: u32, offset: u64) {
    let length = (buffer.len() - HEADER_BYTES) as u64;
    buffer.resize(buffer.len().next_multiple_of(8), 0);
    let (header, body) = buffer.split_at_mut(HEADER_BYTES);
    header[..4].copy_from_slice(&tag);
    header[4..8].copy_from_slice(&argument.to_le_bytes());
    header[8..16].copy_from_slice(&length.to_le_bytes());
    header[16..20].copy_from_slice(&crc32(&[body]).to_le_bytes());
    let crc = crc32(&[&offset.to_le_bytes(), &header[..20]]);
    header[20..].copy_from_slice(&crc.to_le_bytes());
}
