//! Absent floats are NaN in a file and zero in a recording.

use ca3_core::{Reason, Scalar};

pub(super) fn any_absent(codes: &[u8]) -> bool {
    codes.iter().any(|&code| Reason::is_absent(code))
}

/// The bytes of the usual quiet NaN, or none for a scalar that is no float.
pub(super) fn nan(scalar: Scalar) -> &'static [u8] {
    match scalar {
        Scalar::F16 => &[0, 0x7E],
        Scalar::F32 => &[0, 0, 0xC0, 0x7F],
        Scalar::F64 => &[0, 0, 0, 0, 0, 0, 0xF8, 0x7F],
        _ => &[],
    }
}

/// Fills the slots that have an absent code with copies of `element`.
pub(super) fn fill(packed: &mut [u8], codes: &[u8], element: &[u8]) {
    let slots = packed.chunks_exact_mut((packed.len() / codes.len()).max(1));
    for (slot, _) in slots.zip(codes).filter(|(_, code)| Reason::is_absent(**code)) {
        slot.chunks_exact_mut(element.len()).for_each(|bytes| bytes.copy_from_slice(element));
    }
}

/// Whether packed scalars are what a file holds for no value: any NaN for floats, or else zero.
pub(super) fn is_blank(packed: &[u8], scalar: Scalar) -> bool {
    fn all<const N: usize>(packed: &[u8], is_nan: impl Fn([u8; N]) -> bool) -> bool {
        packed.as_chunks().0.iter().all(|bytes| is_nan(*bytes))
    }
    match scalar {
        Scalar::F16 => all(packed, |bytes| half::f16::from_le_bytes(bytes).is_nan()),
        Scalar::F32 => all(packed, |bytes| f32::from_le_bytes(bytes).is_nan()),
        Scalar::F64 => all(packed, |bytes| f64::from_le_bytes(bytes).is_nan()),
        _ => packed.iter().all(|&byte| byte == 0),
    }
}

/// Makes each absent code valid whose slot is not blank.
pub(super) fn revive(codes: &mut [u8], is_blank: impl Fn(usize) -> bool) {
    for (slot, code) in codes.iter_mut().enumerate() {
        if Reason::is_absent(*code) && !is_blank(slot) {
            *code = Reason::VALID;
        }
    }
}
