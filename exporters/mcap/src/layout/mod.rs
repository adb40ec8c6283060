//! Which messages a recording becomes. One description serves to write them, to read them back and to check them.

mod codec;
mod cursor;
mod framing;
mod lane;
mod moments;
mod remainder;
pub(crate) mod values;

use ca3_core::{Catalog, Field, Stream, Type};
use ca3_ingest::limits;
use ca3_messages::Schema;
use serde::{Deserialize, Serialize};

pub(crate) use self::codec::{Codec, Restored};
pub(crate) use self::cursor::{Cursor, Sample, push_value};
pub(crate) use self::framing::Framing;
pub(crate) use self::lane::{Lane, Message};
pub(crate) use self::moments::{LAST_STAMP, Moment, Timing, timed_batches};
pub(crate) use self::remainder::Remainder;

/// The attachments that are not the recording's own.
pub(crate) const MANIFEST: &str = "ca3/manifest.json";
pub(crate) const REMAINDER: &str = "ca3/remainder.ca3";
pub(crate) const TIMESYNC: &str = "timesync.parquet";
/// The key in a channel's metadata that names its stream.
pub(crate) const STREAM_KEY: &str = "ca3.stream";
pub(crate) const QOS_KEY: &str = "offered_qos_profiles";

pub(crate) fn file_name(recording: &str) -> String {
    format!("{recording}.mcap")
}

/// The manifest's `details`.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Layout {
    /// Added to every time, since MCAP has none below zero.
    pub shift_ns: i64,
    /// In catalog order.
    pub streams: Vec<StreamLayout>,
    /// The one message with the fixed transforms, and its time.
    pub fixed: Option<(Channel, i64)>,
    /// What the file calls each of the recording's attachments.
    pub attachments: Vec<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct StreamLayout {
    /// Those with a message for each sample.
    pub channels: Vec<Channel>,
    /// Those with a message for each frame, from an encoder.
    pub encoded: Vec<Channel>,
    /// The fields that are in the remainder, and in no message.
    pub kept: Vec<usize>,
    /// The stream with the members that vary beside a camera's pictures.
    pub partner: Option<usize>,
    /// Whether the stamps were zero, which tells a controller to act at once.
    pub zero_stamps: bool,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize)]
pub(crate) struct Channel {
    pub topic: String,
    /// The values of a message in their order. With none but [`Fill::Message`], it is not encoded.
    pub pieces: Vec<Piece>,
    /// Whether it only shows again what another channel holds.
    pub is_view: bool,
    /// The name of each element of [`Fill::Joints`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub joints: Vec<String>,
    /// The file holds these two.
    #[serde(skip)]
    pub schema: Schema,
    #[serde(skip)]
    pub metadata: Vec<(String, String)>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Piece {
    #[serde(with = "ca3_core::json")]
    pub ty: Type,
    pub fill: Fill,
}

/// Where a value of a message comes from.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Fill {
    /// This packed value.
    Constant(Vec<u8>),
    Stamp,
    /// The end of an interval.
    End,
    /// A field as it is stored. With `nan`, that stands for its absent floats.
    Value {
        field: usize,
        nan: bool,
    },
    /// Elements as `f64`, in a unit.
    Numbers(Vec<Run>),
    /// A field's validity codes.
    Codes(usize),
    /// The joints of which any of these fields has a value.
    JointNames(Vec<usize>),
    /// The values of the joints that the message has named, or none.
    Joints(Run),
    /// The first field, in another framing.
    Packet(Framing),
    /// The first field, which is a whole message.
    Message,
    /// A field of the partner stream.
    Partner(usize),
}

/// Some elements of a field, each as (stored × conversion + offset) × `factor`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Run {
    pub field: usize,
    /// Empty for all, in their order.
    pub elements: Vec<usize>,
    pub factor: f64,
}

impl Run {
    pub fn whole(field: usize, factor: f64) -> Self {
        Self { field, elements: Vec::new(), factor }
    }

    pub fn elements(&self, field: &Field) -> impl Iterator<Item = usize> {
        let all = if self.elements.is_empty() { field.ty.element_count() } else { 0 };
        (0..all).chain(self.elements.iter().copied())
    }
}

impl Channel {
    /// The fields that are read back from its messages.
    pub fn holds(&self) -> impl Iterator<Item = usize> {
        let pieces = self.pieces.iter().filter(|_| !self.is_view);
        pieces.flat_map(|piece| match &piece.fill {
            Fill::Value { field, .. } | Fill::Joints(Run { field, .. }) => vec![*field],
            Fill::Numbers(runs) => runs.iter().map(|run| run.field).collect(),
            Fill::Packet(_) | Fill::Message => vec![Stream::DATA],
            _ => Vec::new(),
        })
    }

    fn is_sound(&self, fields: &[Field], partner: &[Field]) -> bool {
        let has = |run: &Run| {
            let field = fields.get(run.field).filter(|field| field.ty.scalar().is_some());
            field.is_some_and(|field| run.elements.iter().all(|&it| it < field.ty.element_count()))
        };
        let has_joints = |field: usize| {
            has(&Run::whole(field, 1.0)) && fields[field].ty.element_count() == self.joints.len()
        };
        let fits = |piece: &Piece| match &piece.fill {
            Fill::Constant(_) | Fill::Stamp | Fill::End => true,
            Fill::Value { field, .. } | Fill::Codes(field) => *field < fields.len(),
            Fill::Numbers(runs) => runs.iter().all(has),
            Fill::JointNames(named) => named.iter().copied().all(has_joints),
            Fill::Joints(run) => has_joints(run.field),
            Fill::Packet(_) | Fill::Message => {
                fields.first().is_some_and(|it| it.ty == Type::Bytes)
            }
            Fill::Partner(field) => *field < partner.len(),
        };
        let is_possible = |ty: &Type| limits::allows_fields(vec![Field::new("piece", ty.clone())]);
        self.pieces.iter().all(|piece| fits(piece) && is_possible(&piece.ty))
    }
}

impl Layout {
    /// Whether all that it points at is in the catalog.
    pub fn fits(&self, catalog: &Catalog) -> bool {
        let fits = |(layout, stream): (&StreamLayout, &Stream)| {
            let partner = layout.partner.map(|partner| catalog.streams.get(partner));
            let beside = partner.flatten().map_or(&[][..], |partner| &partner.fields);
            partner.is_none_or(|partner| partner.is_some())
                && layout.kept.iter().all(|&field| field < stream.fields.len())
                && layout.channels.iter().all(|channel| channel.is_sound(&stream.fields, beside))
        };
        self.streams.len() == catalog.streams.len()
            && self.streams.iter().zip(&catalog.streams).all(fits)
            && self.fixed.iter().all(|(channel, _)| channel.is_sound(&[], &[]))
    }

    /// Every channel in the order of the file, with its stream.
    pub fn channels(&self) -> impl Iterator<Item = (Option<usize>, &Channel)> {
        let streams = self.streams.iter().enumerate().flat_map(|(stream, layout)| {
            layout.channels.iter().chain(&layout.encoded).map(move |it| (Some(stream), it))
        });
        streams.chain(self.fixed.iter().map(|(channel, _)| (None, channel)))
    }

    pub fn channels_mut(&mut self) -> impl Iterator<Item = (Option<usize>, &mut Channel)> {
        let streams = self.streams.iter_mut().enumerate().flat_map(|(stream, layout)| {
            layout.channels.iter_mut().chain(&mut layout.encoded).map(move |it| (Some(stream), it))
        });
        streams.chain(self.fixed.iter_mut().map(|(channel, _)| (None, channel)))
    }
}
