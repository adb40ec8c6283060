//! Reads just enough of Parquet's Thrift metadata to see whether the decoder can take it.
//!
//! What cannot be read here is passed on, for the decoder to say what is wrong with it.

use ca3_core::limits;

/// The decoder recurses through the schema. A list takes two of these levels.
const SCHEMA_LEVELS: usize = 4 * limits::NESTING;

// The types of Thrift's compact protocol.
const INTEGER: u8 = 5;
const LIST: u8 = 9;
const STRUCT: u8 = 12;

/// What is impossible in the `PageHeader` that these bytes start with.
pub(super) fn in_page_header(mut bytes: &[u8]) -> Option<String> {
    const UNCOMPRESSED_SIZE: u64 = 2;
    const DICTIONARY_HEADER: u64 = 7;
    let (mut field, mut size) = (0, 0);
    loop {
        match (next_field(&mut bytes, &mut field)?, field) {
            (INTEGER, UNCOMPRESSED_SIZE) => size = varint(&mut bytes)? >> 1,
            (STRUCT, DICTIONARY_HEADER) => {
                // Its first member counts the values, of which none is smaller than a byte.
                let count = varint(&mut bytes.get(1..)?)? >> 1;
                return (count > size).then(|| format!("claims {count} values in {size} bytes"));
            }
            (INTEGER, _) => _ = varint(&mut bytes)?,
            _ => return None,
        }
        if size > limits::CHUNK_BYTES as u64 {
            return Some(format!("is over the limit of {} MiB", limits::CHUNK_BYTES >> 20));
        }
    }
}

/// What is impossible in a `FileMetaData`.
pub(super) fn in_footer(mut bytes: &[u8]) -> Option<String> {
    const SCHEMA: u64 = 2;
    const CHILDREN: u64 = 5;
    let (bytes, mut field) = (&mut bytes, 0);
    loop {
        match (next_field(bytes, &mut field)?, field) {
            (LIST, SCHEMA) => break,
            (kind, _) => skip(kind, bytes, 0)?,
        }
    }
    // The elements come depth first. For each open group, how many children are still to come.
    let mut awaited = Vec::<u64>::new();
    for _ in 0..list_header(bytes)?.1 {
        while awaited.pop_if(|count| *count == 0).is_some() {}
        awaited.last_mut().into_iter().for_each(|count| *count -= 1);
        let (mut field, mut children) = (0, 0);
        while let Some(kind) = next_field(bytes, &mut field) {
            match (kind, field) {
                (INTEGER, CHILDREN) => children = varint(bytes)? >> 1,
                _ => skip(kind, bytes, 0)?,
            }
        }
        awaited.push(children);
        if awaited.len() > SCHEMA_LEVELS || bytes.is_empty() {
            break;
        }
    }
    (awaited.len() > SCHEMA_LEVELS)
        .then(|| format!("its schema is over the limit of {SCHEMA_LEVELS} levels"))
}

/// The type of a struct's next member, whose number goes to `field`. `None` at the end of the struct.
fn next_field(bytes: &mut &[u8], field: &mut u64) -> Option<u8> {
    let tag = *bytes.split_off_first().filter(|&tag| tag & 0xf != 0)?;
    *field = if tag >> 4 == 0 { varint(bytes)? >> 1 } else { *field + u64::from(tag >> 4) };
    Some(tag & 0xf)
}

/// The type of a list's items, and their number.
fn list_header(bytes: &mut &[u8]) -> Option<(u8, u64)> {
    let tag = *bytes.split_off_first()?;
    Some((tag & 0xf, if tag >> 4 == 0xf { varint(bytes)? } else { u64::from(tag >> 4) }))
}

/// Passes over a member of any of the types that a schema has.
fn skip(kind: u8, bytes: &mut &[u8], depth: usize) -> Option<()> {
    let length = match kind {
        1 | 2 => 0,
        3 => 1,
        4..=6 => varint(bytes).map(|_| 0)?,
        8 => usize::try_from(varint(bytes)?).ok()?,
        STRUCT if depth < limits::NESTING => {
            while let Some(kind) = next_field(bytes, &mut 0) {
                skip(kind, bytes, depth + 1)?;
            }
            0
        }
        _ => return None,
    };
    bytes.split_off(..length).map(drop)
}

/// A signed number is stored doubled, with its sign in the lowest bit.
fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let length = bytes.iter().position(|byte| byte & 0x80 == 0)? + 1;
    let digits = bytes.split_off(..length)?.iter().rev();
    Some(digits.fold(0, |number, byte| number << 7 | u64::from(byte & 0x7f)))
}
