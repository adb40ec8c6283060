//! What the first pass learns about a topic.

use ca3_core::{Field, Scalar, Type};
use ca3_format::Revision;
use ca3_ingest::limits;

use super::camera::Cameras;
use super::external::MediaReferences;
use super::joints::Joints;
use super::timing::{Moment, Timing};
use super::transforms::Transforms;
use crate::decode::{Decoder, Misfit, Row, packed};
use crate::schema::{fields, standard_name};

pub(crate) struct Survey {
    /// Or why no message can be decoded.
    pub(super) typed: Result<Typed, String>,
    /// The times of all messages, stamps aside.
    pub(super) arrivals: Timing,
    pub(super) first_misfit: Option<Misfit>,
}

/// The messages of a topic that can be decoded.
pub(super) struct Typed {
    decoder: Decoder,
    pub fields: Vec<Field>,
    pub values: Vec<Values>,
    pub stamp: Option<usize>,
    pub header_sequence: Option<usize>,
    pub timing: Timing,
    pub meaning: Meaning,
}

/// What is learnt about a well-known type beyond its fields.
pub(super) enum Meaning {
    Plain,
    Joints(Joints),
    Transforms(Transforms),
    Cameras(Box<Cameras>),
    External(MediaReferences),
}

/// What the values of one field are like.
#[derive(Debug, Clone, Default)]
pub(super) struct Values {
    /// The first cell, for as long as all others equal it.
    pub constant: Option<Vec<u8>>,
    pub is_ever_absent: bool,
    /// For a list, the length of the first that has items, whether another such differs, and whether
    /// any is empty.
    pub length: usize,
    pub length_varies: bool,
    pub is_ever_empty: bool,
}

impl Values {
    #[inline]
    fn observe(&mut self, ty: &Type, cell: &[u8], is_first: bool) {
        if is_first {
            self.constant = Some(cell.to_vec());
        } else if self.constant.as_ref().is_some_and(|constant| constant != cell) {
            self.constant = None;
        }
        if cell.is_empty() {
            self.is_ever_absent = true;
        } else if let Type::List(_) = ty {
            match packed::length(cell) {
                0 => self.is_ever_empty = true,
                length if self.length == 0 => self.length = length,
                length => self.length_varies |= length != self.length,
            }
        }
    }
}

impl Survey {
    pub fn new(decoder: Result<Decoder, String>, topic: &str, revision: Revision) -> Self {
        Self {
            typed: decoder.and_then(|decoder| Typed::new(decoder, topic, revision)),
            arrivals: Timing::default(),
            first_misfit: None,
        }
    }

    /// Whether another decoder reads the same type.
    pub fn decodes_as(&self, other: &Decoder) -> bool {
        self.typed.as_ref().is_ok_and(|typed| typed.decoder.message == other.message)
    }

    /// Whether every message was decoded.
    pub fn fits(&self) -> bool {
        self.typed.is_ok() && self.first_misfit.is_none()
    }

    /// Gives the moment with what the message says of it, if `row` now has all that its streams will need.
    pub fn observe(&mut self, moment: Moment, data: &[u8], row: &mut Row) -> Option<Moment> {
        self.arrivals.observe(moment);
        let typed = self.typed.as_mut().ok()?;
        let observed = typed.observe(moment, data, row);
        self.first_misfit = self.first_misfit.or(observed.err());
        // A picture that proves to be unlike the others is kept as bytes.
        observed.ok().filter(|_| !matches!(typed.meaning, Meaning::Cameras(_)))
    }
}

impl Typed {
    fn new(decoder: Decoder, topic: &str, revision: Revision) -> Result<Self, String> {
        let fields = fields::of_message(&decoder.message);
        if !limits::allows_fields(fields.clone()) {
            return Err(
                "its schema has a type that is too large, empty or nested too deeply".into()
            );
        }
        let name = standard_name(&decoder.message.name);
        let meaning = None
            .or_else(|| Joints::new(name, &fields).map(Meaning::Joints))
            .or_else(|| Transforms::new(name, &fields).map(Meaning::Transforms))
            .or_else(|| {
                Cameras::new(name, &fields, topic, revision).map(Box::new).map(Meaning::Cameras)
            })
            .or_else(|| MediaReferences::new(&fields).map(Meaning::External));
        Ok(Self {
            values: vec![Values::default(); fields.len()],
            stamp: fields::stamp(&fields),
            header_sequence: fields::find(&fields, &["header.seq"], &Scalar::U32.into()),
            timing: Timing::default(),
            meaning: meaning.unwrap_or(Meaning::Plain),
            decoder,
            fields,
        })
    }

    /// The name of the type, if it is a standard one.
    pub fn standard_name(&self) -> &str {
        standard_name(&self.decoder.message.name)
    }

    /// The packed value of a field that has one of these names, if it is the same in every message.
    pub fn constant(&self, names: &[&str], ty: &Type) -> Option<&[u8]> {
        self.values[fields::find(&self.fields, names, ty)?].constant.as_deref()
    }

    /// The frame that every message names in one of these fields.
    pub fn frame(&self, names: &[&str]) -> Option<&str> {
        self.constant(names, &Type::Text).map(super::frames::name).filter(|name| !name.is_empty())
    }

    /// Fills `row`, and returns the moment with what the message says of it.
    #[inline]
    pub fn decode(&mut self, moment: Moment, data: &[u8], row: &mut Row) -> Result<Moment, Misfit> {
        self.decoder.decode(data, row)?;
        Ok(Moment {
            stamp: self.stamp.map_or(0, |field| packed::time(row.cell(field))),
            header_sequence: self
                .header_sequence
                .map_or(0, |field| packed::length(row.cell(field)) as u32),
            ..moment
        })
    }

    fn observe(&mut self, moment: Moment, data: &[u8], row: &mut Row) -> Result<Moment, Misfit> {
        let moment = self.decode(moment, data, row)?;
        match &mut self.meaning {
            Meaning::Plain => {}
            Meaning::Joints(joints) => joints.observe(row),
            Meaning::Transforms(transforms) => transforms.observe(moment, row),
            Meaning::Cameras(cameras) => cameras.observe(moment, row),
            Meaning::External(references) => references.observe(moment, row),
        }
        for (index, (values, field)) in self.values.iter_mut().zip(&self.fields).enumerate() {
            values.observe(&field.ty, row.cell(index), self.timing.count == 0);
        }
        self.timing.observe(moment);
        Ok(moment)
    }
}
