//! Features of numbers: [`part`]s side by side, each an [`operand`] that goes through some steps.

mod frames;
mod input;
mod minus;
mod names;
mod operand;
mod part;
mod rotation;
mod units;

use std::ops::Range;

use ca3_core::{Attribute, Field, Reason, Recording, Role, Scalar, Type, Unit, Validity};
use ca3_timesync::Alignment;

pub(crate) use self::frames::Chain;
pub(crate) use self::input::{Input, Rows, Scene, rows_before};
pub(crate) use self::minus::Turns;
use self::part::Part;
use crate::error::Mistake;
use crate::syntax::feature::{FeatureRule, Rotation, Steps};
use crate::{Numbers, Result};

/// The validity code of a value that `on-gap = "hold"` took from an earlier row.
pub const HELD: u8 = 255;

/// What a feature of numbers holds.
#[derive(Debug, Clone)]
pub struct Feature {
    /// Its name.
    pub name: String,
    /// The names of its elements.
    pub elements: Vec<String>,
    /// One for each part, in order.
    pub slices: Vec<Slice>,
    parts: Vec<Part>,
}

/// The elements of a feature that one part gives.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Slice {
    /// It differs from the others of its feature.
    pub name: String,
    /// Their positions in the feature.
    pub elements: Range<usize>,
    /// The stream that they are taken from; for a pose, the frame.
    pub stream: String,
    /// The field, if they are all of one.
    pub field: Option<String>,
    /// Their unit, if they all have the same.
    pub unit: Option<Unit>,
    /// The frame that they are given in.
    pub frame: Option<String>,
}

/// The code of a value that is made from two: absent if either is, and else with the remark of either.
fn worst(one: u8, other: u8) -> u8 {
    [one, other].into_iter().find(|&code| Reason::is_absent(code)).unwrap_or(one.max(other))
}

fn shared<T: PartialEq>(mut values: impl Iterator<Item = Option<T>>) -> Option<T> {
    let first = values.next()?;
    values.all(|other| other == first).then_some(first)?
}

impl Feature {
    pub(crate) fn new(
        scene: Scene<'_>,
        rule: &FeatureRule,
        turns: &Turns,
    ) -> Result<Self, Mistake> {
        let parts = rule
            .parts
            .iter()
            .map(|part| Part::new(scene, part, turns))
            .collect::<Result<Vec<_>, _>>()?;
        if !rule.shape.is_empty() {
            return Err(rule.place.mistake("it has steps for pictures, but `from` is no camera"));
        }
        let mut end = 0;
        let slice = |(part, name): (&Part, String)| {
            end += part.slots.len();
            let (stream, field) = part.operand.origin.clone();
            let unit = shared(part.slots.iter().map(|slot| slot.unit.clone()));
            // A relative rotation is in the frame of what was taken from it.
            let is_relative =
                part.steps.minus.is_some() && part.slots.iter().any(|it| it.is_rotation);
            let frame = part.operand.frame.clone().filter(|_| !is_relative);
            Slice { name, elements: end - part.slots.len()..end, stream, field, unit, frame }
        };
        let slices = parts.iter().zip(names::slice_names(rule, &parts)).map(slice).collect();
        let elements = match &rule.names {
            Some(names) if names.len() != end => {
                let problem = format!(
                    "it lists {}, and the feature has {end} elements; give one for each",
                    names.len()
                );
                return Err(rule.place.and("names").mistake(problem));
            }
            Some(names) => names.clone(),
            None => names::element_names(rule, &parts),
        };
        Ok(Self { name: rule.name.clone(), elements, slices, parts })
    }

    /// Its values as a field. Labels such as `next.done` stay flags or whole numbers.
    pub(crate) fn field(&self) -> Field {
        let slots = || self.parts.iter().flat_map(|part| &part.slots);
        let is_label = self.name.starts_with("next.") || self.name.starts_with("annotation.");
        let scalar =
            match shared(slots().map(|slot| slot.exact)).filter(|it| is_label && !it.is_float()) {
                Some(Scalar::Bool) => Scalar::Bool,
                Some(_) => Scalar::I64,
                None => Scalar::F64,
            };
        let mut field = match self.elements.len() {
            1 => Field::new("value", scalar).with_validity(Validity::PerField),
            width => Field::new("value", Type::array(&[width as u32], scalar))
                .with_validity(Validity::PerElement),
        };
        field.element_names.clone_from(&self.elements);
        field.unit = shared(slots().map(|slot| slot.unit.clone()));
        field.frame = shared(self.slices.iter().map(|slice| slice.frame.clone()));
        if field.unit.is_none() && slots().any(|slot| slot.unit.is_some()) {
            let units =
                slots().map(|slot| slot.unit.as_ref().map_or(String::new(), Unit::to_string));
            field.attributes.push(Attribute::texts("unit", units.collect()));
        }
        if let ([part], 4) = (&self.parts[..], self.elements.len()) {
            let is_only_turned =
                Steps { shift: 0, minus: None, rotation: None, ..part.steps.clone() }
                    == Steps::default();
            field.role = match part.steps.rotation.filter(|_| is_only_turned) {
                Some(Rotation::Xyzw) => Some(Role::QuaternionXyzw),
                Some(Rotation::Wxyz) => Some(Role::QuaternionWxyz),
                _ => None,
            };
        }
        field
    }

    pub(crate) fn inputs(&self) -> impl Iterator<Item = &Input> {
        self.parts.iter().flat_map(Part::inputs)
    }

    /// The selections that a `minus` takes apart or takes away.
    pub(crate) fn subtracted(&self) -> impl Iterator<Item = (&Input, bool)> {
        let parts = self.parts.iter().filter(|part| part.steps.minus.is_some());
        let operands = parts.flat_map(Part::operands);
        operands
            .filter_map(|it| Some((it.selected()?, it.slots.iter().any(|slot| slot.is_rotation))))
    }

    /// The rows that it looks back, and those that it looks ahead.
    pub(crate) fn reach(&self) -> (usize, usize) {
        let furthest =
            |sign: isize| self.parts.iter().map(|it| (sign * it.steps.shift).max(0) as usize).max();
        (furthest(-1).unwrap_or(0), furthest(1).unwrap_or(0))
    }

    pub(crate) fn read(
        &self,
        recording: &dyn Recording,
        alignment: &Alignment,
        rows: Range<usize>,
    ) -> Result<Numbers> {
        let (back, ahead) = self.reach();
        let mut all =
            Rows::new(recording, alignment, rows.start.saturating_sub(back)..rows.end + ahead);
        if let [only] = &self.parts[..] {
            return only.read(&mut all, rows);
        }
        let mut joined = Numbers::missing(self.elements.len(), rows.len());
        for (part, slice) in self.parts.iter().zip(&self.slices) {
            let Numbers { width, values, codes } = part.read(&mut all, rows.clone())?;
            for (row, (values, codes)) in values.chunks(width).zip(codes.chunks(width)).enumerate()
            {
                let start = row * joined.width + slice.elements.start;
                joined.values[start..][..width].copy_from_slice(values);
                joined.codes[start..][..width].copy_from_slice(codes);
            }
        }
        Ok(joined)
    }
}
