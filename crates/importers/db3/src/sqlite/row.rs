//! How SQLite stores one row: the type of each column, then their values.

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Value<'a> {
    Integer(i64),
    /// Text or a blob.
    Bytes(&'a [u8]),
    /// A null or a float.
    Other,
}

#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    types: &'a [u8],
    values: &'a [u8],
}

impl<'a> Row<'a> {
    /// The row that is `length` bytes long and begins with `bytes`. `None` unless its columns add up to that.
    #[inline]
    pub(super) fn new(bytes: &'a [u8], length: u64) -> Option<Self> {
        let mut rest = bytes;
        let header = varint(&mut rest)?;
        let types = bytes.get(bytes.len() - rest.len()..usize::try_from(header).ok()?)?;
        let (mut unread, mut sum) = (types, header);
        while !unread.is_empty() {
            sum = sum.checked_add(size(varint(&mut unread)?))?;
        }
        (sum == length).then(|| Self { types, values: &bytes[header as usize..] })
    }

    /// Whether a column holds a blob, of which the row need not have all.
    pub fn is_blob(&self, column: usize) -> bool {
        let mut types = self.types;
        let kind = std::iter::from_fn(|| varint(&mut types)).nth(column);
        kind.is_some_and(|kind| kind >= 12 && kind % 2 == 0)
    }

    #[inline]
    pub fn value(&self, column: usize) -> Option<Value<'a>> {
        let Self { mut types, mut values } = *self;
        for _ in 0..column {
            values = values.get(size(varint(&mut types)?) as usize..)?;
        }
        let kind = varint(&mut types)?;
        let bytes = values.get(..size(kind) as usize)?;
        Some(match kind {
            1..=6 => {
                let sign = if bytes[0] >= 0x80 { -1 } else { 0 };
                Value::Integer(
                    bytes.iter().fold(sign, |number, &byte| number << 8 | i64::from(byte)),
                )
            }
            8 | 9 => Value::Integer(kind as i64 - 8),
            12.. => Value::Bytes(bytes),
            _ => Value::Other,
        })
    }

    #[inline]
    pub fn integer(&self, column: usize) -> Option<i64> {
        if let Value::Integer(number) = self.value(column)? { Some(number) } else { None }
    }
}

/// The bytes of a value of some type.
#[inline]
fn size(kind: u64) -> u64 {
    match kind {
        0..=4 => kind,
        5 => 6,
        6 | 7 => 8,
        8..=11 => 0,
        _ => (kind - 12) / 2,
    }
}

/// Takes a number from the front: seven bits in each byte, the highest first, and eight in a ninth.
#[inline]
pub(super) fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for _ in 0..8 {
        let byte = *bytes.split_off_first()?;
        number = number << 7 | u64::from(byte & 0x7f);
        if byte < 0x80 {
            return Some(number);
        }
    }
    Some(number << 8 | u64::from(*bytes.split_off_first()?))
}
