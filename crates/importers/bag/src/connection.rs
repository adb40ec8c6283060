//! What a bag says of one publisher.

use ca3_messages::{Channel, Dialect, OverLimit, Pass, Schema, TopicId};

use crate::realsense;
use crate::record::fields;

pub(crate) struct Connection {
    topic: String,
    schema: Schema,
    metadata: Vec<(String, String)>,
}

impl Connection {
    /// `None` if it lacks its type or its definition.
    pub fn parse(topic: &str, header: &[u8]) -> Option<Self> {
        let (mut name, mut text, mut metadata) = (None, None, Vec::new());
        for (key, value) in fields(header) {
            let value = String::from_utf8_lossy(value).into_owned();
            match key {
                b"type" => name = Some(value),
                b"message_definition" => text = Some(value),
                b"topic" => {}
                _ => metadata.push((String::from_utf8_lossy(key).into_owned(), value)),
            }
        }
        let name = name?;
        let text = with_names_of_ros2(&name, &text?).into();
        Some(Self {
            topic: tidy(topic),
            schema: Schema { name, language: "ros1msg".into(), text },
            metadata,
        })
    }

    pub fn declare(&self, pass: &mut Pass<'_>) -> Result<Route, OverLimit> {
        let Self { topic, schema, metadata } = self;
        let channel =
            |schema| Channel { topic, encoding: "ros1", schema, metadata: metadata.clone() };
        if !realsense::is_camera(topic, schema) {
            return Ok(Route { declared: pass.topic(channel(schema))?, extended: None });
        }
        let extended = realsense::with_depth_units(schema);
        Ok(Route {
            declared: pass.topic_in(Dialect::RealSense, channel(schema))?,
            extended: Some(pass.topic_in(Dialect::RealSense, channel(&extended))?),
        })
    }
}

/// Where the messages of a connection go.
pub(crate) struct Route {
    declared: TopicId,
    /// For those with a member that their definition lacks.
    extended: Option<TopicId>,
}

impl Route {
    #[inline]
    pub fn topic(&self, data: &[u8]) -> TopicId {
        self.extended.filter(|_| realsense::has_depth_units(data)).unwrap_or(self.declared)
    }
}

/// ROS takes `/a//b/` for `/a/b`.
fn tidy(topic: &str) -> String {
    let parts: Vec<_> = topic.split('/').filter(|part| !part.is_empty()).collect();
    format!("{}{}", if topic.starts_with('/') { "/" } else { "" }, parts.join("/"))
}

/// ROS 2 writes the matrices `D`, `K`, `R` and `P` of a `CameraInfo` in lower case. The same message should have
/// the same fields in every kind of bag.
fn with_names_of_ros2<'a>(mut name: &'a str, definition: &'a str) -> String {
    let mut text = String::with_capacity(definition.len());
    for line in definition.split_inclusive('\n') {
        name = line.strip_prefix("MSG:").map_or(name, str::trim);
        let member = line.split('#').next().unwrap_or_default().trim_end();
        let is_matrix = name == "sensor_msgs/CameraInfo"
            && matches!(
                member.split_whitespace().collect::<Vec<_>>()[..],
                [_, "D" | "K" | "R" | "P"]
            );
        text += line;
        if is_matrix {
            let end = text.len() - line.len() + member.len();
            text[end - 1..end].make_ascii_lowercase();
        }
    }
    text
}
