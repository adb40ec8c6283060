//! Streams that came from ROS messages go back under their topics, in their own types.

use std::collections::HashMap;

use ca3_core::{Field, Kind, Scalar, Stream, Type};
use ca3_format::Result;
use ca3_messages::{Ros2Type, Schema};
use serde_json::Value as Json;

use super::{Planner, qos, standard, stated};
use crate::layout::values::{converts, nearest, push_length, push_sized};
use crate::layout::{Channel, Fill, Piece, Run};

/// The topic and the type of a stream's messages, if the type has a name as ROS gives them.
pub(super) fn origin(stream: &Stream) -> Option<(&str, &str)> {
    stated(stream, "topic").zip(stated(stream, "type").filter(|name| name.contains(['/', ':'])))
}

fn is_a(stream: &Stream, short_name: &str) -> bool {
    origin(stream).is_some_and(|(_, name)| name.rsplit('/').next() == Some(short_name))
}

/// Whether its stamps say when to act. An import cannot tell stamps of zero from ones that equal the log times.
pub(super) fn is_command(stream: &Stream) -> bool {
    is_a(stream, "JointTrajectory") && stream.time_index("stamp").is_none()
}

impl Planner<'_> {
    /// `None` for a stream that is not, or is no longer, the members of ROS messages.
    pub(super) fn recorded(&self, stream: &Stream) -> Result<Option<Channel>> {
        let Some((topic, name)) = origin(stream) else { return Ok(None) };
        let channel = match self.schemas.get(&stream.name).copied() {
            _ if stream.kind == Kind::Packets => undecoded(stream),
            Some(index) => {
                let language = self.catalog.attachments[index].name["schema.".len()..].to_owned();
                let text = self.source.recording.attachment(index)?;
                table(stream, &Schema { name: name.into(), language, text })
            }
            // An empty definition is not attached.
            None if stream.fields.is_empty()
                && stream.metadata.iter().all(|it| !it.0.contains("frame_id")) =>
            {
                table(
                    stream,
                    &Schema { name: name.into(), language: "ros2msg".into(), text: Vec::new() },
                )
            }
            None => self.link(stream, topic)?,
        };
        Ok(channel.map(|it| Channel { topic: topic.into(), metadata: qos::metadata(stream), ..it }))
    }

    /// One frame of a TF topic.
    fn link(&self, stream: &Stream, topic: &str) -> Result<Option<Channel>> {
        let parts = [("translation", 3), ("rotation", 4)].map(|(name, length)| {
            let field = stream.field_index(name)?;
            let fits = stream.fields[field].ty == Type::array(&[length], Scalar::F64);
            fits.then_some(Fill::Value { field, nan: true })
        });
        // The messages of `/tf_static` are a stream themselves.
        let is_link = (is_a(stream, "TFMessage") || is_a(stream, "tfMessage"))
            && self.catalog.stream_index(topic).is_none();
        match (is_link, stated(stream, "frame_id"), stated(stream, "child_frame_id"), parts) {
            (true, Some(parent), Some(child), [Some(translation), Some(rotation)]) => {
                standard::transforms(topic, vec![(parent, child, [translation, rotation])])
                    .map(Some)
            }
            _ => Ok(None),
        }
    }
}

/// Messages that were kept as bytes.
fn undecoded(stream: &Stream) -> Option<Channel> {
    let encoding =
        stream.encoding().filter(|it| it.name == "cdr" && stream.fields[0].validity.is_none())?;
    let text = encoding.config.clone();
    let language = if text.is_empty() { String::new() } else { encoding.schema_format.clone() };
    let schema = Schema { name: encoding.schema_name.clone(), language, text };
    let schema = Ros2Type::new(&schema).map_or(schema, |ty| ty.schema().clone());
    let pieces = vec![Piece { ty: Type::Bytes, fill: Fill::Message }];
    Some(Channel { pieces, schema, ..Channel::default() })
}

fn table(stream: &Stream, schema: &Schema) -> Option<Channel> {
    let own = bind(stream, None, &Ros2Type::new(schema).ok()?, false, |_| None)?;
    // Subscribers know a standard type as ROS 2 defines it, which may have gained or renamed members.
    let successor = standard::schema(&own.schema.name).filter(|_| schema.language == "ros1msg");
    let successor =
        successor.and_then(|it| bind(stream, None, &Ros2Type::new(&it).ok()?, true, |_| None));
    Some(successor.filter(|it| it.holds().count() == own.holds().count()).unwrap_or(own))
}

