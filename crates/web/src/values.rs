//! Packed values as JavaScript values. Every column here has passed `Samples::check`.

use ca3_container::{Column, Field, Reason, Scalar, Type, Validity};
use half::f16;

use crate::answer::Js;

/// Each sample's value, with null for whatever is absent.
pub fn values(field: &Field, column: &Column<'_>) -> Js {
    let is_whole = field.validity == Some(Validity::PerField);
    let each = packed(field, column).map(|(mut bytes, codes)| match &field.ty {
        _ if is_whole && codes.iter().any(|&code| Reason::is_absent(code)) => Js::Null,
        Type::Text => text(bytes),
        Type::Bytes => Js::Bytes(bytes.to_vec()),
        ty => unpack(ty, &mut bytes, &mut &codes[..]),
    });
    each.collect()
}

/// Each sample's bytes and validity codes.
pub fn packed<'a>(
    field: &Field,
    column: &'a Column<'_>,
) -> impl Iterator<Item = (&'a [u8], &'a [u8])> + use<'a> {
    let (size, width) = (field.ty.fixed_size(), field.validity_width());
    let count = size.map_or(column.lengths.len(), |size| column.values.len() / size);
    let mut rest = &column.values[..];
    (0..count).map(move |sample| {
        let length = size.unwrap_or_else(|| column.lengths[sample] as usize);
        (take(&mut rest, length), &column.validity[sample * width..][..width])
    })
}

/// Takes one value from the front of `bytes`, and one of `codes` for each scalar while there are any.
pub fn unpack(ty: &Type, bytes: &mut &[u8], codes: &mut &[u8]) -> Js {
    match ty {
        Type::Scalar(kind) => {
            let value = scalar(*kind, take(bytes, kind.size()));
            let is_absent = codes.split_off_first().is_some_and(|&code| Reason::is_absent(code));
            if is_absent { Js::Null } else { value }
        }
        Type::Text => text(sized(bytes)),
        Type::Bytes => Js::Bytes(sized(bytes).to_vec()),
        Type::Array(length, inner) => (0..*length).map(|_| unpack(inner, bytes, codes)).collect(),
        Type::List(inner) => (0..length(bytes)).map(|_| unpack(inner, bytes, codes)).collect(),
        Type::Struct(members) => Js::Object(
            members.iter().map(|it| (it.name.clone(), unpack(&it.ty, bytes, codes))).collect(),
        ),
        _ => Js::Null,
    }
}

pub fn scalar(kind: Scalar, bytes: &[u8]) -> Js {
    let bits = little_endian(bytes);
    match kind {
        Scalar::Bool => Js::Bool(bits != 0),
        Scalar::I64 => Js::Signed(bits.cast_signed()),
        Scalar::U64 => Js::Unsigned(bits),
        Scalar::I8 => Js::Number((bits as i8).into()),
        Scalar::I16 => Js::Number((bits as i16).into()),
        Scalar::I32 => Js::Number((bits as i32).into()),
        Scalar::U8 | Scalar::U16 | Scalar::U32 => Js::Number(bits as f64),
        Scalar::F16 => Js::Number(f16::from_bits(bits as u16).into()),
        Scalar::F32 => Js::Number(f32::from_bits(bits as u32).into()),
        Scalar::F64 => Js::Number(f64::from_bits(bits)),
        _ => Js::Null,
    }
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

fn take<'a>(bytes: &mut &'a [u8], count: usize) -> &'a [u8] {
    bytes.split_off(..count).unwrap_or_default()
}

fn length(bytes: &mut &[u8]) -> usize {
    little_endian(take(bytes, 4)) as usize
}

fn sized<'a>(bytes: &mut &'a [u8]) -> &'a [u8] {
    let count = length(bytes);
    take(bytes, count)
}

fn text(bytes: &[u8]) -> Js {
    Js::Text(String::from_utf8_lossy(bytes).into_owned())
}
