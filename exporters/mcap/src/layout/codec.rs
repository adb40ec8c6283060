//! From a sample to the message of one channel, and back.

use ca3_core::{Field, Reason, Scalar, Stream, Type};
use ca3_format::{Error, Result};
use ca3_messages::Ros2Type;

use super::values::{
    contents, convert, nearest, number, push_length, push_sized, push_sized_by, push_zero, take,
    take_length,
};
use super::{Channel, Fill, LAST_STAMP, Piece, Run, Sample};

pub(crate) struct Codec<'a> {
    pub channel: &'a Channel,
    /// `None` where samples are whole messages.
    ty: Option<Ros2Type>,
    /// The latest message, as packed values and as it is written.
    values: Vec<u8>,
    pub message: Vec<u8>,
}

/// The packed value of each field of one sample, as messages give it back.
#[derive(Default)]
pub(crate) struct Restored(pub Vec<Vec<u8>>);

impl<'a> Codec<'a> {
    pub fn new(channel: &'a Channel) -> Result<Self> {
        let is_whole = matches!(channel.pieces[..], [Piece { fill: Fill::Message, .. }]);
        let ty =
            (!is_whole).then(|| Ros2Type::new(&channel.schema)).transpose().map_err(|why| {
                Error::Unfit(format!(
                    "{}: {why}; leave its stream out with --exclude",
                    channel.topic
                ))
            })?;
        Ok(Self { channel, ty, values: Vec::new(), message: Vec::new() })
    }

    /// Makes the [`message`](Self::message), and tells whether it had room for every time.
    pub fn compose(&mut self, sample: Sample<'_>, partner: Option<Sample<'_>>) -> Option<bool> {
        self.values.clear();
        let mut joints = Vec::new();
        for piece in &self.channel.pieces {
            let start = self.values.len();
            fill(self.channel, piece, sample, partner, &joints, &mut self.values)?;
            self.channel.follow_joints(piece, &self.values[start..], &mut joints)?;
        }
        let Some(ty) = &self.ty else {
            contents(&self.values).clone_into(&mut self.message);
            return Some(true);
        };
        ty.encode(&self.values, &mut self.message)
    }

    /// Takes a message of the file as the latest.
    pub fn parse(&mut self, message: &[u8]) -> Result<(), &'static str> {
        let Some(ty) = &mut self.ty else {
            self.values.clear();
            push_sized(message, &mut self.values);
            return Ok(());
        };
        ty.decode(message, &mut self.values)
    }

    /// Whether another message has the values of the latest. It then takes its place.
    pub fn means_the_same(&mut self, message: &[u8]) -> bool {
        message == self.message || {
            let own = self.message.clone();
            let own = self.parse(&own).map(|()| self.values.clone());
            self.parse(message).is_ok() && own.is_ok_and(|own| own == self.values)
        }
    }

    /// Sets the fields that the latest message holds.
    pub fn restore(&self, fields: &[Field], restored: &mut Restored) -> Option<()> {
        let (mut rest, mut joints) = (&self.values[..], Vec::new());
        for piece in &self.channel.pieces {
            let mut value = take(&piece.ty, &mut rest)?;
            self.channel.follow_joints(piece, value, &mut joints)?;
            match &piece.fill {
                &Fill::Value { field, .. } => {
                    convert(&piece.ty, &fields[field].ty, &mut value, restored.emptied(field))?;
                }
                Fill::Numbers(runs) => {
                    for run in runs {
                        restored.set(run, fields, run.elements(&fields[run.field]), &mut value)?;
                    }
                }
                Fill::Joints(run) => {
                    let count = take_length(&mut value)?;
                    restored.set(run, fields, joints.get(..count)?.iter().copied(), &mut value)?;
                }
                Fill::Packet(framing) => push_sized_by(restored.emptied(Stream::DATA), |out| {
                    framing.unframe(contents(value), out);
                }),
                Fill::Message => restored.emptied(Stream::DATA).extend_from_slice(value),
                _ => {}
            }
        }
        Some(())
    }
}

fn fill(
    channel: &Channel,
    piece: &Piece,
    sample: Sample<'_>,
    partner: Option<Sample<'_>>,
    joints: &[usize],
    out: &mut Vec<u8>,
) -> Option<()> {
    let stamp = |time: i64| time.clamp(-LAST_STAMP, LAST_STAMP).to_le_bytes();
    let moment = sample.moment();
    match &piece.fill {
        Fill::Constant(value) => out.extend_from_slice(value),
        Fill::Stamp => out.extend(stamp(moment.recorded_stamp.unwrap_or(moment.time))),
        Fill::End => out.extend(stamp(moment.end)),
        &Fill::Value { field, nan } => push_field(sample, field, &piece.ty, nan, out)?,
        Fill::Numbers(runs) => runs.iter().try_for_each(|run| {
            push_numbers(sample, run, run.elements(&sample.fields[run.field]), out)
        })?,
        &Fill::Codes(field) => out.extend_from_slice(sample.codes(field)),
        Fill::JointNames(fields) => {
            let is_there = |joint: &usize| fields.iter().any(|&it| !sample.is_absent(it, *joint));
            let named = (0..channel.joints.len()).filter(is_there);
            push_length(named.clone().count(), out);
            named.for_each(|joint| push_sized(channel.joints[joint].as_bytes(), out));
        }
        Fill::Joints(run) => {
            let has_any = joints.iter().any(|&joint| !sample.is_absent(run.field, joint));
            let joints = if has_any { joints } else { &[] };
            push_length(joints.len(), out);
            push_numbers(sample, run, joints.iter().copied(), out)?;
        }
        Fill::Packet(framing) => push_sized_by(out, |out| {
            let is_keyframe =
                sample.fields.len() > Stream::KEYFRAME && sample.value(Stream::KEYFRAME) == [1];
            framing.frame(contents(sample.value(Stream::DATA)), is_keyframe, out);
        }),
        Fill::Message => out.extend_from_slice(sample.value(Stream::DATA)),
        &Fill::Partner(field) => match partner {
            Some(partner) => push_field(partner, field, &piece.ty, false, out)?,
            None => push_zero(&piece.ty, out),
        },
    }
    Some(())
}

