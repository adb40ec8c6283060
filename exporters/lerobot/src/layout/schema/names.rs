//! Feature names that LeRobot accepts.

use std::collections::HashSet;

pub(crate) const STATE: &str = "observation.state";
pub(crate) const ACTION: &str = "action";
pub(crate) const CAMERA_PREFIX: &str = "observation.images.";
/// The columns that LeRobot computes for every row.
pub(crate) const STANDARD: [&str; 5] =
    ["timestamp", "frame_index", "episode_index", "index", "task_index"];

pub(crate) const OWN_PREFIX: &str = "ca3.";
pub(crate) const ROW: &str = "ca3.row";
pub(crate) const ROW_TIME: &str = "ca3.row_time_ns";
pub(crate) const TIME_PREFIX: &str = "ca3.time_ns.";
pub(crate) const INDEX_PREFIX: &str = "ca3.index.";
pub(crate) const VALID_PREFIX: &str = "ca3.valid.";

/// A camera's feature names a folder, so it must stay well under 255 bytes.
const MOST_BYTES: usize = 160;

/// Keeps letters, digits, `_`, `-` and inner dots. Any run of other characters becomes one `_`.
pub(crate) fn clean(name: &str) -> String {
    let is_plain = |letter: char| letter.is_alphanumeric() || "_-.".contains(letter);
    let words: Vec<_> =
        name.split(|letter| !is_plain(letter)).filter(|word| !word.is_empty()).collect();
    let mut cleaned = words.join("_");
    while cleaned.len() > MOST_BYTES {
        cleaned.pop();
    }
    match cleaned.trim_matches('.').replace("_is_pad", "_ispad") {
        empty if empty.is_empty() => "stream".into(),
        cleaned => cleaned,
    }
}

/// LeRobot takes any feature with `image` in its name for a camera.
pub(super) fn not_a_camera(name: &str) -> String {
    name.replace("image", "img")
}

/// Whether a signal's name already says what it is to LeRobot.
pub(super) fn is_feature(name: &str) -> bool {
    let prefixes = ["observation.", "action.", "next.", "annotation."];
    name == ACTION || prefixes.iter().any(|prefix| name.starts_with(prefix))
}

/// Hands out names that differ even on a file system that ignores case.
#[derive(Default)]
pub(crate) struct Distinct(HashSet<String>);

impl Distinct {
    /// Feature names, without those that LeRobot keeps for itself.
    pub(super) fn features() -> Self {
        let reserved = ["task", "subtask", "language_persistent", "language_events"];
        Self(STANDARD.iter().chain(&reserved).map(|&name| name.to_owned()).collect())
    }

    /// The name, or failing that the first free one of `name_2`, `name_3`, ...
    pub(crate) fn take(&mut self, name: &str) -> String {
        let (mut candidate, mut number) = (name.to_owned(), 1);
        while !self.0.insert(candidate.to_lowercase()) {
            number += 1;
            candidate = format!("{name}_{number}");
        }
        candidate
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_become_legal_and_stay_readable() {
        let names =
            ["/camera/image_raw", "left eye (raw)", "../..", "眼", "{0}", "a/is/pad", "a.b-c"];
        let cleaned = ["camera_image_raw", "left_eye_raw", "_", "眼", "0", "a_ispad", "a.b-c"];
        assert_eq!(names.map(clean), cleaned);
        assert_eq!(clean("/"), "stream");
    }

    #[test]
    fn names_stay_distinct() {
        let mut names = Distinct::features();
        assert_eq!(
            ["a", "A", "a_2", "index"].map(|n| names.take(n)),
            ["a", "A_2", "a_2_2", "index_2"]
        );
    }
}
