//! Video that arrives one picture to a message, with no container.

use std::collections::VecDeque;

use ca3_core::{Encoding, Picture, Ratio, Stream};

use super::Packet;
use crate::codec::{self, Access, Coding, Parser, Shape, av1, nal};
use crate::{Error, Result};

/// No decoder holds more pictures back than this.
const DEEPEST_REORDERING: usize = 16;

/// The parts of a codec's or an encoder's name that tell the coding.
const NAMES: [(&str, Coding); 5] = [
    ("264", Coding::H264),
    ("265", Coding::Hevc),
    ("hevc", Coding::Hevc),
    ("av1", Coding::Av1),
    ("vp9", Coding::Vp9),
];

/// What the first keyframe says.
struct Start {
    config: Vec<u8>,
    headers: Vec<u8>,
    shape: Shape,
    /// Pictures shown before this one refer to pictures that were never received.
    first_decodable: i64,
}

/// Turns the messages of one camera into packets: Annex B H.264 or HEVC, AV1 OBUs, or VP9 frames.
///
/// The stream can be described only from its first keyframe on, so a caller keeps the packets
/// before that one, which are hidden, until [`stream`](Self::stream) gives an answer.
pub struct VideoMessages {
    coding: Coding,
    parser: Box<dyn Parser>,
    start: Option<Start>,
    /// Units that came without a picture, and go with the next one.
    waiting: Vec<u8>,
    recent_orders: VecDeque<i64>,
    order_offset: i64,
}

impl VideoMessages {
    /// `format` is `h264`, `h265` (or `hevc`), `av1` or `vp9`, or a name with one of them in it, such
    /// as `libx264`, `hevc_nvenc` or `h264;nv12;bgr8`.
    pub fn new(format: &str) -> Result<Self> {
        let name = format.to_ascii_lowercase();
        let coding =
            NAMES.iter().find(|(part, _)| name.contains(part)).map_or(Coding::Opaque, |it| it.1);
        let Some(parser) = codec::parser(coding, &[]) else {
            return Err(Error::Invalid(format!(
                "the video format {format:?} is not h264, h265, av1 or vp9"
            )));
        };
        Ok(Self {
            coding,
            parser,
            start: None,
            waiting: Vec::new(),
            recent_orders: VecDeque::new(),
            order_offset: 0,
        })
    }

    /// The packet for the next message. `None` if it holds no picture: it then joins the next.
    pub fn push(&mut self, message: &[u8]) -> Result<Option<Packet>> {
        let Some(has_picture) = self.append(message) else {
            let expected =
                if self.coding == Coding::Av1 { "a row of OBUs" } else { "in Annex B form" };
            return Err(Error::Invalid(format!(
                "a message of {} video is not {expected}",
                self.coding.name()
            )));
        };
        if !has_picture {
            return Ok(None);
        }
        let mut data = std::mem::take(&mut self.waiting);
        let traits = self.parser.parse(&data);
        if !traits.one_picture && self.start.is_some() {
            return Err(Error::Invalid(format!(
                "a message of {} video is not one whole picture",
                self.coding.name()
            )));
        }
        let may_reorder = self.parser.h264().is_none_or(|h264| h264.may_reorder());
        let order = self.next_order(traits.display.filter(|_| may_reorder));
        // H.264 has intra pictures that later pictures refer past. Encoders send no headers with those.
        let keyframe = traits.access == Access::Closed
            || (traits.access == Access::Open
                && (self.coding == Coding::Hevc || traits.has_headers));
        match &self.start {
            None if keyframe => {
                self.start =
                    self.parser.config().zip(self.parser.shape()).map(|(config, shape)| {
                        let first_decodable =
                            if traits.access == Access::Open { order } else { i64::MIN };
                        Start { config, headers: self.parser.headers(), shape, first_decodable }
                    });
            }
            // Decoding can start here only with the headers that have replaced the first ones.
            Some(start)
                if keyframe
                    && !traits.has_all_headers
                    && self.parser.headers() != start.headers =>
            {
                let at = usize::from(traits.header_offset);
                data.splice(at..at, self.parser.headers());
            }
            _ => {}
        }
        let hidden = self.start.as_ref().is_none_or(|start| order < start.first_decodable);
        let follows_loss =
            !hidden && !keyframe && self.parser.h264().is_some_and(|h264| h264.skipped_frame_num);
        let keyframe = keyframe && self.start.is_some();
        Ok(Some(Packet { data, order, keyframe, hidden, follows_loss }))
    }

    /// The stream's descriptor, once a keyframe has come.
    pub fn stream(&self, name: &str, clock: &str, tick: Ratio) -> Option<Stream> {
        let Start { config, shape, .. } = self.start.as_ref()?;
        let encoding = Encoding::new(self.coding.name(), config.clone());
        Some(Stream::frames(name, clock, tick, encoding, Picture::new(shape.width, shape.height)))
    }

    /// Adds a message's units to those waiting, and says whether a picture is among them.
    fn append(&mut self, message: &[u8]) -> Option<bool> {
        let mut has_picture = false;
        match self.coding {
            _ if message.is_empty() => {}
            Coding::H264 | Coding::Hevc => {
                for unit in nal::annex_b_units(message)? {
                    has_picture |= match self.coding {
                        Coding::H264 => (1..=5).contains(&(unit[0] & 0x1f)),
                        _ => unit[0] & 0x40 == 0,
                    };
                    nal::push_unit(&mut self.waiting, unit, 4);
                }
            }
            Coding::Av1 => {
                for unit in
                    av1::units(message)?.iter().filter(|unit| unit.kind != av1::TEMPORAL_DELIMITER)
                {
                    has_picture |= unit.is_frame();
                    self.waiting.extend_from_slice(unit.whole);
                }
            }
            _ => {
                has_picture = true;
                self.waiting.extend_from_slice(message);
            }
        }
        Some(has_picture)
    }

    fn next_order(&mut self, display: Option<i64>) -> i64 {
        let after_all = self.recent_orders.iter().max().map_or(0, |highest| highest + 1);
        let mut order = display.map_or(after_all, |display| display + self.order_offset);
        let overtaken = self.recent_orders.iter().filter(|&&earlier| earlier > order).count();
        // The count has started again at a keyframe that was lost on the way.
        if overtaken > DEEPEST_REORDERING || self.recent_orders.contains(&order) {
            self.order_offset += after_all - order;
            order = after_all;
        }
        if self.recent_orders.len() > 2 * DEEPEST_REORDERING {
            self.recent_orders.pop_front();
        }
        self.recent_orders.push_back(order);
        order
    }
}
