//! The metadata in which a recording remembers that it came from LeRobot.

use ca3_core::Stream;

/// On a stream: the feature that it was.
pub(crate) const FEATURE: &str = "lerobot.feature";
/// On a camera: what its `info` said about depth, as JSON.
pub(crate) const INFO: &str = "lerobot.info";
/// On a stream: its entry in `modality.json`, as JSON.
pub(crate) const MODALITY: &str = "lerobot.modality";
/// On a stream of task numbers, followed by a number: that task.
pub(crate) const TASK_PREFIX: &str = "lerobot.task.";
/// On the recording, once for each field: what `--state` was.
pub(crate) const STATE: &str = "lerobot.state";
/// The same for `--action`.
pub(crate) const ACTION: &str = "lerobot.action";
/// On the recording, followed by a key: what else the list of episodes said.
pub(crate) const EPISODE_PREFIX: &str = "lerobot.episode.";
/// On the recording: the robot.
pub(crate) const ROBOT_TYPE: &str = "robot_type";
/// The name of the recording's metadata, of a text signal and of a field, that gives the task.
pub(crate) const TASK: &str = "task";

pub(crate) fn value<'a>(stream: &'a Stream, key: &str) -> Option<&'a str> {
    stream.metadata.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
}

/// The tasks that a stream's values stand for.
pub(crate) fn tasks(stream: &Stream) -> impl Iterator<Item = (i64, &str)> {
    (stream.metadata.iter()).filter_map(|(key, task)| {
        Some((key.strip_prefix(TASK_PREFIX)?.parse().ok()?, task.as_str()))
    })
}
