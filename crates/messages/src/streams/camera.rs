//! A topic of pictures as a camera. A stream has one size and one encoding: those of most pictures.

use ca3_core::{Column, Field, Stream};
use ca3_format::{Notes, Result, Revision};
use ca3_ingest::pixels::Pixels;

use super::conveyor::Conveyor;
use super::output::{Output, push_varying};
use super::pictures::{Layout, Picture, Pictures};
use super::stills::Stills;
use super::timing::{Moment, Timing};
use crate::decode::Row;

/// How many sizes and encodings are counted. A topic of cut-outs has a new one in each message.
const MAX_FORMATS: usize = 64;

/// The kinds of picture on one topic.
pub(super) struct Cameras {
    pictures: Pictures,
    topic: String,
    stills: Vec<Stills>,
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
    pub fn new(message: &str, fields: &[Field], topic: &str, revision: Revision) -> Option<Self> {
        let pictures = Pictures::new(Layout::new(message, fields, revision)?);
        Some(Self {
            pictures,
            topic: topic.to_owned(),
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
            Some(still) => {
                let Some(kind) = still.stream() else { return };
                let known = self.stills.iter().position(|known| known.kind == kind);
                let index = known.unwrap_or(self.stills.len());
                if known.is_none() && index < MAX_FORMATS {
                    let format = self.pictures.layout.format(row);
                    self.stills.push(Stills::new(kind, &self.topic, format, &still));
                }
                if let Some(stills) = self.stills.get_mut(index) {
                    stills.observe(moment, &still);
                }
            }
            None => {}
        }
    }

    /// Whether the camera's stream says all that this cell does.
    pub fn covers(&self, cell: usize) -> bool {
        self.pictures.layout.covers(cell)
    }

    /// `None` if no message holds a picture that can be read.
    pub fn plan(&self, pixels: &Pixels, notes: &mut Notes) -> Option<CameraDraft<'_>> {
        let stills = self.stills.iter().rev().max_by_key(|stills| stills.timing.count);
        let video = self.pictures.video_stream();
        let stills = stills.filter(|it| video.is_none() || it.timing.count > self.video.count);
        let (stream, timing, messages) = match stills {
            Some(it) => (it.stream(&self.topic, pixels, notes), &it.timing, it.timing.count),
            None => (video?, &self.video, self.video.count + self.video_headers),
        };
        if stills.is_none() && self.pictures.video_is_mosaic() {
            notes.warn(format!(
                "{}: its video holds a Bayer mosaic, which is shown as it is",
                self.topic
            ));
        }
        let pictures = Pictures::new(self.pictures.layout.clone());
        let camera = Camera { pictures, still: stills.map(|it| it.kind.clone()), count: 0 };
        Some(CameraDraft { camera, stream, timing, messages })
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
