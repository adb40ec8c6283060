//! What a model sees: the part of an export that is derived, and that verification derives again.

use ca3_core::{Kind, Recording};
use ca3_recipe::Recipe;
use ca3_timesync::Alignment;

use crate::{Names, Source};

/// A recording as a target shows it: rows, of which each has one value of every signal and one frame of every
/// camera. Streams are numbered by its own catalog, which need not be that of the source.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct View<'a> {
    /// The recording's safe name.
    pub name: &'a str,
    /// The streams that are shown.
    pub recording: &'a dyn Recording,
    /// Their rows, and the episodes.
    pub alignment: &'a Alignment,
    /// The safe names of those streams and their columns.
    pub names: &'a Names,
    /// What it is derived from.
    pub source: Source<'a>,
}

impl<'a> View<'a> {
    /// What a recipe makes of a source.
    pub fn of(source: Source<'a>, _recipe: &Recipe) -> Self {
        let Source { name, recording, alignment, names } = source;
        Self { name, recording, alignment, names, source }
    }

    /// The signals, which have an aligned view, in the order of their names.
    pub fn signals(&self) -> Vec<usize> {
        let streams = &self.recording.catalog().streams;
        let mut signals: Vec<_> =
            (0..streams.len()).filter(|&stream| streams[stream].kind == Kind::Signal).collect();
        signals.sort_by_key(|&stream| &streams[stream].name);
        signals
    }

    /// The cameras that have a picture to show, in the order of their names.
    pub fn cameras(&self) -> Vec<usize> {
        let streams = &self.recording.catalog().streams;
        let is_shown = |&index: &usize| {
            ca3_media::has_aligned_video(&streams[index])
                && !self.alignment.shown_frames(index).is_empty()
        };
        let mut cameras: Vec<_> = (0..streams.len()).filter(is_shown).collect();
        cameras.sort_by_key(|&index| &streams[index].name);
        cameras
    }
}
