//! The quality of service with which a topic is played.

use ca3_core::Stream;

use super::stated;
use crate::layout::QOS_KEY;

/// The words of each policy in the order of their numbers. Jazzy writes words, and every release reads numbers.
const POLICIES: [(&str, &[&str]); 4] = [
    ("history", &["system_default", "keep_last", "keep_all", "unknown"]),
    ("reliability", &["system_default", "reliable", "best_effort", "unknown", "best_available"]),
    ("durability", &["system_default", "transient_local", "volatile", "unknown", "best_available"]),
    (
        "liveliness",
        &[
            "system_default",
            "automatic",
            "manual_by_node",
            "manual_by_topic",
            "unknown",
            "best_available",
        ],
    ),
];

/// Reliable and transient local, so that those who subscribe late get the last message. A duration of zero is none.
pub(super) const LATCHED: &str = "- history: 1
  depth: 1
  reliability: 1
  durability: 1
  deadline:
    sec: 0
    nsec: 0
  lifespan:
    sec: 0
    nsec: 0
  liveliness: 1
  liveliness_lease_duration:
    sec: 0
    nsec: 0
  avoid_ros_namespace_conventions: false";

/// The metadata of the channel that a stream was recorded from.
pub(super) fn metadata(stream: &Stream) -> Vec<(String, String)> {
    let is_latched = stream.metadata.iter().any(|(key, value)| key == "latching" && value == "1");
    let profiles = stated(stream, QOS_KEY).or(is_latched.then_some(LATCHED)).unwrap_or_default();
    let profiles = profiles.lines().map(with_number).collect::<Vec<_>>().join("\n");
    let hash =
        stated(stream, "topic_type_hash").map(|hash| ("topic_type_hash".into(), hash.into()));
    [(QOS_KEY.into(), profiles)].into_iter().chain(hash).collect()
}

fn with_number(line: &str) -> String {
    let numbered = line.split_once(": ").and_then(|(key, word)| {
        let (_, words) = POLICIES.iter().find(|it| it.0 == key.trim_start_matches([' ', '-']))?;
        Some(format!("{key}: {}", words.iter().position(|known| *known == word.trim())?))
    });
    numbered.unwrap_or_else(|| line.to_owned())
}
