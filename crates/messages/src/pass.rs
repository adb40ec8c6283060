//! The passes over a bag.

use std::io::Read;
use std::path::Path;

use ca3_core::Sink;
use ca3_format::{Notes, Result};
use ca3_ingest::pixels::Pixels;

use crate::ZSTD_MAGIC;
use crate::bag::Bag;
use crate::decode::{Decoder, MESSAGE_BYTES, Row};
use crate::spool::{Body, Spool};
use crate::streams::{self, Conveyor, Moment, Survey};
use crate::topics::{Channel, Dialect, OverLimit, Topic, TopicId, Topics};

/// One message as the bag holds it.
#[derive(Debug, Clone, Copy)]
pub struct Message<'a> {
    /// What [`Pass::topic`] gave for its channel.
    pub topic: TopicId,
    /// When the recorder received it, in nanoseconds.
    pub log_time: i64,
    /// When it was sent, or else the log time.
    pub publish_time: i64,
    /// The publisher's counter, or zero.
    pub sequence: u32,
    /// Its bytes, in its channel's encoding.
    pub data: &'a [u8],
}

impl<'a> Message<'a> {
    /// One of a bag that keeps no more than its log time.
    #[inline]
    pub fn logged(topic: TopicId, log_time: i64, data: &'a [u8]) -> Self {
        Self { topic, log_time, publish_time: log_time, sequence: 0, data }
    }
}

/// Goes through a bag.
type ReadBag<'a> = dyn FnMut(&mut Pass<'_>) -> Result<()> + 'a;

type Visit<'a> = dyn FnMut(usize, &mut Topic, Moment, &[u8]) -> Result<()> + 'a;

/// Takes a bag's channels and messages, from the first to the last.
pub struct Pass<'a> {
    topics: &'a mut Topics,
    visit: &'a mut Visit<'a>,
    decompressed: Vec<u8>,
}

impl<'a> Pass<'a> {
    fn new(topics: &'a mut Topics, visit: &'a mut Visit<'a>) -> Self {
        Self { topics, visit, decompressed: Vec::new() }
    }

    /// The topic that a channel belongs to. A channel may be given any number of times.
    pub fn topic(&mut self, channel: Channel<'_>) -> Result<TopicId, OverLimit> {
        self.topics.find_or_add(channel, Dialect::Plain)
    }

    /// The same for a channel that needs more than its bag says.
    pub fn topic_in(
        &mut self,
        dialect: Dialect,
        channel: Channel<'_>,
    ) -> Result<TopicId, OverLimit> {
        self.topics.find_or_add(channel, dialect)
    }

    /// Takes the next message.
    #[inline]
    pub fn message(&mut self, message: Message<'_>) -> Result<()> {
        let Message { topic: TopicId(index), log_time, publish_time, sequence, mut data } = message;
        let topic = &mut self.topics.all[index];
        if data.starts_with(&ZSTD_MAGIC) && topic.encoding == "cdr" {
            data = unpacked(data, &mut self.decompressed);
        }
        let moment = Moment { log_time, publish_time, sequence, ..Moment::default() };
        (self.visit)(index, topic, moment, data)
    }
}

/// ROS 2 can compress each message by itself. CDR never begins as Zstandard does.
pub(crate) fn unpacked<'a>(data: &'a [u8], buffer: &'a mut Vec<u8>) -> &'a [u8] {
    if !data.starts_with(&ZSTD_MAGIC) {
        return data;
    }
    buffer.clear();
    let size = zstd::Decoder::with_buffer(data)
        .and_then(|decoder| decoder.take(MESSAGE_BYTES as u64).read_to_end(buffer));
    if size.is_ok_and(|size| size < MESSAGE_BYTES) { buffer } else { data }
}

impl Topics {
    /// Has `read` go through the bag once, and learns what its topics hold.
    pub fn survey(
        bag: &Bag,
        pixels: &Pixels,
        scratch: &Path,
        read: &mut ReadBag<'_>,
    ) -> Result<Self> {
        let mut spool = Spool::for_bag(bag, scratch);
        let (mut topics, mut row) = (Self::new(pixels.clone()), Row::default());
        read(&mut Pass::new(&mut topics, &mut |index, topic, moment, data| {
            let decoded = match &mut topic.outline {
                Some(outline) => {
                    outline.observe(data);
                    None
                }
                None => topic.survey.observe(moment, data, &mut row),
            };
            let (moment, body) =
                decoded.map_or((moment, Body::Bytes(data)), |it| (it, Body::Decoded(&row)));
            spool.take_if(|spool| spool.push(index, moment, body).is_err());
            Ok(())
        }))?;
        topics.spool = spool;
        Ok(topics)
    }

    /// Writes the bag's clocks, frames and streams. If it has no spool, `read` goes through it again, twice if it
    /// holds JSON. Videos beside it that messages point at are written too, and its other files are named as lost.
    pub fn write(
        mut self,
        bag: &Bag,
        sink: &mut dyn Sink,
        notes: &mut Notes,
        read: &mut ReadBag<'_>,
    ) -> Result<()> {
        self.survey_json(read)?;
        let mut writers = streams::declare(&self.all, &self.pixels, sink, notes)?;
        self.pixels.warn_of_unused(sink.declared(), notes);
        let mut row = Row::default();
        Conveyor::run(sink, |conveyor| {
            self.again(read, |index, topic, moment, body| {
                writers.write(index, &mut topic.survey, moment, body, &mut row, conveyor)
            })?;
            writers.flush(conveyor)
        })?;
        let revision = self.pixels.revision();
        let videos = writers.bring_in_videos(&self.all, bag.folder(), revision, sink, notes)?;
        bag.leave_others(&videos, notes);
        Ok(())
    }

    fn again(
        &mut self,
        read: &mut ReadBag<'_>,
        mut visit: impl FnMut(usize, &mut Topic, Moment, Body<'_>) -> Result<()>,
    ) -> Result<()> {
        match &self.spool {
            Some(spool) => spool.replay(|index, moment, body| match self.all.get_mut(index) {
                Some(topic) => visit(index, topic, moment, body),
                None => Ok(()),
            }),
            None => read(&mut Pass::new(self, &mut |index, topic, moment, data| {
                visit(index, topic, moment, Body::Bytes(data))
            })),
        }
    }

    /// JSON can be decoded only once every message has shown its types, so it takes a pass of its own.
    fn survey_json(&mut self, read: &mut ReadBag<'_>) -> Result<()> {
        if self.all.iter().all(|topic| topic.outline.is_none()) {
            return Ok(());
        }
        for topic in &mut self.all {
            if let Some(outline) = &topic.outline {
                topic.survey =
                    Survey::new(Ok(Decoder::json(outline)), &topic.name, self.pixels.revision());
            }
        }
        let mut row = Row::default();
        self.again(read, |_, topic, moment, body| {
            if let (Some(_), Body::Bytes(data)) = (&topic.outline, body) {
                topic.survey.observe(moment, data, &mut row);
            }
            Ok(())
        })
    }
}
