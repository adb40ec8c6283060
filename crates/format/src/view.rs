//! What a model sees: the part of an export that is derived, and that verification derives again.

use ca3_core::{Kind, Recording};
use ca3_recipe::{Applied, Episode, Feature, Recipe, Shown};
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
    shown: Option<&'a Shown<'a>>,
}

impl<'a> View<'a> {
    #[doc(hidden)]
    pub fn of(source: Source<'a>, _empty: &Recipe) -> Self {
        Self::whole(source)
    }

    /// The view without a recipe, which shows every stream as it was recorded.
    pub(crate) fn whole(source: Source<'a>) -> Self {
        let Source { name, recording, alignment, names } = source;
        Self { name, recording, alignment, names, source, shown: None }
    }

    pub(crate) fn shaped(source: Source<'a>, shown: &'a Shown<'a>, names: &'a Names) -> Self {
        let (name, alignment) = (source.name, shown.alignment());
        Self { name, recording: shown, alignment, names, source, shown: Some(shown) }
    }

    /// The safe name of a field's column among those of all signals. A recipe's feature has just its own.
    pub fn column(&self, stream: usize, field: usize) -> String {
        let (name, field) = (&self.names.streams[stream], &self.names.fields[stream][field]);
        if self.is_named(stream) { name.clone() } else { format!("{name}.{field}") }
    }

    /// Whether a stream is a recipe's feature, whose name a target must leave as it is.
    pub fn is_named(&self, stream: usize) -> bool {
        self.shown.is_some_and(|shown| shown.is_named(stream))
    }

    /// What the recipe makes of the source, if there is one.
    #[doc(hidden)]
    pub fn shown(&self) -> Option<&'a Shown<'a>> {
        self.shown
    }

    /// The recipe's decisions.
    #[doc(hidden)]
    pub fn applied(&self) -> Option<&'a Applied> {
        self.shown.map(Shown::applied)
    }

    /// The feature of numbers that a stream is.
    #[doc(hidden)]
    pub fn feature(&self, stream: usize) -> Option<&'a Feature> {
        self.shown?.feature(stream)
    }

    /// What the recipe says of one of [`Alignment::episodes`].
    #[doc(hidden)]
    pub fn episode(&self, number: usize) -> Option<&'a Episode> {
        self.shown?.episodes().get(number)
    }

    /// The stream of the source whose samples a stream has. `None` for one that is computed.
    #[doc(hidden)]
    pub fn source_of(&self, stream: usize) -> Option<usize> {
        self.shown.map_or(Some(stream), |shown| shown.source_of(stream))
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
