use super::{Clock, Field, Frame, Segment, Stream, SyncPair};
use crate::describe::describe_struct;
use crate::error::{check_limit, require};
use crate::{Error, Result, limits};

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
        check_limit("clocks", self.clocks.len() + 1, limits::CATALOG_ENTRIES)?;
        let check = || {
            require!(
                !clock.name.is_empty() && self.clock(&clock.name).is_none(),
                "its name is empty or taken"
            );
            require!(
                clock.is_reference == self.clocks.is_empty(),
                "the first clock, and no other, is the reference"
            );
            self.check_clock_known(clock.against.as_ref())?;
            clock.check()
        };
        check().map_err(|error| error.within(format_args!("clock {:?}", clock.name)))?;
        self.clocks.push(clock);
        Ok(())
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
        check_limit("coordinate frames", self.frames.len() + 1, limits::CATALOG_ENTRIES)?;
        let check = || {
            require!(
                !frame.name.is_empty() && self.frame(&frame.name).is_none(),
                "its name is empty or taken"
            );
            self.check_frame_known(frame.parent.as_ref())?;
            frame.check()
        };
        check().map_err(|error| error.within(format_args!("frame {:?}", frame.name)))?;
        self.frames.push(frame);
        Ok(())
    }

    /// Adds a stream and returns its position.
    pub fn add_stream(&mut self, mut stream: Stream) -> Result<usize> {
        check_limit("streams", self.streams.len() + 1, limits::STREAMS)?;
        stream.name_standard_reasons();
        let check = || {
            require!(
                !stream.name.is_empty() && self.stream_index(&stream.name).is_none(),
                "its name is empty or taken"
            );
            stream.check()?;
            self.check_clock_known(Some(&stream.clock))?;
            stream
                .times
                .iter()
                .try_for_each(|column| self.check_clock_known(column.clock.as_ref()))?;
            stream
                .all_fields()
                .iter()
                .try_for_each(|field| self.check_frame_known(field.frame.as_ref()))
        };
        check().map_err(|error| error.within(format_args!("stream {:?}", stream.name)))?;
        self.streams.push(stream);
        Ok(self.streams.len() - 1)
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
        check_limit("attachments", self.attachments.len() + 1, limits::CATALOG_ENTRIES)?;
        let Attachment { name, stream, .. } = &attachment;
        let taken =
            self.attachments.iter().any(|other| (&other.name, &other.stream) == (name, stream));
        require!(!name.is_empty() && !taken, "attachment {name:?}: its name is empty or taken");
        if let Some(stream) = stream {
            require!(
                self.stream_index(stream).is_some(),
                "attachment {name:?}: the stream {stream:?} is not declared"
            );
        }
        self.attachments.push(attachment);
        Ok(())
    }

    /// Applies every rule to a catalog that was not built by the `add_` methods.
    pub fn checked(self) -> Result<Self> {
        let mut checked = Self { metadata: self.metadata, ..Self::default() };
        self.clocks.into_iter().try_for_each(|clock| checked.add_clock(clock))?;
        self.frames.into_iter().try_for_each(|frame| checked.add_frame(frame))?;
        self.streams.into_iter().try_for_each(|stream| checked.add_stream(stream).map(drop))?;
        self.attachments
            .into_iter()
            .try_for_each(|attachment| checked.add_attachment(attachment))?;
        Ok(checked)
    }

    fn check_clock_known(&self, name: Option<&String>) -> Result<()> {
        let Some(name) = name else { return Ok(()) };
        require!(self.clock(name).is_some(), "the clock {name:?} is not declared");
        Ok(())
    }

    fn check_frame_known(&self, name: Option<&String>) -> Result<()> {
        let Some(name) = name else { return Ok(()) };
        require!(self.frame(name).is_some(), "the frame {name:?} is not declared");
        Ok(())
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
