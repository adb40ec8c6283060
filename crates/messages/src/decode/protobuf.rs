//! Protobuf messages.

use std::ops::Range;

use ca3_core::Scalar;

use super::tagged::{Found, Syntax, Walk};
use super::wire::{self, Entry, Wire};
use super::{Misfit, Row, WRONG_TYPE};
use crate::schema::protobuf::Tag;
use crate::schema::{Member, Message, Shape};

pub(super) struct Protobuf;

impl Syntax for Protobuf {
    const OMITS_ZEROS: bool = true;

    fn locate(walk: &mut Walk<'_>, message: &Message, span: Range<usize>) -> Result<(), Misfit> {
        for entry in wire::entries(walk.data, span) {
            let Entry { number, wire, span } = entry?;
            let mut members = message.members.iter().enumerate();
            let (index, member) = members
                .find(|(_, member)| member.tag.number == number)
                .ok_or(Misfit("it has a member that the schema lacks"))?;
            let is_packed = wire == Wire::Sized && matches!(member.shape, Shape::List(_));
            if wire != member.tag.wire && !is_packed {
                return Err(WRONG_TYPE);
            }
            walk.found.push(Found { member: index, span });
        }
        Ok(())
    }

    fn pack(walk: &mut Walk<'_>, member: &Member, occurrences: Range<usize>) -> Result<(), Misfit> {
        let Shape::List(item) = &member.shape else {
            // Of several occurrences the last counts.
            return values(walk, &member.shape, member.tag, occurrences.end - 1).map(drop);
        };
        let place = walk.row.reserve_length();
        let counts = occurrences.map(|occurrence| values(walk, item, member.tag, occurrence));
        let count = counts.sum::<Result<usize, _>>()?;
        walk.row.set_length(place, count);
        Ok(())
    }
}

/// Packs the values of one occurrence, and counts them.
fn values(
    walk: &mut Walk<'_>,
    shape: &Shape,
    tag: Tag,
    occurrence: usize,
) -> Result<usize, Misfit> {
    let span = walk.found[occurrence].span.clone();
    let bytes = &walk.data[span.clone()];
    match shape {
        Shape::Scalar(scalar) => return numbers(bytes, *scalar, tag, walk.row),
        Shape::Text => walk.row.push_text(bytes)?,
        Shape::Message(message) => walk.message::<Protobuf>(message, span)?,
        _ => walk.row.push_sized(bytes),
    }
    Ok(1)
}

fn numbers(mut bytes: &[u8], scalar: Scalar, tag: Tag, row: &mut Row) -> Result<usize, Misfit> {
    let (size, start) = (scalar.size(), row.bytes.len());
    if tag.wire != Wire::Varint {
        row.bytes.extend_from_slice(bytes);
        return bytes.len().is_multiple_of(size).then_some(bytes.len() / size).ok_or(WRONG_TYPE);
    }
    while !bytes.is_empty() {
        let value = match wire::varint(&mut bytes)? {
            value if scalar == Scalar::Bool => u64::from(value != 0),
            value if tag.zigzag => (value >> 1) ^ (value & 1).wrapping_neg(),
            value => value,
        };
        row.bytes.extend_from_slice(&value.to_le_bytes()[..size]);
    }
    Ok((row.bytes.len() - start) / size)
}
