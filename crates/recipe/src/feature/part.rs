//! One part of a feature, and its steps in their order.

use std::ops::Range;

use ca3_core::{Reason, Unit};

use super::input::{Input, Rows, Scene};
use super::minus::{Minus, Term, Turns};
use super::operand::{Found, Slot};
use super::rotation::{self, Group};
use super::units::{self, Conversion};
use super::worst;
use crate::error::Mistake;
use crate::syntax::feature::{PartRule, Steps};
use crate::{Numbers, Result};

#[derive(Debug, Clone)]
pub(super) struct Part {
    pub operand: Found,
    minus: Option<Minus>,
    conversions: Option<Vec<Conversion>>,
    pub steps: Steps,
    /// What it gives, after every step.
    pub slots: Vec<Slot>,
}

impl Part {
    pub fn new(scene: Scene<'_>, rule: &PartRule, turns: &Turns) -> Result<Self, Mistake> {
        let (operand, steps) = (Found::new(scene, &rule.operand)?, &rule.steps);
        let at = |key: &'static str| move |problem: String| rule.place.and(key).mistake(problem);
        let minus = steps.minus.as_ref().map(|other| {
            Minus::new(&operand, Found::new(scene, other)?, turns).map_err(at("minus"))
        });
        let minus = minus.transpose()?;
        let stream = &operand.origin.0;
        if steps.rotation.is_some() && !operand.slots.iter().any(|slot| slot.is_rotation) {
            return Err(at("rotation")(format!(
                "what is selected of {stream:?} is not known to be a quaternion; select all four of its numbers, and state their order with `quaternions` or `role` under [stream.{stream:?}]"
            )));
        }
        let mut slots = turned_slots(&operand, steps);
        let conversions = steps
            .unit
            .as_ref()
            .map(|unit| units::convert(&mut slots, unit, stream))
            .transpose()
            .map_err(at("unit"))?;

        let clip = steps.clip.iter().flatten().map(|it| ("clip", it.len()));
        let lists = [("scale", &steps.scale), ("add", &steps.add), ("threshold", &steps.threshold)];
        let lists = lists
            .into_iter()
            .filter_map(|(key, list)| Some((key, list.as_ref()?.len())))
            .chain(clip);
        let names = rule.names.iter().map(|it| ("names", it.len()));
        if let Some((key, count)) =
            lists.filter(|it| it.1 != 1).chain(names).find(|it| it.1 != slots.len())
        {
            return Err(at(key)(format!(
                "it lists {count}, and the part has {} elements; give one for each",
                slots.len()
            )));
        }
        let is_plain = *steps == Steps { shift: steps.shift, ..Steps::default() };
        let is_filled = operand.inputs().iter().any(|input| input.is_preset());
        for slot in &mut slots {
            slot.exact = slot.exact.filter(|_| is_plain && !is_filled);
            if steps.threshold.is_some() {
                slot.unit = Some(Unit::ucum("1"));
            } else if steps.scale.is_some() {
                slot.unit = None;
            }
        }
        Ok(Self { operand, minus, conversions, steps: steps.clone(), slots })
    }

    pub fn operands(&self) -> impl Iterator<Item = &Found> {
        [&self.operand].into_iter().chain(self.minus.as_ref().map(|it| &it.operand))
    }

    pub fn inputs(&self) -> impl Iterator<Item = &Input> {
        self.operands().flat_map(Found::inputs)
    }

    pub fn read(&self, all: &mut Rows<'_>, rows: Range<usize>) -> Result<Numbers> {
        let mut numbers = self.operand.read(all, rows.clone(), self.steps.shift)?;
        if self.minus.is_some() || self.steps.rotation.is_some() {
            let other = self.minus.as_ref().map(|it| it.operand.read(all, rows, 0)).transpose()?;
            match self.plain_terms().zip(other.as_ref()) {
                Some((terms, other)) => subtract(&mut numbers, other, &terms),
                None => numbers = self.subtract_and_turn(&numbers, other.as_ref()),
            }
        }
        let Steps { scale, add, clip, threshold, .. } = &self.steps;
        let values = &mut numbers.values;
        each(values, &self.conversions, |value, (factor, offset)| value * factor + offset);
        each(values, scale, |value, factor| value * factor);
        each(values, add, |value, term| value + term);
        if let Some([least, most]) = clip {
            each(values, &Some(least), f64::max);
            each(values, &Some(most), f64::min);
        }
        each(values, threshold, |value, limit| f64::from(value > limit));
        if numbers.has_nan() {
            for (_, code) in
                numbers.values.iter().zip(&mut numbers.codes).filter(|it| it.0.is_nan())
            {
                *code = worst(*code, Reason::MISSING);
            }
        }
        Ok(numbers)
    }

