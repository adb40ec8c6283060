//! Messages of the standard types, member by member.

use ca3_core::{Field, Scalar, Transform, Type};
use ca3_format::{Error, Result};
use ca3_messages::known::{self, Distribution};
use ca3_messages::{Ros2Type, Schema};

use super::{Planner, qos, stated};
use crate::layout::values::{push_sized, push_zero};
use crate::layout::{Channel, Fill, Piece, QOS_KEY};

pub(super) const COMPRESSED_IMAGE: &str = "sensor_msgs/msg/CompressedImage";
pub(super) const COMPRESSED_VIDEO: &str = "foxglove_msgs/msg/CompressedVideo";
const TRANSFORMS: &str = "tf2_msgs/msg/TFMessage";

/// The types of pictures that do not come with ROS.
const PICTURE_TYPES: [(&str, &str); 4] = [
    (
        COMPRESSED_VIDEO,
        "builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\nstring format\n",
    ),
    (
        "foxglove_msgs/msg/CompressedImage",
        "builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\nstring format\n",
    ),
    (
        "foxglove_msgs/msg/RawImage",
        "builtin_interfaces/Time timestamp\nstring frame_id\nuint32 width\nuint32 height\nstring encoding\n\
         uint32 step\nuint8[] data\n",
    ),
    (
        "ffmpeg_image_transport_msgs/msg/FFMPEGPacket",
        "std_msgs/Header header\nint32 width\nint32 height\nstring encoding\nuint64 pts\nuint8 flags\n\
         bool is_bigendian\nuint8[] data\n",
    ),
];

/// A standard type, by its name in ROS 1 or ROS 2.
pub(super) fn schema(name: &str) -> Option<Schema> {
    let name =
        if name.matches('/').count() == 1 { name.replace('/', "/msg/") } else { name.into() };
    match PICTURE_TYPES.iter().find(|(known, _)| *known == name) {
        Some((name, text)) => known::schema_with(name, text, Distribution::Jazzy),
        None => known::schema(&name, Distribution::Jazzy),
    }
}

fn standard_type(name: &str) -> Result<Ros2Type> {
    let ty = schema(name).and_then(|schema| Ros2Type::new(&schema).ok());
    ty.ok_or_else(|| Error::Unfit(format!("the type {name} is not known")))
}

pub(super) fn text(text: &str) -> Fill {
    let mut value = Vec::new();
    push_sized(text.as_bytes(), &mut value);
    Fill::Constant(value)
}

pub(super) fn whole(number: u32) -> Fill {
    Fill::Constant(number.to_le_bytes().into())
}

pub(super) fn floats(numbers: &[f64]) -> Fill {
    Fill::Constant(numbers.iter().flat_map(|number| number.to_le_bytes()).collect())
}

pub(super) fn zero(ty: &Type) -> Fill {
    let mut value = Vec::new();
    push_zero(ty, &mut value);
    Fill::Constant(value)
}

/// A channel of a standard type. Members for which `fill` has nothing are zero, but for the stamp and the frame.
pub(super) fn channel(
    topic: String,
    name: &str,
    frame: &str,
    mut fill: impl FnMut(&str) -> Option<Fill>,
) -> Result<Channel> {
    let ty = standard_type(name)?;
    let piece = |Field { name, ty, .. }: Field| {
        let fill = fill(&name).unwrap_or_else(|| match name.as_str() {
            "header.stamp" | "timestamp" => Fill::Stamp,
            "header.frame_id" | "frame_id" => text(frame),
            _ => zero(&ty),
        });
        Piece { ty, fill }
    };
    let pieces = ty.fields().into_iter().map(piece).collect();
    Ok(Channel { topic, pieces, schema: ty.schema().clone(), ..Channel::default() })
}

/// A channel whose messages list transforms, each as its parent, its child, its translation and its rotation.
pub(super) fn transforms(topic: &str, links: Vec<(&str, &str, [Fill; 2])>) -> Result<Channel> {
    let vector = |length| Type::array(&[length], Scalar::F64);
    let mut pieces = vec![Piece { ty: Scalar::U32.into(), fill: whole(links.len() as u32) }];
    for (parent, child, [translation, rotation]) in links {
        let types = [Scalar::I64.into(), Type::Text, Type::Text, vector(3), vector(4)];
        let fills = [Fill::Stamp, text(parent), text(child), translation, rotation];
        pieces.extend(types.into_iter().zip(fills).map(|(ty, fill)| Piece { ty, fill }));
    }
    let schema = standard_type(TRANSFORMS)?.schema().clone();
    Ok(Channel { topic: topic.into(), pieces, schema, ..Channel::default() })
}

impl Planner<'_> {
    /// The frames that do not move, unless the recording has the messages that placed them.
    pub(super) fn fixed_transforms(&self) -> Result<Option<Channel>> {
        let is_recorded = |stream| {
            stated(stream, "topic").is_some_and(|it| it.ends_with("tf_static"))
                && super::recorded::origin(stream).is_some()
        };
        let mut frames: Vec<_> = self.catalog.frames.iter().collect();
        frames.sort_by_key(|frame| &frame.name);
        let links = frames.into_iter().filter_map(|frame| {
            let Transform { translation, rotation } = frame.transform?;
            Some((
                frame.parent.as_deref()?,
                frame.name.as_str(),
                [floats(&translation), floats(&rotation)],
            ))
        });
        let links: Vec<_> = links.collect();
        if links.is_empty() || self.catalog.streams.iter().any(is_recorded) {
            return Ok(None);
        }
        let metadata = vec![(QOS_KEY.into(), qos::LATCHED.into())];
        Ok(Some(Channel { is_view: true, metadata, ..transforms("/tf_static", links)? }))
    }
}
