//! A record: a header of `name=value` fields, then data, each behind its length.

use ca3_format::Result;

use crate::input::Input;

const MOST_HEADER_BYTES: usize = 64 << 10;
/// As much of a record as tells that it is one.
pub(crate) const GLIMPSE_BYTES: usize = 10;
/// The field that every header has, with its length.
const OP_FIELD: &[u8] = b"\x04\0\0\0op=";
/// The most that the fields before it take up, in a message or a chunk.
const BEFORE_OP_BYTES: u64 = 64;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Kind {
    Message { connection: u32, time: i64 },
    Bag { index: u64, chunks: u32, encryptor: Option<String> },
    Index,
    Chunk { compression: String, size: u32 },
    ChunkSummary { start: i64, end: i64 },
    Connection { connection: u32, topic: String },
}

/// What a record's header says, and where its data is.
pub(crate) struct Head {
    pub kind: Kind,
    pub data: u64,
    pub length: usize,
}

impl Head {
    /// `None` unless a whole and sound header is there.
    #[inline]
    pub fn read(input: &mut impl Input, at: u64) -> Result<Option<Self>> {
        let Some(size) = length(input.bytes(at, 4)?).filter(|&size| size <= MOST_HEADER_BYTES)
        else {
            return Ok(None);
        };
        let head = |bytes: &[u8]| {
            let (kind, length) = (Kind::of(bytes.get(4..4 + size)?)?, length(&bytes[4 + size..])?);
            Some(Self { kind, data: at + 8 + size as u64, length })
        };
        Ok(head(input.bytes(at, size + 8)?))
    }

    pub fn end(&self) -> u64 {
        self.data + self.length as u64
    }

    /// The start of the next record from `from` on, after damage. LZ4 leaves records as they are where it cannot
    /// shorten them, so among compressed chunks only what is never inside one counts.
    pub fn find(input: &mut impl Input, from: u64, skips_chunks: bool) -> Result<Option<u64>> {
        const STEP: usize = 1 << 16;
        let (finder, mut at) = (memchr::memmem::Finder::new(OP_FIELD), from);
        while at < input.length() {
            let Some(found) = finder.find(input.bytes(at, STEP + OP_FIELD.len())?) else {
                at += STEP as u64;
                continue;
            };
            at += found as u64;
            for start in from.max(at.saturating_sub(BEFORE_OP_BYTES))..at {
                let Some(head) = Self::read(input, start)? else { continue };
                if matches!(head.kind, Kind::Chunk { .. } | Kind::ChunkSummary { .. })
                    || !skips_chunks
                        && (head.end() == input.length()
                            || Self::read(input, head.end())?.is_some())
                {
                    return Ok(Some(start));
                }
            }
            at += 1;
        }
        Ok(None)
    }
}

impl Kind {
    #[inline]
    fn of(header: &[u8]) -> Option<Self> {
        let (mut op, mut connection, mut time) = (None, None, None);
        let mut rest = header;
        while !rest.is_empty() {
            match next_field(&mut rest)? {
                (b"op", &[code]) => op = Some(code),
                (b"conn", value) => connection = value.try_into().ok().map(u32::from_le_bytes),
                (b"time", value) => time = nanoseconds(value),
                _ => {}
            }
        }
        let get = |name: &str| fields(header).find(|it| it.0 == name.as_bytes()).map(|it| it.1);
        let text = |name| get(name).map(|value| String::from_utf8_lossy(value).into_owned());
        let count = |name| Some(u32::from_le_bytes(get(name)?.try_into().ok()?));
        Some(match op? {
            2 => Self::Message { connection: connection?, time: time? },
            3 => Self::Bag {
                index: u64::from_le_bytes(get("index_pos")?.try_into().ok()?),
                chunks: count("chunk_count")?,
                encryptor: text("encryptor"),
            },
            // A message whose kind is damaged must not pass for an index.
            4 => get("ver").map(|_| Self::Index)?,
            5 => Self::Chunk { compression: text("compression")?, size: count("size")? },
            6 => Self::ChunkSummary {
                start: nanoseconds(get("start_time")?)?,
                end: nanoseconds(get("end_time")?)?,
            },
            7 => Self::Connection { connection: connection?, topic: text("topic")? },
            _ => return None,
        })
    }
}

/// Whether the bytes after a record look like the start of another, if perhaps a damaged one. If they do not,
/// the record's length is wrong, or the damage may have begun inside it.
#[inline]
pub(crate) fn may_follow(glimpse: &[u8]) -> bool {
    if glimpse.len() < GLIMPSE_BYTES {
        return glimpse.first() != Some(&0);
    }
    let is_length =
        |at: usize| length(&glimpse[at..]).is_some_and(|it| (4..=MOST_HEADER_BYTES).contains(&it));
    let signs = [is_length(0), is_length(4), glimpse[8..].iter().all(u8::is_ascii_lowercase)];
    signs.iter().filter(|&&sign| sign).count() >= 2
}

/// The names and values in a header, as far as it is sound.
pub(crate) fn fields(mut header: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    std::iter::from_fn(move || next_field(&mut header))
}

#[inline]
fn next_field<'a>(header: &mut &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
    let (field, rest) = header.get(4..)?.split_at_checked(length(header)?)?;
    *header = rest;
    let equals = field.iter().position(|&byte| byte == b'=')?;
    Some((&field[..equals], &field[equals + 1..]))
}

#[inline]
fn length(bytes: &[u8]) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.first_chunk()?) as usize)
}

#[inline]
fn nanoseconds(value: &[u8]) -> Option<i64> {
    let ([seconds, part], []) = value.as_chunks::<4>() else { return None };
    let [seconds, part] = [seconds, part].map(|it| i64::from(u32::from_le_bytes(*it)));
    Some(seconds * 1_000_000_000 + part)
}
