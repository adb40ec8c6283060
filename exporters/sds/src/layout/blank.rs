//! Absent slots. A recording holds zero in them, which would pass for a reading, so tensors hold NaN.

use std::ops::Range;

use ca3_core::{Column, Field, Reason, Scalar, Type, Validity};

/// Puts NaN in the floats of every absent slot.
pub(crate) fn fill(field: &Field, column: &mut Column<'_>) {
    let (blank, slots) = absent_slots(field, column);
    for (_, bytes) in slots.into_iter().filter(|(_, bytes)| bytes.len() == blank.len()) {
        column.values.to_mut()[bytes].copy_from_slice(&blank);
    }
}

/// The reverse. A slot that holds anything else has been edited, and becomes valid.
pub(crate) fn clear(field: &Field, column: &mut Column<'_>) {
    let (blank, slots) = absent_slots(field, column);
    for (slot, bytes) in slots {
        if column.values[bytes.clone()] == blank {
            column.values.to_mut()[bytes].fill(0);
        } else {
            column.validity.to_mut()[slot] = Reason::VALID;
        }
    }
}

/// What an absent slot holds, and each one's number and bytes.
fn absent_slots(field: &Field, column: &Column<'_>) -> (Vec<u8>, Vec<(usize, Range<usize>)>) {
    if !column.validity.iter().any(|&code| Reason::is_absent(code)) {
        return Default::default();
    }
    let blank = match &field.ty {
        Type::Text | Type::Bytes => Vec::new(),
        ty if field.validity == Some(Validity::PerElement) => packed_blank(ty.element()),
        ty => packed_blank(ty),
    };
    let (size, mut spans) = (blank.len(), column.spans());
    let slots = column.validity.iter().enumerate().filter_map(|(slot, &code)| {
        let bytes = spans.next().unwrap_or_else(|| slot * size..(slot + 1) * size);
        Reason::is_absent(code).then_some((slot, bytes))
    });
    (blank, slots.collect())
}

fn packed_blank(ty: &Type) -> Vec<u8> {
    match ty {
        Type::Scalar(Scalar::F16) => 0x7e00_u16.to_le_bytes().into(),
        Type::Scalar(Scalar::F32) => 0x7fc0_0000_u32.to_le_bytes().into(),
        Type::Scalar(Scalar::F64) => (0x7ff8_u64 << 48).to_le_bytes().into(),
        Type::Scalar(other) => vec![0; other.size()],
        Type::Array(length, inner) => packed_blank(inner).repeat(*length as usize),
        Type::Struct(members) => members.iter().flat_map(|it| packed_blank(&it.ty)).collect(),
        _ => 0_u32.to_le_bytes().into(),
    }
}
