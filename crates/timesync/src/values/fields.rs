//! What each policy makes of a field.

use ca3_core::{Field, Scalar, Stream, Type, Validity, arrays};

use super::pool::Column;
use crate::plan::{Blend, StreamPlan, Way};
use crate::{Policy, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Treatment {
    /// The value of the sample shown, bit for bit.
    Pick,
    Interpolate,
    Average,
    /// This many samples side by side.
    Gather(u32),
}

impl Treatment {
    pub(super) fn of(field: &Field, plan: &StreamPlan) -> Self {
        match (plan.policy, field.ty.scalar(), plan.window) {
            (Some(Policy::Window), Some(_), Some(slots)) => Self::Gather(slots),
            (_, None | Some(Scalar::Bool), _) => Self::Pick,
            (Some(Policy::Linear), ..) => Self::Interpolate,
            (Some(Policy::Mean), ..) => Self::Average,
            _ => Self::Pick,
        }
    }
}

/// The field and the element of each number that `linear` and `mean` blend.
pub(crate) fn blendable(stream: &Stream) -> impl Iterator<Item = (usize, usize)> + '_ {
    let fields = stream.fields.iter().enumerate();
    let numbers =
        fields.filter(|(_, field)| field.ty.scalar().is_some_and(|it| it != Scalar::Bool));
    numbers.flat_map(|(index, field)| (0..field.ty.element_count()).map(move |at| (index, at)))
}

/// The way of each of these rising blends, with the [`blendable`] places that it takes.
pub(super) fn blended_places(
    stream: &Stream,
    blends: &[Blend],
) -> impl Iterator<Item = (Way, Vec<(usize, usize)>)> {
    let (mut places, mut passed) = (blendable(stream), 0);
    blends.iter().map(move |Blend { way, elements }| {
        let between = elements.start.saturating_sub(std::mem::replace(&mut passed, elements.end));
        (*way, places.by_ref().skip(between as usize).take(elements.len()).collect())
    })
}

pub(super) fn aligned_field(source: &Field, plan: &StreamPlan) -> Field {
    let mut field = source.clone();
    field.validity = source.validity.or(Some(Validity::PerField));
    match Treatment::of(source, plan) {
        Treatment::Pick => {}
        Treatment::Interpolate | Treatment::Average => {
            field.ty = Type::array(&source.ty.shape(), Scalar::F64)
        }
        Treatment::Gather(slots) => {
            field.ty = Type::array(&[gathered_len(source, slots)], source.ty.element().clone());
            field.validity = Some(Validity::PerElement);
            // A flat run of samples is no longer a position or a quaternion.
            field.role = None;
            field.attributes.clear();
            for numbers in [&mut field.conversion, &mut field.offset] {
                if numbers.len() > 1 {
                    *numbers = numbers.repeat(slots as usize);
                }
            }
            let names =
                |slot| source.element_names.iter().map(move |name| format!("{name}[{slot}]"));
            field.element_names = (0..slots).flat_map(names).collect();
        }
    }
    field
}

/// The plan's limit on a window's elements keeps this within 32 bits.
fn gathered_len(field: &Field, slots: u32) -> u32 {
    field.ty.element_count() as u32 * slots
}

/// Joins each `slots` consecutive samples into one flat value, with a code per element.
pub(super) fn side_by_side(field: &Field, slots: u32, samples: Column) -> Result<Column> {
    let elements = arrays::elements(&samples.values).clone();
    let per_code = field.ty.element_count() / field.validity_width().max(1);
    let codes =
        samples.codes.iter().flat_map(|&code| std::iter::repeat_n(code, per_code)).collect();
    Ok(Column { values: arrays::reshape(elements, &[gathered_len(field, slots)])?, codes })
}
