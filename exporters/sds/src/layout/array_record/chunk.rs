//! Records in a chunk: their sizes, then their bytes, each compressed or not.

use std::io::{self, Read};

use bytes::Bytes;
use ca3_core::limits::CHUNK_BYTES;

use super::wire::{put_varint, take_counted, take_varint};

pub(super) const RECORDS: u8 = b'r';
const UNCOMPRESSED: u8 = 0;
const ZSTD: u8 = b'z';
const ZSTD_LEVEL: i32 = 1;

#[derive(Debug, Clone)]
pub(crate) struct Chunk {
    pub(super) kind: u8,
    pub(super) count: u64,
    /// The bytes in all its records.
    pub(super) decoded_size: u64,
    pub(super) data: Vec<u8>,
}

/// Why a chunk gives no records.
#[derive(Debug)]
pub(super) enum Unreadable {
    Damaged,
    TooLarge,
    /// It is stored in a way that is not read, which this names.
    Encoding(&'static str),
}

impl Chunk {
    /// One compressed record.
    pub fn compress(record: &[u8]) -> io::Result<Self> {
        if record.len() > CHUNK_BYTES {
            let problem =
                "a record would be over 1 GiB; leave its largest stream out with --exclude";
            return Err(io::Error::other(problem));
        }
        let compress = |bytes: &[u8]| {
            let mut out = Vec::new();
            put_varint(&mut out, bytes.len() as u64);
            out.extend(zstd::bulk::compress(bytes, ZSTD_LEVEL)?);
            io::Result::Ok(out)
        };
        Ok(Self::new(&[record], ZSTD, &compress(&sizes(&[record]))?, &compress(record)?))
    }

    pub(super) fn uncompressed(records: &[&[u8]]) -> Self {
        Self::new(records, UNCOMPRESSED, &sizes(records), &records.concat())
    }

    /// The signature, or padding.
    pub(super) fn without_records(kind: u8, zeros: u64) -> Self {
        Self { kind, count: 0, decoded_size: 0, data: vec![0; zeros as usize] }
    }

    fn new(records: &[&[u8]], compression: u8, sizes: &[u8], values: &[u8]) -> Self {
        let mut data = vec![compression];
        put_varint(&mut data, sizes.len() as u64);
        data.extend_from_slice(sizes);
        data.extend_from_slice(values);
        let decoded_size = records.iter().map(|record| record.len() as u64).sum();
        Self { kind: RECORDS, count: records.len() as u64, decoded_size, data }
    }

    pub(super) fn records(self) -> Result<Vec<Bytes>, Unreadable> {
        use Unreadable::*;
        match self.kind {
            RECORDS if self.decoded_size > CHUNK_BYTES as u64 => return Err(TooLarge),
            RECORDS => {}
            b't' => return Err(Encoding("transposed")),
            _ => return Err(Damaged),
        }
        let data = Bytes::from(self.data);
        let (&compression, mut values) = data.split_first().ok_or(Damaged)?;
        let sizes = take_counted(&mut values).ok_or(Damaged)?;
        let decode = |stored: &[u8], most: u64| match compression {
            UNCOMPRESSED => Ok(data.slice_ref(stored)),
            ZSTD => decompress(stored, most).ok_or(Damaged),
            b'b' => Err(Encoding("compressed with Brotli")),
            b's' => Err(Encoding("compressed with Snappy")),
            _ => Err(Damaged),
        };
        let sizes = decode(sizes, self.count.saturating_mul(10))?;
        let (mut sizes, mut values) = (&sizes[..], decode(values, self.decoded_size)?);
        let mut next = || {
            let size = take_varint(&mut sizes).filter(|&size| size <= values.len() as u64)?;
            Some(values.split_to(size as usize))
        };
        let records: Option<Vec<_>> = (0..self.count).map(|_| next()).collect();
        records.filter(|_| sizes.is_empty() && values.is_empty()).ok_or(Damaged)
    }
}

fn sizes(records: &[&[u8]]) -> Vec<u8> {
    let mut sizes = Vec::new();
    records.iter().for_each(|record| put_varint(&mut sizes, record.len() as u64));
    sizes
}

/// The buffer grows with what comes out, since the size in front is only a claim.
fn decompress(mut stored: &[u8], most: u64) -> Option<Bytes> {
    let size = take_varint(&mut stored).filter(|&size| size <= most.min(CHUNK_BYTES as u64))?;
    let mut bytes = Vec::with_capacity(size.min(1 << 24) as usize);
    zstd::Decoder::with_buffer(stored).ok()?.take(size + 1).read_to_end(&mut bytes).ok()?;
    (bytes.len() as u64 == size).then(|| bytes.into())
}
