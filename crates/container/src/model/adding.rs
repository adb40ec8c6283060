//! The rules by which a catalog grows.

use std::collections::HashSet;

use super::{Attachment, Catalog, Clock, Frame, Stream};
use crate::error::{check_limit, require};
use crate::{Result, limits};

/// What tells one entry of a catalog from all others.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Name {
    Clock(String),
    Frame(String),
    Stream(String),
    /// With its stream.
    Attachment(String, Option<String>),
}

/// Adds to a catalog, and refuses what breaks a rule.
pub(crate) struct Adding<'a> {
    pub catalog: &'a mut Catalog,
    /// All its names, where nothing else has changed it since it was empty. Without them it is searched.
    pub names: Option<&'a mut HashSet<Name>>,
}

impl Adding<'_> {
    pub fn clock(&mut self, clock: Clock) -> Result<()> {
        let (clocks, name) = (&self.catalog.clocks, Name::Clock(clock.name.clone()));
        check_limit("clocks", clocks.len() + 1, limits::CATALOG_ENTRIES)?;
        let check = || {
            require!(!clock.name.is_empty() && !self.has(&name), "its name is empty or taken");
            require!(
                clock.is_reference == clocks.is_empty(),
                "the first clock, and no other, is the reference"
            );
            self.check_clock_known(clock.against.as_ref())?;
            clock.check()
        };
        check().map_err(|error| error.within(format_args!("clock {:?}", clock.name)))?;
        self.note(name);
        self.catalog.clocks.push(clock);
        Ok(())
    }

    pub fn frame(&mut self, frame: Frame) -> Result<()> {
        check_limit("coordinate frames", self.catalog.frames.len() + 1, limits::CATALOG_ENTRIES)?;
        let name = Name::Frame(frame.name.clone());
        let check = || {
            require!(!frame.name.is_empty() && !self.has(&name), "its name is empty or taken");
            self.check_frame_known(frame.parent.as_ref())?;
            frame.check()
        };
        check().map_err(|error| error.within(format_args!("frame {:?}", frame.name)))?;
        self.note(name);
        self.catalog.frames.push(frame);
        Ok(())
    }

    pub fn stream(&mut self, mut stream: Stream) -> Result<usize> {
        check_limit("streams", self.catalog.streams.len() + 1, limits::STREAMS)?;
        stream.name_standard_reasons();
        let name = Name::Stream(stream.name.clone());
        let check = || {
            require!(!stream.name.is_empty() && !self.has(&name), "its name is empty or taken");
            stream.check()?;
            self.check_clock_known(Some(&stream.clock))?;
            stream.times.iter().try_for_each(|it| self.check_clock_known(it.clock.as_ref()))?;
            stream.all_fields().iter().try_for_each(|it| self.check_frame_known(it.frame.as_ref()))
        };
        check().map_err(|error| error.within(format_args!("stream {:?}", stream.name)))?;
        self.note(name);
        self.catalog.streams.push(stream);
        Ok(self.catalog.streams.len() - 1)
    }

    pub fn attachment(&mut self, attachment: Attachment) -> Result<()> {
        check_limit("attachments", self.catalog.attachments.len() + 1, limits::CATALOG_ENTRIES)?;
        let Attachment { name, stream, .. } = &attachment;
        let own = Name::Attachment(name.clone(), stream.clone());
        require!(
            !name.is_empty() && !self.has(&own),
            "attachment {name:?}: its name is empty or taken"
        );
        if let Some(stream) = stream {
            require!(
                self.has(&Name::Stream(stream.clone())),
                "attachment {name:?}: the stream {stream:?} is not declared"
            );
        }
        self.note(own);
        self.catalog.attachments.push(attachment);
        Ok(())
    }

    fn has(&self, name: &Name) -> bool {
        let catalog = &*self.catalog;
        match (&self.names, name) {
            (Some(names), _) => names.contains(name),
            (None, Name::Clock(name)) => catalog.clock(name).is_some(),
            (None, Name::Frame(name)) => catalog.frame(name).is_some(),
            (None, Name::Stream(name)) => catalog.stream_index(name).is_some(),
            (None, Name::Attachment(name, stream)) => {
                catalog.attachments.iter().any(|it| (&it.name, &it.stream) == (name, stream))
            }
        }
    }

    fn note(&mut self, name: Name) {
        if let Some(names) = &mut self.names {
            names.insert(name);
        }
    }

    fn check_clock_known(&self, name: Option<&String>) -> Result<()> {
        let Some(name) = name else { return Ok(()) };
        require!(self.has(&Name::Clock(name.clone())), "the clock {name:?} is not declared");
        Ok(())
    }

    fn check_frame_known(&self, name: Option<&String>) -> Result<()> {
        let Some(name) = name else { return Ok(()) };
        require!(self.has(&Name::Frame(name.clone())), "the frame {name:?} is not declared");
        Ok(())
    }
}
