//! `metadata.yaml`, which makes the recording's folder a bag. Version 5 is Humble's, and later releases read it.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use crate::layout::{Layout, QOS_KEY};

/// `counts` has the messages of each channel.
pub(super) fn of(file: &str, layout: &Layout, counts: &[u64], (first, last): (u64, u64)) -> String {
    let mut topics = BTreeMap::new();
    for ((_, channel), count) in layout.channels().zip(counts) {
        let qos = channel.metadata.iter().find(|(key, _)| key == QOS_KEY).map_or("", |it| &it.1);
        topics.entry((&channel.topic, &channel.schema.name)).or_insert((qos, 0)).1 += count;
    }
    // A JSON string is a YAML string.
    let quoted = |text: &str| Json::from(text).to_string();
    let topics = topics.into_iter().map(|((topic, ty), (qos, count))| {
        let [topic, ty, qos] = [topic, ty, qos].map(quoted);
        format!(
            "
    - topic_metadata:
        name: {topic}
        type: {ty}
        serialization_format: cdr
        offered_qos_profiles: {qos}
      message_count: {count}"
        )
    });
    let topics =
        Some(topics.collect::<String>()).filter(|it| !it.is_empty()).unwrap_or(" []".into());
    let (file, duration, count) = (quoted(file), last - first, counts.iter().sum::<u64>());
    format!(
        "rosbag2_bagfile_information:
  version: 5
  storage_identifier: mcap
  duration:
    nanoseconds: {duration}
  starting_time:
    nanoseconds_since_epoch: {first}
  message_count: {count}
  topics_with_message_count:{topics}
  compression_format: \"\"
  compression_mode: \"\"
  relative_file_paths:
    - {file}
  files:
    - path: {file}
      starting_time:
        nanoseconds_since_epoch: {first}
      duration:
        nanoseconds: {duration}
      message_count: {count}
"
    )
}
