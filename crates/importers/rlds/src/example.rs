//! A `tf.train.Example`: named lists of strings, floats or integers. It is read from the file piece by piece,
//! since one holds a whole episode.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use ca3_core::Scalar;
use ca3_ingest::limits;

const VARINT: u64 = 0;
const EIGHT_BYTES: u64 = 1;
const SIZED: u64 = 2;
const FOUR_BYTES: u64 = 5;
const KEY_BYTES: u64 = 4096;
/// A feature may be stored as several lists.
const MOST_LISTS: usize = 4 * limits::STREAMS;

/// Where the values of one key are.
#[derive(Debug, Clone, Default)]
pub(crate) struct List {
    /// Its number in a `Feature`: 1 for strings, 2 for floats and 3 for integers.
    kind: u64,
    place: Range<u64>,
}

/// An error about the content, and not of the system.
pub(crate) fn wrong(problem: impl Into<String>) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, problem.into())
}

/// The lists of the record at some place.
pub(crate) fn lists(path: &Path, record: &Range<u64>) -> io::Result<BTreeMap<String, List>> {
    let (mut wire, mut lists) = (Wire::open(path, record)?, BTreeMap::new());
    while let Some((_, features)) = wire.member(record.end)? {
        while let Some((_, entry)) = wire.member(features)? {
            let (mut key, mut list) = (Vec::new(), List::default());
            while let Some((number, end)) = wire.member(entry)? {
                if number == 1 {
                    wire.append(Some(end - wire.at).filter(|&it| it <= KEY_BYTES), &mut key)?;
                }
                while let Some((kind, end)) = wire.member(end)? {
                    list = List { kind, place: wire.at..end };
                    wire.skip(end - wire.at)?;
                }
            }
            lists.insert(String::from_utf8_lossy(&key).into_owned(), list);
            if lists.len() > MOST_LISTS {
                return Err(wrong(format!("it is over the limit of {MOST_LISTS} keys")));
            }
        }
    }
    Ok(lists)
}

/// The values of a list, one after another.
pub(crate) struct Values {
    wire: Wire,
    kind: u64,
    /// Where the run of packed numbers ends that is being read.
    run_end: u64,
}

impl Values {
    pub fn open(path: &Path, list: &List) -> io::Result<Self> {
        Ok(Self { wire: Wire::open(path, &list.place)?, kind: list.kind, run_end: 0 })
    }

    /// Appends the next string, and tells whether there was one.
    pub fn string(&mut self, out: &mut Vec<u8>) -> io::Result<bool> {
        let Some(end) = self.wire.member(self.wire.end)?.map(|member| member.1) else {
            return Ok(false);
        };
        if self.kind != 1 {
            return Err(wrong("it holds numbers where features.json says strings"));
        }
        let size = Some(end - self.wire.at).filter(|&size| size <= limits::SAMPLE_BYTES as u64);
        self.wire.append(size, out).map(|()| true)
    }

    /// Appends the next number as a `scalar`, and tells whether there was one. Every kind of float is stored
    /// in 32 bits, and every other number in 64.
    #[inline]
    pub fn number(&mut self, scalar: Scalar, out: &mut Vec<u8>) -> io::Result<bool> {
        while self.wire.at >= self.run_end {
            if self.wire.at == self.wire.end {
                return Ok(false);
            } else if self.kind != if scalar.is_float() { 2 } else { 3 } {
                return Err(wrong("its values are of another type than features.json says"));
            }
            let is_run = self.wire.varint()? & 7 == SIZED;
            self.run_end = if is_run { self.wire.sized(self.wire.end)? } else { self.wire.at + 1 };
        }
        match scalar {
            Scalar::F32 => out.extend(self.wire.take::<4>()?),
            Scalar::F64 => {
                out.extend(f64::from(f32::from_le_bytes(self.wire.take()?)).to_le_bytes())
            }
            Scalar::F16 => {
                out.extend(half::f16::from_f32(f32::from_le_bytes(self.wire.take()?)).to_le_bytes())
            }
            Scalar::Bool => out.push(u8::from(self.wire.varint()? != 0)),
            _ => out.extend(&self.wire.varint()?.to_le_bytes()[..scalar.size()]),
        }
        Ok(true)
    }
}

/// Protobuf's wire format, in a part of a file.
struct Wire {
    input: BufReader<File>,
    at: u64,
    end: u64,
}

impl Wire {
    fn open(path: &Path, place: &Range<u64>) -> io::Result<Self> {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(place.start))?;
        Ok(Self { input: BufReader::new(file), at: place.start, end: place.end })
    }

    /// The number and the end of the next member that has a size, in a message that ends at `end`.
    fn member(&mut self, end: u64) -> io::Result<Option<(u64, u64)>> {
        while self.at < end {
            let tag = self.varint()?;
            match tag & 7 {
                SIZED => return Ok(Some((tag >> 3, self.sized(end)?))),
                VARINT => self.varint().map(drop)?,
                EIGHT_BYTES => self.skip(8)?,
                FOUR_BYTES => self.skip(4)?,
                _ => return Err(self.malformed()),
            }
        }
        Ok(None)
    }

    /// Reads a size, and returns where that many bytes end.
    fn sized(&mut self, end: u64) -> io::Result<u64> {
        let size = self.varint()?;
        self.at.checked_add(size).filter(|&it| it <= end).ok_or_else(|| self.malformed())
    }

    #[inline]
    fn varint(&mut self) -> io::Result<u64> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let [byte] = self.take()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err(self.malformed())
    }

    #[inline]
    fn take<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.advance(N as u64)?;
        self.input.read_exact(&mut bytes).map(|()| bytes)
    }

    /// `None` is a size over its limit.
    fn append(&mut self, size: Option<u64>, out: &mut Vec<u8>) -> io::Result<()> {
        let size = size
            .ok_or_else(|| wrong("a string is over the limit of 512 MiB, or a key over 4 KiB"))?;
        self.advance(size)?;
        let start = out.len();
        out.resize(start + size as usize, 0);
        self.input.read_exact(&mut out[start..])
    }

    fn skip(&mut self, size: u64) -> io::Result<()> {
        self.advance(size)?;
        self.input.seek_relative(size as i64)
    }

    #[inline]
    fn advance(&mut self, size: u64) -> io::Result<()> {
        if size > self.end - self.at {
            return Err(self.malformed());
        }
        self.at += size;
        Ok(())
    }

    fn malformed(&self) -> io::Error {
        wrong(format!("it is no tf.train.Example, at byte {}", self.at))
    }
}
