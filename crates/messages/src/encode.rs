//! ROS 2 messages out of packed values: the way back from a stream to a bag.

use std::collections::BTreeMap;

use ca3_core::{Field, Scalar};
use ca3_format::Revision;
use ca3_ingest::time::SECOND;

use crate::decode::{Decoder, Row, packed};
use crate::schema::{self, Form, Message, Schema, Shape};

/// Plain CDR, little-endian.
const ENCAPSULATION: [u8; 4] = [0, 1, 0, 0];

/// A ROS 2 message type. Its messages are given and taken as the packed values of its [`fields`](Self::fields),
/// one after another.
pub struct Ros2Type {
    schema: Schema,
    decoder: Decoder,
    row: Row,
    cells: usize,
}

impl Ros2Type {
    /// The type that a ROS schema describes. One in ROS 1's language or in IDL is written anew as `ros2msg`, where a
    /// header has no `seq`.
    pub fn new(schema: &Schema) -> Result<Self, String> {
        let schema = match schema.language.as_str() {
            "ros2msg" => schema.clone(),
            "ros1msg" => rewritten(&Decoder::new("ros1", schema, Revision::NEWEST)?.message)?,
            _ => rewritten(&Decoder::new("cdr", schema, Revision::NEWEST)?.message)?,
        };
        let decoder = Decoder::new("cdr", &schema, Revision::NEWEST)?;
        let cells = decoder.message.members.iter().map(|it| it.shape.field_count()).sum();
        Ok(Self { schema, decoder, row: Row::default(), cells })
    }

    /// Its name and its definition, as `ros2msg`.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// Its members, as an import names and types them.
    pub fn fields(&self) -> Vec<Field> {
        schema::fields::of_message(&self.decoder.message)
    }

    /// The position among `fields` of the one that says when a message was measured.
    pub fn stamp(fields: &[Field]) -> Option<usize> {
        schema::fields::stamp(fields)
    }

    /// Replaces `message` by the CDR of `values`, and tells whether every time had room in it. `None` if the
    /// values are not those of this type.
    pub fn encode(&self, values: &[u8], message: &mut Vec<u8>) -> Option<bool> {
        message.clear();
        message.extend(ENCAPSULATION);
        let members = &self.decoder.message.members;
        let mut output = Output { values, message, is_exact: true };
        members.iter().try_for_each(|member| output.value(&member.shape))?;
        output.message.extend(members.is_empty().then_some(0));
        output.values.is_empty().then_some(output.is_exact)
    }

    /// Replaces `values` by those of a message, or says why it does not fit.
    pub fn decode(&mut self, message: &[u8], values: &mut Vec<u8>) -> Result<(), &'static str> {
        self.decoder.decode(message, &mut self.row).map_err(|misfit| misfit.0)?;
        values.clear();
        (0..self.cells).for_each(|cell| values.extend_from_slice(self.row.cell(cell)));
        Ok(())
    }
}

struct Output<'a> {
    values: &'a [u8],
    message: &'a mut Vec<u8>,
    is_exact: bool,
}

