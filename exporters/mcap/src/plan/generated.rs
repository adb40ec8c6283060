//! A type of its own, for fields that no other fits.

use ca3_core::{Field, Kind, Scalar, Stream, Type, Validity};
use ca3_messages::{Schema, ros_scalar};

use super::names::Names;
use super::{Planner, frame_of, standard};
use crate::layout::{Channel, Fill, Piece, Run};

const PACKAGE: &str = "ca3_msgs";
const BUILT_IN: [(&str, &str); 2] = [
    ("std_msgs/Header", "builtin_interfaces/Time stamp\nstring frame_id\n"),
    ("builtin_interfaces/Time", "int32 sec\nuint32 nanosec\n"),
];

/// The types inside the one that is being defined, each with its lines.
struct Nested<'a> {
    names: &'a mut Names,
    types: Vec<(String, String)>,
}

impl Planner<'_> {
    /// A channel with a header and some of a stream's fields.
    pub(super) fn generated(
        &mut self,
        topic: String,
        stream: &Stream,
        fields: &[usize],
    ) -> Channel {
        let name = self.names.type_name(&topic);
        let (mut members, mut nested) =
            (Names::default(), Nested { names: &mut self.names, types: Vec::new() });
        let mut text = format!("std_msgs/Header {}\n", members.member("header"));
        let mut pieces = vec![
            Piece { ty: Scalar::I64.into(), fill: Fill::Stamp },
            Piece { ty: Type::Text, fill: standard::text(frame_of(stream).unwrap_or_default()) },
        ];
        if stream.kind == Kind::Intervals {
            text += &format!("builtin_interfaces/Time {}\n", members.member("end"));
            pieces.push(Piece { ty: Scalar::I64.into(), fill: Fill::End });
        }
        let own_names: Vec<_> =
            fields.iter().map(|&it| members.member(&stream.fields[it].name)).collect();
        for (&position, member) in fields.iter().zip(own_names) {
            let field = &stream.fields[position];
            let is_converted = field.ty.scalar().is_some() && is_scaled(field);
            let piece = match is_converted {
                true => Piece {
                    ty: Type::array(&field.ty.shape(), Scalar::F64),
                    fill: Fill::Numbers(vec![Run::whole(position, 1.0)]),
                },
                false => Piece {
                    ty: widened(&field.ty),
                    fill: Fill::Value { field: position, nan: true },
                },
            };
            let ty = nested.spell(&piece.ty, &format!("{name} {member}"));
            text += &format!("{ty} {member}{}\n", comment(field, &member, is_converted));
            pieces.push(piece);
            if let Some(validity) = field.validity {
                let shape = Vec::from_iter(
                    (validity == Validity::PerElement).then(|| field.validity_width() as u32),
                );
                let (ty, member) = (
                    Type::array(&shape, Scalar::U8),
                    members.member(&format!("{member}_validity")),
                );
                text += &format!(
                    "{} {member}  # 0: valid. 1 to 127: absent. Others: suspect\n",
                    nested.spell(&ty, "")
                );
                pieces.push(Piece { ty, fill: Fill::Codes(position) });
            }
        }
        for (name, lines) in nested.types.iter().map(|it| (&it.0[..], &it.1[..])).chain(BUILT_IN) {
            text += &format!("{}\nMSG: {name}\n{lines}", "=".repeat(80));
        }
        let schema = Schema {
            name: format!("{PACKAGE}/msg/{name}"),
            language: "ros2msg".into(),
            text: text.into(),
        };
        Channel { topic, pieces, schema, ..Channel::default() }
    }
}

impl Nested<'_> {
    /// How a member of this type is declared. `place` names any type that it needs.
    fn spell(&mut self, ty: &Type, place: &str) -> String {
        match ty {
            Type::Scalar(scalar) => ros_scalar(*scalar).into(),
            Type::Text => "string".into(),
            Type::Array(..) => {
                format!("{}[{}]", self.item(ty.element(), place), ty.element_count())
            }
            Type::List(item) => format!("{}[]", self.item(item, place)),
            Type::Struct(members) => {
                let mut names = Names::default();
                // Two whole numbers that are named like a time would be read as one.
                ["sec", "secs", "seconds"]
                    .iter()
                    .filter(|_| members.len() == 2)
                    .for_each(|it| names.reserve(it));
                let lines = members.iter().map(|field| {
                    let member = names.member(&field.name);
                    let ty = self.spell(&field.ty, &format!("{place} {member}"));
                    format!("{ty} {member}{}\n", comment(field, &member, false))
                });
                let lines = lines.collect();
                self.define(place, lines)
            }
            _ => "uint8[]".into(),
        }
    }

    /// ROS has no list of lists, so the inner one is a message.
    fn item(&mut self, ty: &Type, place: &str) -> String {
        let spelled = self.spell(ty, &format!("{place} item"));
        if spelled.ends_with(']') {
            self.define(place, format!("{spelled} items\n"))
        } else {
            spelled
        }
    }

    fn define(&mut self, place: &str, lines: String) -> String {
        let name = format!("{PACKAGE}/{}", self.names.type_name(place));
        self.types.push((name.clone(), lines));
        name
    }
}

fn is_scaled(field: &Field) -> bool {
    field.conversion.iter().any(|&it| it != 1.0) || field.offset.iter().any(|&it| it != 0.0)
}

/// ROS has no half floats.
fn widened(ty: &Type) -> Type {
    match ty {
        Type::Scalar(Scalar::F16) => Scalar::F32.into(),
        Type::Array(length, item) => Type::array(&[*length], widened(item)),
        Type::List(item) => Type::list(widened(item)),
        Type::Struct(members) => {
            let mut members = members.clone();
            members.iter_mut().for_each(|member| member.ty = widened(&member.ty));
            Type::Struct(members)
        }
        other => other.clone(),
    }
}

/// What a field says of itself that its member's name and type do not.
fn comment(field: &Field, member: &str, is_converted: bool) -> String {
    let (shape, (conversion, offset)) = (field.ty.shape(), field.scale(0));
    let remarks = [
        (field.name != member).then(|| field.name.clone()),
        (is_scaled(field) && !is_converted).then(|| format!("times {conversion} plus {offset}")),
        field.unit.as_ref().map(|unit| format!("in {}", unit.text())),
        (shape.len() > 1).then(|| format!("shape {shape:?}")),
        (!field.element_names.is_empty()).then(|| field.element_names.join(", ")),
        field.encoding.as_ref().map(|encoding| encoding.name.clone()),
    ];
    let remarks = remarks.into_iter().flatten().collect::<Vec<_>>().join("; ");
    // A line break would end the comment, and a parser takes `=` for the sign of a constant.
    let remarks =
        remarks.replace(|it: char| it.is_control() || it.is_whitespace() || it == '=', " ");
    if remarks.is_empty() { remarks } else { format!("  # {remarks}") }
}
