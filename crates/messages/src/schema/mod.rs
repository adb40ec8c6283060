//! The schema languages, each read into one tree of [`Shape`]s.

pub(crate) mod fields;
pub(crate) mod json;
pub(crate) mod protobuf;
pub(crate) mod ros;
mod ros_idl;
mod ros_msg;
mod units;

use ca3_core::{Scalar, limits};

/// The most levels of messages in a schema. Each can add a list and a struct to a field's type.
const MAX_DEPTH: usize = limits::NESTING;
/// The most members in a schema once every nested type is written out.
const MAX_MEMBERS: usize = 50_000;
/// The most bytes in the name of a member or a type, which writing out repeats.
const MAX_NAME: usize = 512;
/// About the memory that a member takes in a decoder and as a field, without its name.
const MEMBER_BYTES: usize = 512;

/// A schema as the file states it. All is empty for a channel that has none.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Schema {
    /// The name of the type, such as `sensor_msgs/msg/Imu`.
    pub name: String,
    /// `ros1msg`, `ros2msg`, `ros2idl`, `omgidl`, `protobuf` or `jsonschema`.
    pub language: String,
    /// The definition, with those of the types inside it.
    pub text: Vec<u8>,
}

/// What a value in a message is.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Shape {
    Scalar(Scalar),
    Text,
    Bytes,
    /// A JSON value with no one type, which is kept as its text.
    Json,
    Array(u32, Box<Shape>),
    List(Box<Shape>),
    Message(Message),
}

impl Shape {
    /// The message, if this is one whose members become fields of their own.
    pub fn as_record(&self) -> Option<&Message> {
        match self {
            Self::Message(message) if message.form == Form::Record => Some(message),
            _ => None,
        }
    }

    /// How many fields a member of this shape becomes.
    pub fn field_count(&self) -> usize {
        self.as_record().map_or(1, |record| {
            record.members.iter().map(|member| member.shape.field_count()).sum()
        })
    }
}

/// A message type.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Message {
    pub name: String,
    pub members: Vec<Member>,
    pub form: Form,
}

impl Message {
    pub fn new(name: impl Into<String>, members: Vec<Member>) -> Self {
        Self { name: name.into(), form: Form::of(&members), members }
    }

    /// About the memory that it takes as fields, whose names begin with `prefix` bytes.
    pub fn weight(&self, prefix: usize) -> usize {
        let weight = |member: &Member| {
            let (mut shape, name) = (&member.shape, prefix + member.name.len());
            while let Shape::Array(_, item) | Shape::List(item) = shape {
                shape = item;
            }
            MEMBER_BYTES
                + name
                + if let Shape::Message(inner) = shape { inner.weight(name) } else { 0 }
        };
        self.members.iter().map(weight).sum()
    }
}

/// One named part of a message.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Member {
    pub name: String,
    pub shape: Shape,
    /// Whether a message can be without it.
    pub optional: bool,
    /// How protobuf marks and writes it.
    pub tag: protobuf::Tag,
}

impl Member {
    pub fn new(name: impl Into<String>, shape: Shape) -> Self {
        Self { name: name.into(), shape, optional: false, tag: protobuf::Tag::default() }
    }
}

/// How a nested message is stored.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Form {
    /// It has no member, and is stored as `true`.
    Empty,
    /// Seconds and nanoseconds of these types, stored as one count of nanoseconds.
    Time([Scalar; 2]),
    /// A vector or a quaternion, stored as an array.
    Vector(Scalar),
    /// Anything else.
    Record,
}

impl Form {
    fn of(members: &[Member]) -> Self {
        let scalars = members.iter().map(|member| match member.shape {
            Shape::Scalar(scalar) if !member.optional => Some(scalar),
            _ => None,
        });
        let Some(scalars) = scalars.collect::<Option<Vec<_>>>() else { return Self::Record };
        let names: Vec<_> = members.iter().map(|member| member.name.as_str()).collect();
        let is_whole = |scalar: &Scalar| !scalar.is_float() && scalar.size() >= 4;
        match names[..] {
            [] => Self::Empty,
            ["sec" | "secs" | "seconds", "nsec" | "nsecs" | "nanosec" | "nanos"]
                if scalars.iter().all(is_whole) =>
            {
                Self::Time([scalars[0], scalars[1]])
            }
            ["x", "y"] | ["x", "y", "z"] | ["x", "y", "z", "w"] | ["w", "x", "y", "z"]
                if scalars.iter().all(|&scalar| scalar == scalars[0]) =>
            {
                Self::Vector(scalars[0])
            }
            _ => Self::Record,
        }
    }
}

/// The name of a ROS or Foxglove standard type without its package; empty for any other type.
pub(crate) fn standard_name(name: &str) -> &str {
    const PACKAGES: [&str; 14] = [
        "diagnostic_msgs",
        "ffmpeg_image_transport_msgs",
        "foxglove",
        "foxglove_msgs",
        "geometry_msgs",
        "nav_msgs",
        "rcl_interfaces",
        "rosgraph_msgs",
        "sensor_msgs",
        "std_msgs",
        "tf",
        "tf2_msgs",
        "trajectory_msgs",
        "visualization_msgs",
    ];
    let mut parts = name.split(['/', '.', ':']);
    let is_standard = parts.next().is_some_and(|package| PACKAGES.contains(&package));
    parts.next_back().filter(|_| is_standard).unwrap_or_default()
}

/// Counts the members of a schema as it is written out, since a few lines can describe billions.
#[derive(Default)]
struct Budget(usize);

impl Budget {
    fn spend(&mut self, name: &str, depth: usize) -> Result<(), String> {
        self.0 += 1;
        match self.0 > MAX_MEMBERS || depth > MAX_DEPTH {
            true => Err(format!(
                "its schema is too large: the limits are {MAX_MEMBERS} members and {MAX_DEPTH} levels"
            )),
            false => short(name).map(drop),
        }
    }
}

/// A name that is within the limit.
fn short(name: &str) -> Result<&str, String> {
    match name.len() > MAX_NAME {
        true => Err(format!("a name in its schema is over the limit of {MAX_NAME} bytes")),
        false => Ok(name),
    }
}
