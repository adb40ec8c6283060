//! Resolves the type definitions of a ROS schema, whichever language they came in.

use std::collections::HashMap;

use ca3_core::Scalar;
use ca3_format::Revision;

use super::{Budget, Member, Message, Schema, Shape, ros_idl, ros_msg, short};

/// Message types by `package/Name`.
pub(super) type Definitions = HashMap<String, Vec<(String, Declared)>>;

/// A member's type as written.
#[derive(Debug, Clone)]
pub(super) enum Declared {
    Plain(Shape),
    Named(String),
    /// `Header` without a package, which is taken for the standard one.
    BareHeader,
    Array(u32, Box<Declared>),
    List(Box<Declared>),
}

/// The message that a `ros1msg`, `ros2msg` or `ros2idl` schema describes.
pub(crate) fn parse(schema: &Schema, revision: Revision) -> Result<Message, String> {
    let text = String::from_utf8_lossy(&schema.text);
    let root = canonical(&schema.name);
    let mut definitions = match schema.language.as_str() {
        "ros2idl" | "omgidl" => ros_idl::parse(&text)?,
        language => ros_msg::parse(&root, &text, language == "ros1msg")?,
    };
    if schema.language == "ros2msg" && !revision.is_first() {
        ros_msg::prefer_own_headers(&mut definitions);
    }
    Resolver { definitions: &definitions, budget: Budget::default() }.message(&root, 0)
}

/// `package/Name`, from any of the ways to write it.
pub(crate) fn canonical(name: &str) -> String {
    let mut parts = name.split(['/', ':']).filter(|part| !part.is_empty());
    match (parts.next(), parts.next_back()) {
        (Some(package), Some(last)) => format!("{package}/{last}"),
        _ => name.to_owned(),
    }
}

/// The types that the members in a `.msg` text have, as `package/Name`, from the last to the first.
pub(crate) fn types_named_in(name: &str, text: &str) -> Vec<String> {
    fn named(declared: &Declared) -> Option<String> {
        match declared {
            Declared::Plain(_) => None,
            Declared::Named(name) => Some(name.clone()),
            Declared::BareHeader => Some("std_msgs/Header".into()),
            Declared::Array(_, item) | Declared::List(item) => named(item),
        }
    }
    let definitions = ros_msg::parse(name, text, false).unwrap_or_default();
    definitions.get(name).into_iter().flatten().rev().filter_map(|it| named(&it.1)).collect()
}

/// A time or a duration.
pub(super) fn time(seconds: Scalar, nanoseconds: Scalar) -> Message {
    let member = |name, scalar| Member::new(name, Shape::Scalar(scalar));
    Message::new("time", vec![member("sec", seconds), member("nanosec", nanoseconds)])
}

struct Resolver<'a> {
    definitions: &'a Definitions,
    budget: Budget,
}

impl Resolver<'_> {
    fn message(&mut self, name: &str, depth: usize) -> Result<Message, String> {
        let Some(declared) = self.definitions.get(short(name)?) else {
            // Some writers take these two as built in.
            return match name {
                "builtin_interfaces/Time" | "builtin_interfaces/Duration" => {
                    Ok(time(Scalar::I32, Scalar::U32))
                }
                _ => Err(format!("its schema does not define {name}")),
            };
        };
        let members = declared.iter().map(|(name, declared)| {
            self.budget.spend(name, depth)?;
            Ok(Member::new(name, self.shape(declared, depth)?))
        });
        Ok(Message::new(name, members.collect::<Result<_, String>>()?))
    }

    fn shape(&mut self, declared: &Declared, depth: usize) -> Result<Shape, String> {
        Ok(match declared {
            Declared::Plain(shape) => shape.clone(),
            Declared::Named(name) => Shape::Message(self.message(name, depth + 1)?),
            Declared::BareHeader => Shape::Message(self.message("std_msgs/Header", depth + 1)?),
            Declared::Array(length, item) => Shape::Array(*length, self.shape(item, depth)?.into()),
            Declared::List(item) => match self.shape(item, depth)? {
                Shape::Scalar(Scalar::U8) => Shape::Bytes,
                item => Shape::List(item.into()),
            },
        })
    }
}

/// The sized types, which both languages spell alike.
pub(super) fn sized_scalar(name: &str) -> Option<Scalar> {
    Some(match name {
        "int8" => Scalar::I8,
        "int16" => Scalar::I16,
        "int32" => Scalar::I32,
        "int64" => Scalar::I64,
        "uint8" | "char" => Scalar::U8,
        "uint16" => Scalar::U16,
        "uint32" => Scalar::U32,
        "uint64" => Scalar::U64,
        _ => return None,
    })
}

/// Why wide strings are not decoded.
pub(super) const WIDE_STRING: &str =
    "its schema has a wstring, which each middleware writes in its own way";

/// The byte that ROS 2 puts into an empty message. The decoder passes over it.
pub(super) const FILLER: &str = "structure_needs_at_least_one_member";
