//! Prepares samples as they are read: what they disown becomes absent, and each angle and undeclared
//! quaternion gets a further field that is a declared one, so that it is blended as a rotation.

use std::f64::consts::TAU;
use std::sync::Arc;

use arrow_array::{BooleanArray, Float64Array};
use ca3_core::{Batch, Field, Reason, Role, Scalar, Stream, Type, Validity, arrays};

use super::fields::blended_places;
use super::pool::Column;
use crate::Result;
use crate::plan::{StreamPlan, Void, Way};

/// A field, and one of its elements.
type Place = (usize, usize);

pub(super) struct Derived<'a> {
    /// The stream of the prepared batches.
    pub(super) stream: Stream,
    void: Option<&'a Void>,
    /// Those that are not [`Way::Nearest`] have the further fields, in this order.
    blends: Vec<(Way, Vec<Place>)>,
    own_fields: usize,
}

impl Way {
    /// An angle's whole turn, and the lowest value that it takes.
    fn turn(self) -> Option<(f64, f64)> {
        match self {
            Self::Radians => Some((TAU, -TAU / 2.0)),
            Self::PositiveRadians => Some((TAU, 0.0)),
            Self::Degrees => Some((360.0, -180.0)),
            Self::PositiveDegrees => Some((360.0, 0.0)),
            Self::Nearest | Self::Quaternion => None,
        }
    }
}

/// The place of the validity code of an element in a row.
fn code_at(field: &Field, row: usize, element: usize) -> usize {
    let width = field.validity_width().max(1);
    row * width + element * width / field.ty.element_count()
}

impl<'a> Derived<'a> {
    pub(super) fn new(source: &Stream, plan: &'a StreamPlan) -> Self {
        let blends: Vec<_> = blended_places(source, &plan.blends).collect();
        let mut stream = source.clone();
        for field in stream
            .fields
            .iter_mut()
            .filter(|field| plan.void.iter().any(|it| it.fields.contains(&field.name)))
        {
            field.validity.get_or_insert(Validity::PerField);
        }
        let rotation = Field::new("", Type::array(&[4], Scalar::F64))
            .with_role(Role::QuaternionXyzw)
            .with_validity(Validity::PerField);
        let rotations = blends.iter().filter(|(way, _)| *way != Way::Nearest);
        stream.fields.extend(rotations.map(|_| rotation.clone()));
        Self { stream, void: plan.void.as_ref(), blends, own_fields: source.fields.len() }
    }

    pub(super) fn prepare(&self, mut batch: Batch) -> Result<Batch> {
        if self.void.is_some() || !self.blends.is_empty() {
            batch.validity.resize(self.own_fields, None);
        }
        if let Some(void) = self.void {
            self.disown(void, &mut batch)?;
        }
        for (way, places) in self.blends.iter().filter(|(way, _)| *way != Way::Nearest) {
            let (mut numbers, mut codes) =
                (vec![0.0; 4 * batch.len()], vec![Reason::VALID; batch.len()]);
            for (component, &(index, element)) in places.iter().enumerate() {
                let field = &self.stream.fields[index];
                let values = arrays::physical_numbers(field, &batch.values[index])?;
                let values = values.iter().skip(element).step_by(field.ty.element_count());
                for (row, (&value, rotation)) in values.zip(numbers.chunks_mut(4)).enumerate() {
                    let code = batch.codes(index).get(code_at(field, row, element));
                    if code.is_some_and(|&code| Reason::is_absent(code)) {
                        codes[row] = Reason::MISSING;
                    }
                    match way.turn() {
                        Some((turn, _)) => {
                            (rotation[0], rotation[1]) = libm::sincos(value / turn * TAU / 2.0)
                        }
                        None => rotation[component] = value,
                    }
                }
            }
            batch.values.push(arrays::reshape(Arc::new(Float64Array::from(numbers)), &[4])?);
            batch.validity.push(Some(codes.into()));
        }
        Ok(batch)
    }

    fn disown(&self, void: &Void, batch: &mut Batch) -> Result<()> {
        let Some(status) = self.stream.field_index(&void.status) else { return Ok(()) };
        let statuses = arrays::numbers(&batch.values[status])?;
        let is_void: Vec<_> = statuses.iter().map(|&status| status == void.is as f64).collect();
        let mask = BooleanArray::from(is_void.clone());
        for index in void.fields.iter().filter_map(|name| self.stream.field_index(name)) {
            let field = &self.stream.fields[index];
            let zeros = arrays::zeros(&field.ty, batch.len())?;
            batch.values[index] = arrow_select::zip::zip(&mask, &zeros, &batch.values[index])?;
            let (width, stored) = (field.validity_width(), batch.codes(index));
            let code = |at: usize| match is_void[at / width] {
                true => Reason::NOT_TRACKED,
                false => stored.get(at).copied().unwrap_or(Reason::VALID),
            };
            let codes: Vec<_> = (0..is_void.len() * width).map(code).collect();
            batch.validity[index] = Some(codes.into());
        }
        Ok(())
    }

    /// Moves the blended rotations into the stream's own `columns`, and drops the further ones. What is
    /// not to be blended, or could not be, gets the value of `nearest`.
    pub(super) fn restore(
        &self,
        columns: &mut Vec<Column>,
        nearest: impl Fn(usize) -> Result<Column>,
    ) -> Result<()> {
        let mut rotations = columns.split_off(self.own_fields).into_iter();
        for (way, places) in &self.blends {
            let rotation = if *way == Way::Nearest { None } else { rotations.next() };
            let rotation = rotation
                .map(|it| arrays::numbers(&it.values).map(|numbers| (numbers, it.codes)))
                .transpose()?;
            let mut component = 0;
            for places in places.chunk_by(|a, b| a.0 == b.0) {
                let index = places[0].0;
                let (field, near) = (&self.stream.fields[index], nearest(index)?);
                let (picked, count) = (arrays::numbers(&near.values)?, field.ty.element_count());
                let column = &mut columns[index];
                let mut numbers = arrays::numbers(&column.values)?;
                for &(_, element) in places {
                    let (conversion, offset) = field.scale(element);
                    for row in 0..numbers.len() / count {
                        let blended =
                            rotation.as_ref().filter(|(_, codes)| !Reason::is_absent(codes[row]));
                        let blended =
                            blended.map(|(all, _)| value_of(*way, &all[4 * row..][..4], component));
                        let (at, code) = (row * count + element, code_at(field, row, element));
                        match blended.filter(|value| value.is_finite()) {
                            Some(value) => numbers[at] = (value - offset) / conversion,
                            None => {
                                (numbers[at], column.codes[code]) = (picked[at], near.codes[code])
                            }
                        }
                    }
                    component += 1;
                }
                for (at, number) in numbers.iter_mut().enumerate() {
                    if Reason::is_absent(column.codes[code_at(field, at / count, at % count)]) {
                        *number = 0.0;
                    }
                }
                *column = super::blend::column(field, numbers, std::mem::take(&mut column.codes))?;
            }
        }
        Ok(())
    }
}

/// The element that a component of a rotation stands for.
fn value_of(way: Way, rotation: &[f64], component: usize) -> f64 {
    let Some((turn, lowest)) = way.turn() else { return rotation[component] };
    let angle = 2.0 * libm::atan2(rotation[0], rotation[1]) / TAU * turn;
    angle - turn * libm::floor((angle - lowest) / turn)
}
