//! As much of the protobuf encoding as the index needs: numbers, and one message in another.

const NUMBER: u64 = 0;
const BYTES: u64 = 2;

pub(super) fn put_varint(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

pub(super) fn take_varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.split_off_first()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

/// Bytes that follow their length.
pub(super) fn take_counted<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = usize::try_from(take_varint(bytes)?).ok()?;
    bytes.split_off(..length)
}

/// A message with these numbers as its fields 1, 2 and so on.
pub(super) fn message(numbers: &[u64]) -> Vec<u8> {
    let mut out = Vec::new();
    for (field, &number) in (1..).zip(numbers) {
        put_varint(&mut out, field << 3 | NUMBER);
        put_varint(&mut out, number);
    }
    out
}

/// A message with another as its field 1.
pub(super) fn wrap(inner: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    put_varint(&mut out, 1 << 3 | BYTES);
    put_varint(&mut out, inner.len() as u64);
    [&out, inner].concat()
}

pub(super) fn number(message: &[u8], field: u64) -> Option<u64> {
    take_varint(&mut find(message, field << 3 | NUMBER)?)
}

/// The reverse of [`wrap`].
pub(super) fn inner(message: &[u8]) -> Option<&[u8]> {
    take_counted(&mut find(message, 1 << 3 | BYTES)?)
}

/// What follows a key.
fn find(mut message: &[u8], wanted: u64) -> Option<&[u8]> {
    loop {
        match take_varint(&mut message)? {
            key if key == wanted => return Some(message),
            key if key & 7 == NUMBER => take_varint(&mut message).map(drop)?,
            key if key & 7 == BYTES => take_counted(&mut message).map(drop)?,
            _ => return None,
        }
    }
}
