//! Reads the packed values in a row. An absent value reads as zero or empty.

use ca3_core::{Scalar, Type};
use serde_json::Value;

#[inline]
fn first<const N: usize>(bytes: &[u8]) -> [u8; N] {
    bytes.first_chunk().copied().unwrap_or([0; N])
}

/// The whole number at the front.
#[inline]
pub(crate) fn integer(scalar: Scalar, bytes: &[u8]) -> i128 {
    match scalar {
        Scalar::I8 => i8::from_le_bytes(first(bytes)).into(),
        Scalar::I16 => i16::from_le_bytes(first(bytes)).into(),
        Scalar::I32 => i32::from_le_bytes(first(bytes)).into(),
        Scalar::I64 => i64::from_le_bytes(first(bytes)).into(),
        Scalar::U16 => u16::from_le_bytes(first(bytes)).into(),
        Scalar::U32 => u32::from_le_bytes(first(bytes)).into(),
        Scalar::U64 => u64::from_le_bytes(first(bytes)).into(),
        Scalar::F64 => f64::from_le_bytes(first(bytes)) as i128,
        _ => u8::from_le_bytes(first(bytes)).into(),
    }
}

/// A count of nanoseconds.
#[inline]
pub(crate) fn time(cell: &[u8]) -> i64 {
    i64::from_le_bytes(first(cell))
}

/// The length of a text, of bytes or of a list.
#[inline]
pub(crate) fn length(cell: &[u8]) -> usize {
    u32::from_le_bytes(first(cell)) as usize
}

/// What follows the length of a text, of bytes or of a list.
#[inline]
pub(crate) fn contents(cell: &[u8]) -> &[u8] {
    cell.get(4..).unwrap_or_default()
}

pub(crate) fn text(cell: &[u8]) -> &str {
    std::str::from_utf8(contents(cell)).unwrap_or_default()
}

/// A run of `f64`.
pub(crate) fn floats(bytes: &[u8]) -> impl Iterator<Item = f64> {
    bytes.as_chunks().0.iter().map(|bytes| f64::from_le_bytes(*bytes))
}

/// A run of exactly `N` of them.
pub(crate) fn float_array<const N: usize>(bytes: &[u8]) -> Option<[f64; N]> {
    let numbers: &[[u8; 8]; N] = bytes.as_chunks().0.try_into().ok()?;
    Some(numbers.map(f64::from_le_bytes))
}

/// Takes one value from the front.
pub(crate) fn take<'a>(ty: &Type, bytes: &mut &'a [u8]) -> &'a [u8] {
    let whole = *bytes;
    let mut skip = |count: usize| *bytes = whole.get(count..).unwrap_or_default();
    match ty {
        Type::Scalar(scalar) => skip(scalar.size()),
        Type::Array(count, item) => (0..*count).for_each(|_| _ = take(item, bytes)),
        Type::List(item) => {
            skip(4);
            (0..length(whole)).for_each(|_| _ = take(item, bytes));
        }
        Type::Struct(members) => members.iter().for_each(|member| _ = take(&member.ty, bytes)),
        _ => skip(4 + length(whole)),
    }
    &whole[..whole.len() - bytes.len()]
}

/// A value as text: a string as it is, anything else as JSON.
pub(crate) fn describe(ty: &Type, cell: &[u8]) -> String {
    match to_json(ty, cell) {
        Value::String(text) => text,
        other => other.to_string(),
    }
}

fn to_json(ty: &Type, mut cell: &[u8]) -> Value {
    let items = |item: &Type, count: usize, mut rest: &[u8]| {
        (0..count).map(|_| to_json(item, take(item, &mut rest))).collect()
    };
    match ty {
        Type::Scalar(Scalar::Bool) => (cell == [1]).into(),
        Type::Scalar(Scalar::F32) => f32::from_le_bytes(first(cell)).into(),
        Type::Scalar(Scalar::F64) => f64::from_le_bytes(first(cell)).into(),
        Type::Scalar(Scalar::U64) => u64::from_le_bytes(first(cell)).into(),
        Type::Scalar(scalar) => (integer(*scalar, cell) as i64).into(),
        Type::Text => text(cell).into(),
        Type::Array(count, item) => items(item, *count as usize, cell),
        Type::List(item) => items(item, length(cell), contents(cell)),
        Type::Struct(members) => members
            .iter()
            .map(|member| (member.name.clone(), to_json(&member.ty, take(&member.ty, &mut cell))))
            .collect(),
        _ => contents(cell).into(),
    }
}
