//! Protobuf schemas: a serialized `FileDescriptorSet`. The numbers are those of `descriptor.proto`.

use std::collections::HashMap;

use ca3_core::Scalar;

use super::{Budget, Member, Message, Schema, Shape};
use crate::decode::wire::{self, Wire};

/// Levels of messages that become typed fields. Deeper ones, and recursive ones, stay bytes.
const TYPED_DEPTH: usize = 7;

/// How a member is marked and written.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Tag {
    pub number: u64,
    pub wire: Wire,
    pub zigzag: bool,
}

/// The message that a `protobuf` schema describes.
pub(crate) fn parse(schema: &Schema) -> Result<Message, String> {
    let mut types = Types::new();
    for file in Descriptor(&schema.text).children(1) {
        let feature = file.child(8).child(50).number(1);
        let tracks_presence = file.text(12) != "proto3" && feature != Some(IMPLICIT_PRESENCE);
        for message in file.children(4) {
            collect(message, file.text(2), tracks_presence, 0, &mut types);
        }
    }
    let mut resolver = Resolver { types: &types, open: Vec::new(), budget: Budget::default() };
    resolver.message(schema.name.trim_start_matches('.'))
}

const IMPLICIT_PRESENCE: u64 = 2;
const OPTIONAL: u64 = 1;
const REPEATED: u64 = 3;

/// Each message type, and whether its file tells an unset number from a zero by default.
type Types<'a> = HashMap<String, (Descriptor<'a>, bool)>;

fn collect<'a>(
    message: Descriptor<'a>,
    scope: &str,
    presence: bool,
    depth: usize,
    types: &mut Types<'a>,
) {
    if scope.len() + message.text(1).len() > super::MAX_NAME {
        return;
    }
    let name = format!("{scope}.{}", message.text(1)).trim_start_matches('.').to_owned();
    for nested in message.children(3).filter(|_| depth < super::MAX_DEPTH) {
        collect(nested, &name, presence, depth + 1, types);
    }
    types.insert(name, (message, presence));
}

#[derive(Clone, Copy)]
struct Descriptor<'a>(&'a [u8]);

impl<'a> Descriptor<'a> {
    fn children(self, number: u64) -> impl Iterator<Item = Self> {
        let entries = wire::entries(self.0, 0..self.0.len()).map_while(Result::ok);
        entries
            .filter(move |entry| entry.number == number)
            .map(move |entry| Self(&self.0[entry.span]))
    }

    fn child(self, number: u64) -> Self {
        self.children(number).last().unwrap_or(Self(&[]))
    }

    fn text(self, number: u64) -> &'a str {
        std::str::from_utf8(self.child(number).0).unwrap_or_default()
    }

    fn number(self, number: u64) -> Option<u64> {
        wire::varint(&mut self.child(number).0).ok()
    }
}

struct Resolver<'a> {
    types: &'a Types<'a>,
    /// The types that enclose the one being resolved.
    open: Vec<&'a str>,
    budget: Budget,
}

impl<'a> Resolver<'a> {
    fn message(&mut self, name: &str) -> Result<Message, String> {
        let found = self.types.get_key_value(name);
        let (name, &(message, presence)) =
            found.ok_or_else(|| format!("its schema does not define {name}"))?;
        let is_map_entry = message.child(7).number(7) == Some(1);
        self.open.push(name);
        let members =
            message.children(2).map(|field| self.member(field, presence && !is_map_entry));
        let members = members.collect::<Result<_, _>>()?;
        self.open.pop();
        Ok(Message::new(name, members))
    }

    fn member(&mut self, field: Descriptor<'a>, presence: bool) -> Result<Member, String> {
        self.budget.spend(field.text(1), self.open.len())?;
        let kind = field.number(5).unwrap_or_default();
        let scalar = |scalar, wire| (Shape::Scalar(scalar), wire);
        let (shape, wire) = match kind {
            1 => scalar(Scalar::F64, Wire::Fixed64),
            2 => scalar(Scalar::F32, Wire::Fixed32),
            3 | 18 => scalar(Scalar::I64, Wire::Varint),
            4 => scalar(Scalar::U64, Wire::Varint),
            5 | 14 | 17 => scalar(Scalar::I32, Wire::Varint),
            6 => scalar(Scalar::U64, Wire::Fixed64),
            7 => scalar(Scalar::U32, Wire::Fixed32),
            8 => scalar(Scalar::Bool, Wire::Varint),
            9 => (Shape::Text, Wire::Sized),
            11 => (self.nested(field.text(6).trim_start_matches('.'))?, Wire::Sized),
            12 => (Shape::Bytes, Wire::Sized),
            13 => scalar(Scalar::U32, Wire::Varint),
            15 => scalar(Scalar::I32, Wire::Fixed32),
            16 => scalar(Scalar::I64, Wire::Fixed64),
            _ => return Err(format!("the type of {:?} in its schema is not read", field.text(1))),
        };
        let label = field.number(4).unwrap_or(OPTIONAL);
        let feature = field.child(8).child(21).number(1);
        let presence = feature.map_or(presence, |feature| feature != IMPLICIT_PRESENCE);
        let in_oneof = field.number(9).is_some();
        Ok(Member {
            name: field.text(1).to_owned(),
            optional: label == OPTIONAL && (presence || in_oneof || kind == 11),
            shape: if label == REPEATED { Shape::List(shape.into()) } else { shape },
            tag: Tag { number: field.number(3).unwrap_or_default(), wire, zigzag: kind >= 17 },
        })
    }

    fn nested(&mut self, name: &str) -> Result<Shape, String> {
        match self.open.contains(&name) || self.open.len() > TYPED_DEPTH {
            true => Ok(Shape::Bytes),
            false => self.message(name).map(Shape::Message),
        }
    }
}