impl Output<'_> {
    fn value(&mut self, shape: &Shape) -> Option<()> {
        match shape {
            Shape::Scalar(scalar) => self.numbers(*scalar, 1),
            Shape::Text | Shape::Json => {
                let length = packed::length(self.values.split_off(..4)?);
                self.push(4, &(length as u32).checked_add(1)?.to_le_bytes());
                self.numbers(Scalar::U8, length).map(|()| self.message.push(0))
            }
            Shape::Bytes => self.length().and_then(|count| self.numbers(Scalar::U8, count)),
            Shape::Array(count, item) => self.items(item, *count as usize),
            Shape::List(item) => self.length().and_then(|count| self.items(item, count)),
            Shape::Message(message) => match message.form {
                Form::Empty => self.values.split_off(..1).map(|_| self.message.push(0)),
                Form::Time(parts) => self.time(parts),
                _ => message.members.iter().try_for_each(|member| self.value(&member.shape)),
            },
        }
    }

    fn items(&mut self, item: &Shape, count: usize) -> Option<()> {
        match item {
            Shape::Scalar(scalar) => self.numbers(*scalar, count),
            _ => (0..count).try_for_each(|_| self.value(item)),
        }
    }

    fn length(&mut self) -> Option<usize> {
        let length = packed::length(self.values);
        self.numbers(Scalar::U32, 1).map(|()| length)
    }

    fn numbers(&mut self, scalar: Scalar, count: usize) -> Option<()> {
        let bytes = self.values.split_off(..count.checked_mul(scalar.size())?)?;
        self.push(scalar.size(), bytes);
        Some(())
    }

    fn time(&mut self, [seconds, nanoseconds]: [Scalar; 2]) -> Option<()> {
        let time = packed::time(self.values.split_off(..8)?);
        let whole = time.div_euclid(SECOND).to_le_bytes();
        self.is_exact &= packed::integer(seconds, &whole) == time.div_euclid(SECOND).into();
        self.push(seconds.size(), &whole[..seconds.size()]);
        self.push(nanoseconds.size(), &time.rem_euclid(SECOND).to_le_bytes()[..nanoseconds.size()]);
        Some(())
    }

    /// CDR aligns values to their size, unless there are none.
    fn push(&mut self, size: usize, bytes: &[u8]) {
        if !bytes.is_empty() {
            let start = (self.message.len() - ENCAPSULATION.len()).next_multiple_of(size);
            self.message.resize(ENCAPSULATION.len() + start, 0);
            self.message.extend_from_slice(bytes);
        }
    }
}

fn rewritten(message: &Message) -> Result<Schema, String> {
    let mut nested = BTreeMap::new();
    let mut text = definition(message, &mut nested)?;
    for (name, members) in nested {
        text += &format!("{}\nMSG: {name}\n{members}", "=".repeat(80));
    }
    let name = type_name(message).replacen('/', "/msg/", 1);
    Ok(Schema { name, language: "ros2msg".into(), text: text.into() })
}

fn type_name(message: &Message) -> String {
    match (message.name.as_str(), message.form) {
        ("time", Form::Time([_, Scalar::I32])) => "builtin_interfaces/Duration".into(),
        ("time", _) => "builtin_interfaces/Time".into(),
        ("tf/tfMessage", _) => "tf2_msgs/TFMessage".into(),
        (name, _) if name.contains('/') => name.into(),
        (name, _) => format!("ca3_msgs/{name}"),
    }
}

/// The lines of a type. Those of the types inside it go to `nested`.
fn definition(message: &Message, nested: &mut BTreeMap<String, String>) -> Result<String, String> {
    if message.name == "time" {
        return Ok("int32 sec\nuint32 nanosec\n".into());
    }
    let members = message.members.iter();
    let members =
        members.filter(|member| message.name != "std_msgs/Header" || member.name != "seq");
    let lines = members.map(|member| {
        let (item, brackets) = match &member.shape {
            Shape::Array(length, item) => (&**item, format!("[{length}]")),
            Shape::List(item) => (&**item, "[]".into()),
            Shape::Bytes => (&Shape::Scalar(Scalar::U8), "[]".into()),
            plain => (plain, String::new()),
        };
        let item = match item {
            Shape::Scalar(scalar) => ros_scalar(*scalar).into(),
            Shape::Text | Shape::Json => "string".into(),
            Shape::Message(inner) => {
                let members = definition(inner, nested)?;
                nested.insert(type_name(inner), members);
                type_name(inner)
            }
            _ => return Err(format!("{} is a list of lists", member.name)),
        };
        Ok(format!("{item}{brackets} {}\n", member.name))
    });
    lines.collect()
}

/// What ROS calls a scalar. It has no half floats, and `float32` holds them all.
pub fn ros_scalar(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::Bool => "bool",
        Scalar::I8 => "int8",
        Scalar::I16 => "int16",
        Scalar::I32 => "int32",
        Scalar::I64 => "int64",
        Scalar::U8 => "uint8",
        Scalar::U16 => "uint16",
        Scalar::U32 => "uint32",
        Scalar::U64 => "uint64",
        Scalar::F16 | Scalar::F32 => "float32",
        _ => "float64",
    }
}
