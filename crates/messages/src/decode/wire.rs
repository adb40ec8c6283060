//! The protobuf wire format.

use std::ops::Range;

use super::{Misfit, TOO_SHORT};

/// How a value is delimited.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Wire {
    Varint,
    Fixed32,
    Fixed64,
    #[default]
    Sized,
}

/// A numbered value. The span of a sized one leaves out its length.
pub(crate) struct Entry {
    pub number: u64,
    pub wire: Wire,
    pub span: Range<usize>,
}

/// Takes a variable-length integer from the front.
pub(crate) fn varint(bytes: &mut &[u8]) -> Result<u64, Misfit> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.split_off_first().ok_or(TOO_SHORT)?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(value);
        }
    }
    Err(Misfit("a number is longer than ten bytes"))
}

/// The entries of the message at `span`. Nothing follows an error.
pub(crate) fn entries(
    data: &[u8],
    span: Range<usize>,
) -> impl Iterator<Item = Result<Entry, Misfit>> {
    let (end, mut rest) = (span.end, &data[span]);
    std::iter::from_fn(move || {
        (!rest.is_empty()).then(|| entry(&mut rest, end).inspect_err(|_| rest = &[]))
    })
}

fn entry(rest: &mut &[u8], end: usize) -> Result<Entry, Misfit> {
    let key = varint(rest)?;
    let (wire, length) = match key & 7 {
        0 => (Wire::Varint, 1 + rest.iter().take_while(|&&byte| byte >= 0x80).count()),
        1 => (Wire::Fixed64, 8),
        2 => (Wire::Sized, usize::try_from(varint(rest)?).unwrap_or(usize::MAX)),
        5 => (Wire::Fixed32, 4),
        _ => return Err(Misfit("it holds a group, or is not protobuf")),
    };
    let start = end - rest.len();
    rest.split_off(..length).ok_or(TOO_SHORT)?;
    Ok(Entry { number: key >> 3, wire, span: start..start + length })
}
