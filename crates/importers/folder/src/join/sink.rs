//! Two writers of one recording: first the capture, then the base, whose clocks and frames are declared before both.

use ca3_core::{Attachment, Batch, Catalog, Clock, Error, Frame, Result, Sink, Stream, SyncPair};
use ca3_format::Notes;
use ca3_ingest::first_few;

use super::Base;
use super::clocks::Relation;
use crate::clocks::REFERENCE;

/// Takes a capture, and puts its reference clock among the base's.
pub(super) struct Joining<'a> {
    sink: &'a mut dyn Sink,
    base: Base<'a>,
    relation: Option<Relation>,
    /// The streams on the capture's reference clock.
    on_reference: Vec<String>,
}

/// Takes the base, but for the clocks and frames that are declared already.
pub(super) struct Completing<'a>(pub &'a mut dyn Sink);

macro_rules! pass_on {
    ($sink:tt) => {
        fn declared(&self) -> &Catalog {
            self.$sink.declared()
        }

        fn add_sync_pairs(&mut self, clock: &str, pairs: &[SyncPair]) -> Result<()> {
            self.$sink.add_sync_pairs(clock, pairs)
        }

        fn append(&mut self, stream: usize, batch: &Batch) -> Result<()> {
            self.$sink.append(stream, batch)
        }

        fn start_segment(&mut self, stream: usize, number: u32) -> Result<()> {
            self.$sink.start_segment(stream, number)
        }

        fn add_metadata(&mut self, key: &str, value: &str) -> Result<()> {
            self.$sink.add_metadata(key, value)
        }

        fn add_attachment(&mut self, attachment: Attachment, bytes: &[u8]) -> Result<()> {
            self.$sink.add_attachment(attachment, bytes)
        }
    };
}

impl<'a> Joining<'a> {
    pub fn new(sink: &'a mut dyn Sink, base: Base<'a>) -> Self {
        Self { sink, base, relation: None, on_reference: Vec::new() }
    }

    /// Warns where nothing showed how the times go together.
    pub fn tell(self, notes: &mut Notes) {
        let (streams, base) = (first_few(&self.on_reference), self.base.path.display());
        match self.relation.filter(|_| !streams.is_empty()) {
            Some(Relation::Assumed(_)) => notes.warn(format!(
                "the times of {streams} are taken to count from the same zero as those of {base}. If they do not, \
                 export with --offset or --sync"
            )),
            Some(Relation::Own(clock)) if clock.pairs.is_empty() => notes.warn(format!(
                "the times of {streams} are dates and those of {base} are not, so their clocks are not linked. Set \
                 `start` in recording.toml, or export with --offset or --sync"
            )),
            _ => {}
        }
    }

    fn rename(&self, clock: &mut String) {
        if let Some(relation) = self.relation.as_ref().filter(|_| clock == REFERENCE) {
            relation.clock_name().clone_into(clock);
        }
    }
}

impl Sink for Joining<'_> {
    pass_on!(sink);

    fn add_clock(&mut self, mut clock: Clock) -> Result<()> {
        if clock.is_reference {
            let relation = Relation::of(self.sink.declared(), clock.utc_epoch_ns);
            if let Relation::Own(own) = self.relation.insert(relation) {
                self.sink.add_clock(own.clone())?;
            }
            return Ok(());
        } else if clock.against.is_none() && self.base.catalog.clock(&clock.name).is_some() {
            // recording.toml has put a stream on one of the base's clocks.
            return Ok(());
        }
        clock.against.iter_mut().for_each(|other| self.rename(other));
        self.sink.add_clock(clock)
    }

    fn add_frame(&mut self, frame: Frame) -> Result<()> {
        self.sink.add_frame(frame)
    }

    fn add_stream(&mut self, mut stream: Stream) -> Result<usize> {
        if self.base.catalog.stream_index(&stream.name).is_some() {
            let (base, name) = (self.base.path.display(), &stream.name);
            return Err(Error::invalid(format!(
                "{base} has a stream {name:?}, and so has a file beside it; rename that file"
            )));
        }
        self.on_reference.extend((stream.clock == REFERENCE).then(|| stream.name.clone()));
        let further = stream.times.iter_mut().filter_map(|column| column.clock.as_mut());
        further.chain([&mut stream.clock]).for_each(|clock| self.rename(clock));
        self.sink.add_stream(stream)
    }
}

impl Sink for Completing<'_> {
    pass_on!(0);

    fn add_clock(&mut self, clock: Clock) -> Result<()> {
        if self.declared().clock(&clock.name).is_some() { Ok(()) } else { self.0.add_clock(clock) }
    }

    fn add_frame(&mut self, frame: Frame) -> Result<()> {
        if self.declared().frame(&frame.name).is_some() { Ok(()) } else { self.0.add_frame(frame) }
    }

    fn add_stream(&mut self, stream: Stream) -> Result<usize> {
        self.0.add_stream(stream)
    }
}
