//! The messages of one stream, in its order.

use ca3_core::{Batch, Ratio, Reason, Select, Stream};
use ca3_format::{Error, Result, Source};

use super::{Channel, Codec, Cursor, Fill, Layout, Moment, Sample, Timing, timed_batches};

/// Some channels that are fed by the same samples, and that share chunks.
pub(crate) struct Lane<'a> {
    pub cursor: Cursor<'a>,
    partner: Option<Cursor<'a>>,
    pub codecs: Vec<Codec<'a>>,
    /// Whether the message of each codec had room for the latest sample's times; `None` if there was none.
    pub composed: Vec<Option<bool>>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Message<'a> {
    pub log_time: u64,
    pub publish_time: u64,
    pub sequence: u32,
    pub data: &'a [u8],
}

impl<'a> Message<'a> {
    pub fn new(moment: Moment, data: &'a [u8]) -> Self {
        let [log_time, publish_time] =
            [moment.log_time, moment.publish_time].map(|time| time.max(0) as u64);
        Self { log_time, publish_time, sequence: moment.sequence, data }
    }
}

impl<'a> Lane<'a> {
    pub fn new(cursor: Cursor<'a>, channels: &'a [Channel]) -> Result<Self> {
        let codecs = channels.iter().map(Codec::new).collect::<Result<_>>()?;
        Ok(Self { cursor, partner: None, codecs, composed: Vec::new() })
    }

    /// That of a stream's own samples.
    pub fn of_stream(source: Source<'a>, layout: &'a Layout, index: usize) -> Result<Self> {
        let own = &layout.streams[index];
        let cursor = |index: usize| {
            let batches = timed_batches(source, index, Select::All, layout.timing(index))?;
            Cursor::new(&source.recording.catalog().streams[index], batches)
        };
        let partner = own.partner.map(cursor).transpose()?;
        Ok(Self { partner, ..Self::new(cursor(index)?, &own.channels)? })
    }

    /// That of one message, which is all constants.
    pub fn once((channel, time): &'a (Channel, i64)) -> Result<Self> {
        let stream = Stream::events("", "", Ratio::ONE, Vec::new());
        let batch = (Batch::new(vec![*time], Vec::new()), vec![Moment::at(*time)]);
        Self::new(Cursor::new(&stream, std::iter::once(Ok(batch)))?, std::slice::from_ref(channel))
    }

    /// Makes the messages of the cursor's sample, and gives its moment. `None` after the last.
    pub fn compose(&mut self) -> Result<Option<Moment>> {
        let Some(sample) = self.cursor.sample() else { return Ok(None) };
        // The partner also has the messages that held no picture. A bag's first time column is the log time.
        let is_other = |other: Sample<'_>| other.times().nth(1) != sample.times().nth(1);
        while let Some(partner) =
            self.partner.as_mut().filter(|it| it.sample().is_some_and(is_other))
        {
            partner.advance()?;
        }
        self.composed.clear();
        for codec in &mut self.codecs {
            let channel = codec.channel;
            if channel.is_view && lacks_numbers(channel, sample) {
                self.composed.push(None);
                continue;
            }
            let is_exact = codec.compose(sample, self.partner.as_ref().and_then(Cursor::sample));
            self.composed.push(Some(is_exact.ok_or_else(|| {
                let name = &channel.schema.name;
                Error::Unfit(format!("{}: its samples do not fit {name}", channel.topic))
            })?));
        }
        self.partner.as_mut().map(Cursor::advance).transpose()?;
        Ok(Some(sample.moment()))
    }

    /// The latest messages, each with the position of its channel.
    pub fn messages(&self, moment: Moment) -> impl Iterator<Item = (usize, Message<'_>)> {
        let made = self.codecs.iter().enumerate().filter(|(at, _)| self.composed[*at].is_some());
        made.map(move |(at, codec)| (at, Message::new(moment, &codec.message)))
    }
}

/// A transform with NaN in it would spoil the tree of frames.
fn lacks_numbers(channel: &Channel, sample: Sample<'_>) -> bool {
    channel.pieces.iter().any(|piece| match &piece.fill {
        Fill::Numbers(runs) => {
            runs.iter().flat_map(|run| sample.codes(run.field)).copied().any(Reason::is_absent)
        }
        _ => false,
    })
}

impl Layout {
    pub fn timing(&self, stream: usize) -> Timing {
        Timing { shift_ns: self.shift_ns, zero_stamps: self.streams[stream].zero_stamps }
    }

    /// The moment of each frame of a camera, in the order in which they are shown.
    pub fn frame_moments(&self, source: Source<'_>, stream: usize) -> Result<Vec<Moment>> {
        let mut all = Vec::new();
        for batch in timed_batches(source, stream, Select::Timing, self.timing(stream))? {
            all.extend(batch?.1);
        }
        let index = ca3_core::FrameIndex::read(source.recording, stream)?;
        let mut shown: Vec<_> = index.samples().iter().map(|&it| all[it as usize]).collect();
        // Packets may have come in another order than their pictures are shown in.
        let is_logged = source.recording.catalog().streams[stream].time_index("log_time").is_some();
        let mut arrivals: Vec<_> =
            shown.iter().map(|it| if is_logged { it.log_time } else { it.time }).collect();
        arrivals.sort_unstable();
        for (moment, time) in shown.iter_mut().zip(arrivals) {
            (moment.log_time, moment.publish_time) = (time, time);
        }
        Ok(shown)
    }
}
