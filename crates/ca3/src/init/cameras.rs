//! Short names for cameras and signals.

use std::collections::HashSet;

use super::words::is_among;

/// What says only that a stream holds pictures, or how they are sent.
const OF_ANY_CAMERA: &str = "cam camera cameras color colour compressed compresseddepth data ffmpeg h264 h265 \
                             image images img obs observation observations raw rect rgb video";
/// A camera's name names a folder.
const MOST_CHARACTERS: usize = 40;

fn pieces(name: &str) -> impl DoubleEndedIterator<Item = &str> {
    name.split(|letter: char| !letter.is_alphanumeric()).filter(|piece| !piece.is_empty())
}

/// Letters, digits and `_`.
pub(super) fn plain(name: &str) -> String {
    Vec::from_iter(pieces(name))
        .join("_")
        .replace("_is_pad", "_ispad")
        .chars()
        .take(MOST_CHARACTERS)
        .collect()
}

/// A name that someone chose for a dataset stays, and a topic or a path keeps what tells it from others.
pub(super) fn short(name: &str) -> String {
    let chosen = name.strip_prefix("observation.images.");
    let tells = |piece: &&str| !is_among(&piece.to_lowercase(), OF_ANY_CAMERA);
    let mut kept: Vec<_> = pieces(chosen.unwrap_or(name)).collect();
    match (chosen, name.contains(['/', '.'])) {
        (Some(_), _) => {}
        (None, true) => kept.retain(tells),
        (None, false) => {
            kept.truncate(kept.iter().rposition(tells).map_or(kept.len(), |last| last + 1))
        }
    }
    kept.dedup();
    match plain(&kept.join("_")) {
        short if short.chars().all(|letter| letter.is_ascii_digit()) => format!("camera{short}"),
        short => short,
    }
}

/// Hands out features' names that differ even on a file system that ignores case.
#[derive(Default)]
pub(super) struct Taken(HashSet<String>);

impl Taken {
    pub fn claim(&mut self, name: &str) -> String {
        let numbered = (2..).map(|number| format!("{name}_{number}"));
        let mut candidates = [name.to_owned()].into_iter().chain(numbered);
        candidates.find(|candidate| self.0.insert(candidate.to_lowercase())).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_keeps_what_tells_its_camera_from_others() {
        for (name, expected) in [
            ("/cam_wrist/image_raw/compressed", "wrist"),
            ("/camera/camera/color/image_raw", "camera"),
            ("/zed/zed/left/image_rect_color", "zed_left"),
            ("/camera_2/image", "camera2"),
            ("observation.images.cam_high", "cam_high"),
            ("cam_left_wrist", "cam_left_wrist"),
            ("agentview_rgb", "agentview"),
            ("image", "image"),
            ("../..", "camera"),
        ] {
            assert_eq!(short(name), expected);
        }
    }
}
