//! A topic of pictures as a camera. A stream has one size and one encoding: those of most pictures.

use ca3_core::{Column, Field, Role, Stream};
use ca3_format::Result;

use super::conveyor::Conveyor;
use super::output::{Output, push_varying};
use super::pictures::{Layout, Picture, Pictures};
use super::timing::{Moment, Timing};
use crate::decode::Row;

/// How many sizes and encodings are counted. A topic of cut-outs has a new one in each message.
const MAX_FORMATS: usize = 64;

/// The kinds of picture on one topic.
pub(super) struct Cameras {
    pictures: Pictures,
    stills: Vec<(Stream, Timing)>,
    video: Timing,
    video_headers: u64,
    /// The log time of the first video packet that follows a lost one.
    pub first_loss: Option<i64>,
}

/// A camera with what its stream declares.
pub(super) struct CameraDraft<'a> {
    pub camera: Camera,
    pub stream: Stream,
    pub timing: &'a Timing,
    /// How many messages go into it.
    pub messages: u64,
}

impl Cameras {
    pub fn new(message: &str, fields: &[Field]) -> Option<Self> {
        let pictures = Pictures::new(Layout::new(message, fields)?);
        Some(Self {
            pictures,
            stills: Vec::new(),
            video: Timing::default(),
            video_headers: 0,
            first_loss: None,
        })
    }

    pub fn observe(&mut self, moment: Moment, row: &Row) {
        match self.pictures.read(row) {
            Some(Picture::Headers) => self.video_headers += 1,
            Some(Picture::Packet(packet)) => {
                self.video.observe(moment);
                self.first_loss =
                    self.first_loss.or(packet.follows_loss.then_some(moment.log_time));
            }
            still => {
                let Some(stream) = still.and_then(|still| still.stream()) else { return };
                let known = self.stills.iter().position(|(known, _)| *known == stream);
                let index = known.unwrap_or(self.stills.len());
                if known.is_none() && index < MAX_FORMATS {
                    self.stills.push((stream, Timing::default()));
                }
                self.stills
                    .get_mut(index)
                    .into_iter()
                    .for_each(|(_, timing)| timing.observe(moment));
            }
        }
    }

    /// Whether the camera's stream says all that this cell does.
    pub fn covers(&self, cell: usize) -> bool {
        self.pictures.layout.covers(cell)
    }

    /// `None` if no message holds a picture that can be read.
    pub fn plan(&self, topic: &str) -> Option<CameraDraft<'_>> {
        let video = self.pictures.video_stream().map(|stream| (stream, &self.video, None));
        let stills = self
            .stills
            .iter()
            .rev()
            .map(|(stream, timing)| (stream.clone(), timing, Some(stream.clone())));
        let (mut stream, timing, still) =
            stills.chain(video).max_by_key(|(_, timing, _)| timing.count)?;
        settle_depth(topic, &mut stream);
        let messages = timing.count + if still.is_none() { self.video_headers } else { 0 };
        let pictures = Pictures::new(self.pictures.layout.clone());
        Some(CameraDraft { camera: Camera { pictures, still, count: 0 }, stream, timing, messages })
    }
}

/// Infrared cameras use the encodings of depth, and some depth cameras that of grey pictures.
fn settle_depth(topic: &str, stream: &mut Stream) {
    let topic = topic.to_lowercase();
    let is_light =
        |word: &str| word == "ir" || word.starts_with("infra") || word.starts_with("thermal");
    let format = stream.picture.as_ref().and_then(|picture| picture.pixel_format.as_deref());
    let data = &mut stream.fields[Stream::DATA];
    match topic.rsplit(['/', '_']).find(|word| is_light(word) || word.contains("depth")) {
        Some(word) if is_light(word) => (data.role, data.unit) = (None, None),
        Some(_) if format == Some("gray16le") => data.role = Some(Role::Depth),
        _ => {}
    }
}

/// Writes the pictures of one kind.
pub(super) struct Camera {
    pictures: Pictures,
    /// The stream of the pictures that it takes; `None` if it takes video.
    still: Option<Stream>,
    count: i64,
}

impl Camera {
    /// Writes a message's picture, or tells that it is not of this camera's kind.
    pub fn write(
        &mut self,
        moment: Moment,
        row: &Row,
        output: &mut Output,
        conveyor: &Conveyor,
    ) -> Result<bool> {
        let picture = self.pictures.read(row).filter(|picture| match picture {
            Picture::Packet(_) | Picture::Headers => self.still.is_none(),
            still => self.still.is_some() && still.stream() == self.still,
        });
        let Some(picture) = picture else { return Ok(false) };
        let (order, keyframe, hidden) = match &picture {
            Picture::Headers => return Ok(true),
            Picture::Packet(packet) => (packet.order, packet.keyframe, packet.hidden),
            _ => (self.count, true, false),
        };
        self.count += 1;
        output.push(moment, conveyor, |columns| {
            push_picture(&picture, &mut columns[Stream::DATA]);
            columns[Stream::ORDER].values.to_mut().extend(order.to_le_bytes());
            columns[Stream::KEYFRAME].values.to_mut().push(keyframe.into());
            columns[Stream::HIDDEN].values.to_mut().push(hidden.into());
        })?;
        Ok(true)
    }
}

fn push_picture(picture: &Picture<'_>, column: &mut Column<'_>) {
    match picture {
        Picture::Raw(image) => {
            let start = column.values.len();
            image.write(column.values.to_mut());
            column.lengths.push((column.values.len() - start) as u32);
        }
        Picture::Still { image, .. } => push_varying(column, image),
        Picture::Packet(packet) => push_varying(column, &packet.data),
        Picture::Headers => {}
    }
}
