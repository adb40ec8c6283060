//! The types of JSON messages. A JSON Schema is often loose or missing, so it gives the order of the
//! members and the types that no message shows, and the messages settle the rest.

use std::ops::Range;

use ca3_core::Scalar;
use ca3_ingest::limits;
use serde_json::Value;

use super::{Budget, MAX_NAME, MEMBER_BYTES, Member, Message, Schema, Shape};
use crate::decode::Misfit;
use crate::decode::json_text::{self, Kind};

/// Levels that become typed fields. What lies deeper stays text.
const TYPED_DEPTH: usize = 12;
/// An object with more keys than this is a map, and stays text.
const MAX_KEYS: usize = 4096;

/// What is known of one place in a topic's messages.
#[derive(Debug, Default)]
pub(crate) struct Outline {
    title: String,
    declared: Option<Kind>,
    is_base64: bool,
    /// The kinds of value seen here, null aside.
    seen: Vec<Kind>,
    /// How many values were seen here, and how many nulls.
    values: u64,
    nulls: u64,
    /// The lowest and the highest whole number seen, and zero.
    range: (i128, i128),
    members: Vec<(String, Outline)>,
    item: Option<Box<Outline>>,
}

/// The one choice that is not null.
fn only(choices: &Value) -> Option<&Value> {
    let is_null = |node: &Value| node == "null" || node["type"] == "null";
    ca3_ingest::only(choices.as_array()?.iter().filter(|choice| !is_null(choice)))
}

impl Outline {
    /// What a schema says, as far as it can be read.
    pub fn declared_by(schema: &Schema) -> Self {
        if schema.text.len() > limits::DESCRIPTION_BYTES {
            return Self::default();
        }
        let root = serde_json::from_slice(&schema.text).unwrap_or(Value::Null);
        let mut outline = Self::from_schema(&root, &root, 0, &mut Budget::default());
        outline.title.clone_from(&schema.name);
        outline.order_as_written(&schema.text);
        outline
    }

    fn from_schema(node: &Value, root: &Value, depth: usize, budget: &mut Budget) -> Self {
        let title = node["title"].as_str().unwrap_or_default();
        if budget.spend(title, depth).is_err() {
            return Self::default();
        }

        let target = node["$ref"].as_str().and_then(|path| root.pointer(path.strip_prefix('#')?));
        let choice = ["anyOf", "oneOf", "allOf"].iter().find_map(|key| only(&node[key]));
        if let Some(inner) = target.or(choice) {
            return Self::from_schema(inner, root, depth + 1, budget);
        }
        let declared = match only(&node["type"]).unwrap_or(&node["type"]).as_str() {
            Some("boolean") => Some(Kind::Bool),
            Some("integer") => Some(Kind::Integer),
            Some("number") => Some(Kind::Float),
            Some("string") => Some(Kind::Text),
            Some("array") => Some(Kind::List),
            Some("object") => Some(Kind::Object),
            _ => None,
        };
        let mut inner = |node| Self::from_schema(node, root, depth + 1, budget);
        let properties = node["properties"].as_object().into_iter().flatten();
        Self {
            title: title.to_owned(),
            declared,
            is_base64: node["contentEncoding"] == "base64",
            members: properties
                .filter(|(name, _)| name.len() <= MAX_NAME)
                .map(|(name, node)| (name.clone(), inner(node)))
                .collect(),
            item: node.get("items").map(|node| Box::new(inner(node))),
            ..Self::default()
        }
    }

    /// About the memory that it takes as fields, whose names begin with `prefix` bytes.
    pub fn weight(&self, prefix: usize) -> usize {
        let members = self.members.iter().map(|(name, member)| member.weight(prefix + name.len()));
        MEMBER_BYTES
            + prefix
            + members.chain(self.item.iter().map(|item| item.weight(prefix))).sum::<usize>()
    }

    /// Puts the members in the order of the schema's text, which a parsed object has forgotten.
    fn order_as_written(&mut self, text: &[u8]) {
        let mut names = Vec::new();
        let listed = json_text::members(text, 0..text.len(), |key, span| match key {
            "properties" => json_text::members(text, span, |name, _| {
                names.push(name.to_owned());
                Ok(())
            }),
            _ => Ok(()),
        });
        if listed.is_ok() {
            self.members.sort_by_key(|(name, _)| names.iter().position(|written| written == name));
        }
    }

