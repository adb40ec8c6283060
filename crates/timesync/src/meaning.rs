//! What a stream's name and message type say about it.

use ca3_core::{Batch, Field, Kind, Scalar, Stream, Type, arrays};

use crate::Result;

const COMMAND_WORDS: [&str; 6] = ["cmd", "command", "commands", "goal", "setpoint", "setpoints"];
const COMMAND_TYPES: [&str; 7] = [
    "AckermannDrive",
    "AckermannDriveStamped",
    "GripperCommand",
    "JointJog",
    "JointTrajectory",
    "JointTrajectoryPoint",
    "Joy",
];
const MOTION_WORDS: [&str; 7] = ["gnss", "gps", "imu", "lidar", "navsat", "odom", "odometry"];
const MOTION_TYPES: [&str; 9] = [
    "GPSFix",
    "Imu",
    "LaserScan",
    "LocationFix",
    "MagneticField",
    "NavSatFix",
    "Odometry",
    "Range",
    "WrenchStamped",
];
/// A field of ranges, and those of its least and its greatest value, in `LaserScan` and in `Range`.
const RANGES: [[&str; 3]; 2] =
    [["ranges", "range_min", "range_max"], ["range", "min_range", "max_range"]];

/// Whether a name has one of some lower-case words, between characters that are no letters.
pub(crate) fn has_word(name: &str, words: &[&str]) -> bool {
    let mut own = name.split(|character: char| !character.is_alphabetic());
    own.any(|own| words.iter().any(|word| own.eq_ignore_ascii_case(word)))
}

/// The name of a stream's message type, without its package.
pub fn message_type(stream: &Stream) -> &str {
    let named = stream.metadata.iter().find(|(key, _)| key == "type");
    named.and_then(|(_, name)| name.rsplit(['/', '.', ':']).next()).unwrap_or_default()
}

/// Whether a signal says by itself that it holds commands.
pub fn is_command(stream: &Stream) -> bool {
    // "Action" is also a word for cameras, potentials and muscles.
    let last = stream.name.rsplit('/').next().unwrap_or_default();
    matches!(last.split('.').next(), Some("action" | "actions" | "base_action"))
        || has_word(&stream.name, &COMMAND_WORDS)
        || COMMAND_TYPES.contains(&message_type(stream))
}

/// Whether a signal holds nothing but flags and words, which are true from their time on.
pub(crate) fn is_switch(stream: &Stream) -> bool {
    stream.fields.iter().all(|field| field.ty == Type::Text || field.ty == Scalar::Bool.into())
}

/// Whether a signal measures something that moves, so that a reading soon goes stale.
pub(crate) fn measures_motion(stream: &Stream) -> bool {
    stream.kind == Kind::Signal
        && (has_word(&stream.name, &MOTION_WORDS) || MOTION_TYPES.contains(&message_type(stream)))
}

pub(crate) fn is_range(field: &Field) -> bool {
    RANGES.iter().any(|names| names[0] == field.name)
}

/// Replaces the infinities of a range sensor by its limits, for a target that holds only finite numbers.
/// In REP 117, +inf is no return and -inf is an object too close to measure.
///
/// `numbers` are the physical values of field `at` in a batch of `fields`. Returns whether any changed.
pub fn limit_ranges(
    fields: &[Field],
    batch: &Batch,
    at: usize,
    numbers: &mut [f64],
) -> Result<bool> {
    let limits = |name: &str| {
        let index = fields.iter().position(|it| it.name == name && it.ty.scalar().is_some())?;
        Some(arrays::physical_numbers(&fields[index], batch.values.get(index)?))
    };
    let names = RANGES.iter().find(|names| names[0] == fields[at].name);
    let both = names.and_then(|[_, least, greatest]| limits(least).zip(limits(greatest)));
    let Some((least, greatest)) = both else { return Ok(false) };
    let (least, greatest) = (least?, greatest?);
    let per_sample = (numbers.len() / least.len().max(1)).max(1);
    let mut changed = false;
    for ((ranges, least), greatest) in numbers.chunks_mut(per_sample).zip(least).zip(greatest) {
        // A ranger with one fixed distance has nothing but the two infinities to tell.
        let close = if least < greatest { least } else { 0.0 };
        for range in ranges.iter_mut().filter(|range| range.is_infinite() && greatest > 0.0) {
            *range = if *range > 0.0 { greatest } else { close };
            changed = true;
        }
    }
    Ok(changed)
}
