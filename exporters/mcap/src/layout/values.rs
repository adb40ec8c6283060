//! Packed values, as `spec/container.md` defines them. Text and bytes always begin with their length here.

use ca3_core::{Field, Scalar, Type};
use half::f16;

const BYTE: Type = Type::Scalar(Scalar::U8);

pub(crate) fn take_length(bytes: &mut &[u8]) -> Option<usize> {
    Some(u32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?) as usize)
}

pub(crate) fn push_length(length: usize, out: &mut Vec<u8>) {
    out.extend((length as u32).to_le_bytes());
}

/// Appends text or bytes.
pub(crate) fn push_sized(bytes: &[u8], out: &mut Vec<u8>) {
    push_length(bytes.len(), out);
    out.extend_from_slice(bytes);
}

/// Appends what `write` does, as bytes.
pub(crate) fn push_sized_by(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    push_length(0, out);
    write(out);
    let length = (out.len() - start - 4) as u32;
    out[start..start + 4].copy_from_slice(&length.to_le_bytes());
}

/// What follows the length of text, bytes or a list.
pub(crate) fn contents(value: &[u8]) -> &[u8] {
    value.get(4..).unwrap_or_default()
}

/// Takes one value from the front.
pub(crate) fn take<'a>(ty: &Type, bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let whole = *bytes;
    match (ty, item_of(ty)) {
        (Type::Scalar(scalar), _) => return bytes.split_off(..scalar.size()),
        (Type::Struct(members), _) => {
            members.iter().try_for_each(|member| take(&member.ty, bytes).map(drop))?;
        }
        (_, item) => {
            let (count, item) = (take_count(ty, bytes)?, item.unwrap_or(&BYTE));
            match item.fixed_size() {
                Some(size) => bytes.split_off(..count.checked_mul(size)?).map(drop)?,
                None => (0..count).try_for_each(|_| take(item, bytes).map(drop))?,
            }
        }
    }
    Some(&whole[..whole.len() - bytes.len()])
}

fn item_of(ty: &Type) -> Option<&Type> {
    match ty {
        Type::Array(_, item) | Type::List(item) => Some(item),
        Type::Bytes => Some(&BYTE),
        _ => None,
    }
}

fn take_count(ty: &Type, bytes: &mut &[u8]) -> Option<usize> {
    if let Type::Array(count, _) = ty { Some(*count as usize) } else { take_length(bytes) }
}

/// Appends zero numbers, and empty text, bytes and lists.
pub(crate) fn push_zero(ty: &Type, out: &mut Vec<u8>) {
    match (ty.fixed_size(), ty) {
        (Some(size), _) => out.resize(out.len() + size, 0),
        (_, Type::Array(count, item)) => (0..*count).for_each(|_| push_zero(item, out)),
        (_, Type::Struct(members)) => members.iter().for_each(|it| push_zero(&it.ty, out)),
        _ => push_length(0, out),
    }
}

/// The number at a position of a run of them.
pub(crate) fn number(scalar: Scalar, bytes: &[u8], position: usize) -> Option<f64> {
    let bytes = bytes.get(position * scalar.size()..)?;
    Some(match scalar {
        Scalar::Bool | Scalar::U8 => (*bytes.first()?).into(),
        Scalar::I8 => i8::from_le_bytes(*bytes.first_chunk()?).into(),
        Scalar::I16 => i16::from_le_bytes(*bytes.first_chunk()?).into(),
        Scalar::I32 => i32::from_le_bytes(*bytes.first_chunk()?).into(),
        Scalar::I64 => i64::from_le_bytes(*bytes.first_chunk()?) as f64,
        Scalar::U16 => u16::from_le_bytes(*bytes.first_chunk()?).into(),
        Scalar::U32 => u32::from_le_bytes(*bytes.first_chunk()?).into(),
        Scalar::U64 => u64::from_le_bytes(*bytes.first_chunk()?) as f64,
        Scalar::F16 => f16::from_le_bytes(*bytes.first_chunk()?).to_f64_const(),
        Scalar::F32 => f32::from_le_bytes(*bytes.first_chunk()?).into(),
        _ => f64::from_le_bytes(*bytes.first_chunk()?),
    })
}

/// The nearest value of a scalar type, in the first bytes.
pub(crate) fn nearest(scalar: Scalar, number: f64) -> [u8; 8] {
    let bits = match scalar {
        Scalar::Bool => (number != 0.0).into(),
        Scalar::F16 => f16::from_f64_const(number).to_bits().into(),
        Scalar::F32 => (number as f32).to_bits().into(),
        Scalar::F64 => number.to_bits(),
        _ => number.round() as i128 as u64,
    };
    bits.to_le_bytes()
}

fn member_named<'a>(members: &'a [Field], name: &str) -> Option<&'a Field> {
    members.iter().find(|member| member.name.eq_ignore_ascii_case(name))
}

/// Whether [`convert`] keeps all of a value but the `seq` of ROS 1's headers.
pub(crate) fn converts(from: &Type, to: &Type) -> bool {
    match (from, to, item_of(from).zip(item_of(to))) {
        (Type::Struct(from), Type::Struct(to), _) => from.iter().all(|member| {
            member_named(to, &member.name)
                .map_or(member.name == "seq", |other| converts(&member.ty, &other.ty))
        }),
        (Type::Scalar(from), Type::Scalar(to), _) => {
            (from.size(), from.is_float()) == (to.size(), to.is_float())
        }
        (_, Type::Array(..), _) if from.shape().first() != to.shape().first() => false,
        (.., Some((from, to))) => converts(from, to),
        _ => from == to,
    }
}

/// Takes a value from the front, and appends it in another type. Members go by their names, and what the value lacks is
/// zero.
pub(crate) fn convert(from: &Type, to: &Type, bytes: &mut &[u8], out: &mut Vec<u8>) -> Option<()> {
    match (from, to) {
        _ if from == to => out.extend_from_slice(take(from, bytes)?),
        (&Type::Scalar(one), &Type::Scalar(other)) => {
            let value = take(from, bytes)?;
            match one.size() == other.size() {
                true => out.extend_from_slice(value),
                false => out.extend(&nearest(other, number(one, value, 0)?)[..other.size()]),
            }
        }
        (Type::Struct(from), Type::Struct(to)) => {
            let values = from.iter().map(|member| take(&member.ty, bytes));
            let mut values = values.collect::<Option<Vec<_>>>()?;
            for member in to {
                let exact = from.iter().position(|it| it.name == member.name);
                let alike =
                    || from.iter().position(|it| it.name.eq_ignore_ascii_case(&member.name));
                match exact.or_else(alike) {
                    Some(at) => convert(&from[at].ty, &member.ty, &mut values[at], out)?,
                    None => push_zero(&member.ty, out),
                }
            }
        }
        _ => {
            let (item, other, count) = (item_of(from)?, item_of(to)?, take_count(from, bytes)?);
            match to {
                Type::Array(..) if count == 0 => push_zero(to, out),
                Type::Array(length, _) if *length as usize != count => return None,
                Type::Array(..) => {}
                _ => push_length(count, out),
            }
            match item.fixed_size().filter(|_| item == other) {
                Some(size) => out.extend_from_slice(bytes.split_off(..count.checked_mul(size)?)?),
                None => (0..count).try_for_each(|_| convert(item, other, bytes, out))?,
            }
        }
    }
    Some(())
}
