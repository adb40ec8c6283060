//! Finds cameras whose videos differ in kind from one recording to another.

use std::collections::BTreeMap;

use ca3_format::{Result, View};
use ca3_media::{Demands, VideoOptions, clip_format, has_aligned_video};

/// The codec and the pixel format of each camera's videos, by stream.
pub(crate) type Formats = BTreeMap<String, String>;

pub(crate) fn formats(view: &View, demands: Demands, options: &VideoOptions) -> Result<Formats> {
    let recording = view.recording;
    let streams = recording.catalog().streams.iter().enumerate();
    streams
        .filter(|&(at, stream)| has_aligned_video(stream) && recording.sample_count(at) > 0)
        .map(|(at, stream)| {
            Ok((stream.name.clone(), clip_format(recording, at, demands, options)?))
        })
        .collect()
}

/// For each camera, its formats with the first recording that has each.
#[derive(Default)]
pub(crate) struct Seen<'a>(BTreeMap<String, Vec<(String, &'a str)>>);

impl<'a> Seen<'a> {
    pub(crate) fn add(&mut self, recording: &'a str, formats: Formats) {
        for (camera, format) in formats {
            let seen = self.0.entry(camera).or_default();
            if seen.iter().all(|(known, _)| *known != format) {
                seen.push((format, recording));
            }
        }
    }

    pub(crate) fn warnings(self) -> impl Iterator<Item = String> {
        self.0.into_iter().filter(|(_, seen)| seen.len() > 1).map(|(camera, seen)| {
            let kinds: Vec<_> = seen.iter().map(|(it, name)| format!("{it} in {name:?}")).collect();
            format!(
                "the videos of {camera:?} are {}. LeRobot loads them, but info.json names only the first \
                 kind, and its merge tool cannot join them; --video encode makes them alike",
                kinds.join(", and ")
            )
        })
    }
}