fn push_field(
    sample: Sample<'_>,
    field: usize,
    ty: &Type,
    nan: bool,
    out: &mut Vec<u8>,
) -> Option<()> {
    let (start, codes) = (out.len(), sample.codes(field));
    if matches!(ty, Type::List(_)) && matches!(codes, [code] if Reason::is_absent(*code)) {
        push_length(0, out);
        return Some(());
    }
    convert(&sample.fields[field].ty, ty, &mut sample.value(field), out)?;
    if let Some(scalar) = ty.scalar().filter(|it| nan && it.is_float() && !codes.is_empty()) {
        let slots = out[start..].chunks_exact_mut(scalar.size()).enumerate();
        for (_, slot) in slots.filter(|(element, _)| sample.is_absent(field, *element)) {
            slot.copy_from_slice(&nearest(scalar, f64::NAN)[..scalar.size()]);
        }
    }
    Some(())
}

fn push_numbers(
    sample: Sample<'_>,
    run: &Run,
    elements: impl Iterator<Item = usize>,
    out: &mut Vec<u8>,
) -> Option<()> {
    let (field, value) = (&sample.fields[run.field], sample.value(run.field));
    let scalar = field.ty.scalar()?;
    for element in elements {
        let stored = number(scalar, value, element)?;
        let shown = match field.scale(element) {
            _ if sample.is_absent(run.field, element) => f64::NAN,
            (1.0, 0.0) if run.factor == 1.0 => stored,
            (conversion, offset) => (stored * conversion + offset) * run.factor,
        };
        out.extend(shown.to_le_bytes());
    }
    Some(())
}

impl Channel {
    /// If a value is the names of joints, takes the element of each.
    fn follow_joints(&self, piece: &Piece, value: &[u8], order: &mut Vec<usize>) -> Option<()> {
        if self.joints.is_empty() || !matches!(&piece.ty, Type::List(item) if **item == Type::Text)
        {
            return Some(());
        }
        let mut rest = contents(value);
        while !rest.is_empty() {
            let name = contents(take(&Type::Text, &mut rest)?);
            // Joints mostly come in their order.
            let (count, start) = (self.joints.len(), order.last().map_or(0, |last| last + 1));
            let mut places = (start..start + count).map(|place| place % count);
            order.extend(places.find(|&joint| self.joints[joint].as_bytes() == name));
        }
        Some(())
    }
}

impl Restored {
    /// Sets every field to zero.
    pub fn reset(&mut self, fields: &[Field]) {
        self.0.resize(fields.len(), Vec::new());
        fields.iter().enumerate().for_each(|(at, field)| push_zero(&field.ty, self.emptied(at)));
    }

    pub fn emptied(&mut self, field: usize) -> &mut Vec<u8> {
        self.0[field].clear();
        &mut self.0[field]
    }

    /// Sets the absent slots of a field to zero, whatever stood for them in the message.
    pub fn blank(&mut self, position: usize, field: &Field, codes: &[u8]) {
        match codes {
            [code] if Reason::is_absent(*code) => push_zero(&field.ty, self.emptied(position)),
            [] | [_] => {}
            _ => {
                let size = field.ty.scalar().map_or(1, Scalar::size);
                let slots = self.0[position].chunks_exact_mut(size).zip(codes);
                slots.filter(|it| Reason::is_absent(*it.1)).for_each(|(slot, _)| slot.fill(0));
            }
        }
    }

    fn set(
        &mut self,
        run: &Run,
        fields: &[Field],
        elements: impl Iterator<Item = usize>,
        numbers: &mut &[u8],
    ) -> Option<()> {
        let field = &fields[run.field];
        let scalar = field.ty.scalar()?;
        for element in elements {
            let shown = number(Scalar::F64, numbers.split_off(..8)?, 0)?;
            let stored = match field.scale(element) {
                (1.0, 0.0) if run.factor == 1.0 => shown,
                (conversion, offset) => (shown / run.factor - offset) / conversion,
            };
            let slot = self.0[run.field].get_mut(element * scalar.size()..)?;
            slot.get_mut(..scalar.size())?
                .copy_from_slice(&nearest(scalar, stored)[..scalar.size()]);
        }
        Some(())
    }
}