    /// Takes a message into account, unless it is not JSON.
    pub fn observe(&mut self, message: &[u8]) {
        if let Ok(span) = json_text::document(message) {
            // What fails here fails again when the message is decoded, and is reported then.
            self.observe_value(message, span, 0).ok();
        }
    }

    fn observe_value(
        &mut self,
        text: &[u8],
        span: Range<usize>,
        depth: usize,
    ) -> Result<(), Misfit> {
        let kind = json_text::kind(&text[span.clone()]);
        if kind == Kind::Null {
            self.nulls += 1;
            return Ok(());
        }
        self.values += 1;
        if !self.seen.contains(&kind) {
            self.seen.push(kind);
        }
        match kind {
            Kind::Integer => {
                let number = json_text::number(&text[span]).unwrap_or(i128::MAX);
                self.range = (self.range.0.min(number), self.range.1.max(number));
            }
            Kind::List if depth < TYPED_DEPTH => {
                let item = self.item.get_or_insert_default();
                json_text::items(text, span, |span| item.observe_value(text, span, depth + 1))?;
            }
            Kind::Object if depth < TYPED_DEPTH => {
                let mut next = 0;
                json_text::members(text, span, |key, span| {
                    let known = json_text::find(&self.members, next, |(name, _)| name == key);
                    if known.is_none() && self.members.len() <= MAX_KEYS {
                        self.members.push((key.to_owned(), Self::default()));
                    }
                    next = known.map_or(self.members.len(), |at| at + 1);
                    self.members[next - 1].1.observe_value(text, span, depth + 1)
                })?;
            }
            _ => {}
        }
        Ok(())
    }

    /// The type of the messages, and whether each is a bare value, which becomes the member `value`.
    pub fn message(&self) -> (Message, bool) {
        // Among objects, anything else is a misfit and no reason to give up their types.
        let objects = self.seen.contains(&Kind::Object) || self.seen.is_empty();
        match self.object(0).filter(|_| objects) {
            Some(message) => (message, false),
            None => {
                let value = Member { optional: true, ..Member::new("value", self.shape(0)) };
                (Message::new(&self.title, vec![value]), true)
            }
        }
    }

    fn shape(&self, depth: usize) -> Shape {
        let (lowest, highest) = self.range;
        let exact_as_float = lowest >= -(1 << 53) && highest <= 1 << 53;
        let kinds = if self.seen.is_empty() { self.declared.as_slice() } else { &self.seen };
        match kinds {
            [Kind::Bool] => Shape::Scalar(Scalar::Bool),
            [Kind::Integer] if self.declared == Some(Kind::Float) && exact_as_float => {
                Shape::Scalar(Scalar::F64)
            }
            [Kind::Integer] if lowest >= i64::MIN.into() && highest <= i64::MAX.into() => {
                Shape::Scalar(Scalar::I64)
            }
            [Kind::Integer] if lowest == 0 && highest <= u64::MAX.into() => {
                Shape::Scalar(Scalar::U64)
            }
            [Kind::Float] | [Kind::Float, Kind::Integer] | [Kind::Integer, Kind::Float]
                if exact_as_float =>
            {
                Shape::Scalar(Scalar::F64)
            }
            [Kind::Text] if self.is_base64 => Shape::Bytes,
            [Kind::Text] => Shape::Text,
            [Kind::List] if depth < TYPED_DEPTH => {
                let item = self.item.as_ref().filter(|item| item.nulls == 0);
                Shape::List(item.map_or(Shape::Json, |item| item.shape(depth + 1)).into())
            }
            [Kind::Object] if depth < TYPED_DEPTH && !self.members.is_empty() => {
                self.object(depth).map_or(Shape::Json, Shape::Message)
            }
            _ => Shape::Json,
        }
    }

    fn object(&self, depth: usize) -> Option<Message> {
        let members = self.members.iter().map(|(name, member)| Member {
            optional: member.values < self.values,
            ..Member::new(name, member.shape(depth + 1))
        });
        let mut members: Vec<_> = members.collect();
        // Keys have no order, so times and vectors are put into the usual one.
        const USUAL: [&str; 11] =
            ["sec", "secs", "seconds", "nsec", "nsecs", "nanosec", "nanos", "x", "y", "z", "w"];
        let rank = |member: &Member| USUAL.iter().position(|&name| name == member.name);
        if members.iter().all(|member| rank(member).is_some()) {
            members.sort_by_key(rank);
        }
        let has_long_key = members.iter().any(|member| member.name.len() > MAX_NAME);
        (members.len() <= MAX_KEYS && !has_long_key).then(|| Message::new(&self.title, members))
    }
}
