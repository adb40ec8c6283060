use std::collections::BTreeMap;

use crate::cursor::{Cursor, utf8};
use crate::error::{check_limit, require};
use crate::{Error, Result, limits};

/// A struct level is a map, a list and a map; the rest is room for what surrounds a type.
const MAX_DEPTH: usize = 3 * limits::NESTING + 16;
/// A seal holds all declarations, and three numbers for each stream.
const MAX_BYTES: usize = limits::DECLARATION_BYTES + 64 * limits::STREAMS;

/// The self-describing tree in which descriptors are stored. Each tree has exactly one encoding,
/// so its bytes can be hashed.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// True or false.
    Bool(bool),
    /// A signed integer.
    Int(i64),
    /// A float, kept bit for bit.
    Float(f64),
    /// UTF-8 text.
    Text(String),
    /// Raw bytes.
    Bytes(Vec<u8>),
    /// Values in order.
    List(Vec<Value>),
    /// Values by name.
    Map(BTreeMap<String, Value>),
}

impl Value {
    /// The canonical bytes.
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.write(&mut bytes);
        bytes
    }

    fn write(&self, out: &mut Vec<u8>) {
        fn sized(out: &mut Vec<u8>, bytes: &[u8]) {
            out.extend((bytes.len() as u32).to_le_bytes());
            out.extend_from_slice(bytes);
        }
        match self {
            Self::Bool(value) => out.push(if *value { b'T' } else { b'F' }),
            Self::Int(value) => {
                out.push(b'i');
                out.extend(value.to_le_bytes());
            }
            Self::Float(value) => {
                out.push(b'f');
                out.extend(value.to_le_bytes());
            }
            Self::Text(text) => {
                out.push(b's');
                sized(out, text.as_bytes());
            }
            Self::Bytes(bytes) => {
                out.push(b'b');
                sized(out, bytes);
            }
            Self::List(items) => {
                out.push(b'l');
                out.extend((items.len() as u32).to_le_bytes());
                items.iter().for_each(|item| item.write(out));
            }
            Self::Map(entries) => {
                out.push(b'm');
                out.extend((entries.len() as u32).to_le_bytes());
                for (key, value) in entries {
                    sized(out, key.as_bytes());
                    value.write(out);
                }
            }
        }
    }

    /// Reads one value from the front of `bytes`.
    pub(crate) fn decode(bytes: &[u8]) -> Result<Self> {
        if bytes.len() > MAX_BYTES {
            check_limit(
                "bytes of descriptors, metadata and sync pairs",
                bytes.len(),
                limits::DECLARATION_BYTES,
            )?;
        }
        Self::read(&mut Cursor(bytes), 0)
    }

    fn read(cursor: &mut Cursor<'_>, depth: usize) -> Result<Self> {
        require!(depth <= MAX_DEPTH, "a descriptor is nested more than {MAX_DEPTH} deep");
        let [tag] = cursor.array()?;
        Ok(match tag {
            b'T' => Self::Bool(true),
            b'F' => Self::Bool(false),
            b'i' => Self::Int(cursor.i64()?),
            b'f' => Self::Float(f64::from_bits(cursor.u64()?)),
            b's' => Self::Text(utf8(cursor.sized()?)?.to_owned()),
            b'b' => Self::Bytes(cursor.sized()?.to_vec()),
            b'l' => Self::List(
                (0..cursor.u32()?).map(|_| Self::read(cursor, depth + 1)).collect::<Result<_>>()?,
            ),
            b'm' => {
                let mut entries = BTreeMap::<String, Self>::new();
                for _ in 0..cursor.u32()? {
                    let key = utf8(cursor.sized()?)?;
                    let ascending =
                        entries.last_key_value().is_none_or(|(last, _)| last.as_str() < key);
                    require!(ascending, "the key {key:?} is repeated or out of order");
                    entries.insert(key.to_owned(), Self::read(cursor, depth + 1)?);
                }
                Self::Map(entries)
            }
            other => return Err(Error::Invalid(format!("{other:#04x} is no value tag"))),
        })
    }
}
