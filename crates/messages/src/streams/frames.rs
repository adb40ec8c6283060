//! The tree of coordinate frames.

use std::collections::BTreeMap;

use ca3_core::{Direction, Frame, Handedness, Sink, Transform};
use ca3_format::Result;

use crate::decode::packed;

/// The fields in which a message names its frame.
pub(super) const FRAME_FIELDS: &[&str] = &["header.frame_id", "frame_id"];

/// The frame that a text names. TF ignores a leading slash.
pub(super) fn name(cell: &[u8]) -> &str {
    packed::text(cell).trim_start_matches('/')
}

/// How a frame lies in its parent.
pub(super) enum Place {
    Fixed(Transform),
    Stream(String),
}

#[derive(Default)]
pub(super) struct FrameTree(BTreeMap<String, Frame>);

impl FrameTree {
    pub fn mention(&mut self, name: &str) {
        if !name.is_empty() && !self.0.contains_key(name) {
            use Direction::{Down, Forward, Left, Right, Up};
            let mut frame = Frame::new(name, Handedness::Right);
            // REP 103 and REP 105 fix the axes of these, and of no others.
            frame.axes = match name {
                _ if name.ends_with("_optical_frame") || name.ends_with("_optical") => {
                    Some([Right, Down, Forward])
                }
                "base_link" => Some([Forward, Left, Up]),
                _ => None,
            };
            self.0.insert(name.to_owned(), frame);
        }
    }

    /// Gives a frame its parent, unless it has one or that would make a loop.
    pub fn place(&mut self, child: &str, parent: &str, place: Place) -> bool {
        self.mention(child);
        self.mention(parent);
        let is_loop = self.lineage(parent).any(|frame| frame.name == child);
        let is_free = |frame: &&mut Frame| frame.parent.is_none() && !is_loop && !parent.is_empty();
        let Some(frame) = self.0.get_mut(child).filter(is_free) else { return false };
        frame.parent = Some(parent.to_owned());
        match place {
            Place::Fixed(transform) => frame.transform = Some(transform),
            Place::Stream(stream) => frame.pose_stream = Some(stream),
        }
        true
    }

    /// A frame and those above it.
    fn lineage(&self, name: &str) -> impl Iterator<Item = &Frame> {
        std::iter::successors(self.0.get(name), |frame| self.0.get(frame.parent.as_ref()?))
    }

    /// Declares the frames, parents first.
    pub fn declare(&self, sink: &mut dyn Sink) -> Result<()> {
        let mut frames: Vec<_> = self.0.values().collect();
        frames.sort_by_cached_key(|frame| self.lineage(&frame.name).count());
        Ok(frames.into_iter().try_for_each(|frame| sink.add_frame(frame.clone()))?)
    }
}
