//! Turns a message type into the fields of a stream.

use ca3_core::{Field, Role, Scalar, Type, Unit};
use ca3_ingest::Distinct;

use super::{Form, Member, Message, Shape, standard_name, units};

/// The fields of a message, in the order in which a decoder fills a row. Nested messages become dotted
/// names, except inside lists.
pub(crate) fn of_message(message: &Message) -> Vec<Field> {
    let mut fields = Vec::new();
    flatten(message, "", &mut fields);
    distinct(fields)
}

/// The position of the field that says when a message was measured.
pub(crate) fn stamp(fields: &[Field]) -> Option<usize> {
    let is_time = |field: &Field| field.unit == Some(Unit::ucum("ns"));
    let find = |name| fields.iter().position(|field| field.name == name && is_time(field));
    ["header.stamp", "stamp", "timestamp"].into_iter().find_map(find)
}

/// The position of a field that has one of these names, and this type.
pub(crate) fn find(fields: &[Field], names: &[&str], ty: &Type) -> Option<usize> {
    fields.iter().position(|field| names.contains(&field.name.as_str()) && field.ty == *ty)
}

fn flatten(message: &Message, prefix: &str, fields: &mut Vec<Field>) {
    for member in &message.members {
        let name = format!("{prefix}{}", member.name);
        match member.shape.as_record() {
            Some(record) => flatten(record, &format!("{name}."), fields),
            None => fields.push(field(name, message, member)),
        }
    }
}

fn distinct(mut fields: Vec<Field>) -> Vec<Field> {
    let mut names = Distinct::default();
    fields.iter_mut().for_each(|field| field.name = names.claim(&field.name));
    fields
}

fn field(name: String, parent: &Message, member: &Member) -> Field {
    let mut field = Field::new(name, type_of(&member.shape));
    match &member.shape {
        Shape::Message(Message { form: Form::Time(_), .. }) => field.unit = Some(Unit::ucum("ns")),
        Shape::Message(vector @ Message { form: Form::Vector(_), .. }) => {
            field = field.with_element_names(vector.members.iter().map(|axis| &axis.name));
            field.role = rotation_role(&member.name, vector);
        }
        Shape::Json => field.metadata.push(("format".into(), "json".into())),
        _ => {}
    }
    let is_numbers = match &field.ty {
        Type::List(item) => item.scalar().is_some(),
        other => other.scalar().is_some(),
    };
    if let Some(unit) = units::of(standard_name(&parent.name), &member.name).filter(|_| is_numbers)
    {
        let is_point = unit == "m" && !field.element_names.is_empty();
        field.role = field.role.or(is_point.then_some(Role::Position));
        field.unit = Some(Unit::ucum(unit));
    }
    field
}

fn rotation_role(member: &str, vector: &Message) -> Option<Role> {
    let names = format!("{member} {}", vector.name).to_lowercase();
    let is_rotation = ["quat", "orientation", "rotation"].iter().any(|word| names.contains(word));
    match &vector.members[..] {
        [first, _, _, _] if is_rotation && first.name == "w" => Some(Role::QuaternionWxyz),
        [_, _, _, _] if is_rotation => Some(Role::QuaternionXyzw),
        _ => None,
    }
}

fn type_of(shape: &Shape) -> Type {
    match shape {
        Shape::Scalar(scalar) => (*scalar).into(),
        Shape::Text | Shape::Json => Type::Text,
        Shape::Bytes => Type::Bytes,
        Shape::Array(length, item) => Type::array(&[*length], type_of(item)),
        Shape::List(item) => Type::list(type_of(item)),
        Shape::Message(message) => match message.form {
            Form::Empty => Scalar::Bool.into(),
            Form::Time(_) => Scalar::I64.into(),
            Form::Vector(scalar) => Type::array(&[message.members.len() as u32], scalar),
            Form::Record => Type::Struct(struct_members(message)),
        },
    }
}

/// A struct has no validity channel, so a flag goes before each member that can be missing.
fn struct_members(message: &Message) -> Vec<Field> {
    let members = message.members.iter().flat_map(|member| {
        let flag =
            member.optional.then(|| Field::new(format!("has_{}", member.name), Scalar::Bool));
        flag.into_iter().chain([field(member.name.clone(), message, member)])
    });
    distinct(members.collect())
}