/// Finds each member of a type: by `given`, or among the fields and the constants of the stream, or in its partner.
/// `None` if one is nowhere, unless it `may_be_zero`.
pub(super) fn bind(
    stream: &Stream,
    partner: Option<&Stream>,
    ty: &Ros2Type,
    may_be_zero: bool,
    given: impl Fn(&str) -> Option<Fill>,
) -> Option<Channel> {
    let members = ty.fields();
    let stamp = Ros2Type::stamp(&members);
    let is_by_joint = |field: &Field| {
        is_a(stream, "JointState") && field.ty.scalar().is_some() && !field.element_names.is_empty()
    };
    let by_joint: Vec<_> =
        (0..stream.fields.len()).filter(|&it| is_by_joint(&stream.fields[it])).collect();
    let joints = by_joint.first().map_or(&[][..], |&field| &stream.fields[field].element_names);
    if by_joint.iter().any(|&field| stream.fields[field].element_names != joints) {
        return None;
    }
    let (fields, beside) = (Fields::of(stream), partner.map(Fields::of));
    let piece = |(position, member): (usize, &Field)| {
        let own = fields.find(member).filter(|_| stream.kind != Kind::Frames).map(|field| {
            match by_joint.contains(&field) && member.ty == Type::list(Scalar::F64) {
                true => Fill::Joints(Run::whole(field, 1.0)),
                // An Imu says by its covariance what it lacks.
                false => Fill::Value { field, nan: !is_a(stream, "Imu") },
            }
        });
        let is_names =
            member.name == "name" && member.ty == Type::list(Type::Text) && !joints.is_empty();
        let fill = (given(&member.name).or(own))
            .or((stamp == Some(position)).then_some(Fill::Stamp))
            .or_else(|| is_names.then(|| Fill::JointNames(by_joint.clone())))
            .or_else(|| constant(&member.ty, stated(stream, &member.name)?))
            .or_else(|| beside.as_ref()?.find(member).map(Fill::Partner))
            .or_else(|| {
                (may_be_zero || member.name == "header.seq").then(|| standard::zero(&member.ty))
            })?;
        Some(Piece { ty: member.ty.clone(), fill })
    };
    let pieces = members.iter().enumerate().map(piece).collect::<Option<_>>()?;
    Some(Channel {
        pieces,
        joints: joints.to_vec(),
        schema: ty.schema().clone(),
        ..Channel::default()
    })
}

/// The positions of a stream's fields, by their names and by those in lower case.
struct Fields<'a> {
    stream: &'a Stream,
    exact: HashMap<&'a str, usize>,
    alike: HashMap<String, usize>,
}

impl<'a> Fields<'a> {
    fn of(stream: &'a Stream) -> Self {
        let names = || stream.fields.iter().enumerate().rev().map(|(at, it)| (&it.name[..], at));
        let alike = names().map(|(name, at)| (name.to_ascii_lowercase(), at)).collect();
        Self { stream, exact: names().collect(), alike }
    }

    /// The field that can fill a member.
    fn find(&self, member: &Field) -> Option<usize> {
        let alike = || self.alike.get(&member.name.to_ascii_lowercase());
        let field = *self.exact.get(&member.name[..]).or_else(alike)?;
        converts(&self.stream.fields[field].ty, &member.ty).then_some(field)
    }
}

/// A member that never changed, which an import states as text or JSON.
fn constant(ty: &Type, text: &str) -> Option<Fill> {
    let json = if *ty == Type::Text { text.into() } else { serde_json::from_str(text).ok()? };
    let mut value = Vec::new();
    push_json(ty, &json, &mut value).map(|()| Fill::Constant(value))
}

fn push_json(ty: &Type, json: &Json, out: &mut Vec<u8>) -> Option<()> {
    match (ty, json) {
        (Type::Text, Json::String(text)) => push_sized(text.as_bytes(), out),
        (Type::Scalar(Scalar::Bool), Json::Bool(flag)) => out.push((*flag).into()),
        (&Type::Scalar(scalar), Json::Number(number)) => {
            let bytes = match scalar.is_float() {
                true => nearest(scalar, number.as_f64()?),
                false => (number.as_i128()? as u64).to_le_bytes(),
            };
            out.extend(&bytes[..scalar.size()]);
        }
        (Type::List(item), Json::Array(items)) => {
            push_length(items.len(), out);
            items.iter().try_for_each(|json| push_json(item, json, out))?;
        }
        (Type::Struct(members), _) => {
            members.iter().try_for_each(|it| push_json(&it.ty, json.get(&it.name)?, out))?;
        }
        _ => return None,
    }
    Some(())
}
