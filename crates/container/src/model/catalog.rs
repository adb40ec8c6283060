use std::collections::HashSet;

use super::{Adding, Clock, Field, Frame, Segment, Stream, SyncPair};
use crate::describe::describe_struct;
use crate::error::require;
use crate::{Error, Result};

/// Everything a recording declares: all but its samples and the bytes of its attachments.
///
/// The `add_` methods refuse what breaks a rule, and whatever is named must have been added before.
#[derive(Debug, Clone, PartialEq, Default)]
#[non_exhaustive]
pub struct Catalog {
    /// The clocks; the first is the reference.
    pub clocks: Vec<Clock>,
    /// The coordinate frames, parents first.
    pub frames: Vec<Frame>,
    /// The streams. A stream is addressed by its position here.
    pub streams: Vec<Stream>,
    /// Ordered key-value pairs. Keys may repeat.
    pub metadata: Vec<(String, String)>,
    /// The named blobs.
    pub attachments: Vec<Attachment>,
}
describe_struct!(Catalog { clocks, frames, streams, metadata, attachments });

impl Catalog {
    /// The position of a stream.
    pub fn stream_index(&self, name: &str) -> Option<usize> {
        self.streams.iter().position(|stream| stream.name == name)
    }

    /// The stream at a position.
    pub fn stream(&self, index: usize) -> Result<&Stream> {
        self.streams
            .get(index)
            .ok_or_else(|| Error::Invalid(format!("there is no stream number {index}")))
    }

    /// A clock by name.
    pub fn clock(&self, name: &str) -> Option<&Clock> {
        self.clocks.iter().find(|clock| clock.name == name)
    }

    /// The reference clock. Only a recording without streams may lack one.
    pub fn reference_clock(&self) -> Option<&Clock> {
        self.clocks.first()
    }

    /// A coordinate frame by name.
    pub fn frame(&self, name: &str) -> Option<&Frame> {
        self.frames.iter().find(|frame| frame.name == name)
    }

    /// The first value under a metadata key.
    pub fn metadata_value(&self, key: &str) -> Option<&str> {
        self.metadata.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    /// Adds a clock.
    pub fn add_clock(&mut self, clock: Clock) -> Result<()> {
        self.adding().clock(clock)
    }

    /// Adds evidence to a clock.
    pub fn add_sync_pairs(&mut self, clock: &str, pairs: &[SyncPair]) -> Result<()> {
        let found = self.clocks.iter_mut().find(|known| known.name == clock);
        let found =
            found.ok_or_else(|| Error::Invalid(format!("the clock {clock:?} is not declared")))?;
        found.check_pairs(pairs).map_err(|error| error.within(format_args!("clock {clock:?}")))?;
        found.pairs.extend_from_slice(pairs);
        Ok(())
    }

    /// Adds a coordinate frame.
    pub fn add_frame(&mut self, frame: Frame) -> Result<()> {
        self.adding().frame(frame)
    }

    /// Adds a stream and returns its position.
    pub fn add_stream(&mut self, stream: Stream) -> Result<usize> {
        self.adding().stream(stream)
    }

    /// Adds a clock reset to a stream. A second one at the same sample replaces the first.
    pub fn add_segment(&mut self, stream: usize, segment: Segment) -> Result<()> {
        let Stream { name, segments, .. } = self.stream(stream)?;
        let in_order = segments.last().is_none_or(|last| last.first_sample <= segment.first_sample);
        require!(in_order, "stream {name:?}: segments are not in sample order");
        let segments = &mut self.streams[stream].segments;
        segments.pop_if(|last| last.first_sample == segment.first_sample);
        segments.push(segment);
        Ok(())
    }

    /// Adds an attachment's description.
    pub fn add_attachment(&mut self, attachment: Attachment) -> Result<()> {
        self.adding().attachment(attachment)
    }

    /// Applies every rule to a catalog that was not built by the `add_` methods.
    pub fn checked(self) -> Result<Self> {
        let mut checked = Self { metadata: self.metadata, ..Self::default() };
        let mut adding = Adding { catalog: &mut checked, names: Some(&mut HashSet::new()) };
        self.clocks.into_iter().try_for_each(|clock| adding.clock(clock))?;
        self.frames.into_iter().try_for_each(|frame| adding.frame(frame))?;
        self.streams.into_iter().try_for_each(|stream| adding.stream(stream).map(drop))?;
        self.attachments.into_iter().try_for_each(|attachment| adding.attachment(attachment))?;
        Ok(checked)
    }

    fn adding(&mut self) -> Adding<'_> {
        Adding { catalog: self, names: None }
    }
}

impl Stream {
    /// Its fields, and the members of the structs inside them.
    pub fn all_fields(&self) -> Vec<&Field> {
        let mut fields: Vec<_> = self.fields.iter().collect();
        let mut next = 0;
        while let Some(&field) = fields.get(next) {
            fields.extend(field.ty.members());
            next += 1;
        }
        fields
    }
}

/// A named blob that belongs to the recording or to one stream.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attachment {
    /// Any text, distinct among its owner's attachments. It is never used as a path.
    pub name: String,
    /// Its media type, or empty.
    pub media_type: String,
    /// The stream that owns it, or `None` for the recording.
    pub stream: Option<String>,
}
describe_struct!(Attachment { name, media_type, stream });

impl Attachment {
    /// An attachment of the recording.
    pub fn new(name: impl Into<String>, media_type: impl Into<String>) -> Self {
        Self { name: name.into(), media_type: media_type.into(), stream: None }
    }
}
