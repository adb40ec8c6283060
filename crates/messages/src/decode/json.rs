//! JSON messages.

use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use ca3_core::Scalar;

use super::tagged::{Found, Syntax, Walk};
use super::{Misfit, WRONG_TYPE, json_text};
use crate::schema::{Member, Message, Shape};

pub(super) struct Json;

impl Syntax for Json {
    const OMITS_ZEROS: bool = false;

    fn locate(walk: &mut Walk<'_>, message: &Message, span: Range<usize>) -> Result<(), Misfit> {
        let mut next = 0;
        json_text::members(walk.data, span, |key, span| {
            let member = json_text::find(&message.members, next, |member| member.name == key);
            let member = member.ok_or(Misfit("it has a member that no other message has"))?;
            next = member + 1;
            if &walk.data[span.clone()] != b"null" {
                walk.found.push(Found { member, span });
            }
            Ok(())
        })
    }

    fn pack(walk: &mut Walk<'_>, member: &Member, occurrences: Range<usize>) -> Result<(), Misfit> {
        value(walk, &member.shape, walk.only(occurrences)?)
    }
}

/// Fills the one cell of a message that is no object.
pub(super) fn bare_value(walk: &mut Walk<'_>, message: &Message) -> Result<(), Misfit> {
    let span = json_text::document(walk.data)?;
    if let Some(member) = message.members.first().filter(|_| &walk.data[span.clone()] != b"null") {
        value(walk, &member.shape, span)?;
    }
    walk.row.end_cell();
    Ok(())
}

fn value(walk: &mut Walk<'_>, shape: &Shape, span: Range<usize>) -> Result<(), Misfit> {
    let text = &walk.data[span.clone()];
    match shape {
        Shape::Scalar(Scalar::Bool) => {
            walk.row.bytes.push(json_text::number::<bool>(text).ok_or(WRONG_TYPE)?.into());
        }
        Shape::Scalar(scalar) => {
            let bytes = match scalar {
                Scalar::I64 => json_text::number(text).map(i64::to_le_bytes),
                Scalar::U64 => json_text::number(text).map(u64::to_le_bytes),
                _ => json_text::number(text).map(f64::to_le_bytes),
            };
            walk.row.bytes.extend(bytes.ok_or(WRONG_TYPE)?);
        }
        Shape::Text => walk.row.push_sized(json_text::string(text)?.as_bytes()),
        Shape::Json => walk.row.push_text(text)?,
        Shape::Bytes => {
            let place = walk.row.reserve_length();
            BASE64_STANDARD
                .decode_vec(json_text::string(text)?.as_bytes(), &mut walk.row.bytes)
                .map_err(|_| Misfit("a string is not base64"))?;
            walk.row.set_length(place, walk.row.bytes.len() - place - 4);
        }
        Shape::List(item) | Shape::Array(_, item) => {
            let (place, mut count) = (walk.row.reserve_length(), 0);
            json_text::items(walk.data, span, |span| {
                count += 1;
                value(walk, item, span)
            })?;
            walk.row.set_length(place, count);
        }
        Shape::Message(message) => walk.message::<Json>(message, span)?,
    }
    Ok(())
}