    /// What is taken from each number, with its position in the other's row, if none is part of a rotation.
    fn plain_terms(&self) -> Option<Vec<(&Term, usize)>> {
        let both = self.operand.groups.iter().zip(&self.minus.as_ref()?.terms);
        let plain = both.map(|(group, term)| match (group, term.group) {
            (Group::Plain(_), Group::Plain(theirs)) => Some((term, theirs)),
            _ => None,
        });
        plain.collect()
    }

    fn subtract_and_turn(&self, own: &Numbers, other: Option<&Numbers>) -> Numbers {
        let mut out = Numbers { width: self.slots.len(), ..Numbers::default() };
        for start in (0..own.values.len()).step_by(own.width) {
            let (row, codes) = (&own.values[start..], &own.codes[start..]);
            for (number, group) in self.operand.groups.iter().enumerate() {
                let term = self.minus.as_ref().zip(other).map(|(minus, other)| {
                    (&minus.terms[number], &other.values[start..], &other.codes[start..])
                });
                let mut code = code_of(*group, codes);
                code =
                    term.map_or(code, |(term, _, codes)| worst(code, code_of(term.group, codes)));
                match (*group, term.map(|it| (it.0, it.0.group, it.1))) {
                    (Group::Plain(at), Some((term, Group::Plain(theirs), other))) => {
                        out.values.push(term.difference(row[at], other[theirs]))
                    }
                    (Group::Plain(at), _) => out.values.push(row[at]),
                    (Group::Quaternion(places), Some((_, Group::Quaternion(theirs), other))) => {
                        let both = rotation::quaternion(other, theirs)
                            .zip(rotation::quaternion(row, places));
                        self.write(
                            both.map(|(from, to)| rotation::shortest(from.conjugate() * to)),
                            places,
                            &mut out.values,
                        );
                    }
                    (Group::Quaternion(places), _) => {
                        self.write(rotation::quaternion(row, places), places, &mut out.values)
                    }
                }
                out.codes.resize(out.values.len(), code);
            }
        }
        out
    }

    /// Without the step `rotation`, a quaternion keeps the order in which it was selected.
    fn write(&self, rotation: Option<glam::DQuat>, places: [usize; 4], row: &mut Vec<f64>) {
        match (rotation, self.steps.rotation) {
            (None, form) => row.resize(row.len() + form.map_or(4, |it| it.names().len()), f64::NAN),
            (Some(rotation), Some(form)) => form.write(rotation, row),
            (Some(rotation), None) => {
                let mut components = [0, 1, 2, 3];
                components.sort_by_key(|&it| places[it]);
                row.extend(components.map(|it| rotation.to_array()[it]));
            }
        }
    }
}

/// With no rotation among them, the numbers stay in their places.
fn subtract(own: &mut Numbers, other: &Numbers, terms: &[(&Term, usize)]) {
    let rows = own.values.chunks_mut(own.width).zip(own.codes.chunks_mut(own.width));
    let others = other.values.chunks(other.width).zip(other.codes.chunks(other.width));
    for ((values, codes), (their_values, their_codes)) in rows.zip(others) {
        for ((value, code), &(term, at)) in values.iter_mut().zip(codes).zip(terms) {
            (*value, *code) =
                (term.difference(*value, their_values[at]), worst(*code, their_codes[at]));
        }
    }
}

fn code_of(group: Group, codes: &[u8]) -> u8 {
    match group {
        Group::Plain(at) => codes[at],
        Group::Quaternion(places) => {
            places.map(|at| codes[at]).into_iter().fold(Reason::VALID, worst)
        }
    }
}

/// Applies a step, if there is one, to the values that are present.
fn each<T: Copy>(
    values: &mut [f64],
    arguments: &Option<impl AsRef<[T]>>,
    step: impl Fn(f64, T) -> f64,
) {
    let Some(arguments) = arguments else { return };
    let apply = |value: &mut f64, argument: T| {
        *value = if value.is_nan() { *value } else { step(*value, argument) }
    };
    match arguments.as_ref() {
        // Such a loop takes several values at a time.
        &[only] => values.iter_mut().for_each(|value| apply(value, only)),
        all => values.iter_mut().zip(all.iter().cycle()).for_each(|(value, &it)| apply(value, it)),
    }
}

/// The slots after the step `rotation`.
fn turned_slots(operand: &Found, steps: &Steps) -> Vec<Slot> {
    let Some(form) = steps.rotation else { return operand.slots.clone() };
    let of_group = |group: &Group| match *group {
        Group::Plain(at) => vec![operand.slots[at].clone()],
        Group::Quaternion([at, ..]) => {
            let slot = |name: &&str| Slot {
                name: (*name).to_owned(),
                unit: form.unit(),
                ..operand.slots[at].clone()
            };
            form.names().iter().map(slot).collect()
        }
    };
    operand.groups.iter().flat_map(of_group).collect()
}
